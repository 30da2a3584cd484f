"""The links of a page as a browser would follow them, and the few elements that describe the whole page."""

import re
from collections import defaultdict
from functools import lru_cache
from urllib.parse import quote

import turbohtml

from xunmi.model.content import EMBEDDED, ONWARD, SITEMAP, Links, anchor_text
from xunmi.model.urls import readable, resolve

UNSEEN = ("script", "style", "template", "iframe", "noembed", "datalist", "rt", "rp")
_TAGS = (*UNSEEN, "meta", "base", "time", "noscript")

Landmarks = defaultdict[str, list[turbohtml.Element]]
"""By tag."""

_LINKING = {"a": "href", "area": "href", "frame": "src", "iframe": "src", "link": "href"}
_EMBEDDING = {"embed": "src", "object": "data", "audio": "src", "video": "src", "source": "src"}
_ATTRIBUTES = _LINKING | _EMBEDDING
_ANCHOR_LIMIT = 120
_ADDRESS_LIMIT = 2048
_SECONDS_AT_ONCE = 5
_UNQUOTED = "".join(map(chr, range(33, 127))) + " \t\n"
# Up some folders and down others, with nothing in it that a browser would change.
_PLAIN = re.compile(r"((?:\.\./)*)((?:[\w-][\w.-]*/)*[\w-][\w.-]*)", re.ASCII)
_CHINESE_CODECS = {"gbk": "gbk", "gb2312": "gbk", "gb18030": "gb18030", "big5": "cp950", "cp950": "cp950"}


def landmarks_of(page: turbohtml.Document) -> Landmarks:
    found: Landmarks = defaultdict(list)
    for element in page.iter_elements(_TAGS):
        found[element.tag].append(element)
    return found


def base_of(landmarks: Landmarks, url: str) -> str:
    declared = next((href for tag in landmarks["base"] if (href := tag.attr("href"))), None)
    return ((resolve(url, declared) if declared else None) or url).partition("#")[0]


def links_of(page: turbohtml.Document, landmarks: Landmarks, url: str, encoding: str | None) -> Links:
    references = references_of(page)
    may_refresh = any(
        (tag.attr("http-equiv") or "").strip().lower() == "refresh" for tag in landmarks["meta"]
    )
    if may_refresh and (refresh := page.meta_refresh()) and refresh[1]:
        references[refresh[1]] = ONWARD * (refresh[0] <= _SECONDS_AT_ONCE) + references.get(refresh[1], "")
    # Some applications link to a heading of the page itself as `#/guide?id=heading`.
    to_a_part = f"#{url.partition('#')[2] or '/'}?id="
    if to_a_part in "\n".join(references):
        parts = {f"{to_a_part}{element.attr('id')}" for element in page.select("[id]")}
        references = {each: label for each, label in references.items() if readable(each) not in parts}
    return resolved(references, landmarks, url, encoding)


def references_of(page: turbohtml.Document) -> dict[str, str]:
    """The addresses as they are written, with their labels."""
    references: dict[str, str] = {}
    for element in page.iter_elements(_ATTRIBUTES):
        written = element.attr(_ATTRIBUTES[tag := element.tag]) or ""
        reference, fragment, part = written.partition("#")
        if part and part[0] in "/!" and "nofollow" not in (element.attr("rel") or "").lower():
            references[written] = references.get(written) or label_of(element, has_text=tag == "a")
        if not reference or (reference in references and (fragment or references[reference])):
            continue
        relation = (element.attr("rel") or "").lower()
        if tag == "link":
            if "alternate" in relation and (element.attr("type") or "").lower().endswith(
                ("rss+xml", "atom+xml")
            ):
                references[reference] = SITEMAP
            elif relation in ("canonical", "next", "prev"):
                references[reference] = ""
        elif "nofollow" not in relation:
            # The text of a link to a part of a page says little about the page.
            text = "" if fragment else label_of(element, has_text=tag == "a")
            embedded = tag in _EMBEDDING or element.attr("download") is not None
            references[reference] = EMBEDDED + text if embedded else text
    return references


def resolved(references: dict[str, str], landmarks: Landmarks, url: str, encoding: str | None) -> Links:
    base = base_of(landmarks, url)
    folder = base[: base.partition("?")[0].rfind("/") + 1]
    codec = _CHINESE_CODECS.get((encoding or "").lower())
    links: Links = {}
    for reference, text in references.items():
        # Pages of one folder share most links, so those are resolved against the folder, once.
        target = _target(base if reference.lstrip()[:1] in "?#" else folder, reference, codec)
        if target and target != url and not links.get(target):
            links[target] = text
    return links


def label_of(element: turbohtml.Element, *, has_text: bool = True) -> str:
    text = " ".join(element.text.split()) if has_text else ""
    if not text or text.endswith(("...", "…")):  # Lists of news cut long titles, and keep them whole here.
        image = element.find("img")
        said = element.attr("title") or (image or element).attr("alt")
        text = " ".join((said or text).split())
    return anchor_text(text[:_ANCHOR_LIMIT].replace("\0", ""))


@lru_cache(maxsize=20_000)
def _target(base: str, reference: str, codec: str | None) -> str | None:
    plain = base.endswith("/") and "?" not in base and _PLAIN.fullmatch(reference)
    if plain and (steps := len(plain[1]) // 3) <= base.count("/") - 3:
        return _if_followed(f"{base.rsplit('/', steps + 1)[0]}/{plain[2]}")
    path, question, query = reference.partition("?")
    if codec and not query.isascii() and "#" not in reference:
        # A browser sends the query in the page's own encoding.
        spelled = query.strip().encode(codec, "xmlcharrefreplace").replace(b"&#", b"%26%23")
        reference = path + question + quote(spelled, _UNQUOTED)
    return _if_followed(resolve(base, reference))


def _if_followed(target: str | None) -> str | None:
    return (
        target
        if target and target.startswith(("http:", "https:")) and len(target) <= _ADDRESS_LIMIT
        else None
    )
