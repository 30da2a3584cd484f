"""What a changed answer looks like, so that it can be told when many pages of a site give the same one.

A notice of maintenance may hold the time, a request's id or the address that was asked for, and a redirect
to a sign-in page may hold the way back. A signature leaves those out.

No single answer shows that. So one that would replace a page is put off: the entry stays as it is, with the
answer's signature as its `recheck`. The answer is taken once enough other pages have given different ones.
If others give the same, the end of the pass decides: they are held, or asked for again and believed.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self
from urllib.parse import parse_qsl

import xxhash

from xunmi.crawl.brake import MIN_EMPTIED
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.web.answers import Answer
from xunmi.crawl.web.parsing import Page, normal
from xunmi.model import reasons
from xunmi.model.content import NO_DETAILS, Content, unpack_links, unpack_text
from xunmi.model.entry import Entry, Role, State
from xunmi.model.urls import origin_of, readable

_COMPARED_CHARACTERS = 20_000
# Two shorter texts that differ only in their numbers are not taken for the same.
_MIN_TEMPLATE = 40
_NUMBER = re.compile(r"\d+")
_REQUEST_ID = re.compile(r"\b(?=[a-zA-Z-]*\d)(?:[a-zA-Z\d-]{12,}|(?=\d*[a-zA-Z])[a-zA-Z\d]{4,})\b", re.ASCII)
_WORD = re.compile(r"\w+")

_ANSWERS_TO_WAIT = 16


class Signature(NamedTuple):
    """Three hashes."""

    template: str
    """Of the answer without what may vary from one request to the next."""
    numbers: str
    """Of the numbers that the page has kept. Pages that keep different ones are still themselves."""
    before: str
    """Of what the entry held. It is empty where that was nothing."""

    def packed(self) -> str:
        return " ".join(self)

    @classmethod
    def unpack(cls, packed: str) -> Self:
        return cls(*packed.split(" "))


def of_text(entry: Entry, packed_text: bytes | None, new: Content, *, titles_only: bool) -> Signature | None:
    """None unless most of what the page says now is new."""
    old = _own_text(entry.title, packed_text, entry.facts.own_length)
    text = _own_text(new.title, None if titles_only else new.text, (new.details or NO_DETAILS).own_length)
    old_lines = set(_NUMBER.sub("", old).splitlines())
    lines = _NUMBER.sub("", text).splitlines()
    if 2 * sum(len(line) for line in lines if line not in old_lines) <= sum(map(len, lines)):
        return None
    for echo in _echoes(entry.url):
        text = text.replace(echo, "")
    steady = _REQUEST_ID.sub("", text)
    template = _NUMBER.sub("", steady).replace("/", "")
    kept = _numbers(text) & _numbers(f"{old} {entry.path}")
    before = _hash(old) if entry.searchable else ""
    if len(template) < _MIN_TEMPLATE:
        return Signature(_hash(text), "", before)
    return Signature(_hash(template), _hash(str(sorted(kept))), before)


def of_redirect(entry: Entry, target: str) -> Signature | None:
    """None if the entry has led there before. Of the query, only words of its own address count."""
    if target == entry.url or reasons.REDIRECT.argument_of(entry.reason) == target:
        return None
    address, _, query = target.partition("?")
    words = set(_WORD.findall(entry.path))
    values = [value for _, value in parse_qsl(query)]
    if not set(values).isdisjoint(_echoes(entry.url)):  # With the way back, it is no new home of the page.
        address = _REQUEST_ID.sub("", address)
    picked = [value for value in values if value in words]
    return Signature(_hash(f"{address} {picked}"), "", _hash(entry.url) if entry.searchable else "")


def _numbers(text: str) -> set[str]:
    return {*_REQUEST_ID.findall(text), *_NUMBER.findall(_REQUEST_ID.sub("", text))}


def _own_text(title: str, packed: bytes | None, own_length: int | None) -> str:
    return f"{title}\n{unpack_text(packed, _COMPARED_CHARACTERS)[:own_length]}"


def _echoes(url: str) -> list[str]:
    """The ways in which a page may repeat its address, the longest first."""
    path = url.removeprefix(origin_of(url))
    return [url, readable(url), *([path, readable(path)] if path != "/" else [])]


def _leads_nowhere(entry: Entry, page: Page) -> bool:
    return all(url == entry.url or origin_of(url) != entry.origin for url in unpack_links(page.content.links))


def _hash(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))


class OutageWatch:
    """For one pass."""

    def __init__(self, run: CrawlRun) -> None:
        self._run = run
        self._waiting: dict[int, tuple[int, str, Answer]] = {}
        """By entry, in the order of arrival: how many answers had come, the template, and the answer."""
        self._befores: dict[str, set[str]] = defaultdict(set)
        self._has_shared = False
        self._believed = set(run.accepted)
        self._dead_ends: set[int] = set()
        self.answers = 0
        """How many have come for addresses that were fetched before."""

    def signatures(self, entries: Sequence[Entry], answers: dict[int, Answer]) -> dict[int, Signature]:
        """Of those answers that would replace what their entries hold."""
        run, found, pages = self._run, {}, []
        for entry in entries:
            _, response, outcome = answers[entry.id]
            if entry.role == Role.SITEMAP or (entry.state == State.WAITING and not self._has_shared):
                continue
            if response.location:
                found[entry.id] = of_redirect(entry, normal(run.plugins, response.location))
            elif isinstance(outcome, Page) and not (
                outcome.soft_error or outcome.unreadable or outcome.keeps_old_text
            ):
                pages += [(entry, outcome.content)] * (outcome.content.id != entry.content_id)
        texts = run.entries.texts([entry.id for entry, _ in pages])
        for entry, content in pages:
            titles_only = run.source.options.names_only
            found[entry.id] = of_text(entry, texts.get(entry.id), content, titles_only=titles_only)
        return {id: signature for id, signature in found.items() if signature}

    def puts_off(self, entry: Entry, signature: Signature | None, answer: Answer) -> bool:
        self._waiting.pop(entry.id, None)
        self.answers += entry.state != State.WAITING
        if not signature or entry.id in self._believed:
            return False
        if signature.before and len(befores := self._befores[signature.template]) < 2:
            befores.add(signature.before)
            self._has_shared |= len(befores) > 1
        if self._is_shared(signature.template):
            return True
        if entry.state == State.WAITING:
            return False
        # A site that wants its cookie back is better asked again.
        if not (answer[1].location and answer[1].sets_cookie):
            self._waiting[entry.id] = self.answers, signature.template, answer
            page = answer[2]
            if entry.depth == 0 and isinstance(page, Page) and _leads_nowhere(entry, page):
                self._dead_ends.add(entry.id)
        return True

    def start_notices(self) -> dict[int, Answer]:
        """By entry, the start pages that lead nowhere any more. The other pages decide about them."""
        waiting = ((id, *self._waiting[id]) for id in self._dead_ends & self._waiting.keys())
        return {id: answer for id, _, template, answer in waiting if not self._is_shared(template)}

    def cleared(self, *, at_the_end: bool = False) -> list[Answer]:
        """The answers that no other page has repeated. They are believed from now on."""
        notices = self.start_notices()
        ripe = [
            id
            for id, (at, _, _) in self._waiting.items()
            if id not in notices and (at_the_end or self.answers - at >= _ANSWERS_TO_WAIT)
        ]
        answers = [
            answer for _, template, answer in map(self._waiting.pop, ripe) if not self._is_shared(template)
        ]
        self.believe(id for id, _, _ in answers)
        return answers

    def believe(self, ids: Iterable[int]) -> None:
        self._believed.update(ids)

    def _is_shared(self, template: str) -> bool:
        return len(self._befores.get(template, ())) > 1


def in_outage(run: CrawlRun, doubted: Sequence[Entry]) -> set[int]:
    """The ids of those entries that answer as most pages of their server do."""
    signatures = {entry.id: Signature.unpack(entry.recheck or "") for entry in doubted}
    groups: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    for entry in doubted:
        if entry.searchable:
            groups[entry.origin, *signatures[entry.id][:2]].append(entry)
    pages: dict[str, int] = {}
    templates = set()
    for (origin, template, _), group in groups.items():
        # Two pages are enough where one is the start, and the site has hardly any other.
        enough = 2 if any(entry.depth == 0 for entry in group) else MIN_EMPTIED
        if len({signatures[entry.id].before for entry in group}) > 1 and len(group) >= enough:
            pages[origin] = pages.get(origin) or run.entries.count_pages(run.source.id, origin)
            if 2 * len(group) > pages[origin]:
                templates.add(template)
    return {id for id, signature in signatures.items() if signature.template in templates}
