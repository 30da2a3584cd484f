r"""Places in a source as people type or paste them, and the includes and excludes that they mean by them.

For the folder `/srv/share`, shown as `Z:`, both `"Z:\人事\"` and `/srv/share/人事/` mean the rule `/人事/`.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from xunmi.catalog import Catalog
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model import urls
from xunmi.model.moves import as_glob, below
from xunmi.model.share_paths import normal_form, without_quotes
from xunmi.model.source import ANY_HOST, TREES, Kind, Source
from xunmi.services.server_addresses import path_meant

# Windows puts such marks before a path that is copied from a file's properties.
_INVISIBLE = re.compile("[\0\u200b\u200e\u200f\u202a-\u202e\ufeff]")
_BRACKETS = ("<>", "‘’", "「」", "``")
_SCHEME = re.compile(r"^([A-Za-z]{3,5})[:：](?:[/\\]{2}|／／)")
_EXTENSIONS = re.compile(r"\*\.\w+(?:[\s,;，；、]+\*\.\w+)+")
# In a rule, a backslash before any other sign stands between two names.
_SEPARATOR = re.compile(r"\\(?![][#! ])")
_SEPARATOR_BESIDE_SLASHES = re.compile(r"(?<!\\)\\(?![][#! *?\\])")


def cleaned(typed: str) -> str:
    """Without what copying and input methods add."""
    typed = without_quotes(_INVISIBLE.sub("", typed).strip().removeprefix("& "))
    if len(typed) > 2 and typed[0] + typed[-1] in _BRACKETS:
        typed = typed[1:-1]
    return _SCHEME.sub(lambda match: f"{match[1].lower()}://", typed)


def names_in(typed: str) -> list[str]:
    return [name for name in re.split(r"[/\\]", typed) if name not in ("", ".")]


def with_scheme(source: Source, typed: str) -> str | None:
    """For `host/path` and `user@host:/path`, if that is one of the source's servers."""
    if source.kind in (Kind.FOLDER, Kind.IMPORT, Kind.RECORDS) or "://" in typed:
        return None
    server, _, path = typed.replace("\\", "/").removeprefix("//").partition("/")
    server = server.rpartition("@")[2].rstrip(":").lower()
    for address in (*source.state.roots[-1:], source.address, *source.options.seeds):
        origin = urls.origin_of(address)
        own = origin.partition("://")[2].removeprefix("www.")
        if server.removeprefix("www.") in (own, urls.host_of(origin).removeprefix("www.")):
            return f"{origin}/{path}"
    is_in_scope = urls.in_domains(server.partition(":")[0], source.options.scope)
    return f"{source.address.partition(':')[0]}://{server}/{path}" if is_in_scope else None


def path_at(source: Source, typed: str) -> str | None:
    """The readable path that is meant by an address, a path from Windows, or one on this machine."""
    if source.kind != Kind.WEB and (path := path_meant(source, typed)) is not None:
        return path
    if source.kind == Kind.FOLDER:
        if "://" in typed and not typed.startswith("file:"):
            return None
        if typed.startswith("file:"):
            typed = urls.readable(re.sub(r"^file:(?://(?:localhost)?)?(?:/(?=[A-Za-z]:))?", "", typed))
        local = Path(os.path.abspath(os.path.expanduser(typed)))
        tops = filter(None, (source.folder, os.fsdecode(source.root.real_path)))
        top = next(filter(local.is_relative_to, tops), None)
        return None if top is None else "/" + "/".join(local.relative_to(top).parts)
    if "://" not in typed or not (url := urls.resolve(typed, typed)):
        return None
    if source.kind == Kind.WEB:
        is_its = ANY_HOST in source.options.scope or with_scheme(source, url.partition("://")[2])
        return urls.path_and_name(url)[0] if is_its and url.startswith("http") else None
    is_its_server = urls.place_of(urls.origin_of(url)) == urls.place_of(urls.origin_of(source.address))
    path = "".join(typed.split("/", 3)[3:])
    return urls.readable("/" + path.strip("/")) if is_its_server else None


def is_known(catalog: Catalog, source: Source, path: str) -> bool:
    """Whether a tree has an entry there."""
    if source.kind == Kind.FOLDER and os.path.lexists(source.folder + path):
        return True
    entries = catalog.entries.at_paths(source.id, [path, path.rpartition("/")[0] or "/"])
    return any(entry.path == path for entry in entries)


