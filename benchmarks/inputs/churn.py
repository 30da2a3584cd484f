"""Trees of files that keep changing, and keep their size."""

import io
import itertools
import os
import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

FOLDERS, FILES_A_FOLDER, SCANS = 10, 10, 6
READERS_GROUP = 4242
# The owner is `daemon`, as which the file servers read.
_OWNER, _OTHER_GROUPS = 1, range(4243, 4293)
TOPICS = (
    *("停电检修", "体检安排", "学术讲座", "运动会", "图书馆开放", "校车时刻", "招生计划", "期末考试"),
    *("annual report", "budget meeting", "network outage", "safety training", "travel policy"),
)
_numbers = itertools.count(1)


def content(word: str) -> bytes:
    """Of the file that `word` finds. Sizes vary, since nginx tells edits within a second by nothing else."""
    rng = random.Random(word)
    return (
        f'<meta charset="utf-8"><p>{word} {"，".join(rng.choices(TOPICS, k=rng.randrange(10, 60)))}'.encode()
    )


class Churn:
    """`words` has each file's own word. The `steady` files, in half of the folders, are never touched."""

    def __init__(self, root: Path, *, site: bool = False, permissions: bool = False) -> None:
        self.root, self._site, self._permissions = root, site, permissions
        self._rng = random.Random(root.name)
        self._folders = [root / f"folder{next(_numbers)}" for _ in range(FOLDERS)]
        self.words: dict[Path, str] = {}
        for folder in self._folders:
            folder.mkdir(parents=True)
            os.chown(folder, _OWNER, -1)
            for _ in range(FILES_A_FOLDER):
                self._write(self._new_file(folder))
        self.steady = dict(list(self.words.items())[: FOLDERS // 2 * FILES_A_FOLDER : 5])
        self._link(root, *self._folders)
        self.closed = list(self.steady)[:2] if permissions else []
        """Steady files that only their owner may read."""
        for file in self.closed:
            file.chmod(0o600)

    def change(self) -> None:
        """Edits a file, replaces it, moves it, changes who may read it, or now and then renames a folder."""
        rng = self._rng
        file = rng.choice([file for file in self.words if file not in self.steady])
        other = self._new_file(rng.choice(self._folders))
        weights = {"edit": 40, "replace": 30, "move": 29, "rename": 1, "restrict": 50 * self._permissions}
        match rng.choices(list(weights), list(weights.values()))[0]:
            case "edit":
                self._write(file)
            case "replace":
                file.unlink()
                del self.words[file]
                self._write(other)
                self._link(file.parent, other.parent)
            case "move":
                self.words[file.rename(other)] = self.words.pop(file)
                self._link(file.parent, other.parent)
            case "rename":
                self._rename_folder(rng.randrange(FOLDERS // 2, FOLDERS))
            case "restrict":
                is_folder = rng.random() < 0.1
                path = rng.choice(self._folders[FOLDERS // 2 :]) if is_folder else file
                os.chown(path, _OWNER, rng.choice((READERS_GROUP, rng.choice(_OTHER_GROUPS))))
                path.chmod(rng.choice((0o755, 0o750, 0o750)) & (0o777 if is_folder else 0o666))

    def may_read(self, path: str, group: int | None) -> bool:
        """Whether somebody who owns nothing, and is in at most this group, may read a file."""
        file = self.root / path.lstrip("/")
        return all(
            each.st_mode & (0o040 if each.st_gid == group else 0o004)
            for each in (file.stat(), file.parent.stat())
        )

    def expected(self) -> dict[str, str]:
        """Each file's word, by the path that a hit shows."""
        return {f"/{file.relative_to(self.root).as_posix()}": word for file, word in self.words.items()}

    def _rename_folder(self, number: int) -> None:
        old = self._folders[number]
        new = self._folders[number] = old.rename(self.root / f"folder{next(_numbers)}")
        self.words = {new / f.name if f.parent == old else f: word for f, word in self.words.items()}
        self._link(self.root)

    def _new_file(self, folder: Path) -> Path:
        return folder / f"file{next(_numbers)}.{'html' if self._site else 'txt'}"

    def _write(self, file: Path) -> None:
        self.words[file] = word = f"mark{next(_numbers)}"
        _put(self.root, file, content(word))

    def _link(self, *folders: Path) -> None:
        for folder in folders if self._site else ():
            names = [f"{each.name}/index.html" if each.is_dir() else each.name for each in folder.iterdir()]
            links = "".join(f'<a href="{name}">more</a>' for name in sorted(names) if name != "index.html")
            # Of ever another size, for nginx's sake.
            _put(
                self.root,
                folder / "index.html",
                f"<title>contents</title>{links}{' ' * (next(_numbers) % 997)}".encode(),
            )


class Scans:
    """A few small scans, as pictures and as PDFs. `numbers` has the number that each one shows."""

    def __init__(self, root: Path) -> None:
        self.root, self._rng = root, random.Random(root.name)
        self.numbers: dict[Path, int] = {}
        root.mkdir()
        for _ in range(SCANS):
            self._add()

    def change(self) -> None:
        """Replaces the oldest by a new one."""
        del self.numbers[oldest := next(iter(self.numbers))]
        oldest.unlink()
        self._add()

    def _add(self) -> None:
        rng = self._rng
        number, kind = rng.randrange(100_000, 1_000_000), rng.choice(("png", "pdf"))
        page = Image.new("L", (rng.randrange(500, 700), rng.randrange(200, 300)), 255)
        ImageDraw.Draw(page).text((30, 60), f"Invoice number {number}", 0, ImageFont.load_default(36))
        page.save(data := io.BytesIO(), kind, resolution=150)
        _put(self.root, file := self.root / f"scan{next(_numbers)}.{kind}", data.getvalue())
        self.numbers[file] = number


class Shell:
    """A site of one page, whose text comes from a script."""

    def __init__(self, root: Path) -> None:
        self.root, self.word = root, ""
        root.mkdir()
        _put(root, root / "index.html", b'<div id="app"></div><script src="app.js"></script>')
        self.change()

    def change(self) -> None:
        self.word = f"shell{next(_numbers)}"
        script = f"app.textContent = '{self.word} has been put into this page by a script. '.repeat(5)"
        _put(self.root, self.root / "app.js", script.encode())


def _put(root: Path, file: Path, data: bytes) -> None:
    """Nobody reads half a file."""
    (draft := root.with_suffix(".draft")).write_bytes(data)
    os.chown(draft, _OWNER, -1)
    draft.replace(file)
