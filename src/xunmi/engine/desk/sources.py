"""Adding, changing and steering sources. The scheduler, in another process, does the crawling."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from xunmi.engine.addresses import ParsedAddress, parse_source
from xunmi.engine.dry_run import DryRun, dry_run
from xunmi.engine.groups import UnknownGroup, groups_without_members
from xunmi.engine.options import SourceChanges, check_audience
from xunmi.engine.parts import Parts
from xunmi.engine.registration import find, has_been_closed, note_audience, register, unregister
from xunmi.engine.summaries import problem_of, state_of
from xunmi.errors import UsageError
from xunmi.model.entry import Entry
from xunmi.model.source import TREES, Kind, Source
from xunmi.model.status import ControlState
from xunmi.model.users import EVERYONE, Actor


class SourceStatus(Struct, frozen=True):
    """What is quick to learn about a source, and so can be asked for every few seconds."""

    source: Source
    state: str
    control: ControlState
    agent_heard: float | None
    watch_problem: str | None
    has_been_closed: bool
    """Fewer may read its root than when its audience was chosen."""
    unknown_groups: list[UnknownGroup]


class SourceDesk:
    def __init__(self, parts: Parts, actor: Actor) -> None:
        self._parts = parts
        self._catalog = parts.catalog
        self._actor = actor

    def statuses(self) -> list[SourceStatus]:
        return [self.status(source) for source in self._catalog.sources.all()]

    def status(self, source: Source) -> SourceStatus:
        control = self._catalog.crawl_control.all().get(source.id, ControlState())
        state = state_of(self._parts, source)
        source = replace(source, status=replace(source.status, problem=problem_of(self._parts, source)))
        control = control if state == "crawling" else replace(control, progress=None)
        heard, watch_problem = self._catalog.agents.state(source.id)
        unknown = groups_without_members(self._catalog, source.audience)
        return SourceStatus(source, state, control, heard, watch_problem, has_been_closed(source), unknown)

    def named(self, name: str) -> Source:
        return self._catalog.sources.named(name)

    def reasons(self, source: Source) -> list[tuple[str, str, int]]:
        """Each state and reason with its count: failures first, then the most frequent."""
        rows = [
            (state, reason, count)
            for state, reason, count in self._catalog.entries.census(source.id)
            if reason
        ]
        return sorted(rows, key=lambda row: (row[0] != "failed", -row[2]))

    def with_reason(self, source: Source, reason: str, offset: int, limit: int) -> list[Entry]:
        return self._catalog.entries.with_reason(source.id, reason, offset, limit)

    def vanished(self, source: Source, limit: int) -> list[Entry]:
        """Some of the entries whose removal is held."""
        return self._catalog.entries.gone(source.id)[:limit] if source.status.held else []

    def read_address(self, address: str, user: str) -> ParsedAddress:
        """A login may be in the address or beside it."""
        typed = parse_source(address, self._parts.plugins)
        return replace(typed, user=typed.user or (user if user and typed.kind != Kind.FOLDER else None))

    def seal(self, typed: ParsedAddress, secrets: dict[str, str]) -> str:
        """In a form that a page may carry from the test to the saving."""
        if not secrets:
            return ""
        with self._catalog.database.transaction():
            return self._catalog.secret_store.seal(
                msgspec.json.encode([typed.address, typed.user, secrets]).decode()
            )

    def unseal(self, typed: ParsedAddress, sealed: str) -> dict[str, str]:
        """Secrets stay with the address and the login that they were given for."""
        plain = self._catalog.secret_store.unseal(sealed) if sealed else None
        kept = msgspec.json.decode(plain) if plain else None
        return kept[2] if isinstance(kept, list) and kept[:2] == [typed.address, typed.user] else {}

    def test(self, typed: ParsedAddress, choices: SourceChanges) -> DryRun:
        self._check(typed, choices)
        return dry_run(self._parts, typed, choices)

    def save(self, typed: ParsedAddress, choices: SourceChanges) -> Source:
        with self._catalog.database.transaction():
            self._check(typed, choices)
            return register(self._catalog, typed, choices, self._actor)

    def _check(self, typed: ParsedAddress, choices: SourceChanges) -> None:
        old = find(self._catalog, typed, choices.get("name"))
        if old and not typed.name:
            raise UsageError(f'The source "{old.name}" has that name or that address already.')
        _refuse_opening(old, choices.get("audience"))

    def set_audience(self, source: Source, audience: str, *, confirmed: bool = False) -> None:
        if not confirmed:
            _refuse_opening(source, audience)
        with self._catalog.database.transaction():
            old = self.named(source.name)
            saved = self._catalog.sources.save(replace(old, audience=check_audience(audience)))
            note_audience(self._catalog, self._actor, old, saved)

    def confirm_audience(self, source: Source) -> None:
        """For a folder whose root has been closed since its audience was chosen."""
        typed = ParsedAddress(source.kind, source.address, source.user, name=source.name)
        register(self._catalog, typed, {"audience": source.audience}, self._actor)

    def pause(self, source: Source, paused: bool) -> None:
        self._catalog.crawl_control.pause(source.id, paused)
        self._catalog.audit.note(self._actor, "pause" if paused else "resume", source.name)

    def crawl_now(self, source: Source, *, accept_removals: bool) -> None:
        if source.kind == Kind.IMPORT:
            raise UsageError("Imported entries are never crawled.")
        with self._catalog.database.transaction():
            if source.status.login_refused:  # Somebody is watching, so the password may be tried once more.
                self._catalog.sources.set_status(source, replace(source.status, login_refused=False))
            self._catalog.crawl_control.want(source.id, accept_removals=accept_removals)
            self._catalog.audit.note(
                self._actor, "accept-removals" if accept_removals else "crawl", source.name
            )

    def agent_token(self, source: Source) -> str:
        if source.kind not in TREES:
            raise UsageError(f'"{source.name}" is not an FTP server or a folder, so no agent can watch it.')
        self._catalog.audit.note(self._actor, "token", source.name)
        return self._catalog.agents.issue_token(source.id)

    def remove(self, source: Source) -> None:
        unregister(self._catalog, self._parts.plugins, source, self._actor)


def _refuse_opening(old: Source | None, audience: str | None) -> None:
    was_open = old and EVERYONE in old.audience.split(",")
    if audience and EVERYONE in check_audience(audience).split(",") and not was_open:
        raise UsageError("Opening a source to everyone is a step of its own, on the source's page.")
