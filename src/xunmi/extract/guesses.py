"""Links that a page keeps in scripts and attributes, as many Chinese content systems do.

They are guesses, and are marked so: the crawl tries them, and reports no failure if they lead nowhere.
"""

import re
from collections.abc import Iterator
from itertools import islice

import turbohtml

from xunmi.extract.links import Landmarks, label_of, references_of
from xunmi.extract.scripts import PAGE_NUMBER, UNKNOWN, Scripts, String, only_destination
from xunmi.model.content import EMBEDDED, GUESSED, SITEMAP
from xunmi.model.filetypes import FAMILIES
from xunmi.model.urls import readable

MAX_GUESSES, MAX_LOOSE_STRINGS, MAX_PAGER_PAGES = 2000, 500, 1000
# Only a list's first page names all the others, or the links would grow with the square of its length.
_PAGES_AHEAD = 5
_MAX_NESTING, _MAX_VIEWERS = 2, 8

_HANDLERS = ("onclick", "ondblclick", "onmousedown")
_ADDRESSES = ("data-href", "data-url", "data-link", "data-file", "url", "vurl")
_CANDIDATES = ",".join(
    [*(f"[{name}]" for name in _HANDLERS + _ADDRESSES), '[href*="javascript:" i],option,param,iframe,embed']
)
_FILE_TYPES = "|".join(
    kind for family in ("document", "archive", "audio", "video") for kind in FAMILIES[family] if len(kind) > 2
)
_FILE = re.compile(rf"[^.]\.(?:{_FILE_TYPES})(?:$|[?#&])", re.IGNORECASE)
_PAGE = re.compile(r"[^./]\.[sxj]?html?(?:$|[?#])", re.IGNORECASE)
_PROGRAM = re.compile(r"\w\.(?:jspx?|php|aspx?|do|action|psp)(?:$|[?#])", re.IGNORECASE)
_ASSET = re.compile(
    rf"\.(?:{'|'.join(FAMILIES['image'])}|m?js|css|json|swf|woff2?|ttf)(?:$|[?#])", re.IGNORECASE
)
_ROOTED = re.compile(r"(?:\.{0,2}/|https?://|#!?/|\?\w+=)(?!\s)")
_NO_ADDRESS = re.compile(rf"""[<>{{}}\\"|^*\n{UNKNOWN}]|^\s*$|^#(?!!?/)|^\.\w""")
_HAS_LINKS = re.compile(r"<\w[^<>]{0,1000}(?:href|src|onclick|value|data-\w+)\s*=", re.IGNORECASE)
_WORTH_READING = re.compile(rf"[pP]age|location|open\(|href|\.(?:s?htm|jsp|php|asp|do|{_FILE_TYPES}|PDF)")
_NAMES_A_DOCUMENT = re.compile(rb"\.(?:pdf|PDF|ofd|docx?|xlsx?|pptx?)\b")
# The site's own address, put together from its parts.
_OWN_SITE = re.compile(f"^(?:(?:https?:|{UNKNOWN})?//)?{UNKNOWN}(?=/)")
_BETWEEN_FILES = re.compile("[,;|]")
# Backwards from the middle of a value to the name of its attribute.
_ATTRIBUTE = re.compile(rb"""(?:[^"'<>]*+["']\s*|[^"'<>\s]*?)=\s*([\w-]{1,40})\s""")
_VIEWED = re.compile(r"[?&]\w+=([^&#]+)")
_TITLE = re.compile(r"""title['"]?\s*:\s*['"]([^'"]{1,120})""")
_CDATA = re.compile(r"(<next\w{0,20}>\s{0,200})?<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL | re.IGNORECASE)

_ACTION = re.compile(
    r"(?<![a-z])(?:(?:log(?:in)?|sign)[-_]?(?:out|off)|exit|quit|del|delete|remove|destroy|cancel|clear|reset"
    r"|submit|save|update|add|edit|send|vote|like|digg?|pay|approve|reject|(?:un)?subscribe"
    r"|tuichu|zhuxiao|shanchu)(?![a-z])"
)
_SAYS_ACTION = re.compile(
    r"\W*(?:安全|确认|立即)?(?:退出|注销|登出|删除|刪除|移除|清空|取消|撤[销回]|提交|保存|投票|点赞|退订"
    r"|(?:log|sign) ?(?:out|off)|delete|remove|cancel|submit|unsubscribe)\w{0,2}\W*",
    re.IGNORECASE,
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")

_PAGE_COUNT = re.compile(
    r"_?[mn]?_?n?(?:(?:count|total|max|all)_?pages?(?:_?(?:num|count))?|pages?_?(?:count|total))"
)
_CURRENT_PAGE = re.compile(r"_?[mn]?_?n?(?:cur(?:r|rent)?_?(?:page|index)\w*|page_?(?:index|no|num))")
_EXTENSION = re.compile(r"\.?([sxj]?html?|jsp|php|aspx?)")
_OWN_NAME = re.compile(r"(.+?)(?:_\d{1,4})?\.([sxj]?html?)")


def guesses_of(page: turbohtml.Document, landmarks: Landmarks, data: bytes, url: str) -> dict[str, str]:
    """As they are written, with their labels. `data` is the page's source."""
    guesser = _Guesser()
    for script in landmarks["script"]:
        kind = (script.attr("type") or "").lower()
        if "xml" in kind or "html" in kind or "template" in kind:
            guesser.read_records(script.text)
        elif "ld+" not in kind and _WORTH_READING.search(code := script.text):
            guesser.read_code(code)
    guesser.read_attributes(page)
    guesser.read_viewers(page, data)
    return guesser.finish(url)


def guesses_in_records(xml: str) -> dict[str, str]:
    """For a list that a script would fetch: XML whose records hold markup."""
    guesser = _Guesser()
    guesser.read_records(xml)
    return guesser.finish("")


def destination_of(page: turbohtml.Document, landmarks: Landmarks) -> str | None:
    """Where a page's scripts send every reader at once."""
    on_load = body.attr("onload") or "" if (body := page.find("body")) else ""
    codes = [f"{script.text}\n;{on_load}" for script in landmarks["script"]] or [on_load]
    found = (only_destination(code) for code in codes if "location" in code or "navigate" in code)
    destination = _OWN_SITE.sub("", next(filter(None, found), None) or "").removeprefix(UNKNOWN)
    return None if PAGE_NUMBER in destination or not _is_harmless(destination, "") else destination


def _is_harmless(reference: str, label: str) -> bool:
    if _NO_ADDRESS.search(reference) or _ASSET.search(reference) or _SAYS_ACTION.fullmatch(label):
        return False
    is_file = _FILE.search(reference.partition("?")[0])
    path = reference.split("/", 3)[-1] if reference.startswith(("http", "//")) else reference
    return bool(is_file) or not _ACTION.search(_WORD_START.sub("_", path).lower())


def _is_address(text: str) -> bool:
    return bool(_ROOTED.match(text) or _PAGE.search(text) or _PROGRAM.search(text) or _FILE.search(text))


def _is_surely_address(text: str, is_link: bool) -> bool:
    """A name alone may be a title, or something that a script compares its own address with."""
    if " " in text and not _ROOTED.match(text):
        return False
    if is_link and (_PAGE.search(text) or (_PROGRAM.search(text) and not text.endswith("=") and "=" in text)):
        return True
    return bool(("/" in text or text.isascii()) if _FILE.search(text) else "/" in text and _PAGE.search(text))


class _Guesser:
    def __init__(self) -> None:
        self._scripts = Scripts()
        self._found: dict[str, str] = {}
        self._patterns: dict[str, None] = {}
        """Addresses with a page's number left open."""
        self._loose = self._nesting = 0

    def finish(self, url: str) -> dict[str, str]:
        for reference in _numbered_pages(self._scripts, list(self._patterns), url):
            self._add(reference)
        return self._found

    def read_code(self, code: str, element: turbohtml.Element | None = None) -> None:
        """With the element whose handler it is, or the option that has been chosen."""
        chosen = element.attr("value") if element is not None and element.tag == "option" else None
        for string in self._scripts.read(code, chosen):
            if _HAS_LINKS.search(string.text):
                self._read_markup(string.text)
            else:
                self._take(string, element)

    def read_records(self, text: str) -> None:
        """What a tag such as `<nextgroup>` links to is more of the list."""
        for is_next, markup in _CDATA.findall(text) or [("", text)]:
            self._read_markup(markup, SITEMAP if is_next else "")

    def read_attributes(self, page: turbohtml.Document) -> None:
        for element in page.select(_CANDIDATES):
            tag, href = element.tag, (element.attr("href") or "").lstrip()
            if len(self._found) >= MAX_GUESSES or "nofollow" in (element.attr("rel") or ""):
                continue
            codes = list(filter(None, map(element.attr, _HANDLERS)))
            if href[:11].lower() == "javascript:":
                codes.append(readable(href[11:]))
            if tag == "option" and (menu := element.closest("select")):
                codes.append(menu.attr("onchange") or "")
            for code in codes:
                if "/" in code or "." in code or "location" in code or self._scripts.may_call(code):
                    self.read_code(code, element)
            names = ("value",) if tag in ("option", "param") else ("data-src",) if tag == "iframe" else ()
            # A button with a method is a form in disguise.
            if element.attr("data-method") is None and element.attr("data-confirm") is None:
                for value in filter(None, map(element.attr, _ADDRESSES + names)):
                    if _is_address(value := value.strip()):
                        self._add(value, label_of(element, has_text=tag != "script"))
            if tag in ("iframe", "embed"):
                for value in map(readable, _VIEWED.findall(element.attr("src") or "")):
                    if _ROOTED.match(value) and _FILE.search(value):
                        self._add(value)

    def read_viewers(self, page: turbohtml.Document, data: bytes) -> None:
        """Each viewer of documents has an attribute of its own. The source shows which, and quickly."""
        ends = (match.start() for match in islice(_NAMES_A_DOCUMENT.finditer(data), MAX_GUESSES))
        openings = filter(None, (_ATTRIBUTE.match(data[max(0, end - 400) : end][::-1]) for end in ends))
        names = dict.fromkeys(opening[1][::-1].decode().lower() for opening in openings)
        for name in [name for name in names if name != "href" and name[0].isalpha()][:_MAX_VIEWERS]:
            for element in page.select(f"[{name}]:not(meta)"):
                value = (element.attr(name) or "").strip()
                is_for_files = name.endswith(("src", "url", "file", "pdf", "path"))
                if _FILE.search(value) and (is_for_files or _ROOTED.match(value)):
                    titles = (_TITLE.search(element.attr(other) or "") for other in element.attrs)
                    self._add(value, next((title[1] for title in titles if title), ""))

    def _read_markup(self, markup: str, mark: str = "") -> None:
        if self._nesting >= _MAX_NESTING or len(self._found) >= MAX_GUESSES:
            return
        self._nesting += 1
        # Outside a table, the parser would drop the tags of a row.
        fragment = turbohtml.parse(f"<table>{markup}", positions=False)
        for reference, label in references_of(fragment).items():
            self._add(reference.strip(), "" if UNKNOWN in label or PAGE_NUMBER in label else label, mark)
        self.read_attributes(fragment)
        self._nesting -= 1

    def _take(self, string: String, element: turbohtml.Element | None) -> None:
        text = _OWN_SITE.sub("", string.text.strip())
        if string.acts and not _FILE.search(text):
            return
        if (files := _BETWEEN_FILES.split(text.rstrip(",;|")))[1:] and all(map(_FILE.search, files)):
            for file in files:
                self._take(string._replace(text=file), element)
            return
        if string.is_destination or (element is not None and _is_address(text)):
            self._add(text, "" if element is None else label_of(element))
        elif PAGE_NUMBER in text and _is_address(text):
            self._add(text)
        elif self._loose < MAX_LOOSE_STRINGS and _is_surely_address(text, string.is_link):
            self._loose += text not in self._found
            self._add(text)

    def _add(self, reference: str, label: str = "", mark: str = "") -> None:
        if len(self._found) >= MAX_GUESSES or not _is_harmless(reference, label):
            return
        if PAGE_NUMBER in reference:
            self._patterns[reference] = None
        elif label or reference not in self._found:
            is_file = not mark and _FILE.search(reference)
            self._found[reference] = GUESSED + (EMBEDDED if is_file else mark) + label


def _numbered_pages(scripts: Scripts, patterns: list[str], url: str) -> Iterator[str]:
    """A pager is told how many pages there are and which one this is, by a call or by two variables.

    The first page has no number in its name. The second has 1 if the first counts as 0, and otherwise 2.
    """
    for name, arguments in scripts.calls:
        at = next((n for n, each in enumerate(arguments) if n and _EXTENSION.fullmatch(each)), 0)
        numbers = [int(each) for each in arguments if each.isdecimal() and len(each) < 7][:2]
        if at and len(numbers) == 2 and "pag" in name.lower():
            pattern = f"{arguments[at - 1].removesuffix('_')}_{PAGE_NUMBER}.{arguments[at].lstrip('.')}"
            # The kind that is first given the id of its element counts from 1.
            yield from _pages(pattern, max(numbers), min(numbers), url, not arguments[0].isdecimal())
    count, current = (_number_named(scripts, name) for name in (_PAGE_COUNT, _CURRENT_PAGE))
    if count is None:
        return
    if not patterns and current is not None:
        name = url.partition("?")[0].rpartition("/")[2] or "index.html"
        patterns = [f"{own[1]}_{PAGE_NUMBER}.{own[2]}"] if (own := _OWN_NAME.fullmatch(name)) else []
    for pattern in [each for each in patterns if each.count(PAGE_NUMBER) == 1][:2]:
        yield from _pages(pattern, count, 1 if current is None else current, url, "=" in pattern)


def _pages(pattern: str, count: int, current: int, url: str, from_one: bool) -> Iterator[str]:
    before, _, after = pattern.partition(PAGE_NUMBER)
    if current < 2 and not url.endswith(f"{before.lstrip('./')}{current}{after}"):
        numbers = range(current + 1, count + current)[:MAX_PAGER_PAGES]
    else:
        numbers = range(current + 1, count + from_one)[:_PAGES_AHEAD]
    return (f"{before}{number}{after}" for number in numbers)


def _number_named(scripts: Scripts, name: re.Pattern[str]) -> int | None:
    values = (value for key, value in scripts.variables.items() if name.fullmatch(key.lower()))
    return next((int(value) for value in values if value.isdecimal() and len(value) < 7), None)
