"""Every way to an entry agrees with the rules for who sees it, and no service is left out of them."""

import importlib
import inspect
import pkgutil
from collections import Counter
from contextlib import closing, suppress
from random import Random

import pytest

from tests.driving import IDENTITY_NUMBER, PASSWORD, serving, setfacl, write
from tests.extract.making.printed import pdf
from xunmi import services
from xunmi.errors import Forbidden, NotFound
from xunmi.mcp import tools
from xunmi.model.previews import Position
from xunmi.model.users import ADMINISTRATOR, INSIDER, OUTSIDER, Actor, Identity, Viewer
from xunmi.services import previews, search, sources
from xunmi.services.downloads import Download

AUDIENCES = ["everyone", "everyone", "intranet", "users", "hr", "hr,it", "admins"]
VIEWERS = [
    ADMINISTRATOR,
    *(
        Viewer(viewer.audiences | groups, identity=Identity(uid=5000 + len(groups)) if groups else None)
        for viewer in (INSIDER, OUTSIDER)
        for groups in (set(), {"users"}, {"users", "hr"}, {"users", "it"})
    ),
]
FOLDERS = {"all": "", "a": "a/", "deep": "a/deep/", "b": "b/"}
# The services that others than administrators may call. Those that show entries are tried below.
OPEN_SERVICES = {
    "accounts": {"sign_in", "sign_out", "check_setup_link", "set_up", "change_password", "submissions"}
    | {"tokens", "issue_token", "revoke_token", "can_have_tokens", "stop_viewing"},
    "redirects": {"buttons", "has_directory", "site_for", "begin", "finish", "end_session"},
    "crawling": {"source_of_token", "report_changes"},
    "appearance": {"current", "logo"},
    "browsing": {"browse"},
    "following": {"followed_as", "follow", "unfollow", "listed", "visit", "new_hits"},
    "origins": {"is_allowed"},
    "texts": {"read", "read_on"},
    "previews": {"preview", "page_picture", "thumbnail"},
    "search": {"search", "suggest", "stored_text", "visible_sources", "entry_counts", "count_search"}
    | {"is_local", "check_index", "backlog", "media_types", "result_format", "count_groups", "similar"},
    "statistics": {"search_days", "count_opening"},
}


def test_every_other_service_refuses_all_but_administrators(engine):
    context, found = engine.context(Actor(Viewer(INSIDER.audiences | {"users"}))), {}
    for name in (each.name for each in pkgutil.iter_modules(services.__path__)):
        module = importlib.import_module(f"xunmi.services.{name}")
        for title, service in inspect.getmembers(module, inspect.isfunction):
            first = next(iter(inspect.signature(service).parameters), None)
            if first != "context" or title.startswith("_") or service.__module__ != module.__name__:
                continue
            if hasattr(service, "__wrapped__"):
                with pytest.raises(Forbidden):
                    service(context)
            else:
                found.setdefault(name, set()).add(title)
    assert found == OPEN_SERVICES


def may_see(viewer, file, source, audiences, readers=None):
    """The rules as the manual states them. `readers` has the one user who may open each private file."""
    holders = [
        name for name, top in FOLDERS.items() if file.startswith(top) and top.startswith(FOLDERS[source])
    ]
    return viewer.is_admin or (
        all(viewer.audiences & set(audiences[name].split(",")) for name in holders)
        and ("private" not in file or (viewer.identity and viewer.identity.uid == readers[file]))
        and ("number" not in file or "intranet" in viewer.audiences)
    )


def is_downloadable(context, id):
    with suppress(NotFound), closing(Download(context, id)):
        return True
    return False


def has_stored_text(context, id):
    with suppress(NotFound):
        return bool(search.stored_text(context, id, "", "normal"))
    return False


def views_of(context, id):
    views = set()
    with suppress(NotFound):
        views.add("picture" if previews.preview(context, id, "", "smart", Position()).picture else "text")
    with suppress(NotFound):
        views.add(previews.page_picture(context, id, 1) and "page")
    with suppress(NotFound):
        views.add(previews.thumbnail(context, id) and "thumbnail")
    return views


def ask(context, tool, **arguments):
    with suppress(NotFound):
        return tools.call(tools.Caller(context, None), tool, arguments)
    return None


def has_text_for_programs(engine, viewer, id):
    with suppress(NotFound):
        return bool(engine.text(id, viewer=viewer).pages)
    return False


