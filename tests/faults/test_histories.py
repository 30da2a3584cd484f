"""Random histories on a folder, an FTP server and a site, whose crawls are killed at random moments.

    XUNMI_TEST_KILLS=1000 XUNMI_TEST_SEED=1 pytest tests/faults/test_histories.py -s

A seed fixes the changes and the moments that are aimed at. Where a kill lands also depends on the machine.
"""

import os
import re
import sys
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import asdict
from random import Random

import pytest

import xunmi
from tests.driving import full_hits
from tests.faults.histories.killing import Moment, kill
from tests.faults.histories.model import Model
from tests.faults.histories.places import Folder, Ftp, Site

KILLS = int(os.environ.get("XUNMI_TEST_KILLS", 15))
SEED = int(os.environ.get("XUNMI_TEST_SEED", 1))
# Each history starts with a new home, and has the next seed.
_KILLS_A_HISTORY = 25
_PLACES = {"folder": Folder, "ftp": Ftp, "site": Site}
_WORD = re.compile(r"\bw[a-j]{5}\b")


class History:
    def __init__(self, home, models, words, random):
        self._home, self._models, self._words, self._random = home, models, words, random
        self.log, self.tally = [], Counter()
        with xunmi.Engine(home) as engine:
            for name, model in models.items():
                self.log += [(name, model.create()) for _ in range(8)]
                engine.add(model.place.address, name=name)
        self._untouched = set()
        """What was found at the last check, and should have been at every moment since."""

    def play(self, kills):
        random = self._random
        while self.tally["kills"] < kills:
            for _ in range(min(random.randint(1, 5), kills - self.tally["kills"])):
                self._change()
                if random.random() < 0.2:
                    self._change_rules()
                if random.random() < 0.15:
                    self._suffer_an_outage()
                else:
                    self._kill(meanwhile=self._change if random.random() < 0.25 else lambda: None)
            if random.random() < 0.5:
                self._change()
            self._crawl_and_compare()

    def _expected(self):
        return {(name, *each) for name, model in self._models.items() for each in model.expected().items()}

    def _change(self):
        for name, model in self._models.items():
            for _ in range(self._random.randint(0, 4)):
                if done := model.change():
                    self._note("changes", name, done)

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

        def requests():
            return sum(model.place.requests for model in self._models.values())

        if kill(self._home, (*command, *self._models), moment, requests, meanwhile):
            self._note("kills", command[0], moment)
            self.tally.update([f"kills of {command[0]}", f"kills by {moment.sign}"])
        else:
            self._note("ended before the kill", moment)

    def _suffer_an_outage(self):
        with ExitStack() as outages:
            for name in self._random.sample(list(self._models), self._random.randint(1, 3)):
                self._note("outages", name, outages.enter_context(self._models[name].place.outage()))
            self._kill(meanwhile=lambda: None)
            with xunmi.Engine(self._home) as engine:
                engine.crawl()
                assert self._untouched <= set(_exported(engine))
                assert self._untouched <= set(self._searched(engine))

    def _crawl_and_compare(self):
        expected = self._expected()
        with xunmi.Engine(self._home) as engine:
            reports = engine.crawl()
            if held := [report.source for report in reports if report.held]:
                # Only a source that has lost all it had looks like an outage.
                assert not [entry for entry in self._untouched if entry[0] in held]
                self._note("holds", held)
                reports = engine.crawl(accept_removals=True)
            assert [(report.problem, report.held) for report in reports] == [(None, 0)] * len(_PLACES)
            assert Counter(_exported(engine)) == Counter(expected)
            assert Counter(self._searched(engine)) == Counter(expected)
        self._untouched = expected
        self._note("comparisons")

    def _searched(self, engine):
        """What the index holds: each hit with each word, of all that there ever were, that finds it."""
        worded = [
            (hit.source, hit.path, word)
            for word in self._words
            for hit in full_hits(engine, word, mode="exact")
        ]
        bare = Counter((hit.source, hit.path) for hit in full_hits(engine, "*"))
        bare -= Counter({(source, path) for source, path, _ in worded})
        return [*worded, *((*place, None) for place in bare.elements())]


def _exported(engine):
    return [
        (record.source, record.path, word)
        for record in engine.export()
        for word in _WORD.findall(record.text or "") or [None]
    ]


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
def test_after_any_kills_the_next_crawl_equals_the_source(home, tmp_path, monkeypatch, totals, seed, kills):
    monkeypatch.setenv("XUNMI_WORKERS", "1")
    words, models = [], {}
    with ExitStack() as places:
        for name, kind in _PLACES.items():
            random = Random(f"{seed} {name}")
            models[name] = Model(places.enter_context(closing(kind(tmp_path / name, random))), random, words)
        history = History(home, models, words, Random(seed))
        try:
            history.play(kills)
        except Exception as error:
            error.add_note("\n".join(map(str, history.log)))
            sys.stdout.write(f"\nSeed {seed} has failed: {error!r:.500}\n")
            raise
        finally:
            totals.update(history.tally)
            _show(f"Seed {seed}", history.tally)
