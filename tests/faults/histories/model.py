"""What a source holds, how that changes at random, and what should then be found."""

import posixpath
import time
from dataclasses import dataclass, field, replace

from tests.faults.histories.scans import scan, word_of

_DAY = 86_400
_FIRST_DAY = 1_000_000_000
# Few names, so that paths are used again.
_FOLDER_NAMES = ("a", "b", "课件")
_FILE_NAMES = ("x.txt", "y.txt", "通知.txt", "p.html", "q.html", "s.tif")
_MAX_FILES, _MAX_FOLDERS = 12, 5
_OLD_SIZES, _MIN_FRESH_SIZE = (40, 3000), 4000
ANYBODY, OWNER = "anybody", "owner"
GROUPS = (4001, 4002)
"""Besides its owner, a file or a folder may be read by anybody, or by one of these."""


@dataclass(frozen=True)
class File:
    number: int
    size: int
    modified: float
    fresh: bool
    readers: str | int

    @property
    def word(self):
        """No other file, and no other version of this one, holds it."""
        return word_of(self.number)

    def data(self, path):
        return (scan(self.number) if path.endswith(".tif") else f"<p>{self.word}</p>".encode()).ljust(
            self.size
        )


@dataclass(frozen=True)
class Rules:
    exclude: tuple = ()
    include: tuple = ()
    depth: int | str = ""
    names_only: bool = False

    def excludes(self, path):
        """For the two kinds of glob that are drawn: `*.html` and `b/`."""
        return any(path.endswith(g[1:]) if g[0] == "*" else f"/{g}" in path for g in self.exclude)

    def allows(self, path, depth):
        included = not self.include or path.endswith(self.include[0][1:])
        return included and not self.excludes(path) and (self.depth == "" or depth <= self.depth)


@dataclass
class Model:
    """Paths start with a slash, and a folder's also ends with one. Each change is passed on to `place`."""

    place: object
    random: object
    words: list
    """Every word so far, of all sources."""
    files: dict = field(default_factory=dict)
    folders: dict = field(default_factory=lambda: {"/": ANYBODY})
    """Each with its readers."""
    rules: Rules = Rules()
    _bin: list = field(default_factory=list)
    _latest: str = "/"

    def expected(self):
        """Each path that should be found, with the word that should find it."""
        found = dict.fromkeys(self.folders)
        found |= {path: None if self.rules.names_only else file.word for path, file in self.files.items()}
        return {
            self.place.shown(path): word
            for path, word in found.items()
            if self.place.shown(path) and self.rules.allows(path, self.place.depth(path))
        }

    def readable(self, group):
        """Each path, with its word, that a member of this group could open. The rules do not count."""
        readers = self.folders | {path: file.readers for path, file in self.files.items()}
        closed = tuple(path for path, its in readers.items() if its not in (ANYBODY, group))
        return {
            self.place.shown(path): self.files[path].word if path in self.files else None
            for path in readers
            if not path.startswith(closed)
        }

    def change(self):
        """Returns what was done, or None if the change that was drawn is not possible now."""
        changes = {
            self.create: 5,
            self._edit: 4,
            self._move_file: 3,
            self._move_folder: 2,
            self._delete_file: 2,
            self._delete_folder: 1,
            self._restore: 2,
            self._restrict: 6 * self.place.has_permissions,
        }
        return self.random.choices(list(changes), changes.values())[0]()

    def draw_rules(self):
        choice = self.random.choice
        self.rules = Rules(
            exclude=choice([(), (), ("*.html",), ("b/",), ("a/", "*.txt")]),
            include=choice([(), (), (), ("*.txt",)]),
            depth=choice(["", "", *self.place.depths]),
            names_only=self.random.random() < 0.15,
        )
        return self.rules

    def create(self):
        folder = self._pick(self.folders)
        if len(self.folders) <= _MAX_FOLDERS and self.random.random() < 0.4:
            folder += self._pick(_FOLDER_NAMES) + "/"
        path = folder + self._pick(_FILE_NAMES)
        return self._write(path, self._version(None)) if len(self.files) < _MAX_FILES else None

    def _edit(self):
        path = self._pick_file()
        return path and self._write(path, self._version(self.files[path]))

    def _version(self, before):
        """Size and time are all that a listing shows, so no two files have both alike.

        Old files share their sizes, and differ by days. A fresh one keeps its size through an edit.
        """
        number = len(self.words)
        self.words.append(word_of(number))
        readers = self._draw_readers()
        if self.random.random() < 0.6:
            return File(number, self._pick(_OLD_SIZES), _FIRST_DAY + 3 * _DAY * number, False, readers)
        size = before.size if before and before.fresh else _MIN_FRESH_SIZE + number
        return File(number, size, time.time(), True, readers)

    def _draw_readers(self):
        return self.random.choice([*[ANYBODY] * 3, *GROUPS, OWNER]) if self.place.has_permissions else ANYBODY

    def _restrict(self):
        """Or opens again. Neither size nor time changes."""
        path = self._pick_file() if self.random.random() < 0.5 else self._pick(self.folders.keys() - {"/"})
        if not path:
            return None
        readers = self._draw_readers()
        if path in self.files:
            self.files[path] = replace(self.files[path], readers=readers)
        else:
            self.folders[path] = readers
        self.place.restrict(path, readers)
        return f"restrict {path} to {readers}"

    def _write(self, path, file):
        self.files[path], self._latest = file, path
        self.folders = {path[: i + 1]: ANYBODY for i, sign in enumerate(path) if sign == "/"} | self.folders
        self.place.write(path, file)
        return f"write {path} {file}"

    def _move_file(self):
        """Also onto another file."""
        if not (old := self._pick_file()):
            return None
        names = [name for name in _FILE_NAMES if name.endswith(posixpath.splitext(old)[1])]
        return self._move(old, self._pick(self.folders) + self._pick(names))

    def _move_folder(self):
        old, new = self._pick(self.folders), f"{self._pick(self.folders)}{self._pick(_FOLDER_NAMES)}/"
        return None if new in self.folders else self._move(old, new)

    def _move(self, old, new):
        if new.startswith(old):
            return None

        def moved(path):
            return new + path.removeprefix(old) if path.startswith(old) else path

        self.files |= {moved(path): self.files.pop(path) for path in self._under(old, self.files)}
        self.folders, self._latest = {moved(path): its for path, its in self.folders.items()}, new
        self.place.move(old, new)
        return f"move {old} {new}"

    def _delete_file(self):
        return self._delete(self._pick_file())

    def _delete_folder(self):
        return self._delete(self._pick(self.folders.keys() - {"/"}))

    def _delete(self, top):
        if not top:
            return None
        self._bin.append({path: self.files.pop(path) for path in self._under(top, self.files)})
        self.folders = {path: its for path, its in self.folders.items() if not path.startswith(top)}
        self.place.delete(top)
        return f"delete {top}"

    def _restore(self):
        """What was deleted last comes back as it was, with its old times."""
        files = self._bin.pop() if self._bin and len(self.files) < _MAX_FILES else {}
        return ", ".join(self._write(path, file) for path, file in files.items())

    def _pick_file(self):
        """Often the one that changed last, which a killed crawl is likeliest to have left half done."""
        again = self._latest in self.files and self.random.random() < 0.6
        return self._latest if again else self._pick(self.files)

    def _pick(self, choices):
        return self.random.choice(sorted(choices)) if choices else None

    @staticmethod
    def _under(top, paths):
        return sorted(path for path in paths if path.startswith(top))
