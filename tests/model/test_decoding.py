import pytest

from xunmi.errors import UsageError
from xunmi.model.decoding import decode, read_text

NOTICE = "下周一全楼停电检修，请提前保存文件。"


@pytest.mark.parametrize("damage", [b"\xff", "检".encode()[:2]])
def test_a_broken_character_costs_only_itself(damage):
    assert decode(NOTICE.encode() + damage + b"\n") == f"{NOTICE}\ufffd\n"


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_quoted_declaration_decides_nothing(encoding):
    text = f'Write <meta charset="shift_jis">: {NOTICE}'
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Die Bücher müssen spätestens nächste Woche zurück.", "cp1252"),
        ("図書館の開館時間が変更になりました。", "shift_jis"),
        ("Сегодня в библиотеке состоится встреча.", "cp1251"),
    ],
)
def test_other_languages(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("word", ["寻觅", "证书", "课件", "内部", "教务处", "土豆", "通知"])
def test_a_list_with_one_chinese_word(tmp_path, word):
    (file := tmp_path / "words.txt").write_bytes(f"{word}\r".encode("gbk"))
    assert read_text(file) == f"{word}\n"


def test_a_list_in_no_known_encoding_is_refused(tmp_path):
    (file := tmp_path / "users.csv").write_bytes(NOTICE.encode("gbk")[:-1] + b"\n")
    with pytest.raises(UsageError, match=r"users\.csv cannot be told\. Save it as UTF-8"):
        read_text(file)
