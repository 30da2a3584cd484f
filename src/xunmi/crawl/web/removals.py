"""The end of a pass over a site: what has gone is removed or held, after a second look where that is needed.

A page that answers 404, redirects for good, says `noindex` or is forbidden by robots.txt is only marked as
gone during the pass, and keeps its text until here.
"""

from collections import Counter
from collections.abc import Callable, Sequence

from xunmi.catalog.edits import Edit
from xunmi.crawl.brake import MIN_EMPTIED, Brake
from xunmi.crawl.context import CrawlRun
from xunmi.crawl.reading import clear_content
from xunmi.crawl.web.answers import redirect_links
from xunmi.crawl.web.frontier import MAX_CHAIN
from xunmi.crawl.web.intake import ResponseWriter
from xunmi.crawl.web.outages import in_outage
from xunmi.model import reasons
from xunmi.model.content import Content, pack_links
from xunmi.model.entry import Entry, State

_PROBES = 4


class Removals:
    """`visit` requests the addresses with the given ids, and whatever else is due.

    Entries with an id above `newest` were added by this pass.
    """

    def __init__(
        self, run: CrawlRun, writer: ResponseWriter, newest: int, visit: Callable[[Sequence[int]], None]
    ) -> None:
        self._run = run
        self._writer = writer
        self._newest = newest
        self._visit = visit

    def settle(self, sampled_one_in: int) -> None:
        """`sampled_one_in` is above 1 where the pass has left out pages that seldom change."""
        run = self._run
        self._look_again(sampled_one_in)
        self._settle_doubts()
        notices = self._writer.outages.start_notices()
        if notices and not self._judge(run.entries.gone(run.source.id))[-1]:
            self._writer.outages.believe(notices)
            self._writer.apply(list(notices.values()))
            self._visit([])
            self._settle_doubts()
        with run.edit() as edit:
            gone = run.entries.gone(run.source.id)
            self._remove(edit, [entry for entry in gone if entry.id in run.accepted])
            gone, lost, brake, holds = self._judge(gone)
            held = set(lost) if holds else set()
            self._remove(edit, [entry for entry in gone if entry.id not in held])
            brake.record(edit, [id for id in lost if id not in held])
            run.report.held = len(held.union(self._writer.outages.start_notices()))

    def _judge(self, marked: Sequence[Entry]) -> tuple[list[Entry], list[int], Brake, bool]:
        """What has gone, the ids of what is lost by that, the brake, and whether they are to be held."""
        run = self._run
        gone = [entry for entry in marked if entry.id not in run.accepted]
        moved = self._moved(gone)
        lost = [entry.id for entry in gone if entry.searchable and entry.id not in moved]
        starts = run.entries.by_url(run.source.id, list({run.source.address, *run.state.roots})).values()
        brake = Brake(run, self._newest, lost, list(moved), sum(e.searchable and not e.gone for e in starts))
        return gone, lost, brake, any(entry.recheck for entry in gone) or brake.trips()

    def _in_doubt(self) -> dict[int, Entry]:
        entries, id = self._run.entries, self._run.source.id
        return {e.id: e for e in entries.gone(id) + entries.to_recheck(id) if e.id not in self._run.accepted}

    def _look_again(self, sampled_one_in: int) -> None:
        """An outage may have begun or ended during the pass, or have met only the few pages that were due."""
        run, doubts = self._run, self._in_doubt()
        is_partial = sampled_one_in > 1
        is_lonely = is_partial and self._writer.outages.answers <= len(doubts) + _PROBES
        if len(doubts) < MIN_EMPTIED and not (doubts and is_lonely):
            return
        sound = [entry.id for entry in run.entries.sound_pages(run.source.id, _PROBES)]
        doubted = [entry.id for entry in doubts.values() if entry.recheck]
        self._visit(sound + doubted[:1])
        doubts = self._in_doubt()
        has_begun = bool(sound) and all(id in doubts for id in sound)
        if has_begun or (is_partial and Brake(run, self._newest, list(doubts)).trips(sampled_one_in)):
            settled = run.entries.settled_addresses(run.source.id, reasons.ROBOTS.stored)
            self._visit([id for id, _ in settled if id not in doubts])
        elif doubted and doubted[0] not in doubts:
            self._visit(doubted[1:])

    def _settle_doubts(self) -> None:
        """Until only those are left that show an outage, which are marked as gone."""
        run, writer = self._run, self._writer
        while doubted := run.entries.to_recheck(run.source.id):
            notices = writer.outages.start_notices()
            doubted = [entry for entry in doubted if entry.id not in notices]
            if cleared := writer.outages.cleared(at_the_end=True):
                writer.apply(cleared)
                self._visit([])
                continue
            held = in_outage(run, [entry for entry in doubted if entry.id not in run.accepted])
            if again := [entry.id for entry in doubted if entry.id not in held]:
                writer.outages.believe(again)
                self._visit(again)
                continue
            for entry in doubted:
                entry.gone = entry.searchable
            with run.edit() as edit:
                edit.note(doubted)
            return

    def _moved(self, gone: Sequence[Entry]) -> set[int]:
        """Those that redirect to a page of this source that can be found, each to a text of its own."""
        targets = {entry.id: url for entry in gone if not entry.recheck and (url := _target_of(entry))}
        ends: dict[int, int] = {}
        for _ in range(MAX_CHAIN):
            known = self._run.entries.by_url(self._run.source.id, list(set(targets.values())))
            reached = {id: known[url] for id, url in targets.items() if url in known}
            targets = {id: url for id, entry in reached.items() if (url := _target_of(entry))}
            ends |= {id: e.identity for id, e in reached.items() if id not in targets and e.searchable}
        counts = Counter(ends.values())
        return {e.id for e in gone if e.id in ends and (counts[ends[e.id]] == 1 or ends[e.id] == e.identity)}

    def _remove(self, edit: Edit, entries: Sequence[Entry]) -> None:
        if not entries:
            return
        self._run.report.removed += sum(entry.searchable for entry in entries)
        for entry in entries:
            if target := _target_of(entry):
                state = State.PASSED
                links = pack_links(redirect_links(entry, target))
                edit.store([(entry.id, Content("", b"", None, links=links))])
            elif entry.reason == reasons.NOINDEX.stored:
                state = State.PASSED
                edit.replace_text(entry.id, b"")
            else:
                is_forbidden = entry.reason in (reasons.ROBOTS.stored, reasons.PRIVATE.stored)
                state = State.SKIPPED if is_forbidden else State.FAILED
                edit.forget_contents([entry.id])
            clear_content(entry, state, entry.reason)
            entry.gone = False
        edit.update(entries)
        self._run.remember(edit, links_changed=True)


def _target_of(entry: Entry) -> str | None:
    return reasons.REDIRECT.argument_of(entry.reason)
