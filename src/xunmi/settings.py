"""The home folder and its settings, from the environment, an optional `xunmi.toml` and the catalog."""

import ipaddress
import logging
import os
import re
import sys
from collections.abc import Container, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from xunmi.errors import HomeError, UsageError
from xunmi.messages import Advice, known, msg, sentences, translatable
from xunmi.model.decoding import read_text
from xunmi.model.timezones import find_time_zone

EMBEDDED = "embedded"
MAX_WORKERS, MAX_SHARDS, MAX_REPLICAS, MAX_RATE, MAX_DEADLINE = 256, 1024, 100, 1_000_000, 600
CHANGEABLE = ("time_zone", "public_rate", "public_copies", "search_deadline")
"""These may also be kept in the catalog. None can lock anybody out, move data, or name a file."""
SECONDS_TO_ACT = 1.0
"""How often each process of `serve` looks for changes of those."""
Value = str | int | float | bool
SETTINGS_FILE = "xunmi.toml"
_PREFIX = "XUNMI_"
# Kubernetes sets the last two kinds for every service whose name starts with ours.
_NO_SETTING = re.compile(r"TEST_\w+|(?:\w+_)?(?:SERVICE_HOST|PORT(?:_\w+)?)")
_LIKE_A_TYPO = 0.8
_CONTROL = re.compile("[\0-\x1f\ud800-\udfff]")
_HOW_TO_WRITE = msg(
    "Write name = value, with plain spaces and quotes, and a Windows path in 'single quotes'."
)
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
_PRIVATE = ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1/128", "fc00::/7")


class Settings(msgspec.Struct, frozen=True):
    """The text beside each type is the setting's line in the manual."""

    inside_networks: Annotated[
        tuple[str, ...],
        translatable(
            "Clients in these ranges see `intranet` sources, and web servers in them are crawled at full "
            "speed."
        ),
    ] = _PRIVATE
    trusted_proxies: Annotated[
        tuple[str, ...],
        translatable("Addresses or ranges of the reverse proxies whose `X-Forwarded-For` is believed."),
    ] = ()
    allowed_hosts: Annotated[
        tuple[str, ...], translatable("Names, besides localhost, under which a loopback listener answers.")
    ] = ()
    time_zone: Annotated[
        str,
        translatable("The zone of dates and schedules, such as `Asia/Shanghai`. Empty means the system's."),
    ] = ""
    catalog: Annotated[
        str, translatable("`embedded` for SQLite in the home, or the `postgresql://` address of a database.")
    ] = EMBEDDED
    index: Annotated[
        str,
        translatable("`embedded`, the `opensearch://` address of a cluster, or that of a plugin's engine."),
    ] = EMBEDDED
    index_authority: Annotated[
        str,
        translatable(
            "A PEM file, absolute or in the home, of the authority that signed OpenSearch's certificates."
        ),
    ] = ""
    shards: Annotated[
        int,
        translatable("The parts of an OpenSearch index. A change takes effect when the index is rebuilt."),
    ] = 1
    replicas: Annotated[
        int, translatable("Further copies of each shard, as far as there are nodes for them.")
    ] = 1
    search_deadline: Annotated[
        float, translatable("Seconds after which a search goes on without the shards that have not answered.")
    ] = 1.5
    cluster: Annotated[
        str,
        translatable(
            "The `tcp://` or `tls://` address of a Dask scheduler, whose workers then crawl and analyse."
        ),
    ] = ""
    workers: Annotated[
        int,
        translatable("Processes for serving, and as many for parsing. 0 means one for each core, up to 8."),
    ] = 0
    public_rate: Annotated[
        int, translatable("Requests a minute that the server takes from one outsider. 0 means no limit.")
    ] = 600
    public_copies: Annotated[bool, translatable("Whether outsiders may read stored text.")] = False
    tls_certificate: Annotated[
        str, translatable("A PEM file, absolute or in the home. With it, both listeners speak HTTPS.")
    ] = ""
    tls_key: Annotated[
        str, translatable("The certificate's key, unless the certificate's file holds that too.")
    ] = ""

    def __post_init__(self) -> None:
        networks(self.inside_networks + self.trusted_proxies)
        for name, least, most in (
            ("workers", 0, MAX_WORKERS),
            ("shards", 1, MAX_SHARDS),
            ("replicas", 0, MAX_REPLICAS),
            ("public_rate", 0, MAX_RATE),
            ("search_deadline", 0.001, MAX_DEADLINE),
        ):
            if not least <= getattr(self, name) <= most:
                raise ValueError(
                    msg("{name} goes from {least} to {most:,}", name=name, least=least, most=most)
                )
        for name, value in msgspec.structs.asdict(self).items():
            if _CONTROL.search("".join(value) if isinstance(value, str | tuple) else ""):
                raise ValueError(
                    sentences(msg("{name} holds a control character.", name=name), _HOW_TO_WRITE)
                )
        find_time_zone(self.time_zone)
        if self.catalog != EMBEDDED and not self.catalog.startswith(("postgresql://", "postgres://")):
            raise ValueError(msg('catalog is "embedded" or starts with postgresql://'))
        if self.cluster and not self.cluster.startswith(("tcp://", "tls://")):
            raise ValueError(msg("cluster starts with tcp:// or tls://"))
        if self.cluster and self.catalog == EMBEDDED:
            raise ValueError(msg("cluster needs a catalog on PostgreSQL, which every worker can reach"))
        if self.tls_key and not self.tls_certificate:
            raise ValueError(msg("tls_key needs tls_certificate"))

    @property
    def processes(self) -> int:
        return self.workers or min(os.cpu_count() or 1, 8)


