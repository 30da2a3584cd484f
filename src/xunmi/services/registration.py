"""Parses what an administrator types as a source, and stores it as a new one or as a change to one."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self
from urllib.parse import unquote, unquote_to_bytes

from msgspec import Struct
from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.edits import edit
from xunmi.crawl.url_filter import read_seeds
from xunmi.errors import SourceError, UsageError, require
from xunmi.messages import Advice, msg, sentences
from xunmi.model.permissions import Root
from xunmi.model.posix_acls import OPEN_TO_ALL
from xunmi.model.share_paths import unc_parts, without_quotes
from xunmi.model.source import CrawlState, Kind, Options, Secrets, Source, Status
from xunmi.model.urls import host_of, origin_of, path_and_name, place_of, readable, resolve
from xunmi.model.users import ADMINS, EVERYONE, INTRANET, Actor
from xunmi.plugins import Plugins
from xunmi.services.server_addresses import normal_user, server_address, unc_as_address, with_signs_escaped
from xunmi.services.source_options import (
    SourceChanges,
    check_audience,
    check_key,
    check_name,
    chosen_options,
    chosen_secrets,
    chosen_weight,
)
from xunmi.sources.folder import read_root
from xunmi.sources.folder.permissions import has_windows_permissions
from xunmi.sources.plugin import DATABASES, LIBRARIES, protocol_for

_URL = re.compile(r"([a-zA-Z][\w+.-]+)://(.*)", re.DOTALL)
_HOST_AND_PORT = re.compile(r"(?:\[[^\]]*\]|[^:/@?#]+)(?::\d*)?(?:[/?#]|$)")
_ANONYMOUS = ("anonymous", "ftp")

PASSWORD_VARIABLE = "XUNMI_PASSWORD"


class ParsedAddress(Struct, frozen=True):
    kind: Kind
    address: str
    user: str | None = None
    password: str | None = None
    name: str | None = None
    """The source that was named instead of an address."""
    seeds: Path | None = None
    """The seed list that was named instead of an address."""

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls(source.kind, source.address, source.user, name=source.name)

    def leads_to(self, source: Source) -> bool:
        """Windows ignores the case of letters, in paths and in users' names."""
        if self.kind == source.kind == Kind.SMB:
            users = ((user or "").lower() for user in (self.user, source.user))
            return place_of(source.address) == place_of(self.address) and len(set(users)) == 1
        return (source.address, source.user) == (self.address, self.user)

    def __repr__(self) -> str:
        return f"ParsedAddress({self.address!r})"


def parse_source(
    text: str, plugins: Plugins, known: Sequence[Source] = (), user: str | None = None
) -> ParsedAddress:
    """`text` may also be the name of a known source, unless it is that of another folder too.

    `user` is for an address that names none. Without one, a UNC path that this machine can open is a folder.
    """
    if (parts := unc_parts(text)) and "\0" not in text and (user or not os.path.isdir(without_quotes(text))):
        text = unc_as_address(parts)
    typed = _parse(text, plugins, known)
    if user and typed.kind != Kind.FOLDER and (typed.name or not typed.user):
        typed = replace(typed, user=user)
    if typed.kind == Kind.SFTP and not typed.user:
        raise UsageError(msg("An SFTP address needs a user, as in sftp://li@server/folder"))
    if typed.kind in LIBRARIES:
        require(*LIBRARIES[typed.kind])
    return replace(typed, user=normal_user(typed.kind, typed.user))


