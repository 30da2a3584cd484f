"""Listing a tree over SMB and SFTP. Xunmi also reads each entry's permissions, which rclone does not."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from benchmarks.harness.errors import installed, same
from benchmarks.harness.figures import Figure, median_time
from benchmarks.harness.home import Home, scratch_folder
from benchmarks.harness.options import Options
from benchmarks.peers.programs import rclone_listing
from benchmarks.servers.file_servers import Access, smbd, sshd

_ROUND_TRIP, _FILES_A_FOLDER, _FOLDERS_A_FOLDER, _TARGET = 0.02, 10, 10, 2


def over_smb(options: Options) -> Iterator[Figure]:
    """List --folders of ten files on Samba over a slow link, twice, beside rclone. Needs root."""
    return _listing(options, "SMB", smbd)


def over_sftp(options: Options) -> Iterator[Figure]:
    """The same on OpenSSH. Needs root."""
    return _listing(options, "SFTP", sshd)


def _listing(
    options: Options, protocol: str, server: Callable[[Path, float], AbstractContextManager[Access]]
) -> Iterator[Figure]:
    installed("rclone")
    with scratch_folder(options) as scratch, server(scratch / "root", _ROUND_TRIP) as access:
        entries = _build_tree(scratch / "root", options.folders)
        first, again, peer = [], [], []
        for run in range(options.runs):
            home = Home(scratch / f"home{run}", options.profile)
            home.run("add", *access.words, "--names-only")
            first.append(home.measure(f"{protocol} listing", "crawl"))
            again.append(home.measure(f"{protocol} rescan", "crawl"))
            timing, listed = rclone_listing(access.remote, access.password)
            peer.append(timing)
            same("entries", Xunmi=home.entries(), rclone=listed, made=entries)
        for work, runs in ((f"List {protocol}, 20 ms away", first), (f"Rescan {protocol}, unchanged", again)):
            sides = median_time("Xunmi", runs), median_time("rclone", peer)
            yield Figure(work, "s", *sides, _TARGET, note=f"{entries:,} entries")


def _build_tree(root: Path, count: int) -> int:
    """Returns the number of files and folders. Every tenth file is for its group alone."""
    folders = [root]
    for number in range(count):
        folders.append(folder := folders[number // _FOLDERS_A_FOLDER] / f"资料{number}")
        folder.mkdir(parents=True)
        for file in range(_FILES_A_FOLDER):
            (folder / f"通知{number}-{file}.docx").touch(0o644 if file else 0o640)
    return count * (_FILES_A_FOLDER + 1)
