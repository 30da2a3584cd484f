import os
import time
from types import SimpleNamespace

import pytest

from tests.servers.ftp import ftp_server
from tests.sources.ftp.walking import WAYS, connect, files_in, walk, write
from xunmi.errors import SourceError
from xunmi.sources.tree import BURST_SECONDS, FileRequest, Throttle

DATA = bytes(range(256)) * 4000


@pytest.mark.parametrize("without", [(), ("REST",)])
def test_a_stream_starts_at_its_offset(without, root):
    write(root, {b"/file": DATA})
    with ftp_server(root, without=without) as server, connect(server.url) as tree:
        assert tree.size(b"/file") == len(DATA)
        assert b"".join(tree.stream(b"/file", 300_001)) == DATA[300_001:]
    assert len(server.arguments("USER")) == 1


def test_a_stream_can_be_left_and_a_missing_file_is_an_error(root):
    write(root, {b"/file": DATA})
    with ftp_server(root) as server, connect(server.url, connections=1) as tree:
        chunks = tree.stream(b"/file")
        assert DATA.startswith(next(chunks))
        chunks.close()
        assert tree.size(b"/gone") is None
        with pytest.raises(SourceError, match="/gone cannot be read: the server answered 550"):
            next(tree.stream(b"/gone"))


def test_an_edit_of_the_same_size_changes_the_stamp(root):
    write(root, {b"/file": b"one"})
    with ftp_server(root) as server, connect(server.url) as tree:
        before = tree.stamp(b"/file")
        os.utime(os.path.join(root, "file"), (0, 86_400))
        assert before != tree.stamp(b"/file") == "19700102000000"
        assert tree.stamp(b"/gone") == ""


def breaking_the_first_transfer(then=lambda: None):
    pending = [True]

    def intercept(handler, verb, argument):
        if verb != "RETR" or not pending:
            return False
        pending.clear()
        respond = handler.respond
        handler.respond = lambda reply, **_: respond("426 Lost." if reply.startswith("226") else reply)
        handler.push_dtp_data(DATA[:1000], cmd="RETR")
        then()
        return True

    return intercept


def test_a_broken_transfer_is_neither_short_nor_doubled(root):
    write(root, {b"/file": DATA})
    with ftp_server(root, intercept=breaking_the_first_transfer()) as server, connect(server.url) as tree:
        assert [answer.data for answer in tree.fetch([FileRequest(b"/file", len(DATA))])] == [DATA]
    with ftp_server(root, intercept=breaking_the_first_transfer()) as server, connect(server.url) as tree:
        assert b"".join(tree.stream(b"/file")) == DATA
    assert server.arguments("REST") == ["1000"]


def test_a_broken_stream_is_not_spliced_to_a_changed_file(root):
    write(root, {b"/file": DATA})
    intercept = breaking_the_first_transfer(then=lambda: os.utime(root / "file", (1e9, 1e9)))
    with (
        ftp_server(root, intercept=intercept) as server,
        connect(server.url) as tree,
        pytest.raises(SourceError, match="may have changed"),
    ):
        list(tree.stream(b"/file"))


def test_the_throttle_charges_all_readers_to_one_account(monkeypatch):
    monkeypatch.setattr("xunmi.sources.tree.time", SimpleNamespace(monotonic=lambda: 100.0))
    throttle = Throttle(1000)
    assert [throttle.delay(500) + BURST_SECONDS for _ in range(3)] == pytest.approx([0.5, 1.0, 1.5])


def test_every_byte_fetched_is_charged_to_the_bandwidth_limit(root, monkeypatch):
    charges = []
    monkeypatch.setattr(Throttle, "delay", lambda throttle, count: charges.append((throttle, count)) or 0)
    files = write(root, {b"/%d" % n: DATA for n in range(3)})
    with ftp_server(root) as server, connect(server.url, bandwidth=100_000) as tree:
        list(tree.fetch([FileRequest(path, len(DATA)) for path in files]))
    throttles, counts = zip(*charges, strict=True)
    assert (len(set(throttles)), max(counts)) == (1, 100_000 * BURST_SECONDS)
    assert sum(counts) > 3 * len(DATA)


class TestFreshFiles:
    @pytest.fixture(autouse=True)
    def file(self, root, monkeypatch):
        self.root = root
        self.now = self.minute = time.time() // 60 * 60 - 120
        monkeypatch.setattr("xunmi.sources.ftp.download.time", SimpleNamespace(time=lambda: self.now))

    def edit(self, contents, second):
        write(self.root, {b"/file": contents})
        os.utime(self.root / "file", (self.minute + second,) * 2)

    def fetch(self, second, recheck=None, without=()):
        self.now = self.minute + second
        with ftp_server(self.root, without=without) as server, connect(server.url) as tree:
            item = files_in(walk(tree))[b"/file"]
            [answer] = tree.fetch([FileRequest(b"/file", 9, item.modified, recheck)])
        assert answer.unchanged == (not server.arguments("RETR"))
        return answer

    def test_an_edit_within_the_minute_is_seen(self):
        self.edit(b"one", 5)
        first = self.fetch(10)
        self.edit(b"two", 20)
        assert self.fetch(3600, first.recheck).data == b"two"

    def test_an_edit_within_the_second_is_seen(self):
        for way in WAYS:
            self.edit(b"one", 5)
            first = self.fetch(5.3, without=WAYS[way])
            self.edit(b"two", 5.6)
            assert first.recheck
            assert self.fetch(3600, first.recheck, WAYS[way]).data == b"two"

    @pytest.mark.parametrize("way", ["STAT", "LIST"])
    def test_an_untouched_file_is_not_read_again_and_its_token_lapses(self, way):
        self.edit(b"one", 5)
        second = self.fetch(20, self.fetch(10, without=WAYS[way]).recheck, WAYS[way])
        third = self.fetch(100, second.recheck, WAYS[way])
        assert (second.unchanged, bool(second.recheck)) == (True, True)
        assert (third.unchanged, third.recheck) == (True, None)

    def test_without_mdtm_it_is_read_once_more(self):
        self.edit(b"one", 5)
        first = self.fetch(10, without=("MDTM",))
        second = self.fetch(100, first.recheck, ("MDTM",))
        assert (bool(first.recheck), second.data, second.recheck) == (True, b"one", None)

    def test_an_old_file_needs_no_token(self):
        self.edit(b"one", -3600)
        assert self.fetch(10).recheck is None
