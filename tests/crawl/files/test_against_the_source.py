"""On random trees with random permissions and memberships, each user finds what the source lets them read.

XUNMI_TEST_PERMISSION_SEEDS is how many trees of each kind to try.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import PurePosixPath
from random import Random

import pytest

from tests import descriptors as d
from tests.descriptors import ALLOW, FULL, Ace, descriptor, random_aces
from tests.driving import paths, run, setfacl, write
from tests.servers.domain import PASSWORD, unique
from tests.servers.file_servers import GID, UID, server_folder, sshd
from xunmi.errors import NotFound
from xunmi.model.users import INSIDER, Actor, Identity, Viewer
from xunmi.services.downloads import Download

SEEDS = range(int(os.environ.get("XUNMI_TEST_PERMISSION_SEEDS", "2")))
FOLDERS = ["a", "a/b", "a/b/c", "d", "d/e", "f", "g"]
FILES = [f"{folder}/{n}.txt".lstrip("/") for folder in ("", *FOLDERS) for n in range(8)]
# A folder that may be listed may also be entered: Xunmi asks for both, where Windows asks only for the first.
FOLDER_MASKS = [FULL, d.READ_AND_ENTER, d.GENERIC_ALL, 0x21, d.WRITE]
FILE_MASKS = [FULL, FULL, d.READ, d.READ, d.GENERIC_READ, d.WRITE, 0x116, 0x10_0001, 0x12_0088, 0x10_0009]


def reachable(opened, listed):
    """The files that were opened, in folders that were all listed."""
    return {file for file in opened if {str(each) for each in PurePosixPath(file).parents} <= listed}


def found(engine, viewer, top=""):
    return {path.removeprefix(f"{top}/") for path in paths(engine, "type:txt", viewer=viewer)}


def compare(engine, viewers, readable, name_of_source, top=""):
    """`readable` has the files of each user who may list the root. All are in the audience."""
    of_all = found(engine, INSIDER, top)
    for name, viewer in viewers.items():
        assert found(engine, viewer, top) == readable.get(name, of_all), name
        assert of_all <= readable.get(name, of_all), name
        for file in FILES[::13]:
            access = engine.why(f"{name_of_source}{top}/{file}", as_user=name).access
            assert (
                access.allowed
                == (file in readable.get(name, of_all))
                != ("keep them out" in access.explanation)
            )
    assert len({frozenset(files) for files in readable.values()}) > 1


@pytest.fixture(scope="module")
def people(domain):
    """Four users and five groups, with their SIDs. Groups nest, and one user is not in Domain Users."""
    random = Random(0)
    users, groups = ([unique(stem) for _ in range(count)] for stem, count in (("user", 4), ("group", 5)))
    members = {(group, user) for user in users for group in random.sample(groups[1:], 2)}
    members |= {(groups[0], groups[1]), (groups[1], groups[2]), (groups[3], users[0])}
    sids = domain.change(users=users, groups=groups, members=list(members), primary=[(groups[3], users[0])])
    yield users, groups, sids
    domain.change(remove=[*users, *groups])


def windows_viewers(engine, domain, users):
    login = {"user": f"crawler@{domain.realm}", "secret": PASSWORD, "authority": domain.authority.read_text()}
    engine.providers.add("ldap", f"ldaps://{domain.host}", **login)
    return {name: engine.viewer(name) for name in users}


def read_by_smbclient(domain, user, top, scratch):
    """None if they may not list the root."""
    folders = {
        folder: f"{top}/{folder}/*".replace("/./", "/").replace("/", "\\") for folder in (".", *FOLDERS)
    }
    (copies := scratch / user).mkdir(exist_ok=True)
    gets = [f"get {top}/{file} {copies}/{number}" for number, file in enumerate(FILES)]
    said = domain.smbclient(user, "; ".join([*gets, *(f"ls {mask}" for mask in folders.values())])).stdout
    refused = set(re.findall(r"NT_STATUS_ACCESS_DENIED listing \\(\S+)", said))
    listed = {folder for folder, mask in folders.items() if mask not in refused}
    opened = [FILES[int(copy.name)] for copy in copies.iterdir() if not copy.unlink()]
    assert opened or "DENIED" in said, said
    return reachable(opened, listed) if "." in listed else None


@pytest.mark.parametrize("seed", SEEDS)
def test_on_a_share_each_user_finds_what_smbclient_lets_them_read(engine, domain, people, tmp_path, seed):
    random, (users, groups, sids), root = Random(seed), people, domain.new_folder("rights")
    own, crawler = [sids[name] for name in (*users, *groups)], Ace(ALLOW, sids["Domain Admins"], FULL)
    of_many = [d.EVERYONE, d.AUTHENTICATED, d.USERS, d.NETWORK, sids["Domain Users"]]
    named = [*own, *own, *of_many, d.OWNER_RIGHTS, d.CREATOR_OWNER, d.SYSTEM]
    readers = Ace(ALLOW, (d.AUTHENTICATED, sids[groups[0]], d.EVERYONE)[seed % 3], d.READ_AND_ENTER)

    def random_descriptor(path):
        is_folder = path in FOLDERS
        aces = random_aces(random, named, FOLDER_MASKS if is_folder else FILE_MASKS)
        aces = aces[: random.choice((0, 3, 6, 6))] + [readers] * (random.random() < 0.4 + 0.4 * is_folder)
        return descriptor([crawler, *aces], random.choice(own), sids["Domain Users"])

    write(root, dict.fromkeys(FILES, "word"))
    domain.set_descriptors({root.name: descriptor([crawler, readers], crawler.sid, crawler.sid)})
    viewers = windows_viewers(engine, domain, users)
    source = engine.add(domain.address(root.name), audience="intranet", names_only=True)
    # The second time, no file has another size or time.
    for changed in ([*FILES, *FOLDERS], [*random.sample(FILES, 20), *random.sample(FOLDERS, 2)]):
        domain.set_descriptors({f"{root.name}/{path}": random_descriptor(path) for path in changed})
        engine.crawl(source)
        readable = {user: read_by_smbclient(domain, user, root.name, tmp_path) for user in users}
        readable = {user: files for user, files in readable.items() if files is not None}
        compare(engine, viewers, readable, source.name, f"/{domain.share}/{root.name}")


def test_why_names_the_group_that_is_denied(engine, domain, people):
    (users, groups, sids), root = people, domain.new_folder("rights")
    write(root, {"a.txt": "word"})
    everyone = Ace(ALLOW, d.EVERYONE, FULL)
    lists = {"": [everyone], "/a.txt": [Ace(d.DENY, sids[groups[3]], d.READ), everyone]}
    domain.set_descriptors(
        {root.name + path: descriptor(aces, sids["Domain Admins"]) for path, aces in lists.items()}
    )
    windows_viewers(engine, domain, [])
    engine.crawl(engine.add(domain.address(root.name), name="own", audience="users", names_only=True))
    assert (
        f"denies {groups[3]} ({sids[groups[3]]})"
        in engine.why("own/a.txt", as_user=users[0]).access.explanation
    )


@pytest.mark.parametrize("closed", ["share", "root"])
def test_a_crawl_under_way_learns_that_the_root_or_its_share_was_closed(engine, domain, people, closed):
    (users, _, sids), root = people, domain.new_folder("rights")
    write(root, {"a.txt": "word"})
    crawler, everyone = Ace(ALLOW, sids["Domain Admins"], FULL), Ace(ALLOW, d.EVERYONE, FULL)
    domain.set_descriptors({root.name + path: descriptor([everyone], crawler.sid) for path in ("", "/a.txt")})
    [viewer], context = windows_viewers(engine, domain, users[:1]).values(), engine.context()
    with domain.guarded_share() as share:
        domain.set_share_permissions(share, "D:(A;;0x1f01ff;;;WD)")
        source, reported = engine.add(domain.address(root.name, share=share), audience="users"), []

        def close_once(report):
            """And report it, as the share's watcher would."""
            if report.added and not reported:
                if closed == "share":
                    domain.set_share_permissions(share, f"D:(A;;0x1f01ff;;;{crawler.sid})")
                else:
                    domain.set_descriptors({root.name: descriptor([crawler], crawler.sid)})
                context.catalog.change_events.put(source.id, [None])
                reported.append(closed)

        engine.crawl(source, progress=close_once)
    assert reported
    assert (len(paths(engine, "type:txt")), found(engine, viewer)) == (1, set())