def listed(engine, viewer, source, folder):
    with suppress(NotFound):
        return {child.name for child in engine.browse(source, f"/{folder}", viewer=viewer).entries}
    return set()


@pytest.mark.parametrize("seed", range(2))
def test_searches_listings_stored_text_and_downloads_agree(engine, docs, seed):
    random = Random(seed)
    files = [
        f"{top}{kind}{name}.{'pdf' if name == 'deep' else 'txt'}"
        for name, top in FOLDERS.items()
        for kind in ("plain", "private", "number")
    ]
    texts = {file: f"word {file} {IDENTITY_NUMBER * ('number' in file)}" for file in files}
    write(docs, {file: pdf(text) if file.endswith(".pdf") else text for file, text in texts.items()})
    for file in files:
        (docs / file).chmod(random.choice([0o600, 0o640]) if "private" in file else 0o644)
    readers = {file: random.choice([5001, 5002]) for file in files if "private" in file}
    for file, uid in readers.items():
        setfacl(f"u:{uid}:r", docs / file)
    for name, top in FOLDERS.items():
        engine.add(docs / top, name=name)
    engine.crawl()
    ids = {
        (hit.source, FOLDERS[hit.source] + hit.path[1:]): int(hit.download.removeprefix("/get/"))
        for hit in engine.search("word", limit=100).hits
    }
    assert len(ids) == 24
    for _ in range(4):
        audiences = {name: engine.add(name, audience=random.choice(AUDIENCES)).audience for name in FOLDERS}
        for viewer in VIEWERS:
            context = engine.context(Actor(viewer))
            theirs = {key for key in ids if may_see(viewer, key[1], key[0], audiences, readers)}
            results = engine.search("word", limit=100, viewer=viewer)
            assert {(hit.source, FOLDERS[hit.source] + hit.path[1:]) for hit in results.hits} == theirs
            assert results.total == len(theirs)
            found = ask(context, "search", query="word", limit=50)
            assert found.total == sum(1 + each.copies for each in found.results) == len(theirs)
            assert {int(each.id) for each in found.results} <= {ids[key] for key in theirs}
            for (source, file), id in ids.items():
                is_theirs = (source, file) in theirs
                folder, _, name = file.removeprefix(FOLDERS[source]).rpartition("/")
                assert (name in listed(engine, viewer, source, folder)) == is_theirs
                assert is_downloadable(context, id) == is_theirs
                assert has_stored_text(context, id) == (is_theirs and "intranet" in viewer.audiences)
                may_read = is_theirs and "intranet" in viewer.audiences
                assert (
                    bool(ask(context, "fetch", id=id))
                    == has_text_for_programs(engine, viewer, id)
                    == may_read
                )
                listing = ask(context, "browse", source=source, path=f"/{folder}")
                assert (str(id) in [each.id for each in (listing.entries if listing else ())]) == is_theirs
                if file.endswith(".pdf"):
                    assert views_of(context, id) == ({"picture", "page", "thumbnail"} if is_theirs else set())
                else:
                    assert views_of(context, id) == ({"text"} if has_stored_text(context, id) else set())
            for file in files:
                name = file.rpartition("/")[2][:-4]
                is_offered = any(name + "." in each + "." for each in search.suggest(context, name[:-1]))
                assert is_offered <= any(key[1] == file for key in theirs), (viewer, file)


