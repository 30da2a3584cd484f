"""HTML: the title, the text as a reader sees it, and what the page says about itself."""

import re

import turbohtml

from xunmi.extract import shells
from xunmi.extract.boilerplate import BREAK
from xunmi.extract.dates import META_NAMES, published
from xunmi.extract.document import Document, Raw
from xunmi.extract.guesses import destination_of, guesses_of
from xunmi.extract.links import UNSEEN, Landmarks, base_of, landmarks_of, links_of, resolved
from xunmi.extract.page_pictures import notice_of
from xunmi.extract.soft_errors import soft_error
from xunmi.model import reasons
from xunmi.model.content import ONWARD, Details, Links, anchor_text
from xunmi.model.decoding import UnknownEncodingError, find_codec
from xunmi.model.urls import resolve

_BOILERPLATE = ("nav", "footer")
# The library's text runs these into their neighbours, or decorates them with bullets and padding.
_BLOCKS = (
    *("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th", "ul", "ol", "li", "blockquote"),
    *("center", "marquee", "select", "option", "button", "legend", "summary", "noscript"),
    *("br", "text", "dir", "menu", "noframes"),
)
_HAN = "[\u3001-\u9fff\uff01-\uff5e]"
_FIRST_BYTES_OF_HAN = b"\xe3\xe4\xe5\xe6\xe7\xe8\xe9\xef"
_SPACED_HAN = re.compile(f" (?<={_HAN} ){_HAN}")
_SOURCE_BREAK = re.compile(rf"(?<={_HAN})[ \t]*\n[ \t\n]*(?={_HAN})")
# With its value, so that `max-image-preview: none` is not `none`.
_DIRECTIVE = re.compile(r"[^\s,:]+(?::\s*[^\s,]*)?")
_MAX_FACT_LENGTH = 500
# A page that says more than this is not there only to send its reader on.
_MAX_REDIRECT_TEXT = 200
_LIST_SHARE = 0.75
# Dates and separators between the links do not make a list less of one.
_NOT_WORDS = bytes(range(ord("A"))) + b"[]|"


def parse(raw: Raw) -> tuple[turbohtml.Document, str | None]:
    """The tree, and the name of its encoding. Only the parser finds a declaration wherever it stands."""
    try:
        page = turbohtml.parse(raw.data, encoding=raw.charset, positions=False)
    except LookupError:  # The server named a charset that does not exist.
        page = turbohtml.parse(raw.data, positions=False)
    # Without a declaration, the parser takes all that is not valid UTF-8 for Windows-1252.
    if page.encoding_confidence == "certain" or page.encoding != "windows-1252":
        return page, page.encoding
    if not (codec := find_codec(raw.data, assumed=raw.encoding, cut=raw.cut)):
        raise UnknownEncodingError
    if (name := codec.removeprefix("whatwg-")) != (page.encoding or "").lower():
        page = turbohtml.parse(raw.data.decode(codec, "replace"), positions=False)
    return page, name