def test_a_shares_own_permissions_keep_out_whom_its_files_let_in(engine, domain, people):
    (users, _, sids), root = people, domain.new_folder("rights")
    crawler, everyone = Ace(ALLOW, sids["Domain Admins"], FULL), Ace(ALLOW, d.EVERYONE, FULL)
    write(root, {"open.txt": "word", "two.txt": "word"})
    two = [crawler, *(Ace(ALLOW, sids[user], d.READ) for user in users[:2])]
    lists = {"": [everyone], "/open.txt": [everyone], "/two.txt": two}
    domain.set_descriptors({root.name + path: descriptor(aces, crawler.sid) for path, aces in lists.items()})
    viewers = list(windows_viewers(engine, domain, users[:3]).values())
    with domain.guarded_share() as share:
        top = f"/{share}/{root.name}"

        def deny(user):
            domain.set_share_permissions(share, f"D:(D;;0x1f01ff;;;{sids[user]})(A;;0x1f01ff;;;WD)")
            assert "ACCESS_DENIED" in domain.smbclient(user, "ls", share).stdout

        deny(users[0])
        engine.crawl(engine.add(domain.address(root.name, share=share), name="own", audience="users"))
        assert [found(engine, each, top) for each in viewers] == [
            set(),
            {"open.txt", "two.txt"},
            {"open.txt"},
        ]
        assert [record.owner_only for record in engine.export()] == [True, True]
        assert engine.why(f"own{top}/open.txt", as_user=users[0]).access.rule == "share"
        assert (
            f"allows {users[1]} (S-1-5-21-" in engine.why("own/two.txt", as_user=users[1]).access.explanation
        )
        ids = [int(hit.download.removeprefix("/get/")) for hit in engine.search("word").hits]
        for id in ids:
            Download(engine.context(Actor(viewers[1])), id).close()
        deny(users[1])
        for id in ids:
            with pytest.raises(NotFound), closing(Download(engine.context(Actor(viewers[1])), id)):
                pass
        engine.crawl()
        assert [found(engine, each, top) for each in viewers] == [
            {"open.txt", "two.txt"},
            set(),
            {"open.txt"},
        ]


