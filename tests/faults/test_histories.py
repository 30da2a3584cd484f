"""Random histories on a folder, a share, an FTP server and a site, whose crawls are killed at random moments.

    XUNMI_TEST_KILLS=1000 XUNMI_TEST_SEED=1 pytest tests/faults/test_histories.py -s

A seed fixes the changes and the moments that are aimed at. Where a kill lands also depends on the machine.
"""

import os
import sys
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import asdict
from random import Random

import pytest

import xunmi
from tests.faults.histories import scans
from tests.faults.histories.killing import Killer, Moment
from tests.faults.histories.model import Model
from tests.faults.histories.observing import VIEWERS, check_vectors, exported, searched, shown
from tests.faults.histories.places import Folder, Ftp, Share, Site
from tests.servers.embeddings import embeddings_server

forking = pytest.importorskip("tests.forking", reason="It needs Linux")
# A cluster's workers would have the real recogniser.
pytestmark = pytest.mark.unclustered

KILLS = int(os.environ.get("XUNMI_TEST_KILLS", 10))
SEED = int(os.environ.get("XUNMI_TEST_SEED", 1))
# Each history starts with a new home, and has the next seed. Every third one also makes vectors.
_KILLS_A_HISTORY = 25
_PLACES = {"folder": Folder, "share": Share, "ftp": Ftp, "site": Site}


class History:
    def __init__(self, stack, home, opensearch, models, words, seed):
        self._home, self._models, self._words, self._random = home, models, words, Random(seed)
        self._guarded = [name for name, model in models.items() if model.place.has_permissions]
        self._pages_begun = home.with_name("pages")
        self._pages_begun.touch()
        self._embedder = stack.enter_context(embeddings_server()) if seed % 3 == 1 else None
        self.log, self.tally = [], Counter()
        with xunmi.Engine(home) as engine:
            for name, model in models.items():
                self.log += [(name, model.create()) for _ in range(8)]
                engine.add(model.place.address, name=name, audience="intranet", connections=2)
            if self._embedder:
                engine.semantic.enable(self._embedder.url)
        self._killer = stack.enter_context(closing(Killer(home, opensearch, self._requests, self._tasks)))
        self._untouched = set()
        """What was found at the last check, and should have been at every moment since."""
        self._ever_readable = self._readable()
        """By each viewer, at some moment since the last check."""

    def play(self, kills):
        random = self._random
        while self.tally["kills"] < kills:
            for _ in range(min(random.randint(1, 7), kills - self.tally["kills"])):
                self._change()
                if random.random() < 0.2:
                    self._change_rules()
                if random.random() < 0.12:
                    self._suffer_an_outage()
                else:
                    self._kill(meanwhile=self._change if random.random() < 0.25 else lambda: None)
                    # Not always, since a search first indexes what the killed process has left in the queue.
                    if random.random() < 0.4:
                        with xunmi.Engine(self._home) as engine:
                            self._look_for_leaks(engine)
            if random.random() < 0.5:
                self._change()
            self._crawl_and_compare()

    def _requests(self):
        return sum(model.place.requests for model in self._models.values())

    def _tasks(self):
        return self._pages_begun.stat().st_size // len("wabcde 0\n") + len(
            self._embedder.requests if self._embedder else ()
        )

    def _expected(self):
        return {(name, *each) for name, model in self._models.items() for each in model.expected().items()}

    def _readable(self):
        return {
            group: {
                (name, *each) for name in self._guarded for each in self._models[name].readable(group).items()
            }
            for group in VIEWERS
        }

    def _change(self):
        for name, model in self._models.items():
            for _ in range(self._random.randint(0, 4)):
                if done := model.change():
                    self._note("changes", name, done)
                    self.tally["changes of permissions"] += done.startswith("restrict")
                    for group, readable in self._readable().items():
                        self._ever_readable[group] |= readable

    def _change_rules(self):
        name = self._random.choice(list(self._models))
        rules = self._models[name].draw_rules()
        with xunmi.Engine(self._home) as engine:
            engine.add(name, **asdict(rules))
        self._note("rule changes", name, rules)

    def _note(self, kind, *details):
        self.tally[kind] += 1
        self.log.append((kind, *details))
        self._untouched &= self._expected()

    def _kill(self, meanwhile):
        serving, moment = self._random.random() < 0.1, Moment.draw(self._random)
        command = ("serve", "--listen", "127.0.0.1:0") if serving else ("crawl",)
        # The first source would otherwise nearly always be done.
        sources = self._random.sample(list(self._models), len(self._models))
        if self._killer.kill((*command, *sources), moment, meanwhile):
            self._note("kills", command[0], sources, moment)
            self.tally.update([f"kills of {command[0]}", f"kills by {moment.sign}"])
        else:
            self._note("ended before the kill", moment)

    def _suffer_an_outage(self):
        with ExitStack() as outages:
            for name in self._random.sample(list(self._models), self._random.randint(1, len(_PLACES))):
                self._note("outages", name, outages.enter_context(self._models[name].place.outage()))
            self._kill(meanwhile=lambda: None)
            with xunmi.Engine(self._home) as engine:
                engine.crawl()
                assert self._untouched <= set(exported(engine))
                assert self._untouched <= set(searched(engine, self._words, self._untouched))
                self._look_for_leaks(engine)

    def _look_for_leaks(self, engine):
        """New permissions act after the next crawl. But what a viewer could never read stays unseen."""
        for group, readable in self._ever_readable.items():
            paths, words = {each[:2] for each in readable}, {None, *(each[2] for each in readable)}
            found = shown(engine, group, self._guarded)
            assert not [each for each in found if each[:2] not in paths or each[2] not in words], group
        self._note("looks for leaks")

    def _crawl_and_compare(self):
        expected, readable = self._expected(), self._readable()
        with xunmi.Engine(self._home) as engine:
            reports = engine.crawl()
            if held := [report.source for report in reports if report.held]:
                # Only a source that has lost all it had, but for a start page, looks like an outage.
                assert not [path for source, path, _ in self._untouched if source in held and path != "/"]
                self._note("holds", held)
                reports = engine.crawl(accept_removals=True)
            assert [(report.problem, report.held) for report in reports] == [(None, 0)] * len(_PLACES)
            assert Counter(exported(engine)) == Counter(expected)
            assert Counter(searched(engine, self._words, expected)) == Counter(expected)
            for group, theirs in readable.items():
                paths = {each[:2] for each in theirs}
                allowed = [each for each in expected if each[:2] in paths]
                assert Counter(shown(engine, group, self._guarded)) == Counter(allowed), group
            if self._embedder:
                check_vectors(engine)
        begun = self._pages_begun.read_text().split()[::2]
        assert not {word for *_, word in self._untouched}.intersection(begun), "A scan was read again."
        self._pages_begun.write_text("")
        self.tally["pages of scans begun"] += len(begun)
        self._untouched, self._ever_readable = expected, readable
        self._note("comparisons")