def read_html(raw: Raw) -> Document:
    page, encoding = parse(raw)
    said = _meta(landmarks := landmarks_of(page))
    robots = set(_DIRECTIVE.findall(f"{said.get('robots', '')} {said.get('xunmi', '')}".lower()))
    links: Links | None = None
    guesses: Links = {}
    follows = not robots & {"nofollow", "none"}
    if raw.url is not None:
        links = links_of(page, landmarks, raw.url, encoding) if follows else {}
    if raw.url and follows and (guessed := guesses_of(page, landmarks, raw.data, raw.url)):
        guesses = resolved(guessed, landmarks, raw.url, encoding)
    head = page.find("head") or page
    heading = next(head.iter_elements("title"), None)
    title = heading.text if heading else ""
    if not title.strip() and (heading := page.select_one("body > title, h1")):
        title = heading.text
    canonical = head.select_one("link[rel=canonical i][href]") if raw.url else None
    original = canonical and raw.url and resolve(base_of(landmarks, raw.url), canonical.attr("href") or "")

    text, own_length = _text(page, landmarks)
    own = shown = text[:own_length]
    declared = next((said[name] for name in META_NAMES if name in said), None)
    clock = None if declared else next((t for t in landmarks["time"] if not t.closest("template")), None)
    date = published(declared or (clock.attr("datetime") if clock else None), own, raw.url)
    stand_in = soft_error(page, title.strip(), own) if raw.url else None
    is_short = len(own) <= shells.MAX_LENGTH
    if links and date is None and _is_list(own, links):
        own, own_length = "", 0
    written = dict(links or {}) if is_short else {}
    if raw.url and links is not None and follows:
        links |= {url: label for url, label in guesses.items() if url not in links}
        if len(text) <= _MAX_REDIRECT_TEXT and (onward := destination_of(page, landmarks)):
            for url in resolved({onward: ""}, landmarks, raw.url, encoding):
                links[url] = ONWARD + anchor_text(links.get(url, ""))
    is_notice = raw.url and not stand_in and not robots & {"noindex", "none", "noimageindex"}
    notice = notice_of(page, landmarks, shown, raw, encoding) if is_notice else None
    description = said.get("description") or said.get("og:description")
    if links is not None and is_short and not stand_in and not _redirects(links):
        if (little := shells.text_of_shell(page, landmarks, written, guesses)) is not None:
            stand_in = reasons.SHELL
            notice = None
        if little == "":
            text, own_length, description = "", None, None
    if description and description not in text:
        text, own_length = (text + BREAK + description, len(own)) if text else (description, None)
    details = Details(
        description=description,
        language=((page.root and page.root.attr("lang")) or said.get("content-language") or "")[:20] or None,
        author=said.get("author"),
        published=date,
        canonical=original if original and original != raw.url else None,
        own_length=own_length,
        scans=notice and notice[0],
    )
    noindex, fingerprint = bool(robots & {"noindex", "none"}), notice[1] if notice else b""
    return Document(text, title, links, noindex, details, fingerprint=fingerprint, soft_error=stand_in)


def _redirects(links: Links) -> bool:
    return any(label.startswith(ONWARD) for label in links.values())


def _is_list(text: str, links: Links) -> bool:
    """A page that is nearly all link texts describes other pages, so all of it counts as navigation."""
    labelled = [label for label in links.values() if label[1:]]
    if len(labelled) < 2 or sum(map(len, labelled)) < _LIST_SHARE / 3 * len(text):
        return False
    linked, everything = (
        len(part.encode().translate(None, _NOT_WORDS)) for part in ("".join(labelled), text)
    )
    # A sentence that is in no link is the page's own, however large the menu above it.
    return linked >= _LIST_SHARE * everything and text.count("。") <= "".join(labelled).count("。")


def _meta(landmarks: Landmarks) -> dict[str, str]:
    said: dict[str, str] = {}
    for tag in landmarks["meta"]:
        name = tag.attr("name") or tag.attr("property") or tag.attr("itemprop") or tag.attr("http-equiv")
        if name and (content := " ".join((tag.attr("content") or "").split())[:_MAX_FACT_LENGTH]):
            name = name.lower()
            said[name] = f"{said[name]},{content}" if name == "robots" and name in said else content
    return said


def _text(page: turbohtml.Document, landmarks: Landmarks) -> tuple[str, int | None]:
    """With what is marked as navigation or footer at the end, and the length of the rest.

    A page that has nothing else keeps that as its own.
    """
    for tag in UNSEEN:
        for element in landmarks.get(tag, ()):
            element.extract()
    parts: list[turbohtml.Node] = [page]
    for element in list(page.iter_elements(_BLOCKS + _BOILERPLATE)):
        if element.tag in _BOILERPLATE:
            element.replace_with(turbohtml.Element("div"))
            parts.append(element)
        else:
            element.tag = "div"
    own, *boilerplate = map(_text_of, parts)
    text = BREAK.join(filter(None, [own, *boilerplate]))
    return text, len(own) if own and any(boilerplate) else None


def _text_of(part: turbohtml.Node) -> str:
    text = part.to_text()
    if not text.isascii() and _may_hold_han(text) and _SPACED_HAN.search(text):
        # A line break in the source of a Chinese sentence is not a space.
        for node in part.descendants:
            if isinstance(node, turbohtml.Text) and "\n" in (data := node.data) and not data.isascii():
                node.data = data if node.closest("pre") else _SOURCE_BREAK.sub("", data)
        text = part.to_text()
    return text.replace("\r", "").strip()


def _may_hold_han(text: str) -> bool:
    """Several times quicker than a pattern, for English with a typographic sign or two."""
    return any(map(text.encode(errors="ignore").__contains__, _FIRST_BYTES_OF_HAN))