def _parse(text: str, plugins: Plugins, known: Sequence[Source]) -> ParsedAddress:
    if "\0" in text:
        raise UsageError(msg("An address cannot hold a NUL."))
    for source in known:
        if text == source.name and source.kind != Kind.IMPORT and not os.path.isdir(text):
            return ParsedAddress.of(source)
    match = _URL.fullmatch(without_quotes(text))
    if not match or match[1].lower() == "file":
        return _folder(_path_of(text) if match else text)
    scheme, rest = match[1].lower(), match[2]
    user, password, rest = _split_login(with_signs_escaped(rest) if scheme in LIBRARIES else rest)
    if not (found := protocol_for(plugins, f"{scheme}://")):
        raise UsageError(
            msg(
                "{scheme}:// is not a kind of source. Give a folder, or an address that starts with "
                "http(s)://, ftp(s)://, smb:// or sftp://",
                scheme=scheme,
            )
        )
    kind = found[1].kind
    if kind in (Kind.SMB, Kind.SFTP):
        return ParsedAddress(kind, server_address(kind, rest), user, password)
    if kind not in (Kind.WEB, Kind.FTP):
        return ParsedAddress(kind, _other_address(scheme, rest, kind), user, password)
    if kind == Kind.FTP:
        rest = rest.replace("#", "%23").replace("?", "%3F").rstrip("/") + "/"
        if (user or "").lower() in _ANONYMOUS and (not password or (user or "").lower() == "anonymous"):
            user = password = None
    # A browser knows nothing of ftps, and would leave its host and its port as they are.
    stand_in = "ws" if scheme == "ftps" else scheme
    address = resolve(f"{stand_in}://{rest}", f"{stand_in}://{rest}")
    if address is None or rest.startswith("/"):
        shown = "That" if user else f"{scheme}://{rest.rstrip('/')}"
        raise UsageError(msg("{shown} is not a valid address: its host or its port is wrong.", shown=shown))
    return ParsedAddress(kind, scheme + address.removeprefix(stand_in), user, password)


def _other_address(scheme: str, rest: str, kind: Kind) -> str:
    if re.search(r"(?i)(?:password|pwd)(?:=|%3D)", rest):
        raise UsageError(
            msg("The password cannot be given as a parameter of the address."), Advice("move_password")
        )
    if scheme.startswith("sqlite"):
        return f"{scheme}:///{os.path.abspath(rest.removeprefix('/'))}"
    return f"{scheme}://{rest}" if kind == Kind.RECORDS else f"{scheme}://{rest.rstrip('/')}/"


def _split_login(rest: str) -> tuple[str | None, str | None, str]:
    """People paste passwords with / # ? or @ in them. A guess could send one to the wrong host."""
    first = rest.partition("/")[0]
    names_a_host = ":" not in first or re.match(r"localhost|\[|[^:]*\.", first)
    if "@" not in rest or rest.startswith("/") or (_HOST_AND_PORT.match(rest) and names_a_host):
        return None, None, rest
    signs = [sign.start() for sign in re.finditer("@", rest)]
    readings = [at for at in signs if _HOST_AND_PORT.match(rest, at + 1)] or signs[-1:]
    if len(readings) > 1 or _HOST_AND_PORT.match(rest):
        raise UsageError(msg("That address can be read in two ways."), Advice("escape_password"))
    name, colon, secret = rest[: readings[0]].partition(":")
    return unquote(name) or None, unquote(secret) if colon else None, rest[readings[0] + 1 :]


def _path_of(file_url: str) -> str:
    path = os.fsdecode(unquote_to_bytes(file_url.partition("://")[2].removeprefix("localhost")))
    return path[1:] if re.match(r"/[A-Za-z]:", path) else path


def _folder(text: str) -> ParsedAddress:
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if not text.strip() or not os.path.isdir(path):
        if text.strip() and os.path.exists(path):
            try:
                return ParsedAddress(Kind.WEB, read_seeds(path)[0], seeds=path)
            except UsageError as error:
                raise UsageError(
                    sentences(msg("{text} is a file, and no seed list.", text=text), error.message),
                    Advice("import_file"),
                ) from None
        raise UsageError(
            msg(
                'There is no folder "{text}". An address starts with http(s)://, ftp(s)://, smb:// or sftp://',
                text=text,
            )
        )
    # A file URL can spell any bytes, which a plain path in the catalog could not.
    is_text = not re.search("[\ud800-\udfff]", str(path))
    return ParsedAddress(Kind.FOLDER, str(path) if is_text else path.as_uri())


