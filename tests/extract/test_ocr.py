import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from PIL import Image

from tests.extract.making.pictures import SIZE, landscape, placed, saved, written
from xunmi.extract import ocr
from xunmi.extract.ocr.detection import Strip
from xunmi.extract.pictures import decode_picture
from xunmi.model.scans import text_of

NOTICE = "各学院请于本周五前提交研究生\n奖学金申请材料。"


def lines_of(image):
    return ocr.recognise(partial(decode_picture, saved(image), 0))


def read(image):
    return text_of(lines_of(image))


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_page_is_read_whichever_way_it_lies_and_words_have_their_place(degrees):
    image = written(NOTICE)
    left = 24 + SIZE * NOTICE.index("研究生")
    marked = Image.new("1", image.size)
    marked.paste(1, (left, 30, left + 3 * SIZE, 30 + SIZE))
    image, marked = (each.rotate(degrees, expand=True) for each in (image, marked))
    lines = lines_of(image)
    assert text_of(lines) == NOTICE
    box = lines[0].box(NOTICE.index("研究生"), NOTICE.index("\n"))
    found = [share * side for share, side in zip(box, image.size * 2, strict=True)]
    assert found == pytest.approx(marked.getbbox(), abs=SIZE / 2)


def test_english_keeps_its_blanks_and_loses_hyphens_at_the_ends_of_lines():
    image = written("All applicants will see the com-\nmittee in room 1100 at noon.").rotate(180)
    assert read(image) == "All applicants will see the committee in room 1100 at noon."


@pytest.mark.parametrize(("text", "cut"), [("作答，满分一百", 3), ("作答，满满意一百", 4)])
def test_a_character_in_two_pieces_of_a_line_is_read_once(monkeypatch, text, cut):
    def strip(first, last):
        middle = np.array([24 + SIZE * (first + last) / 2, 30 + SIZE * 0.55])
        return Strip(middle, np.array([1.0, 0.0]), SIZE * (last - first + 0.1), SIZE * 1.4, np.zeros(1))

    monkeypatch.setattr(ocr, "find_strips", lambda *_: [strip(0, 4), strip(cut, len(text))])
    assert read(written(text)) == text


def test_vertical_traditional_chinese_runs_from_the_right():
    columns = {"\n".join("圖書館開放時間調"): (110, 20), "\n".join("整請讀者留意"): (60, 20)}
    assert read(placed((190, 330), columns)) == "圖書館開放時間調\n整請讀者留意"


def test_columns_follow_one_another_under_their_heading():
    left, right = (
        "为了保障实验室安全运行\n学校决定从下个月开始对\n所有楼宇进行全面消防检",
        "查请各单位提前做好准备\n并且指定专人负责联络工\n作如有问题请及时向保卫",
    )
    image = placed((640, 200), {"关于开展检查的通知": (210, 10), left: (20, 70), right: (350, 70)})
    assert read(image) == f"关于开展检查的通知\n\n{left}\n{right}"


def test_a_table_is_read_by_rows_and_a_cell_that_wraps_stays_whole():
    cells = {"姓名": (20, 20), "单位": (140, 20), "金额": (380, 20)}
    cells |= {"张伟": (20, 90), "计算机科学与技\n术学院": (140, 74), "8000": (380, 90)}
    cells |= {"李娜": (20, 160), "外国语学院": (140, 160), "5000": (380, 160)}
    rows = read(placed((470, 220), cells)).split("\n\n")
    assert rows == ["姓名\t单位\t金额", "张伟\t计算机科学与技\n术学院\t8000", "李娜\t外国语学院\t5000"]


def test_a_long_screenshot_is_read_to_its_end():
    texts = {"会议改到明天上午": (10, 20), "地点在行政楼": (10, 1790), "收到谢谢": (10, 3540)}
    assert read(placed((224, 3600), texts)).split() == list(texts)


def test_a_glance_dismisses_a_photo_without_text_but_not_one_with_a_sign():
    photo = landscape()
    assert not ocr.may_hold_text(lambda side: photo)
    assert read(photo) == read(Image.new("RGB", (1, 1))) == ""
    photo.paste(written("禁止停车"), (90, 90))
    assert ocr.may_hold_text(lambda side: photo)


def test_a_glance_finds_small_print_on_a_desk():
    desk = landscape(size=(2000, 1500))
    desk.paste(
        placed((330, 300), {"\n".join([NOTICE.replace("\n", "")] * 12): (20, 20)}, font_size=13), (900, 500)
    )
    assert ocr.may_hold_text(partial(decode_picture, saved(desk, "JPEG"), 0))


@pytest.mark.skipif(sys.platform != "linux", reason="Threads and sockets are looked up in /proc.")
def test_the_runtime_starts_no_telemetry_client(tmp_path, real_starts):
    """That client has a thread and sockets of its own, and keeps files in the user's home."""
    program = """
import glob, os
from PIL import Image
from xunmi.extract import ocr
ocr.recognise(lambda side: Image.new("RGB", (32, 32)))
links = [os.readlink(each) for each in glob.glob("/proc/self/fd/*") if os.path.exists(each)]
print(len(os.listdir("/proc/self/task")), sum("socket" in each for each in links))
"""
    kept = {name: value for name, value in os.environ.items() if name in ("PATH", "PYTHONPATH")}
    variables = kept | {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "OPENBLAS_NUM_THREADS": "1"}
    said = subprocess.check_output(
        [sys.executable, "-c", program], env=variables, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    assert (said.split(), list(tmp_path.iterdir())) == ([b"1", b"0"], [])
