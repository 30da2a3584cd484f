"""Windows and remote access lists, against the rules as their specifications state them."""

from itertools import combinations, product
from random import Random

import pytest

from tests import descriptors as d
from tests.descriptors import ALLOW, DENY, EVERYONE, FULL, READ, Ace, descriptor, random_aces
from xunmi.model.descriptors import windows_acl
from xunmi.model.permissions import PermissionSet, Root, UnknownAcl, is_narrower, restriction, unknown_acl
from xunmi.model.posix_acls import OPEN_TO_ALL, remote_acl
from xunmi.model.users import Identity

LI, WANG, STAFF, HR, DOMAIN_USERS = (f"S-1-5-21-1-2-3-{rid}" for rid in (1101, 1102, 1201, 1202, 513))
FOREIGN, ADMINISTRATORS = "S-1-5-21-7-8-9-1201", "S-1-5-32-544"
MASKS = [
    FULL,
    READ,
    d.READ_AND_ENTER,
    d.WRITE,
    d.GENERIC_READ,
    d.GENERIC_ALL,
    0x1,
    0x21,
    0x12_0088,
    0x10_0009,
]
SIDS = [LI, WANG, STAFF, HR, EVERYONE, d.AUTHENTICATED, d.OWNER_RIGHTS, d.CREATOR_OWNER]
TO_OPEN, TO_LIST = 0x12_0009, 0x1


def subsets(items):
    return [set(each) for count in range(len(items) + 1) for each in combinations(items, count)]


def access_check(aces, owner, token, wanted):
    """[MS-DTYP] 2.5.3.2, step by step."""
    aces = [ace for ace in aces if not ace.flags & 0x8]
    if owner in token:
        token = token | {d.OWNER_RIGHTS}
        wanted &= ~0 if any(ace.sid == d.OWNER_RIGHTS for ace in aces) else ~0x6_0000
    for kind, sid, mask, _ in aces:
        mask = {d.GENERIC_READ: READ, d.GENERIC_ALL: FULL}.get(mask, mask)
        if sid in token and kind == DENY and mask & wanted:
            return False
        if sid in token and kind == ALLOW:
            wanted &= ~mask
    return not wanted


def admits(acl, *sids, **unix):
    return PermissionSet.of([acl]).admits(Identity(frozenset(sids), **unix))


def test_a_list_admits_those_whom_the_access_check_admits():
    random, verdicts = Random(0), []
    for _ in range(600):
        aces, owner = random_aces(random, SIDS, MASKS), random.choice((LI, STAFF))
        acl = windows_acl(descriptor(aces, owner), "file")
        for user, groups in product((LI, WANG), subsets((STAFF, HR))):
            expected = access_check(aces, owner, {user, *groups, EVERYONE, d.AUTHENTICATED}, TO_OPEN)
            assert admits(acl, user, *groups) == expected, (aces, owner, user, groups)
            verdicts.append(expected)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def test_a_file_is_narrower_exactly_if_somebody_could_list_the_root_and_not_open_it():
    random, verdicts = Random(1), []
    sids = [LI, STAFF, HR, d.GUESTS, d.AUTHENTICATED]
    for _ in range(500):
        root = [*random_aces(random, sids, MASKS)[:2], Ace(ALLOW, random.choice([*sids, EVERYONE]), FULL)]
        own = random.sample([*root, *random_aces(random, sids, MASKS)[:1]], len(root))
        readers = [t | {EVERYONE} for t in subsets(sids) if access_check(root, "", t | {EVERYONE}, TO_LIST)]
        expected = not readers or not all(access_check(own, "", token, TO_OPEN) for token in readers)
        acl = windows_acl(descriptor(own), "file")
        verdicts.append(is_narrower(acl, windows_acl(descriptor(root), "folder")))
        assert verdicts[-1] == (expected and acl != OPEN_TO_ALL), (root, own)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.9


