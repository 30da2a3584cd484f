"""Learning which blocks of text a site repeats on most pages: its navigation and footers."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from xunmi.catalog.database import chunks
from xunmi.crawl.context import CrawlRun
from xunmi.extract.boilerplate import BREAK, set_aside
from xunmi.model.content import pack_details, pack_text, unpack_text
from xunmi.model.entry import Entry

# A server is judged once this many of its pages are in, so that few are indexed twice; and at the end.
_SAMPLE = 60
_MIN_PAGES, _MIN_SHARE = 4, 0.6
_MAX_BLOCK_LENGTH = 2000
_WORTH_A_SECOND_GO = 40
_MAX_CHARACTERS = 100_000


class BoilerplateLearner:
    """Looks at the pages whose text is new in this pass. After a redesign, that is all of them."""

    def __init__(self, run: CrawlRun) -> None:
        self._run = run
        self._pages: dict[str, array[int]] = defaultdict(lambda: array("q"))
        self._sampled: set[str] = set()

    @property
    def has_sample(self) -> bool:
        return bool(self._sampled)

    def note(self, pages: Iterable[Entry]) -> None:
        for page in pages:
            self._pages[page.origin].append(page.id)
            if len(self._pages[page.origin]) == _SAMPLE:
                self._sampled.add(page.origin)

    def learn(self, *, at_the_end: bool = False) -> None:
        for origin in list(self._pages if at_the_end else self._sampled):
            ids = self._pages[origin]
            known = set(self._run.state.boilerplate)
            fresh = self._repeated(ids[:: max(1, len(ids) // _SAMPLE)]) - known
            # A heading or two that only a later sample shows is not worth indexing the site again.
            if fresh and (
                len(ids) < 2 * _SAMPLE or not at_the_end or len("".join(fresh).encode()) >= _WORTH_A_SECOND_GO
            ):
                self._adopt(fresh, ids)
        self._sampled.clear()

    def _repeated(self, ids: "array[int]") -> set[str]:
        stored = self._run.entries.with_text(ids)
        texts = {entry.content_id: unpack_text(text)[: entry.facts.own_length] for entry, text in stored}
        counts = Counter(block for text in texts.values() for block in set(text.split(BREAK)))
        least = max(_MIN_PAGES, _MIN_SHARE * len(texts))
        return {
            block for block, count in counts.items() if count >= least and 0 < len(block) <= _MAX_BLOCK_LENGTH
        }

    def _adopt(self, fresh: set[str], ids: "array[int]") -> None:
        run = self._run
        boilerplate = [*run.state.boilerplate, *sorted(fresh)]
        while sum(map(len, boilerplate)) > _MAX_CHARACTERS:
            # The oldest, which a redesign has most likely replaced.
            del boilerplate[: len(boilerplate) // 10 + 1]
        for part in chunks(ids, 100):
            with run.edit() as edit:
                changed = []
                for entry, packed in run.entries.with_text(part):
                    facts = entry.facts
                    text, own_length = set_aside(unpack_text(packed), facts.own_length, fresh)
                    if own_length != facts.own_length:
                        entry.details = pack_details(replace(facts, own_length=own_length))
                        edit.replace_text(entry.id, pack_text(text))
                        changed.append(entry)
                edit.update(changed)
            run.tick()
        with run.edit() as edit:
            run.remember(edit, boilerplate=tuple(boilerplate))