class Described(NamedTuple):
    name: str
    default: object
    description: str


def described() -> list[Described]:
    """Every setting, for the reference in the manual."""
    fields = msgspec.structs.fields(Settings)
    return [Described(field.name, field.default, field.type.__metadata__[0]) for field in fields]


def networks(ranges: tuple[str, ...]) -> list[Network]:
    return [ipaddress.ip_network(text, strict=False) for text in ranges]


def within(address: str, ranges: list[Network]) -> bool:
    try:
        ip = ipaddress.ip_address(address)
    except ValueError:
        return False
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return any(ip in network for network in ranges)


def is_loopback(address: str) -> bool:
    return within(address, networks(("127.0.0.0/8", "::1")))


def host_and_port(option: str, address: str) -> tuple[str, int]:
    """Of a listener, which is on loopback unless it names a host."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise UsageError(
            msg(
                '{option} takes a host and a port, such as 127.0.0.1:8420, not "{address}".',
                option=option,
                address=address,
            )
        )
    return host.strip("[]") or "127.0.0.1", int(port)


def default_home() -> str:
    import platformdirs

    return platformdirs.user_data_dir("xunmi", appauthor=False)


def find_home(given: str | os.PathLike[str] | None) -> Path:
    """The home folder, made if it is missing. Only its owner may enter: it holds every source's text."""
    home = Path(given or os.environ.get("XUNMI_HOME") or default_home()).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "locks").mkdir(exist_ok=True)
    except OSError as error:
        raise unusable_home(home, error.strerror) from None
    if sys.platform != "win32" and os.geteuid() == 0 and (owner := (home / "locks").stat().st_uid):
        raise HomeError(
            msg(
                "{home} is another user's, who could not use the files that root would make there.", home=home
            ),
            Advice("run_as_owner", {"owner": str(owner)}),
        )
    return home


def unusable_home(home: Path, cause: object) -> HomeError:
    return HomeError(
        msg("Cannot write to the home folder {home}: {cause}.", home=home, cause=known(cause)),
        Advice("choose_home"),
    )