@pytest.mark.parametrize(
    ("aces", "is_admitted", "problem"),
    [
        (None, True, None),
        ([], False, None),
        ([Ace(ALLOW, d.USERS, READ)], True, None),
        ([Ace(ALLOW, ADMINISTRATORS, FULL)], False, "local-groups-allowed"),
        ([Ace(DENY, d.SYSTEM, FULL), Ace(DENY, HR, FULL), Ace(ALLOW, LI, READ)], True, None),
        ([Ace(DENY, FOREIGN, FULL), Ace(ALLOW, LI, READ)], False, "foreign-sid-denied"),
        ([Ace(DENY, d.GUESTS, FULL), Ace(ALLOW, LI, READ)], False, "local-group-denied"),
        ([Ace(ALLOW, LI, READ), Ace(DENY, d.GUESTS, FULL)], True, None),
        ([Ace(d.ALLOW_IF, LI, READ)], False, "conditional-permissions"),
        ([Ace(d.DENY_IF, STAFF, READ), Ace(ALLOW, LI, READ)], False, "conditional-permissions"),
        ([Ace(0x11, LI, READ), Ace(ALLOW, LI, READ)], False, "unknown-permissions"),
        # As Samba shows the POSIX entry u:li:--- on a file of 0644.
        ([Ace(ALLOW, EVERYONE, READ), Ace(ALLOW, STAFF, READ), Ace(ALLOW, LI, 0)], False, None),
    ],
)
def test_what_cannot_be_decided_lets_nobody_in(aces, is_admitted, problem):
    acl = windows_acl(descriptor(aces), "file")
    assert admits(acl, LI, STAFF, DOMAIN_USERS, ADMINISTRATORS) == is_admitted
    assert getattr(PermissionSet.of([acl]).problem(), "code", None) == problem
    assert admits(acl, uid=1000) == (aces is None)


def test_a_group_of_another_domain_does_not_make_that_domain_known():
    acl = windows_acl(descriptor([Ace(DENY, "S-1-5-21-7-8-9-1300", READ), Ace(ALLOW, LI, READ)]), "file")
    assert not admits(acl, LI, DOMAIN_USERS, FOREIGN)


def test_a_damaged_descriptor_raises_nothing_and_a_cut_one_admits_nobody():
    random, whole = Random(2), descriptor([Ace(DENY, HR, READ), Ace(ALLOW, EVERYONE, READ)], LI)
    assert all(isinstance(windows_acl(whole[:length], "file"), UnknownAcl) for length in range(len(whole)))
    for _ in range(2000):
        damaged = bytearray(whole)
        damaged[random.randrange(len(whole))] = random.choice((0, 255, random.randrange(256)))
        assert PermissionSet.of([windows_acl(bytes(damaged), "folder")]).packed()


def test_a_doubt_about_the_root_or_a_share_that_closes_restricts_everything():
    everyone, staff = (
        windows_acl(descriptor([Ace(ALLOW, sid, FULL)]), "folder") for sid in (EVERYONE, STAFF)
    )
    doubtful = windows_acl(descriptor([Ace(ALLOW, STAFF, FULL), Ace(d.ALLOW_IF, HR, FULL)]), "folder")
    unknown, fresh = unknown_acl("it failed"), Root(pending=True)
    assert not restriction((staff, staff), fresh) and not restriction((everyone,), fresh, unknown)
    assert restriction((doubtful, doubtful), fresh) and restriction((unknown, everyone), fresh)
    assert restriction((everyone,), Root(), staff) and restriction((everyone,), Root(share=staff), unknown)


@pytest.mark.parametrize(
    ("mode", "login", "uid", "group", "is_admitted"),
    [
        (0o600, "li", 1001, None, True),
        (0o600, "li", 1002, None, False),
        (0o600, "wang", 1001, None, False),
        (0o640, "wang", 1002, (50, "staff"), True),
        (0o640, "wang", 1002, (50, "games"), False),
        (0o640, "wang", 1002, (51, "staff"), False),
        (0o604, "wang", 1002, None, False),
        (0o044, "wang", 1002, None, True),
        (0o044, "li", 1002, None, False),
    ],
)
def test_on_another_machine_both_the_number_and_the_name_must_agree(mode, login, uid, group, is_admitted):
    acl, groups = (
        remote_acl(mode, (1001, "li"), (50, "staff"), is_folder=False),
        dict([group] if group else []),
    )
    unix = {"login": login, "uid": uid, "gids": frozenset(groups), "group_names": frozenset(groups.items())}
    assert admits(acl, **unix) == is_admitted
