"""Names the rule that lets a viewer see an entry, or keeps them out. `Visibility` alone gives the verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from xunmi.auth.machine import group_name
from xunmi.catalog import Catalog
from xunmi.messages import msg, sentences
from xunmi.model import reasons
from xunmi.model.entry import Entry
from xunmi.model.permissions import Acl, UnknownAcl, Visibility, admission, is_kept_from_share, is_narrower
from xunmi.model.posix_acls import PosixAcl, RemoteAcl
from xunmi.model.source import Source
from xunmi.model.users import Identity, Viewer
from xunmi.model.windows_acls import GROUPS_OF_ALL_USERS, WindowsAcl, token_of

Rule = Literal[
    "not-indexed", "hidden", "administrator", "audience", "inner-source", "share", "permissions", "unresolved"
]


class Access(Struct, frozen=True):
    user: str
    allowed: bool
    rule: Rule
    explanation: str

    @property
    def verdict(self) -> str:
        if self.allowed:
            return msg('"{name}" finds it.', name=self.user)
        return msg('"{name}" does not find it.', name=self.user)


class Subject(Struct, frozen=True):
    """The user who is asked about."""

    name: str
    viewer: Viewer
    sid_names: Mapping[str, str]
    """What the directory calls them and their groups."""

    @property
    def identity(self) -> Identity:
        return self.viewer.identity or Identity()


def explain_access(
    catalog: Catalog, source: Source, entry: Entry, subject: Subject, visibility: Visibility
) -> Access:
    """For an entry that can be found, and a viewer on the inside network."""
    allowed = visibility.allows(entry)
    rule, explanation = _rule(catalog, source, entry, subject, visibility)
    if allowed and entry.withheld:
        outside = msg("Outside the network, it is withheld until its identity numbers are reviewed.")
        explanation = sentences(explanation, outside)
    return Access(subject.name, allowed, rule, explanation)


def _rule(
    catalog: Catalog, source: Source, entry: Entry, subject: Subject, visibility: Visibility
) -> tuple[Rule, str]:
    if subject.viewer.is_admin:
        return "administrator", msg("Administrators see everything.")
    for each in (source, *filter(None, map(catalog.sources.get, entry.inner_sources))):
        if each.id in visibility.sources:
            continue
        facts = {"name": each.name, "audience": each.audience}
        if is_kept_from_share(subject.identity, share := each.state.root.share):
            return _kept_out(msg('the share of "{name}"', **facts), share, subject, "share")
        if each is source:
            return "audience", msg('They are not in the audience of "{name}", which is {audience}.', **facts)
        return "inner-source", msg('It lies inside "{name}", which is only for {audience}.', **facts)
    member = msg(
        'They are in the audience of "{name}", which is {audience}.',
        name=source.name,
        audience=source.audience,
    )
    if not entry.permission_set:
        return "audience", member
    rule, explanation = _by_permissions(catalog, source, entry, subject)
    return rule, sentences(member, explanation) if visibility.allows(entry) else explanation


def _by_permissions(catalog: Catalog, source: Source, entry: Entry, subject: Subject) -> tuple[Rule, str]:
    """The topmost list that keeps them out, or else the deepest that restricts the entry."""
    admits, root = admission(subject.identity), source.state.root
    chain = list(_upwards(catalog, entry))[::-1]
    sets = catalog.permission_sets.by_id([each.permission_set for each in chain])
    if (own := sets.get(entry.permission_set)) is None:
        return "unresolved", msg("Nothing says who may open it, so only administrators see it.")
    # A set does not say where its lists come from, but each folder's has all that lie above it.
    places: dict[Acl, str] = {root.share: msg('the share of "{name}"', name=source.name)}
    layers: Sequence[tuple[str, Sequence[Acl]]] = [
        (msg("a folder above the source's root"), root.above),
        (msg("the source's root"), [root.acl]),
        *((each.path, sets[each.permission_set].acls) for each in chain if each.permission_set in sets),
    ]
    for place, acls in layers:
        for acl in sorted(acls, key=lambda acl: is_narrower(acl, root.acl)):
            places.setdefault(acl, place)
    in_order = [acl for acl in places if acl in own.acls]
    for acl in in_order:
        if not admits(acl):
            return _kept_out(places[acl], acl, subject, "share" if acl == root.share else "permissions")
    clause = _clause(in_order[-1], subject)
    return "permissions", msg(
        "The permissions of {place} let them in: {clause}.", place=places[in_order[-1]], clause=clause
    )


def _upwards(catalog: Catalog, entry: Entry | None) -> Iterator[Entry]:
    while entry:
        yield entry
        entry = next(iter(catalog.entries.by_id([entry.folder_id])), None) if entry.folder_id else None


def _kept_out(place: str, acl: Acl, subject: Subject, rule: Rule) -> tuple[Rule, str]:
    clause = _clause(acl, subject)
    if isinstance(acl, UnknownAcl):
        return "unresolved", msg(
            "Only administrators see it, because of {place}: {clause}.", place=place, clause=clause
        )
    return rule, msg("The permissions of {place} keep them out: {clause}.", place=place, clause=clause)


def _clause(acl: Acl, subject: Subject) -> str:
    if isinstance(acl, UnknownAcl):
        return reasons.load(acl.reason)
    if isinstance(acl, WindowsAcl):
        return _by_windows_rules(acl, subject.identity, subject.sid_names)
    if not (identity := subject.identity).uid:
        return msg("no Unix account is known for them")
    if isinstance(acl, PosixAcl):
        return _by_posix_rules(acl, identity)
    return _by_remote_mode(acl, identity)


def _by_windows_rules(acl: WindowsAcl, identity: Identity, names: Mapping[str, str]) -> str:
    token = token_of(identity.sids)
    rules = next((each for each in acl.checks if not token.passes(each)), acl.checks[0])
    if not identity.sids:
        return msg("no Windows account is known for them")
    if (rule := token.deciding_rule(rules)) is None:
        clause = msg("no entry allows them, or a group that they are known to be in, to read")
    else:
        sid, allowed = rule
        shown = GROUPS_OF_ALL_USERS.get(sid) or (f"{names[sid]} ({sid})" if names.get(sid) else sid)
        if allowed:
            return msg("an entry allows {sid}", sid=shown)
        if sid in token.sids:
            clause = msg("an entry denies {sid}", sid=shown)
        else:
            clause = msg("an entry denies {sid}, and it cannot be told whether that means them", sid=shown)
    if acl.conditional:
        return msg("{clause} (an entry has a condition, which is taken not to let them in)", clause=clause)
    return clause


def _by_posix_rules(acl: PosixAcl, identity: Identity) -> str:
    theirs = [(allowed, gid) for gid, allowed in acl.groups if gid in identity.gids]
    if identity.uid in (users := dict(acl.users)):
        who = msg("the user {name}", name=identity.login or identity.uid)
        return _reads(who, allowed=users[identity.uid])
    theirs += [(True, pair[0]) for pair in acl.pairs if set(pair) <= identity.gids]
    if theirs:
        allowed, gid = max(theirs)
        return _reads(msg("their group {name}", name=group_name(gid) or gid), allowed=allowed)
    return _reads(msg("other users"), allowed=acl.others)


def _by_remote_mode(acl: RemoteAcl, identity: Identity) -> str:
    owner = f"{acl.owner_name} ({acl.mode.owner})"
    if not acl.admits(identity):
        return msg(
            "they are not known, by both name and number, as the owner {owner} or as another who may read",
            owner=owner,
        )
    if (identity.uid, identity.login) == (acl.mode.owner, acl.owner_name):
        return _reads(msg("the user {name}", name=owner), allowed=True)
    who = msg("other users") if acl.mode.others else msg("their group {name}", name=acl.group_name)
    return _reads(who, allowed=True)


def _reads(who: str, *, allowed: bool) -> str:
    return msg("{who} may read", who=who) if allowed else msg("{who} may not read", who=who)