@pytest.fixture(scope="module")
def accounts():
    """Four users of this machine, each with a primary group and any others, and their three groups."""
    if sys.platform != "linux" or os.geteuid():
        pytest.skip("only root can add users")
    random, users, groups = (
        Random(0),
        [unique("xunmi") for _ in range(4)],
        [unique("xunmi") for _ in range(3)],
    )
    with ExitStack() as stack:
        for group in groups:
            subprocess.run(["groupadd", group], check=True)
            stack.callback(subprocess.run, ["groupdel", group], check=True)
        for count, user in enumerate(users):
            first, *others = random.sample(groups, 1 + count % 3)
            options = ("--no-create-home", "--no-log-init", "--shell", "/bin/false")
            subprocess.run(["useradd", *options, "-g", first, "-G", ",".join(others), user], check=True)
            stack.callback(subprocess.run, ["userdel", user], check=True)
        yield users, groups


def read_by_shell(user, root):
    reading = '{ if [ -d "$it" ]; then ls "$it/."; else cat "$it"; fi; } > /dev/null 2>&1'
    command = ["sh", "-c", f'for it; do if {reading}; then echo "$it"; fi; done', "-", ".", *FOLDERS, *FILES]
    first, *others = map(int, subprocess.check_output(["id", "-G", user]).split())
    account = {"user": user, "group": first, "extra_groups": others}
    read = set(subprocess.check_output(command, cwd=root, text=True, **account).split())
    return reachable(read & set(FILES), read) if "." in read else None


