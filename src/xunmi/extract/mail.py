"""E-mail with its attachments, and web pages saved as one MIME file."""

import io
from collections.abc import Callable
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import parseaddr
from functools import partial

from xunmi.extract.document import UNKNOWN_ENCODING, Document, Member, Raw, Unreadable
from xunmi.extract.html import read_html
from xunmi.extract.properties import real_title
from xunmi.model.content import Details
from xunmi.model.decoding import UnknownEncodingError, decode

_HEADERS = ("subject", "from", "to", "cc")
# The library takes quadratic time over both, and far more of it over parameters.
MAX_HEADER_LENGTH, _MAX_PARAMETERS_LENGTH = 64_000, 4000

_Decode = Callable[[bytes, str | None], str]


class _Verbatim(Compat32):
    """Headers keep their bytes. The modern policy would spoil GBK that is unlabelled, or labelled gb2312."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        value = value[: MAX_HEADER_LENGTH if name.lower() in _HEADERS else _MAX_PARAMETERS_LENGTH]
        return "".join(value.splitlines()).encode("ascii", "surrogateescape").decode("latin-1")


def read_mail(raw: Raw) -> Document | Unreadable:
    message = message_from_bytes(raw.data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=_Verbatim())
    charset = next(filter(None, message.get_charsets()), None)

    def text_of(data: bytes, label: str | None) -> str:
        """Bytes that stand in a header unlabelled have the charset of the body."""
        return decode(data, _meant(label or charset), assumed=raw.encoding)

    sender, title = (_header(message.get(key, ""), text_of) for key in ("from", "subject"))
    # A browser names itself as the sender of a page that it saved.
    if "@" not in sender and message.get_content_type() == "multipart/related":
        del message["from"]
        sender = ""
    blocks: list[str] = []
    members: list[Member] = []
    untold = False
    for item in message.walk():
        blocks += [_header(value, text_of) for key in _HEADERS for value in item.get_all(key, ())]
        if not isinstance(data := item.get_payload(decode=True), bytes):
            continue
        kind, declared = item.get_content_type(), _meant(item.get_content_charset())
        body = Raw(data, cut=raw.cut, charset=declared, encoding=raw.encoding)
        try:
            if name := _file_name(item, text_of):
                members.append(Member(name, len(data), partial(io.BytesIO, data), charset=declared))
            elif kind.startswith("image/") and sender:
                members.append(Member("", len(data), partial(io.BytesIO, data)))
            elif kind == "text/html":
                page = read_html(body)
                blocks.append(page.text)
                title = title or real_title(page.title)
            elif kind == "text/plain":
                blocks.append(body.text())
        except UnknownEncodingError:
            untold = True
    # With attachments to show, a mail whose own words are lost counts as cut.
    if untold and not members:
        return UNKNOWN_ENCODING
    # The plain and the rich version of a letter count once where they differ only in white space.
    text = "\n\n".join({"".join(block.split()): block.strip() for block in blocks if block.strip()}.values())
    author = parseaddr(sender)[0] or sender
    cut = untold or any(
        len(value) > MAX_HEADER_LENGTH for item in message.walk() for _, value in item.raw_items()
    )
    return Document(text, title, details=Details(author=author or None), cut=cut, members=members or None)


def _file_name(item: Message, text_of: _Decode) -> str:
    name = item.get_param("filename", header="content-disposition") or item.get_param("name")
    if isinstance(name, tuple):
        return text_of(name[2].encode("latin-1", "replace"), name[0])
    return _header(name or "", text_of)


def _header(value: str, text_of: _Decode) -> str:
    try:
        words = decode_header(value)
    except HeaderParseError:
        words = [(value, None)]
    return "".join(
        text_of(word if isinstance(word, bytes) else word.encode("latin-1"), label) for word, label in words
    )


def _meant(charset: str | None) -> str | None:
    # Mail programs write this label when they know no better.
    return None if charset == "us-ascii" else charset
