"""Detects shells: pages that arrive all but empty, for their scripts to fill."""

import re

import turbohtml

from xunmi.extract.links import Landmarks
from xunmi.model.content import Links

MAX_LENGTH = 1500
"""A page with more characters of its own is no shell, whatever they say."""
# In bytes of UTF-8: a header and a footer around an application, and a heading above an empty list.
_AROUND_AN_APPLICATION, _HEADING = 400, 60
_MAX_LINKS = 2
_MAX_PLEA_LENGTH = 400

_MOUNT_POINTS = (
    "#app,#root,#__next,#__nuxt,#q-app,#application,app-root,router-view,"
    "[ng-app],[ng-view],[ui-view],[v-cloak]"
)
_CONTAINERS = "div[id],main,section[id],article[id],ul[id],ol[id],tbody[id],table[id]"
_PLACEHOLDER = re.compile(
    r"^.{0,40}(?:[加载載][载載入]中|正在(?:努力)?[加载載][载載入]|请稍[候等]|請稍[候等]|please wait).{0,60}$"
    r"|^\W*loading(?:\W*|.{0,40}(?:\.\.\.|…))$|\{\{.{0,200}?\}\}"
    r"|^(?=.{0,200}javascript).{0,200}(?:enabled?\b|disabled|turn on|requires|[启啟]用|开启|開啟).{0,200}$",
    re.IGNORECASE | re.MULTILINE,
)
_DECORATION = re.compile(r"logo|loading|loader|spinner|\.(?:gif|svg)$", re.IGNORECASE)
_FETCHES = re.compile(r"fetch\(|XMLHttpRequest|\.ajax\(|axios|getJSON|hashchange")


def text_of_shell(page: turbohtml.Document, landmarks: Landmarks, links: Links, guesses: Links) -> str | None:
    """What a shell says besides "loading…" and pleas for JavaScript, or None if the page is no shell.

    `page` has lost its scripts and its navigation already, and may lose more.
    """
    if not any(map(_runs, landmarks["script"])):
        return None
    for plea in landmarks["noscript"]:
        if len(plea.text.strip()) <= _MAX_PLEA_LENGTH:
            plea.extract()
    text, mount_points = page.to_text(), page.select(_MOUNT_POINTS)
    if not mount_points and len(text) > _MAX_PLEA_LENGTH:
        return None
    text, placeholders = _PLACEHOLDER.subn("", text)
    text = text if any(map(str.isalnum, text)) else ""
    size = len("".join(text.split()).encode())
    if size <= _AROUND_AN_APPLICATION and any(map(_is_unfilled, mount_points)):
        return text
    if size <= _AROUND_AN_APPLICATION and not guesses and any(map(_is_empty, page.select("main"))):
        return text
    if size > _HEADING:
        return None
    if placeholders:
        return text
    # Its scripts hold the content, or it shows a picture or a frame.
    is_fetching = any(_FETCHES.search(script.text) for script in landmarks["script"])
    if len(links) > _MAX_LINKS or (guesses and not is_fetching) or landmarks["iframe"]:
        return None
    pictures = [each.attr("src") or "" for each in page.select("img")]
    if page.select_one("frame,embed,object,video,audio,input") or not all(map(_DECORATION.search, pictures)):
        return None
    if pictures:
        return text if any(map(_is_empty, page.select(_CONTAINERS))) else None
    has_room = any(not each.text.strip() for each in page.select(_CONTAINERS))
    return text if has_room or not (text or links) else None


def _runs(script: turbohtml.Element) -> bool:
    kind = (script.attr("type") or "").lower()
    return not kind or "script" in kind or kind == "module"


def _is_empty(element: turbohtml.Element) -> bool:
    return not element.text.strip() and element.select_one("*") is None


def _is_unfilled(element: turbohtml.Element) -> bool:
    text = element.to_text()
    return bool(_PLACEHOLDER.search(text)) or not (text.strip() or element.select_one("a[href]"))
