"""Telling files from pages by a link's address and text, and naming them."""

import re

from xunmi.model.content import EMBEDDED, GUESSED, SITEMAP
from xunmi.model.entry import Entry, Role
from xunmi.model.filetypes import family_of, type_of, type_of_media
from xunmi.model.urls import path_and_name
from xunmi.sources.web.messages import Response

_SENDS_A_FILE = re.compile(
    r"down|attach|file|upload|accessor|affix|annex|export|fujian|xiazai|/doc(?:ument)?\b", re.IGNORECASE
)
_OFFERS_A_FILE = re.compile(r"附件|下载|下載|download|attachment", re.IGNORECASE)
_REMARK = re.compile(r"\s*[(（\[【][^()（）]*[)）\]】]$")


def names_a_file(text: str) -> bool:
    """Also with its size behind it, as in `名单.docx（12KB）`."""
    return family_of(type_of(_REMARK.sub("", text))) not in (None, "page")


def role_of(url: str, name: str, label: str) -> Role:
    """What a link is likely to lead to."""
    label = label.removeprefix(GUESSED)
    if label.startswith(SITEMAP):
        return Role.SITEMAP
    if "#" in url:
        return Role.PAGE
    if label.startswith(EMBEDDED) or names_a_file(name):
        return Role.ATTACHMENT
    if family_of(type_of(name)) == "page" or not name or url.endswith("/"):
        return Role.PAGE
    sends = names_a_file(label) or _SENDS_A_FILE.search(url, url.find("/", 8)) or _OFFERS_A_FILE.search(label)
    return Role.ATTACHMENT if sends else Role.PAGE


def label_of(entry: Entry) -> str:
    return entry.anchors.partition("\n")[0]


def is_named_as_file(entry: Entry) -> bool:
    """By its address or by its link, so that a page in its place is not what was meant."""
    return entry.role == Role.ATTACHMENT and (names_a_file(entry.name) or names_a_file(label_of(entry)))


def file_name(entry: Entry, response: Response, sniffed_type: str = "") -> str:
    """The server's name for it, or else its link's text where the address shows only a script."""
    own, label = path_and_name(response.via or entry.url)[1], label_of(entry)
    if response.filename or names_a_file(own) or not label:
        return response.filename or own
    if names_a_file(label):
        return _REMARK.sub("", label)
    suffix = sniffed_type or type_of_media(response.media_type)
    return f"{label}.{suffix}" if suffix else label


def presumed_media_type(name: str, media_type: str | None) -> str | None:
    """A server that does not say what it sends under a script's name sends a page."""
    return media_type or (None if type_of(name) else "text/html")


def sniff_type(data: bytes) -> str:
    """For the few formats that scripts commonly send without a name or a media type."""
    if data.startswith(b"PK\x03\x04"):
        parts = ((b"word/document", "docx"), (b"xl/workbook", "xlsx"), (b"ppt/presentation", "pptx"))
        return next((kind for part, kind in parts if part in data), "zip")
    return "pdf" if data.startswith(b"%PDF") else ""
