"""From a list of paths: samples of it, trees of empty files, records, and pieces of names."""

import json
import os
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import quote

# Paths are taken in stretches from all over the list, so that folders keep their real sizes.
_STRETCH = 500
_MIN_PIECE_LENGTH, _MAX_PIECE_LENGTH = 3, 12
# One side or the other would take these for syntax.
_SPECIAL = set('*?[]\\"')


def _stretches(paths: Path) -> list[bytes]:
    with paths.open("rb") as file:
        return list(iter(lambda: b"".join(islice(file, _STRETCH)), b""))


def _shuffled(paths: Path) -> Iterator[bytes]:
    stretches = _stretches(paths)
    random.Random(1).shuffle(stretches)
    return (line.strip(b"/") for stretch in stretches for line in stretch.splitlines())


def write_sample(paths: Path, count: int | None, file: Path) -> None:
    """Different absolute paths, in order."""
    chosen = set(islice(filter(None, _shuffled(paths)), count))
    with file.open("wb") as output:
        output.writelines(b"/" + line + b"\n" for line in sorted(chosen))


def write_names(sample: Path, file: Path) -> None:
    """As records for `xunmi import`, which never fetches an address."""
    with sample.open("rb") as lines, file.open("w", encoding="utf-8") as output:
        output.writelines(json.dumps({"url": f"ftp://127.0.0.1{quote(line[:-1])}"}) + "\n" for line in lines)


def line_count(file: Path) -> int:
    with file.open("rb") as lines:
        return sum(1 for _ in lines)


def name_pieces(sample: Path, count: int) -> list[str]:
    """Each is 3 to 12 characters from anywhere in the name of a random path."""
    rng, stretches = random.Random(1), _stretches(sample)
    pieces: list[str] = []
    while len(pieces) < count:
        name = rng.choice(rng.choice(stretches).splitlines()).rpartition(b"/")[2].decode(errors="replace")
        length = min(len(name), rng.randint(_MIN_PIECE_LENGTH, _MAX_PIECE_LENGTH))
        start = rng.randint(0, len(name) - length)
        piece = name[start : start + length].strip()
        if len(piece) >= _MIN_PIECE_LENGTH and not _SPECIAL & set(piece):
            pieces.append(piece)
    return pieces


def build_tree(paths: Path, root: Path, entries: int) -> int:
    """Empty files at real paths. Returns the number of files and folders."""
    made: set[bytes] = set()
    for line in _shuffled(paths):
        parts = line.split(b"/")
        if len(made) >= entries:
            break
        if line in made or any(not part or part.startswith(b".") for part in parts):
            continue
        file = Path(root, os.fsdecode(line))
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        except (FileExistsError, NotADirectoryError):
            continue
        made.update(b"/".join(parts[: end + 1]) for end in range(len(parts)))
    return len(made)