@pytest.fixture(scope="module")
def totals():
    yield (counts := Counter())
    _show("In all", counts)


def _show(label, counts):
    sys.stdout.write(f"\n{label}: {', '.join(f'{n:,} {what}' for what, n in sorted(counts.items()))}\n")


@pytest.mark.parametrize(
    ("seed", "kills"),
    [(SEED + n, min(_KILLS_A_HISTORY, left)) for n, left in enumerate(range(KILLS, 0, -_KILLS_A_HISTORY))],
)
def test_after_any_kills_the_next_crawl_equals_the_source(
    home, tmp_path, monkeypatch, homes_on_opensearch, totals, seed, kills
):
    monkeypatch.setenv("XUNMI_WORKERS", "1")
    monkeypatch.setenv(forking.PRELUDE, scans.__file__)
    monkeypatch.setenv(scans.LOG, str(home.with_name("pages")))
    words, models = [], {}
    with ExitStack() as stack:
        for name, kind in _PLACES.items():
            random = Random(f"{seed} {name}")
            models[name] = Model(stack.enter_context(closing(kind(tmp_path / name, random))), random, words)
        history = History(stack, home, homes_on_opensearch, models, words, seed)
        try:
            history.play(kills)
        except Exception as error:
            error.add_note("\n".join(map(str, history.log)))
            sys.stdout.write(f"\nSeed {seed} has failed: {error!r:.500}\n")
            raise
        finally:
            totals.update(history.tally)
            _show(f"Seed {seed}", history.tally)
