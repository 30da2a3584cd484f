"""The pictures that may be the body of a web page, as a scanned notice is."""

import binascii
import contextlib
import re

import turbohtml

from xunmi.extract.document import Raw
from xunmi.extract.formats import ICON_BYTES
from xunmi.extract.links import Landmarks, resolved
from xunmi.model.entry import content_id
from xunmi.model.filetypes import family_of, type_of
from xunmi.model.scans import ICON_SIDE, INLINE, Scans

#: A page with more bytes of text outside its links has a body of its own. This leaves room for a footer.
MAX_TEXT_BYTES = 900
#: And so has one with more sentences, whose pictures illustrate them.
MAX_SENTENCES = 3
#: A page with more pictures is a gallery.
MAX_PICTURES = 20
_MAX_TEXT_WITH_MENUS = 6000
# Pages that load their pictures late keep the address in one of the first.
_SOURCES = ("data-src", "data-original", "data-lazy-src", "orisrc", "src")
_FURNITURE = re.compile(
    r"(?<![a-z])(?:logo|icons?|banner|avatar|qrcode|erweima|ewm|captcha|spacer|loading|button|btn|bg)(?![a-z])"
    r"|\.(?:svg|ico)\b",
    re.IGNORECASE,
)
_PIXELS = re.compile(r"\s*(\d{1,5})(?:px)?\s*")
_INLINE = re.compile(rb"""src=["']?data:image/[a-z]+;base64,([A-Za-z0-9+/=]{%d,})""" % ICON_BYTES)
_SENTENCE_END = re.compile(r"。|[a-z]{3}\.(?:\s|$)")
_DIGITS = re.compile(r"\d+")


def notice_of(
    page: turbohtml.Document, landmarks: Landmarks, text: str, raw: Raw, encoding: str | None
) -> tuple[Scans, bytes] | None:
    """The pictures, and what tells this page from one with the same text. `page` has lost its navigation."""
    if len(text) > _MAX_TEXT_WITH_MENUS or not (images := list(page.iter_elements("img"))):
        return None
    written = dict.fromkeys(filter(None, map(_address, images)), "")
    inline = list(inline_pictures(raw.data))
    if not 0 < len(written) + len(inline) <= MAX_PICTURES:
        return None
    linked = "".join(link.text for link in page.iter_elements("a"))
    if len("".join(text.split()).encode()) - len("".join(linked.split()).encode()) > MAX_TEXT_BYTES:
        return None
    if len(_SENTENCE_END.findall(text)) - len(_SENTENCE_END.findall(linked)) > MAX_SENTENCES:
        return None
    if not (urls := (*resolved(written, landmarks, raw.url or "", encoding), *inline)):
        return None
    # A count of visitors must not make the pictures be read again.
    key = content_id(_DIGITS.sub("", text).encode(errors="replace"))
    return Scans(key, ((0, 0),) * len(urls), urls=urls), " ".join([*written, *inline]).encode(
        errors="replace"
    )


def inline_pictures(markup: bytes) -> dict[str, bytes]:
    """Those that an editor has pasted into the page, each by a name that stands in for an address."""
    found = {}
    for coded in _INLINE.findall(markup):
        with contextlib.suppress(binascii.Error):
            found[f"{INLINE}{content_id(coded)}"] = binascii.a2b_base64(coded)
    return found


def _address(image: turbohtml.Element) -> str | None:
    offered = [(image.attr(name) or "").strip() for name in _SOURCES]
    offered += [each.rstrip(",") for each in (image.attr("srcset") or "").split()[:1]]
    address = next((each for each in offered if each and not each.startswith("data:")), "")
    if not address or _FURNITURE.search(address.rpartition("/")[2]):
        return None
    width = _PIXELS.fullmatch(image.attr("width") or "")
    if width and int(width[1]) <= ICON_SIDE:
        return None
    # A picture that leads to another page is a button or a teaser.
    target = (link.attr("href") or "") if (link := image.closest("a")) else ""
    leads_away = target and not target.startswith(("#", "javascript:")) and target != address
    if leads_away and family_of(type_of(target.partition("?")[0])) != "image":
        return None
    return None if image.closest("header,aside") else address
