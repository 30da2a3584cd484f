"""The columns by which entries are counted for the folder facet: one for each level of folders.

A search within `/a/b` has no match elsewhere, so the column of level 2 needs only the names at that level.
Level 0 differs: it has the source's id and the whole path of the folder at the top of that source, which for
a source on a server may be anywhere under the server's root.
"""

from functools import lru_cache

from xunmi.index import fields as f

MAX_LEVELS = 32


def steps_of(folder: str) -> list[str]:
    return [step for step in folder.split("/") if step]


def folder_column(level: int) -> str:
    return f"{f.FOLDERS}.{level}"


@lru_cache(maxsize=10_000)
def folder_values(source_id: int, folder: str, depth: int | None) -> dict[str, str]:
    """Of an entry in this folder. In a tree, `depth` counts the entry's steps from the start folder.

    Every value has a slash in front of its name, so that no engine takes it for a date.
    """
    steps = steps_of(folder)
    values = {str(level): f"/{step}" for level, step in enumerate(steps[:MAX_LEVELS]) if level}
    start = max(0, len(steps) + 1 - depth) if depth else 0
    if steps[start:]:
        values["0"] = "/".join([str(source_id), *steps[: start + 1]])
    return values
