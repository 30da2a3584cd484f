r"""Paths as people on Windows type them, such as `\\server\share\a.docx` and `Z:\a.docx`."""

import re
from typing import NamedTuple

from xunmi.model.source import Kind, Options
from xunmi.model.urls import host_of, path_and_name

# A shell makes one backslash of two. Explorer's "Copy as path" adds quotation marks.
_UNC = re.compile(r"(?:\\\\\?\\UNC\\|\\+|//)([^\\/?*\s]+(?:[\\/].*)?)", re.IGNORECASE | re.DOTALL)
_DRIVE = re.compile(r"([A-Za-z]):(?:[\\/](.*))?", re.DOTALL)
_QUOTES = ('""', "''", "“”")


def without_quotes(typed: str) -> str:
    typed = typed.strip()
    return typed[1:-1] if len(typed) > 2 and typed[0] + typed[-1] in _QUOTES else typed


def unc_parts(typed: str) -> list[str] | None:
    """The server, the share and the folders of a UNC path."""
    match = _UNC.fullmatch(without_quotes(typed))
    return _names(match[1]) if match else None


def normal_form(typed: str) -> str | None:
    """Of a UNC path or one with a drive letter: with backslashes, and none at its end."""
    if parts := unc_parts(typed):
        return "\\\\" + "\\".join(parts)
    drive = _DRIVE.fullmatch(without_quotes(typed))
    return "\\".join([f"{drive[1].upper()}:", *_names(drive[2] or "")]) if drive else None


class ShownRoot(NamedTuple):
    """How a source's paths are shown: `shown` stands for `path`. Neither ends in a separator."""

    path: str
    shown: str

    def show(self, path: str) -> str:
        shown = self.shown + path.removeprefix(self.path).rstrip("/").replace("/", "\\")
        return shown + "\\" * shown.endswith(":")

    def path_meant(self, typed: str) -> str | None:
        """The other way round. Windows ignores the case of letters."""
        given, own = (normal_form(typed) or "").split("\\"), self.shown.split("\\")
        if [name.lower() for name in given[: len(own)]] != [name.lower() for name in own]:
            return None
        return "/".join([self.path, *given[len(own) :]]) or "/"


def shown_roots(kind: Kind, address: str, options: Options) -> list[ShownRoot]:
    """The first is the one that hits show."""
    roots = []
    if options.shown_as:
        start = "" if kind == Kind.FOLDER else path_and_name(address)[0].rstrip("/")
        roots.append(ShownRoot(start, options.shown_as))
    if kind == Kind.SMB:
        host = host_of(address)
        host = f"{host.replace(':', '-')}.ipv6-literal.net" if ":" in host else host
        roots.append(ShownRoot("", f"\\\\{host}"))
    return roots


def _names(path: str) -> list[str]:
    return re.findall(r"[^\\/]+", path)
