"""What the public gets of a source that is open to everyone."""

import re

import pytest

import xunmi
from tests.driving import IDENTITY_NUMBER, LONG_AGO, PASSWORD, eventually, load, serving, write
from tests.servers.ftp import ftp_server
from tests.web.conftest import new_root
from xunmi.errors import Forbidden, LoginRefused, SourceBusy
from xunmi.messages import translate
from xunmi.model.users import INSIDER, OUTSIDER, Actor
from xunmi.services.downloads import Download

FILES = {
    "sub/a.txt": "word",
    "sub/copy.txt": "word",
    "film.mkv": "frames",
    "list.txt": f"names {IDENTITY_NUMBER}",
    "broken.docx": b"PK\x03\x04 damaged",
    "long.txt": "filler " * 300_000,
}


@pytest.fixture(scope="module")
def public(request):
    root = new_root(request, "public")
    write(root / "docs", FILES)
    with xunmi.Engine(root / "home") as engine:
        engine.crawl(engine.add(root / "docs", audience="everyone"))
        load(engine, {"book": {"text": "novel", "details": {"author": IDENTITY_NUMBER}}}, audience="everyone")
        engine.users.add("root", PASSWORD, ("admins",))
    with (
        serving(root / "home", "--public-listen", "127.0.0.1:0", XUNMI_PUBLIC_RATE="0") as client,
        client.visitor(listener=1) as outsider,
        client.visitor("root") as admin,
    ):
        outsider.root, outsider.admin = root, admin
        yield outsider


def status(client, name):
    return client.get(client.search(f"name:{name}")["hits"][0]["download"]).status_code


@pytest.mark.parametrize(
    "route",
    [
        *(f"api/search?q=*&group=true&format={each}" for each in ("json", "csv", "rss")),
        "api/browse?source=docs&path=/sub",
        "browse?source=docs&path=/sub",
        "?q=word",
    ],
)
def test_no_path_of_the_server_gets_out(public, route):
    answer = public.get(route).text
    assert "a.txt" in answer and "file:" not in answer and public.root.name not in answer


def test_insiders_keep_the_real_address(public):
    assert public.search("name:film")["hits"][0]["url"] == "docs/film.mkv"
    assert public.admin.search("name:film")["hits"][0]["url"] == (public.root / "docs/film.mkv").as_uri()


def test_a_number_as_the_author_is_withheld(public):
    assert (public.paths("novel"), public.admin.paths("novel")) == ([], ["/book"])
    assert f"<mark>{IDENTITY_NUMBER}</mark>" in public.admin.get("admin/reviews?name=library").text


def test_a_release_can_be_taken_back(public):
    admin = public.admin
    form = dict(re.findall(r'name="(id|key)" value="(\w+)"', admin.get("admin/reviews?name=docs").text))
    admin.submit("admin/reviews", **form)
    [hit] = eventually(lambda: public.search("names")["hits"])
    [address] = re.findall(
        r'name="revoke" value="(\S+list.txt)"', admin.get("admin/reviews?show=released").text
    )
    admin.submit("admin/reviews", revoke=address)
    assert (public.search("names")["hits"], public.get(hit["download"]).status_code) == ([], 404)
    eventually(lambda: not public.search("names")["total"])


def test_a_file_that_was_not_read_whole_is_given_out_only_once_released(public):
    names = ("film", "broken", "long")
    assert [status(public, name) for name in names] == [200, 403, 403]
    assert [status(public.admin, name) for name in names] == [200] * 3
    *_, all_of_them = re.findall(
        r'name="unchecked" value="([^"]+)"', public.admin.get("admin/reviews?show=unchecked").text
    )
    public.admin.submit("admin/reviews", unchecked=all_of_them)
    assert [status(public, name) for name in names] == [200] * 3


@pytest.mark.parametrize("without", [None, (), ("STAT",), ("STAT", "MLSD", "MLST"), ("MDTM",)])
@pytest.mark.parametrize("edit", ["same", "longer"])
def test_a_file_that_has_changed_is_read_again_before_it_gets_out(engine, docs, without, edit):
    write(docs, {"sub/a.txt": "x" * 18})
    with ftp_server(docs, without=without or ()) as ftp:
        source = engine.add(docs if without is None else ftp.url, audience="everyone")
        engine.crawl()
        id = int(engine.search("a.txt").hits[0].download.removeprefix("/get/"))
        Download(engine.context(Actor(OUTSIDER)), id).close()
        if edit == "same":
            write(docs, {"sub/a.txt": IDENTITY_NUMBER}, modified=None)
        else:
            write(docs, {"sub/a.txt": f"{IDENTITY_NUMBER} "}, modified=LONG_AGO)
        Download(engine.context(Actor(INSIDER)), id).close()
        with pytest.raises(SourceBusy):
            Download(engine.context(Actor(OUTSIDER)), id)
    assert list(engine.context().catalog.change_events.read(source.id).values()) == [b"/sub"]


def test_a_number_in_markup_or_between_quoting_marks_is_withheld(engine, docs):
    first, rest = IDENTITY_NUMBER[:6], IDENTITY_NUMBER[6:]
    files = {
        "form.html": f'<p>word</p><input value="{IDENTITY_NUMBER}">',
        "comment.htm": f"<p>word</p><!-- {IDENTITY_NUMBER} -->",
        "quoted.txt": f"> word {first}\n> {rest}",
        "bold.md": f"word **{first}**{rest}",
        "brackets.txt": f"word {first}（{rest[:8]}）{rest[8:]}",
        "clean.html": "<p>word</p>",
    }
    write(docs, files)
    engine.crawl(engine.add(docs, audience="everyone"))
    assert engine.search("word", viewer=INSIDER).total == len(files)
    assert [hit.path for hit in engine.search("word", viewer=OUTSIDER).hits] == ["/clean.html"]


def test_a_text_file_that_looks_binary_is_not_given_out_unchecked(engine, docs):
    write(docs, {"list.txt": b"\0\0\0\1" + IDENTITY_NUMBER.encode()})
    engine.crawl(engine.add(docs, audience="everyone"))
    id = int(engine.search("name:list").hits[0].download.removeprefix("/get/"))
    with pytest.raises(Forbidden):
        Download(engine.context(Actor(OUTSIDER)), id).close()


def test_a_password_that_a_download_finds_refused_is_told_in_chinese_too(engine, docs):
    write(docs, {"a.txt": "word"})
    with ftp_server(docs, user="li", password="right") as ftp:
        address = ftp.url.replace("//", "//li@")
        engine.crawl(engine.add(address, password="right"))
        id = int(engine.search("a.txt").hits[0].download.removeprefix("/get/"))
        engine.add(address, password="wrong")
        with pytest.raises(LoginRefused) as refusal:
            Download(engine.context(), id)
    [source] = engine.sources()
    assert source.problem == str(refusal.value) and "密码" in translate(source.problem, "zh")
