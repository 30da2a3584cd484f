"""Windows refuses to replace a file that is open elsewhere. Here a folder in the file's place refuses."""

import errno
import time
from types import SimpleNamespace

import pytest
import tantivy

from xunmi.errors import DiskFull, HomeError
from xunmi.index import fields
from xunmi.index.embedded import writer


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_FILE_IN_USE", (errno.EISDIR,), raising=False)
    schema = tantivy.SchemaBuilder().add_integer_field(fields.ID, indexed=True, fast=True).build()
    return tantivy.Index(schema, str(tmp_path))


def denied_at(file, index):
    """A writer with one document to commit."""
    writing = writer.TantivyWriter(index, index.searcher(), 1)
    file.unlink()
    file.mkdir()
    writing.add(1, f'{{"{fields.ID}": 1}}'.encode())
    return writing


def pausing(monkeypatch, sleep):
    monkeypatch.setattr(writer, "time", SimpleNamespace(**vars(time) | {"sleep": sleep}), raising=False)


def test_a_denied_commit_is_tried_again_and_loses_nothing(index, tmp_path, monkeypatch):
    pausing(monkeypatch, lambda _: (tmp_path / "meta.json").rmdir())
    denied_at(tmp_path / "meta.json", index).commit()
    index.reload()
    assert index.searcher().num_docs == 1


@pytest.mark.parametrize(("name", "retried"), [("meta.json", True), (".managed.json", False)])
def test_a_lasting_denial_is_not_blamed_on_the_disk(index, tmp_path, monkeypatch, name, retried):
    """Without `.managed.json` the segment is lost, so a second commit must not pass for a whole one."""
    pausing(monkeypatch, (pauses := []).append)
    with pytest.raises(HomeError, match="another program keeps its files open") as raised:
        denied_at(tmp_path / name, index).commit()
    assert not isinstance(raised.value, DiskFull)
    assert bool(pauses) == retried