def rules_meant(catalog: Catalog, source: Source, typed: Sequence[str], stored: Sequence[str]) -> list[str]:
    """One that is `stored` already is not refused, even if it cannot match."""
    rules = []
    for line in filter(None, [typed] if isinstance(typed, str) else typed):
        negation = "!" * line.startswith("!")
        glob = cleaned(line.removeprefix("!")) if not line.endswith("\\ ") else line.removeprefix("!")
        if _EXTENSIONS.fullmatch(glob):
            rules += [negation + each for each in re.findall(r"\*\.\w+", glob)]
        elif (rule := _rule_meant(catalog, source, glob)) is not None:
            rules.append(negation + rule)
        elif line in stored:
            rules.append(line)
        else:
            problem = msg(
                '"{rule}" does not lie in {address}. Write the path from there on, such as /backup/',
                rule=urls.without_credentials(glob),
                address=source.address,
            )
            raise UsageError(problem)
    return rules


def _rule_meant(catalog: Catalog, source: Source, glob: str) -> str | None:
    if source.kind not in (*TREES, Kind.WEB):
        return glob
    start, is_folder = source.start_path, glob.endswith(("/", "\\"))
    is_from_windows = bool(normal_form(glob)) and not re.match(r"\\[^\\]", glob)
    if is_from_windows or _SCHEME.match(glob) or glob.startswith("file:"):
        is_foreign = source.kind == Kind.FOLDER and is_from_windows and not os.path.isabs(glob)
        path = path_meant(source, glob) if source.kind != Kind.WEB else None
        if path is None and not is_foreign:
            path = path_at(source, with_scheme(source, glob) or glob)
        if path is None and is_from_windows:
            path = _by_its_end(catalog, source, start, names_in(glob))
        return path and _rule_for(path, is_folder=is_folder)
    if (path := _path_without_scheme(catalog, source, glob)) is not None:
        return _rule_for(path, is_folder=is_folder)
    glob = (_SEPARATOR_BESIDE_SLASHES if "/" in glob else _SEPARATOR).sub("/", glob)
    glob = re.sub(r"^\./", "/", glob)
    if source.kind == Kind.WEB:
        return urls.readable(glob)
    name, slash, rest = glob.partition("/")
    if rest and name == source.name and _lacks(catalog, source, f"{start}/{name}"):
        glob = slash + rest
    # The rules of a server start at its top. One that cannot match from there is meant from the start folder.
    is_anchored = "/" in glob.rstrip("/") and "**" not in glob.lstrip("/").split("/")[: start.count("/")]
    if start and is_anchored and below(start, glob) is None:
        return f"{as_glob(start)}/{glob.lstrip('/')}"
    return glob


def _path_without_scheme(catalog: Catalog, source: Source, glob: str) -> str | None:
    if source.kind != Kind.FOLDER:
        address = with_scheme(source, glob) if re.search(r"[/\\].", glob) else None
        return address and path_at(source, address)
    if not (os.path.isabs(glob) or glob.startswith("~/")) or (path := path_at(source, glob)) is None:
        return None
    # The folder /data may hold a folder named data.
    top = "/" + "".join(names_in(glob)[:1])
    return path if _lacks(catalog, source, top) and source.folder != "/" else None


def _lacks(catalog: Catalog, source: Source, path: str) -> bool:
    has_been_seen = source.kind == Kind.FOLDER or catalog.browsing.start_folder(source.id)
    return bool(has_been_seen) and not is_known(catalog, source, path)


def _by_its_end(catalog: Catalog, source: Source, start: str, names: list[str]) -> str | None:
    """For a drive or a share that the source does not know of: the longest end of the path that it has."""
    for at in range(1, len(names)):
        if is_known(catalog, source, f"{start}/{names[at]}"):
            return "/".join([start, *names[at:]])
    return None


def _rule_for(path: str, *, is_folder: bool) -> str:
    """Brackets in a pasted path are themselves, unless a star shows that it is a pattern."""
    path = path.rstrip("/") if "*" in path else as_glob(path.rstrip("/"), "[")
    return path + "/" * is_folder if path else "/**"