@pytest.mark.parametrize("matches_read", [1000, 1])
def test_among_many_permission_sets_each_user_finds_and_counts_their_own(
    engine, docs, monkeypatch, matches_read
):
    """The built-in index has one way for few matches and another for many."""
    for module in ("xunmi.index.embedded.ranking", "xunmi.index.embedded.permissions"):
        monkeypatch.setattr(f"{module}.MAX_MATCHES_READ", matches_read)
    random, groups, readers = Random(0), range(6000, 6040), {}

    def add_files(count):
        for number in range(len(readers), len(readers) + count):
            name = f"f{number:02}.{random.choice(['txt', 'md'])}"
            readers[name] = set(random.sample(groups, 2))
            write(docs, {name: f"word {'secretive' if number == 7 else 'common' * (number % 3)}"})
            (docs / name).chmod(0o600)
            setfacl(",".join(f"g:{group}:r" for group in readers[name]), docs / name)

    write(docs, {"open.txt": "word"})
    viewers = [
        Viewer(
            INSIDER.audiences | {"users"},
            identity=Identity(uid=5000, gids=frozenset(random.sample(groups, count))),
        )
        for count in (0, 1, 5, 8, 20, 35, 40)
    ]
    for count in (50, 10):  # What was worked out for the first sets must not hide the later ones.
        add_files(count)
        engine.crawl(docs)
        for viewer in viewers:
            theirs = sorted(["open.txt", *(name for name in readers if readers[name] & viewer.identity.gids)])
            results = engine.search("word", limit=3, offset=2, sort="name", facets=True, viewer=viewer)
            assert ([hit.path[1:] for hit in results.hits], results.total) == (theirs[2:5], len(theirs))
            counts = {each.value: each.count for each in results.facets.type}
            assert counts == Counter(name.partition(".")[2] for name in theirs)
            grouped = engine.search("word", limit=100, group=True, viewer=viewer).hits
            assert sorted(each.path[1:] for hit in grouped for each in (hit, *hit.copies)) == theirs
            assert listed(engine, viewer, "docs", "") == set(theirs)
            may_know = any(name.startswith("f07") for name in theirs)
            assert ("secretive" in search.suggest(engine.context(Actor(viewer)), "secre")) == may_know
            assert (engine.search("secretiev", viewer=viewer).suggestion == "secretive") == may_know


def test_why_names_the_rule_for_a_user_and_is_audited(engine, home, docs):
    files = ["plain.txt", "own.txt", "hr/pay.txt", "gone.txt", "closed/deep/a.txt"]
    write(docs, {**dict.fromkeys(files, "word"), "number.txt": IDENTITY_NUMBER})
    (docs / "own.txt").chmod(0o600)
    (docs / "closed").chmod(0o750)
    engine.add(docs / "hr", audience="hr")
    engine.crawl(engine.add(docs, audience="staff"))
    engine.hide(str(docs / "gone.txt"))
    for name, groups in {"clerk": ("staff",), "guest": (), "boss": ("admins",)}.items():
        engine.users.add(name, PASSWORD, groups)
    for user, file, allowed, rule, words in [
        ("clerk", "plain.txt", True, "audience", "which is staff"),
        ("guest", "plain.txt", False, "audience", "not in the audience"),
        ("boss", "own.txt", True, "administrator", "everything"),
        ("clerk", "closed/deep/a.txt", False, "permissions", "of /closed keep them out"),
        ("clerk", "hr/pay.txt", False, "inner-source", '"hr"'),
        ("clerk", "number.txt", True, "audience", "withheld"),
        ("boss", "gone.txt", False, "hidden", "hidden"),
        ("boss", "none.txt", False, "not-indexed", "not indexed"),
    ]:
        access = engine.why(f"docs/{file}", as_user=user).access
        assert (access.allowed, access.rule) == (allowed, rule) and words in access.explanation
    with serving(home) as served, served.visitor("boss", headers={"Accept-Language": "zh"}) as admin:
        page = admin.get("admin/why", params={"address": "docs/own.txt", "as": "clerk"}).text
        assert "“clerk”搜不到它。" in page and "/own.txt 的权限不允许该用户访问" in page
        assert admin.get("admin/why", params={"address": "docs/own.txt", "as": "nobody"}).status_code == 404
        assert "clerk docs/own.txt" in admin.get("admin/audit").text


def test_a_removal_is_warned_of_exactly_if_somebody_then_sees_more(engine, docs):
    random = Random(0)
    write(docs, {"a/deep/file.txt": "word"})
    for name in ("all", "a", "deep"):
        engine.add(docs / FOLDERS[name], name=name)
    engine.crawl()
    for _ in range(30):
        audiences = {name: random.choice(AUDIENCES) for name in ("all", "a", "deep")}
        *_, deep = (engine.add(name, audience=audience) for name, audience in audiences.items())
        before, after = ({"b": "admins", **audiences, "deep": each} for each in (deep.audience, "everyone"))
        viewers = [*VIEWERS, Viewer(INSIDER.audiences | {"users", "hr", "it"})]
        exposing = [
            outer
            for outer in ("all", "a")
            if any(
                may_see(viewer, "a/deep/file.txt", outer, after)
                > may_see(viewer, "a/deep/file.txt", outer, before)
                for viewer in viewers
            )
        ]
        warnings = sources.exposed_by_removing(engine.context(), deep)
        assert sorted(warning.arguments["outer"] for warning in warnings) == sorted(exposing), audiences