def load_settings(home: Path, changes: Mapping[str, object] = {}) -> Settings:
    """`XUNMI_<NAME>` overrides the file. A list there has commas between its items."""
    file, values = home / SETTINGS_FILE, written_settings(home) | dict(changes)
    _refuse_unknown(file, values)
    for name in Settings.__struct_fields__:
        value = os.environ.get(variable := variable_of(name), values.get(name))
        if name in changes and str(value) != str(changes[name]):
            raise UsageError(
                msg("{variable} in the environment would override this. Unset it.", variable=variable)
            )
        if isinstance(value, str) and isinstance(getattr(Settings(), name), tuple):
            value = re.findall(r"[^\s,，]+", value)
        if value is not None:
            values[name] = value
    try:
        return msgspec.convert(values, Settings, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        cause = error.__cause__ or error  # What the settings' own checks have raised is still a message.
        raise UsageError(
            msg("A setting in {file} or the environment is wrong: {cause}", file=file, cause=cause)
        ) from None


def fixed_settings(home: Path) -> dict[str, str]:
    """The settings that the `file` or the `environment` names, with which of the two it is."""
    overridden = (name for name in Settings.__struct_fields__ if variable_of(name) in os.environ)
    return dict.fromkeys(written_settings(home), "file") | dict.fromkeys(overridden, "environment")


def variable_of(setting: str) -> str:
    return _PREFIX + setting.upper()


def overlaid(settings: Settings, stored: Mapping[str, Value], fixed: Container[str]) -> Settings:
    """With the values from the catalog, except one that is wrong here, such as an unknown zone."""
    for name in CHANGEABLE:
        if name in stored and name not in fixed:
            try:
                settings = msgspec.structs.replace(settings, **{name: stored[name]})
            except ValueError as error:
                logging.getLogger(__name__).warning("A stored setting is ignored: %s.", error)
    return settings


def _refuse_unknown(file: Path, values: Mapping[str, object]) -> None:
    names = Settings.__struct_fields__
    for key in values:
        if key not in names:
            nearest = _nearest(key, names)
            raise UsageError(
                msg(
                    '{file} has no setting "{key}". The nearest is "{nearest}".',
                    file=file,
                    key=key,
                    nearest=nearest,
                )
            )
    for key in os.environ:
        if key.startswith(_PREFIX):
            _check_variable(key.removeprefix(_PREFIX))


@cache
def _check_variable(key: str) -> None:
    """One that is like no setting may be a plugin's or a script's, so that is only a warning."""
    variables = [name.upper() for name in (*Settings.__struct_fields__, "home", "password", "token")]
    if key not in variables and not _NO_SETTING.fullmatch(key):
        nearest = _nearest(key, variables)
        said = msg(
            "XUNMI_{key} in the environment is no setting. The nearest is XUNMI_{nearest}.",
            key=key,
            nearest=nearest,
        )
        if _likeness(key, nearest) >= _LIKE_A_TYPO:
            raise UsageError(said)
        logging.getLogger(__name__).warning("%s", said)


def _nearest(typed: str, names: Sequence[str]) -> str:
    return max(names, key=lambda name: _likeness(typed, name))


def _likeness(typed: str, name: str) -> float:
    from difflib import SequenceMatcher

    return SequenceMatcher(None, name.lower(), typed[:100].lower()).ratio()


def save_settings(home: Path, changes: Mapping[str, object]) -> None:
    """The rest of the file stays as it was written. It may hold passwords, so only its owner can read it."""
    import tomlkit

    if changes:
        file = home / SETTINGS_FILE
        document = tomlkit.parse(read_text(file) if file.exists() else "")
        document.update(changes)
        write_privately(file, tomlkit.dumps(document).encode())


def written_settings(home: Path) -> dict[str, object]:
    """What the file says, unchecked and whatever the environment says."""
    if not (file := home / SETTINGS_FILE).exists():
        return {}
    import tomllib

    try:
        return tomllib.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise UsageError(
            sentences(msg("Cannot read {file}: {error}.", file=file, error=error), _HOW_TO_WRITE)
        ) from None


def write_privately(file: Path, data: bytes) -> None:
    """Whole or not at all, and for its owner's eyes only."""
    draft = file.with_name(f"{file.name}.new")
    draft.touch(mode=0o600)
    with draft.open("wb") as opened:
        opened.write(data)
        opened.flush()
        os.fsync(opened.fileno())
    draft.replace(file)
