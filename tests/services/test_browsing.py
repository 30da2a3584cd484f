import json
import random
from urllib.parse import quote

from tests.driving import IDENTITY_NUMBER, load, write
from xunmi.model.users import ADMINISTRATOR, OUTSIDER
from xunmi.services import browsing


def test_the_tree_of_loose_paths_is_what_a_scan_of_them_gives(engine):
    rng = random.Random(1)
    parts = ["a", "a.b", "a0", "a b", "课件", "b" * 700, "b" * 700 + "c", "z"]
    every = {
        "/".join(rng.choices(parts, k=rng.randint(1, 4))) + rng.choice(("", "", "/")) for _ in range(300)
    }
    addresses = [
        (host, path) for path in every for host in ("a.test", "b.test", "c.test")[: len(path) % 3 + 1]
    ]
    load(engine, {n: {"url": f"http://{host}/{quote(path)}"} for n, (host, path) in enumerate(addresses)})
    for folder in {path[: at + 1] for path in every for at, sign in enumerate(path) if sign == "/"} | {""}:
        inside = [path[len(folder) :] for _, path in addresses if path.startswith(folder)]
        folders = {(rest.partition("/")[0], True) for rest in inside if "/" in rest}
        files = [(rest or ".", False) for rest in inside if "/" not in rest]
        shown = [(child.name, child.type == "folder") for child in engine.browse("library", folder).entries]
        assert sorted(shown) == sorted([*folders, *files])


def test_names_go_by_pinyin_and_numbers_by_their_value(engine, docs):
    names = ["安徽", "Beijing", "重庆", "第2章", "第10章", "上海", "zoo"]
    write(docs, dict.fromkeys([*names, "浙江/a"], ""))
    engine.crawl(docs)
    load(engine, dict.fromkeys([*names, "浙江/a"], ""))
    for source in ("docs", "library"):
        pages = [engine.browse(source, offset=offset, limit=4).entries for offset in (0, 4)]
        assert [child.name for page in pages for child in page] == ["浙江", *names]


def test_a_folder_too_large_to_sort_by_sound_has_the_same_entries(engine, docs, monkeypatch):
    files = {f"{n:02}.txt": "" for n in range(20)} | {"19/a": "", "05/b/c": "", "secret.txt": IDENTITY_NUMBER}
    write(docs, files | {".junk": ""})
    engine.crawl(engine.add(docs, audience="everyone"))
    load(engine, files | {"z?to=/a": ""}, audience="everyone")
    load(engine, {name: text for name, text in files.items() if "/" not in name}, "flat", audience="everyone")

    def listings():
        return [
            (folder.total, sorted(child.name for child in folder.entries))
            for source in ("docs", "library", "flat")
            for viewer in (ADMINISTRATOR, OUTSIDER)
            for order in ("name", "size")
            for folder in [engine.browse(source, viewer=viewer, order=order)]
        ] + [engine.browse(source, offset=1, limit=3) for source in ("docs", "library", "flat")]

    small = listings()
    monkeypatch.setattr(browsing, "MAX_SORTED_BY_SOUND", 3)
    assert listings() == small


def test_a_huge_folder_shows_what_has_come_since_it_was_last_listed(engine, tmp_path, monkeypatch):
    def imported(*paths):
        lines = (json.dumps({"url": f"http://127.0.0.1/{path}", "text": "word"}) for path in paths)
        write(tmp_path, {"flat.jsonl": "\n".join(lines)})
        engine.import_file(tmp_path / "flat.jsonl")
        folder = engine.browse("flat")
        return folder.total, folder.entries[0].name

    monkeypatch.setattr(browsing, "MAX_SORTED_BY_SOUND", 3)
    assert imported(*"abcdefghij") == (10, "a")
    assert imported("k", "z/deep") == (12, "z")
