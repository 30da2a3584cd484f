import queue
import shutil
from contextlib import closing

import pytest
from watchdog.observers.api import EventEmitter

from tests.driving import eventually
from xunmi.sources.folder import watch


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/sub/inner").mkdir(parents=True)
    (tmp_path / "root/sub/file").touch()
    return tmp_path / "root"


@pytest.fixture
def watcher(root):
    with closing(watch.Watcher(str(root))) as watcher:
        eventually(lambda: watcher.take() == {None})
        yield watcher


@pytest.mark.parametrize("name", ["file", "inner"])
def test_making_something_private_has_its_folder_listed_again(name, root, watcher):
    (root / "sub" / name).chmod(0o700)
    assert eventually(watcher.take) == {b"/sub"}


def test_watching_goes_on_in_a_root_that_was_made_anew_with_the_same_identity(root, watcher, monkeypatch):
    identity = watch._identity(bytes(root))
    monkeypatch.setattr(watch, "_identity", lambda _: identity)
    monkeypatch.setattr(watch, "_SECONDS_BETWEEN_CHECKS", 0)
    shutil.rmtree(root)
    root.mkdir()
    eventually(lambda: None in watcher.take())
    (root / "new").mkdir()
    eventually(lambda: b"/new" in watcher.take())


def test_too_many_changed_folders_stand_for_all(root, watcher, monkeypatch):
    monkeypatch.setattr("xunmi.sources.changes._MAX_FOLDERS", 1)
    (root / "sub/new").mkdir()
    eventually(lambda: watcher.take() == {None})


def test_two_watchers_of_one_folder_do_not_end_each_other(root, watcher, monkeypatch):
    monkeypatch.setattr(watch, "_SECONDS_BETWEEN_CHECKS", 0)
    with closing(watch.Watcher(str(root))) as second:
        eventually(lambda: second.take() == {None})
    eventually(lambda: watcher.take() == {None})
    (root / "new").mkdir()
    eventually(lambda: b"/new" in watcher.take())


def test_a_folder_that_windows_cannot_open_in_time_is_rescanned_instead(root, monkeypatch):
    def give_up(_):
        raise queue.Empty

    monkeypatch.setattr(EventEmitter, "start", give_up)
    with closing(watch.Watcher(str(root))) as watcher:
        eventually(lambda: watcher.take() == {None})
        assert "cannot be watched" in watcher.problem