def find(catalog: Catalog, typed: ParsedAddress, name: str | None) -> Source | None:
    """The source with that name, or else with that address and login. One database may have many names."""
    sources = catalog.sources.all()
    fitting = [source for source in sources if source.name == name]
    if not (name and typed.kind == Kind.RECORDS):
        fitting += sorted(filter(typed.leads_to, sources), key=lambda source: source.name != typed.name)
    if typed.seeds:  # An edited seed list may start with another of its addresses.
        fitting += [source for source in sources if typed.address in source.options.seeds]
    return next(iter(fitting), None)


def register(catalog: Catalog, typed: ParsedAddress, choices: SourceChanges, actor: Actor) -> Source:
    if unknown := choices.keys() - SourceChanges.__annotations__.keys():
        raise TypeError(f"add() got an unexpected keyword argument {min(unknown)!r}")
    _check_texts(typed.address, typed.user, typed.password, *choices.values())
    if typed.seeds:
        choices = {**choices, "seeds": typed.seeds}
    with catalog.database.transaction():
        old = find(catalog, typed, choices.get("name"))
        if old:
            _check_change(catalog, old, typed)
        # Secrets stay with the address and the login that they were given for.
        same = old if old and typed.leads_to(old) else None
        typed = replace(typed, address=same.address, user=same.user) if same else typed
        old_secrets = _stored_secrets(catalog, same)
        secrets = chosen_secrets(old_secrets, choices)
        secrets = replace(secrets, password=_password(typed, choices, secrets))
        check_key(secrets, typed.kind)
        name = check_name(choices.get("name") or (old.name if old else _free_name(catalog, typed)))
        old_options = old.options if old and old.kind == typed.kind else Options()
        if typed.kind == Kind.SFTP and not same:
            old_options = replace(old_options, pin=known_host_key(catalog, typed))
        options = chosen_options(old_options, choices, secrets, typed.kind)
        if not options.query and typed.address.partition(":")[0].partition("+")[0] in DATABASES:
            raise UsageError(
                msg('A database needs a query, such as: --query "SELECT id, title, body FROM news"')
            )
        source = old or Source(0, name, typed.kind, typed.address)
        source = replace(
            source, name=name, kind=typed.kind, address=typed.address, user=typed.user, options=options
        )
        # Choosing the audience says who may see what the root's readers of today can read.
        is_chosen = not same or bool(choices.get("audience"))
        source = replace(source, root=root_of(source) if is_chosen else source.root)
        audience = choices.get("audience") or _default_audience(source, old, is_same_place=bool(same))
        weight = chosen_weight(source.weight, choices.get("weight"))
        source = replace(source, audience=check_audience(audience), weight=weight)
        if old:
            new_login = secrets != old_secrets or bool(choices.get("retry_login"))
            source = _revised(catalog, old, source, new_login=new_login)
        if not old or secrets != old_secrets or replace(source, audience=old.audience) != old:
            catalog.audit.note(actor, "source", f"{source.name} ({source.address}): {source.audience}")
        note_audience(catalog, actor, old, source)
        saved = catalog.sources.save(source, secrets)
        catalog.nesting.refresh()
        return saved


def known_host_key(catalog: Catalog, typed: ParsedAddress) -> str | None:
    """What another source has pinned for the same SFTP server."""
    on_it = (each for each in catalog.sources.all() if origin_of(each.address) == origin_of(typed.address))
    return next((each.options.pin for each in on_it if each.options.pin), None)


def _check_change(catalog: Catalog, old: Source, typed: ParsedAddress) -> None:
    if old.kind == Kind.IMPORT:
        raise UsageError(
            msg('"{name}" holds imported entries. Choose another name, or remove it first.', name=old.name)
        )
    if not typed.leads_to(old) and typed.kind != Kind.RECORDS and (other := find(catalog, typed, None)):
        raise UsageError(
            msg(
                '{address} is the source "{name}" already, and "{old_name}" is another.',
                address=typed.address,
                name=other.name,
                old_name=old.name,
            )
        )


def _default_audience(source: Source, old: Source | None, *, is_same_place: bool) -> str:
    if old and is_same_place:
        return ADMINS if source.needs_login and not old.needs_login else old.audience
    if why_closed(source):
        return ADMINS
    # Another place is not opened to the Internet just because it takes an open source's name.
    return old.audience if old and old.audience != EVERYONE else INTRANET


