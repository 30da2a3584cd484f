"""The settings that can be changed on a page. They are kept in the catalog, and act without a restart."""

import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from xunmi.errors import UsageError
from xunmi.messages import Message, known, message_of, msg, translatable
from xunmi.services import Context, admin_only
from xunmi.settings import CHANGEABLE, SETTINGS_FILE, Settings, Value, described, variable_of

_ADDRESSES = ("catalog", "index", "cluster")
_TAKES = {
    int: translatable('{name} takes a whole number, not "{typed}".'),
    float: translatable('{name} takes a number, not "{typed}".'),
    bool: translatable('{name} takes true or false, not "{typed}".'),
}


class Setting(Struct, frozen=True):
    name: str
    value: object
    """As it acts now. An address is without its login."""
    origin: str
    """`default`, `catalog`, `file` or `environment`."""
    changeable: bool
    """It is one that the catalog can hold, and neither the file nor the environment names it."""
    description: Message


@admin_only
def listed(context: Context) -> list[Setting]:
    components = context.components
    components.refresh_settings()
    origins = dict.fromkeys(_stored(context), "catalog") | components.fixed_settings
    return [
        Setting(
            name,
            _shown(name, getattr(components.settings, name)),
            origins.get(name, "default"),
            name in CHANGEABLE and name not in components.fixed_settings,
            known(description),
        )
        for name, _, description in described()
    ]


@admin_only
def change(context: Context, typed: Mapping[str, str]) -> None:
    """All of these or none. An empty value means the default."""
    values = {name: _parsed(context, name, text) for name, text in typed.items()}
    with context.catalog.database.transaction():
        defaults, old = Settings(), _stored(context)
        new = {name: value for name, value in (old | values).items() if value != getattr(defaults, name)}
        context.catalog.home_state.put("settings", new)
        for name, value in values.items():
            if old.get(name) != new.get(name):
                context.audit("setting", f"{name} = {msgspec.json.encode(value).decode()}")
    context.components.refresh_settings()


@admin_only
def refresh(context: Context) -> None:
    """Take over what another process has changed."""
    context.components.refresh_settings()


@cache
def time_zones() -> list[str]:
    from zoneinfo import available_timezones

    return sorted(available_timezones())


def _stored(context: Context) -> dict[str, Value]:
    return context.catalog.home_state.get("settings", dict[str, Value]) or {}


def _parsed(context: Context, name: str, typed: str) -> Value:
    if name not in CHANGEABLE:
        problem = translatable('"{name}" is not one of {names}. Other settings are changed in xunmi.toml.')
        raise UsageError(msg(problem, name=name[:60], names=", ".join(CHANGEABLE)))
    default: Value = getattr(Settings(), name)
    typed = unicodedata.normalize("NFKC", typed).replace("。", ".").strip()
    if not typed:
        return default
    if origin := context.components.fixed_settings.get(name):
        place = SETTINGS_FILE if origin == "file" else variable_of(name)
        raise UsageError(
            msg("{name} is set by {place}, which wins. Take it out there.", name=name, place=place)
        )
    if name == "time_zone":
        typed = next((zone for zone in time_zones() if zone.lower() == typed.lower()), typed)
    value = None
    with suppress(ValueError):
        value = msgspec.convert(typed, type(default), strict=False)
    if value is None:
        raise UsageError(msg(_TAKES[type(default)], name=name, typed=typed[:60]))
    try:
        replace(Settings(), **{name: value})
    except ValueError as error:
        raise UsageError(msg("{clause}.", clause=message_of(error))) from None
    return value


def _shown(name: str, value: object) -> object:
    if name not in _ADDRESSES or "://" not in str(value):
        return value
    scheme, _, rest = str(value).partition("://")
    login, _, server = rest.rpartition("@")
    # After a question mark, an @ may as well lie inside a password among the parameters.
    return f"{scheme}://{'…' if '?' in login else server.partition('?')[0]}"