@pytest.mark.parametrize("seed", SEEDS)
def test_in_a_folder_each_user_finds_what_their_account_can_read(engine, docs, accounts, seed):
    random, (users, groups) = Random(seed), accounts
    write(docs, dict.fromkeys(FILES, "word"))
    shutil.chown(docs, "root", groups[0])
    docs.chmod((0o755, 0o750)[seed % 2])
    for user in users:
        engine.users.add(user, password=PASSWORD)
    viewers = {user: engine.viewer(user) for user in users}
    source = engine.add(docs, audience="intranet", names_only=True)
    for changed in ([*FILES, *FOLDERS], [*random.sample(FILES, 20), *random.sample(FOLDERS, 2)]):
        for path in changed:
            bits = (0, 1, 4, *(5, 7) * 5) if path in FOLDERS else (0, 2, 4, 6)
            shutil.chown(docs / path, random.choice(users), random.choice(groups))
            (docs / path).chmod(sum(random.choice(bits) << shift for shift in (0, 3, 6)))
            if random.random() < 0.4:
                rules = f"u:{random.choice(users)}", f"g:{random.choice(groups)}", "m:"
                setfacl(",".join(f"{rule}:{random.choice(bits)}" for rule in rules), docs / path)
        engine.crawl(source)
        readable = {user: read_by_shell(user, docs) for user in users}
        compare(
            engine,
            viewers,
            {user: files for user, files in readable.items() if files is not None},
            source.name,
        )


def test_root_and_system_accounts_open_nothing(engine, home, docs, accounts):
    [user, *_], _ = accounts
    for name in ("root", "daemon", "nobody", user):
        write(docs, {f"{name}.txt": "word"})
        shutil.chown(docs / f"{name}.txt", name)
        (docs / f"{name}.txt").chmod(0o600)
        engine.users.add(name, password=PASSWORD)
    engine.crawl(docs)
    assert [found(engine, engine.viewer(name)) for name in ("root", "daemon", "nobody")] == [set()] * 3
    assert found(engine, engine.viewer(user)) == {f"{user}.txt"}
    said = run(home, "why", docs / f"{user}.txt", "--as", user).stdout
    assert f"The permissions of /{user}.txt let them in: the user {user} may read." in said
    said = run(home, "why", docs / f"{user}.txt", "--as", "root").stdout
    assert f"The permissions of /{user}.txt keep them out: no Unix account is known for them." in said


def test_over_sftp_an_owner_or_a_group_counts_where_number_and_name_agree(engine):
    groups = {"gids": frozenset({GID}), "group_names": frozenset({(GID, "staff")})}
    with server_folder() as folder, sshd(folder) as server:
        for name, mode in {"open.txt": 0o644, "staff.txt": 0o640, "own.txt": 0o600}.items():
            write(server.files, {name: "word"})
            os.chown(server.files / name, UID, GID)
            (server.files / name).chmod(mode)
        engine.crawl(engine.add(server.address(server.files), audience="intranet"))
    for identity, theirs in [
        (Identity(login="li", uid=UID, **groups), {"open.txt", "staff.txt", "own.txt"}),
        (Identity(login="li", uid=5001, **groups), {"open.txt", "staff.txt"}),
        (Identity(login="wang", uid=UID, gids=frozenset({GID})), {"open.txt"}),
    ]:
        assert found(engine, Viewer(INSIDER.audiences, identity=identity), str(server.files)) == theirs