def note_audience(catalog: Catalog, actor: Actor, old: Source | None, source: Source) -> None:
    """Each change of who sees a source is an event of its own, as is a new source for everyone."""
    if old and old.audience != source.audience:
        catalog.audit.note(actor, "audience", f"{source.name}: {old.audience} → {source.audience}")
    elif not old and source.audience == EVERYONE:
        catalog.audit.note(actor, "audience", f"{source.name}: {source.audience}")


def root_of(source: Source) -> Root:
    """As it is now. While it cannot be looked at, as it was."""
    try:
        return read_root(source.folder) if source.kind == Kind.FOLDER else Root(pending=True)
    except OSError:
        return source.root


def why_closed(source: Source) -> str | None:
    """Why a source is for administrators alone until its audience is chosen, as a predicate."""
    if source.needs_login:
        return msg("needs a password")
    if source.root.real_path and has_windows_permissions(source.root.real_path):
        return msg("has Windows permissions")
    if source.root.acl != OPEN_TO_ALL:
        return msg("is a folder that not everybody on this machine may read")
    return None


def has_been_closed(source: Source) -> bool:
    """Whether fewer may read a folder's root than when its audience was chosen."""
    return source.state.root.is_narrower(source.root)


def _check_texts(*values: object) -> None:
    for value in values:
        if isinstance(value, list | tuple):
            _check_texts(*value)
        elif isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
            raise UsageError(msg("The address or an option holds a NUL, or bytes that are not text."))


def _revised(catalog: Catalog, old: Source, source: Source, *, new_login: bool) -> Source:
    """A change to where or how the source is crawled makes it due, and stops a crawl that is under way."""
    if (old.address, old.user) != (source.address, source.user):
        with edit(catalog, old) as changes:
            for page in catalog.entries.pages(old.id):
                changes.delete([entry.id for entry in page])
        return replace(source, revision=old.revision + 1, status=Status(), state=CrawlState())
    harmless = {name: getattr(source.options, name) for name in ("every", "quiet_hours", "shown_as")}
    if not new_login and replace(old.options, **harmless) == source.options and old.root == source.root:
        return source
    return made_due(source, new_login=new_login)


def made_due(source: Source, *, new_login: bool = False) -> Source:
    """In a new revision, which is crawled at once unless its login is still the one that was refused."""
    still_refused = source.status.login_refused and not new_login
    status = source.status if still_refused else Status(held=source.status.held)
    return replace(source, revision=source.revision + 1, status=status)


def _stored_secrets(catalog: Catalog, source: Source | None) -> Secrets:
    try:
        return catalog.sources.secrets(source) if source else Secrets()
    except SourceError:
        return Secrets()


def _password(typed: ParsedAddress, choices: SourceChanges, old: Secrets) -> str | None:
    if typed.user is None:
        return None
    # The variable may be left over from another server, so it counts only where the address is spelled out.
    from_outside = None if typed.name and old.password is not None else os.environ.get(PASSWORD_VARIABLE)
    given = (choices.get("password"), typed.password, from_outside, old.password)
    password = next((each for each in given if each is not None), None)
    if password is None and not old.key:
        raise UsageError(
            msg('{address} needs a password for "{user}".', address=typed.address, user=typed.user),
            Advice("give_password"),
        )
    return password


def _free_name(catalog: Catalog, typed: ParsedAddress) -> str:
    if typed.kind == Kind.FOLDER:
        path = readable(typed.address) if typed.address.startswith("file:") else typed.address
        stem = os.path.basename(path)
    elif typed.kind == Kind.RECORDS:
        stem = typed.address.partition("?")[0].rstrip("/").rpartition("/")[2]
    elif typed.kind == Kind.SMB:
        stem = path_and_name(typed.address)[1]
    else:
        stem = host_of(typed.address)
    stem = re.sub(r'[/\\"\x00-\x1f]', "-", stem).strip()[:60] or "files"
    taken = {source.name for source in catalog.sources.all()}
    options = itertools.chain((stem, f"{stem}-{typed.kind}"), (f"{stem}-{n}" for n in itertools.count(2)))
    return next(name for name in options if name not in taken)
