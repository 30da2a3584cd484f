"""Noticing when a site answers for its pages with one notice, or sends them all to one address.

No single answer shows that. So one that would replace a page is put off: the entry stays as it is, with the
answer's signature as its `recheck`. The answer is taken once enough other pages have given different ones.
If others give the same, the end of the pass decides: they are held, or asked for again and believed.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from xunmi.crawl.brake import MIN_EMPTIED
from xunmi.crawl.run import Run
from xunmi.crawl.sites.answers import Answer
from xunmi.crawl.sites.parsing import Page, normal
from xunmi.crawl.sites.signatures import Signature, of_redirect, of_text
from xunmi.model.entry import Entry, Role, State

_ANSWERS_TO_WAIT = 16


class OutageWatch:
    """For one pass."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._waiting: dict[int, tuple[int, str, Answer]] = {}
        """By entry, in the order of arrival: how many answers had come, the template, and the answer."""
        self._befores: dict[str, set[str]] = defaultdict(set)
        self._has_shared = False
        self._believed: set[int] = set()
        self.answers = 0
        """How many have come for addresses that were fetched before."""

    def signatures(self, entries: Sequence[Entry], answers: dict[int, Answer]) -> dict[int, Signature]:
        """Of those answers that would replace what their entries hold."""
        run, found, pages = self._run, {}, []
        for entry in entries:
            _, response, outcome = answers[entry.id]
            if entry.role == Role.GUIDE or (entry.state == State.WAITING and not self._has_shared):
                continue
            if response.location:
                found[entry.id] = of_redirect(entry, normal(run.around.plugins, response.location))
            elif isinstance(outcome, Page) and not (outcome.wall or outcome.unreadable):
                pages += [(entry, outcome.content)] * (outcome.content.id != entry.content_id)
        texts = run.entries.texts([entry.id for entry, _ in pages])
        for entry, content in pages:
            titles_only = run.source.options.names_only
            found[entry.id] = of_text(entry, texts.get(entry.id), content, titles_only=titles_only)
        return {id: signature for id, signature in found.items() if signature}

    def puts_off(self, entry: Entry, signature: Signature | None, answer: Answer) -> bool:
        self._waiting.pop(entry.id, None)
        self.answers += entry.state != State.WAITING
        if not signature or entry.id in self._believed or self._run.order.accept_removals:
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
        return True

    def cleared(self, *, at_the_end: bool = False) -> list[Answer]:
        """The answers that no other page has repeated. They are believed from now on."""
        ripe = [
            id
            for id, (at, _, _) in self._waiting.items()
            if at_the_end or self.answers - at >= _ANSWERS_TO_WAIT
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


def in_outage(run: Run, doubted: Sequence[Entry]) -> set[int]:
    """The ids of those entries that answer as most pages of their server do."""
    signatures = {entry.id: Signature.unpack(entry.recheck or "") for entry in doubted}
    groups: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    for entry in doubted:
        if entry.searchable and entry.role == Role.PAGE:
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
