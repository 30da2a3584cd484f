"""The addresses of SMB shares and SFTP servers, from what people type to their one normal form."""

import re
from contextlib import suppress
from urllib.parse import quote, unquote_to_bytes

from xunmi.errors import UsageError
from xunmi.messages import msg, translatable
from xunmi.model.share_paths import shown_roots
from xunmi.model.source import Kind, Source
from xunmi.model.urls import origin_of, path_and_name, quote_path, readable, resolve

_USUAL_PORTS = {Kind.SMB: ":445", Kind.SFTP: ":22"}
_USER_AT_DOMAIN = re.compile(r"^([^:/@]+)@(?=[^:/\\@]+(?::[^/]*)?@)")
_WITHOUT_PASSWORD = re.compile(r"[^:/@]+@[^:/@]+(?::\d+)?/")


def invalid_address(shown: str | None = None) -> UsageError:
    """One that may hold a login is not `shown`."""
    problem = translatable("{shown} is not a valid address: its host or its port is wrong.")
    return UsageError(msg(problem, shown=shown or msg("That")))


def unc_as_address(parts: list[str]) -> str:
    """A UNC path holds no login and no escapes, so `@` and `%` in it are themselves."""
    host, *names = parts
    return f"smb://{host.replace('@', '%40')}/" + "/".join(quote(name, errors="replace") for name in names)


def with_signs_escaped(rest: str) -> str:
    """The first `@` of `li@campus.example@host` is part of the user's name, as one may be of a path."""
    rest = _USER_AT_DOMAIN.sub(r"\1%40", rest)
    login = _WITHOUT_PASSWORD.match(rest)
    return login[0] + rest[login.end() :].replace("@", "%40") if login else rest


def normal_user(kind: Kind, user: str | None) -> str | None:
    r"""`DOMAIN;li` and `DOMAIN/li` are `DOMAIN\li`."""
    return re.sub(r"[;/\\]+", r"\\", user, count=1) if user and kind == Kind.SMB else user


def server_address(kind: Kind, rest: str) -> str:
    """`rest` is the host, the port and the path. An SFTP address without a path means the login's folder."""
    server, slash, path = (rest.replace("\\", "/") if kind == Kind.SMB else rest).partition("/")
    # A browser knows neither scheme, and would leave the host as it is. Port 80 it would drop.
    stand_in = "wss" if server.endswith(":80") else "ws"
    if re.search("[?#]", server) or not server or not (top := resolve(f"{stand_in}://{server}/", "/")):
        raise invalid_address()
    names: list[bytes] = []
    raw = unquote_to_bytes((path if slash or kind == Kind.SMB else "~").encode(errors="replace"))
    if kind == Kind.SMB:
        raw = raw.replace(b"\\", b"/").decode(errors="replace").encode()
    for name in raw.split(b"/"):
        if name == b"..":
            del names[-1:]
        elif name not in (b"", b"."):
            names.append(name)
    if b"\0" in raw:
        raise UsageError(msg("An address cannot hold a NUL."))
    if kind == Kind.SMB and not names:
        raise UsageError(msg(r"Name the share too, as in smb://server/share or \\server\share."))
    host = origin_of(top).partition("://")[2].removesuffix(_USUAL_PORTS[kind])
    return f"{kind}://{host}{quote_path(b''.join(b'/' + name for name in names))}/"


def path_meant(source: Source, typed: str) -> str | None:
    """The readable path in a source that is meant by a path from Windows, or an SMB or SFTP address."""
    roots = shown_roots(source.kind, source.address, source.options)
    scheme, _, rest = typed.partition("://")
    # Browsers and mail programs write a UNC path as file://server/share.
    from_windows = f"//{readable(rest)}" if scheme.lower() == "file" else typed
    path = next(filter(None, (root.path_meant(from_windows) for root in roots)), None)
    if source.kind in _USUAL_PORTS and scheme.lower() == source.kind:
        with suppress(UsageError):
            if origin_of(address := server_address(source.kind, rest)) == origin_of(source.address):
                path = path_and_name(address)[0].rstrip("/") or "/"
    start = source.start_path
    if path and source.kind == Kind.SMB and f"{path}/".lower().startswith(f"{start}/".lower()):
        return start + path[len(start) :]
    return path
