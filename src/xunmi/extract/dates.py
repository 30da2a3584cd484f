"""When a web page was published: by what it declares, its byline, its signature or its address."""

import re
import time

from xunmi.model.units import parse_moment

META_NAMES = (
    *("article:published_time", "pubdate", "publishdate", "datepublished", "firstpublishedtime"),
    *("dc.date.issued", "dcterms.issued", "dc.date", "date"),
)
_DATE = r"((?:19|20)\d\d) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d)"
_ANY_DATE = re.compile(_DATE)
_PUBLISHED = re.compile(
    r"(?:发布|發[布佈]|发表|發表|发文|成文|添加|录入|更新|published|posted)"
    r"\w{0,3}(?: on)?[\s:：【】\[\]]*(?:[^\s\d]{1,20}\s+)?$",
    re.IGNORECASE,
)
# These may also announce an event, so they count only beside other facts about the article.
_DATED = re.compile(r"(?:时间|時間|日期|date)[\s:：【】\[\]]*$", re.IGNORECASE)
_BYLINE = re.compile("来源|來源|作者|点击|點擊|浏览|瀏覽|编辑|編輯|阅读")
_ALONE = re.compile(r"日?[ \d:]*")
_NUMERALS = "〇一二三四五六七八九十"
_SIGNED = re.compile(
    rf"(二[〇○零O0][{_NUMERALS}○零O0]{{2}})年([{_NUMERALS}]{{1,2}})月([{_NUMERALS}]{{1,3}})日\s*$"
)
_IN_ADDRESS = re.compile(r"[/t](20\d\d)[-/]?(0[1-9]|1[0-2])[-/]?([0-2]\d|3[01])[/_.]")
# A byline stands near the top, and a signature near the end.
_TOP, _END = 2000, 400
# A page with more dates than this is a list of other pages.
_MAX_DATES, _MAX_DATES_READ = 3, 30


def published(declared: str | None, text: str, url: str | None) -> float | None:
    """A time without a zone is taken in the server's, so that the day shown is the one that is printed."""
    if declared and (moment := parse_moment(declared) or _day(_ANY_DATE.search(declared))):
        return moment
    edges = text if len(text) < _TOP + _END else f"{text[:_TOP]}\n{text[-_END:]}"
    dates = list(_ANY_DATE.finditer(edges)) if "20" in edges or "19" in edges else []
    labelled = [date for date in dates if _PUBLISHED.search(edges, max(0, date.start() - 35), date.start())]
    if 0 < len(labelled) <= _MAX_DATES:
        return _day(labelled[0])
    for date in dates[:_MAX_DATES_READ]:
        before = edges[edges.rfind("\n", 0, date.start()) + 1 : date.start()]
        after = edges[date.end() :].partition("\n")[0]
        labelled_so = _DATED.search(before[-20:])
        if labelled_so and _BYLINE.search(before + after):
            return _day(date)
        alone = before.strip(" :：【】") in ("", "日期") and _ALONE.fullmatch(after)
        nearby = _BYLINE.search(edges, max(0, date.start() - 60), date.end() + 60)
        if len(dates) <= _MAX_DATES and (alone or (nearby and (labelled_so or len(before + after) < 60))):
            return _day(date)
    if not text.isascii() and (signed := _SIGNED.search(text[-30:])):
        year = "".join(str(max(0, _NUMERALS.find(digit))) for digit in signed[1])
        return _past(f"{year}-{_number(signed[2])}-{_number(signed[3])}")
    return _day(_IN_ADDRESS.search(url or ""))


def _day(match: re.Match[str] | None) -> float | None:
    return _past("-".join(match.groups())) if match else None


def _past(day: str) -> float | None:
    moment = parse_moment(day)
    return moment if moment and moment < time.time() + 86_400 else None


def _number(numerals: str) -> int:
    tens, ten, ones = numerals.rpartition("十")
    return 10 * (_NUMERALS.find(tens) if tens else bool(ten)) + (_NUMERALS.find(ones) if ones else 0)
