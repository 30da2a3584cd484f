"""A page words an error in its reader's language, and never advises a command."""

import re

import pytest

from tests.driving import write


@pytest.fixture(scope="module")
def admin(school):
    with school.visitor("root", headers={"Accept-Language": "zh-CN"}) as client:
        yield client


def alert(response):
    return " ".join(
        re.search(r'<p class="alert" role="alert">(.*?)</p>', response.text, re.DOTALL)[1].split()
    )


def test_the_advice_is_worded_for_the_page(admin, tmp_path):
    write(tmp_path, {"notes.txt": "no addresses"})
    said = alert(admin.submit("admin/add", do="save", address=str(tmp_path / "notes.txt")))
    assert said.endswith("请填写它所在的文件夹。")
    assert "xunmi import" not in said


def test_an_option_is_called_by_the_label_of_its_field(admin, tmp_path):
    response = admin.submit("admin/add", do="save", address=str(tmp_path), connections="999")
    label = re.search('<span>([^<]*)</span><input name="connections"', response.text)[1]
    assert alert(response) == f"“{label}”应在 1 到 64 之间。"


def test_advice_can_be_a_link(admin):
    page = admin.get("admin/source?name=nothing").text
    assert '<a href="../admin/">查看所有来源</a>' in page
    assert "xunmi sources" not in page


def test_the_api_stays_english(admin):
    assert admin.get("api/search?q=size:big").json()["error"].startswith("size: needs a size")
