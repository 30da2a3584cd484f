import base64
from email.message import EmailMessage

import pytest

from tests.extract.fetching import fetch
from tests.extract.making.archives import zip_of
from tests.extract.making.compound import msg
from tests.extract.making.packages import docx
from tests.extract.making.pictures import landscape, saved
from tests.extract.making.printed import pdf

BODY = "请各位老师准时参加消防演练。"


def letter(subject, body):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "王小明 <wang@example.org>"
    message.set_content(body)
    return message


def test_a_letter_with_attachments():
    message = letter("通知", BODY)
    message.add_alternative(f"<p>{BODY}</p>", "html")
    message.add_attachment(docx("方案正文"), "application", "octet-stream", filename="方案.docx")
    message.add_attachment(zip_of({"a.pdf": pdf("路线图")}), "application", "zip", filename="b.zip")
    message.add_attachment(saved(landscape(size=(32, 32))), "image", "png", filename="照片.png")
    message.add_attachment(letter("转发", "原信"))
    read = fetch("a.eml", message.as_bytes())
    assert (read.title, read.details.author, read.cut) == ("通知", "王小明", False)
    assert read.blocks == [
        *("通知", "王小明 <wang@example.org>", BODY, "转发", "原信"),
        *("方案.docx", "b.zip", "照片.png", "方案正文", "a.pdf", "路线图"),
    ]


@pytest.mark.parametrize("labelled", [True, False])
def test_gbk_that_is_called_gb2312_or_nothing(labelled):
    def word(text):
        return f"=?gb2312?B?{base64.b64encode(text.encode('gbk')).decode()}?=" if labelled else text

    source = (
        f"Subject: Re: {word('朱镕基讲话')}\r\nMIME-Version: 1.0\r\n"
        "Content-Type: multipart/mixed; boundary=b\r\n"
        f"\r\n--b\r\nContent-Type: text/plain; charset=gb2312\r\n\r\n镕{BODY}\r\n"
        f'--b\r\nContent-Type: image/png; name="{word("照片.png")}"\r\n\r\nx\r\n--b--\r\n'
    )
    assert fetch("a.eml", source.encode("gbk")).blocks == ["Re: 朱镕基讲话", f"镕{BODY}", "照片.png"]


@pytest.mark.parametrize("name", ["a.mht", "a.doc"])
def test_a_saved_page(name):
    page = EmailMessage()
    page["From"] = "<Saved by Blink>"
    page.set_content(f"<title>安全手册</title><p>{BODY}", "html", charset="gbk", cte="quoted-printable")
    page.add_related(b"p {color: red}", "text", "css")
    read = fetch(name, page.as_bytes())
    assert (read.title, read.blocks, read.details.author) == ("安全手册", [BODY], None)


@pytest.mark.parametrize("encoding", ["utf-16-le", "gbk"])
def test_outlook(encoding):
    read = fetch("a.msg", msg("通知", "王小明", BODY, {"方案.docx": docx("方案正文")}, encoding))
    assert (read.title, read.details.author) == ("通知", "王小明")
    assert read.blocks == ["通知", "王小明", BODY, "方案.docx", "方案正文"]
