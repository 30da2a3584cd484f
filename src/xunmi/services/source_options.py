"""What an administrator can choose for a source, checked and put into the form that is stored."""

import os
import re
import time
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypedDict

from msgspec.structs import replace

from xunmi.crawl.rules import Rules
from xunmi.crawl.url_filter import UrlFilter, numbered, read_lines, seeds_in
from xunmi.errors import UsageError
from xunmi.messages import Advice, known, msg, translatable
from xunmi.model.decoding import read_text
from xunmi.model.share_paths import normal_form
from xunmi.model.source import ANY_HOST, TREES, Kind, Options, Secrets
from xunmi.model.units import is_quiet, next_crawl, parse_size
from xunmi.model.urls import host_of, resolve, without_credentials
from xunmi.model.users import ADMINS, EVERYONE, GROUP_NAME, INTRANET, USERS, normal_name

_NAME = re.compile(r"[^\s/\\\"\x00-\x1f\ud800-\udfff](?:[^/\\\"\x00-\x1f\ud800-\udfff]{0,78}\S)?")
_HEADER = re.compile(r"\s*([\w-]+)\s*:\s*([^\x00-\x1f\x7f]*?)\s*", re.ASCII)
_MAX_CONNECTIONS = 64
MIN_WEIGHT, MAX_WEIGHT = 0.1, 10
_PEM_HEADING = "-----BEGIN"
_AS_GIVEN = ("depth", "every", "watch", "names_only", "no_ocr", "hidden_files", "old_tls", "no_browser")
_UNDONE_BY_NOTHING = ("encoding", "connections", "quiet_hours", "max_pages", "query")
_FOR_WEB_SITES = ("scope", "seeds", "url_filter", "max_pages", "headers", "proxy", "authority")
_FOR_THE_BROWSER = ("no_browser", "script_hosts")
_ONLY_FOR = {
    "watch": ((Kind.FOLDER, Kind.SMB), msg("folders and SMB shares")),
    "bandwidth": (TREES, msg("file servers and folders. Slow a web crawl with --connections")),
    "pin": (
        (Kind.FTP, Kind.SFTP),
        msg("FTP and SFTP servers. A web site's own certificate can be given with --authority"),
    ),
    "old_tls": ((Kind.WEB, Kind.FTP), msg("web sites and FTP servers")),
    "shown_as": (TREES, msg("file servers and folders")),
    "query": ((Kind.RECORDS,), msg("databases")),
    **dict.fromkeys(
        ("include", "exclude"), ((*TREES, Kind.WEB), msg("paths. Narrow a database's --query instead"))
    ),
    **dict.fromkeys(_FOR_WEB_SITES + _FOR_THE_BROWSER, ((Kind.WEB,), msg("web sites"))),
}

File = str | os.PathLike[str]


class SourceChanges(TypedDict, total=False):
    """Whatever is left out or None stays as it is; "", 0 and [] undo a choice."""

    name: str | None
    address: str | None
    """Where a source that is given by its name has moved to."""
    force: bool | None
    """Save a new address or login even if it cannot be read, or seems to hold something else."""
    audience: str | None
    weight: float | str | None
    user: str | None
    """For an address that names none. For a source's name, "" takes its login away."""
    password: str | None
    key: File | None
    """A private key for SFTP, or its text. The password is then its passphrase."""
    shown_as: str | None
    depth: int | Literal[""] | None
    include: Sequence[str] | None
    exclude: Sequence[str] | None
    every: str | None
    watch: bool | None
    names_only: bool | None
    no_ocr: bool | None
    hidden_files: bool | None
    encoding: str | None
    connections: int | None
    bandwidth: int | str | None
    quiet_hours: str | None
    pin: str | None
    old_tls: bool | None
    retry_login: bool | None
    scope: Sequence[str] | None
    seeds: File | list[str] | None
    url_filter: File | list[str] | None
    """Either may be a file, or a list of its lines."""
    max_pages: int | None
    no_browser: bool | None
    script_hosts: Sequence[str] | None
    headers: Sequence[str] | None
    """Each as `Name: value`."""
    cookie: str | None
    proxy: str | None
    authority: File | None
    """Or the PEM text itself."""
    query: str | None


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name) or name in (".", ".."):
        raise UsageError(msg("A source's name has 1 to 80 characters, without slashes or quotes."))
    return name


def check_audience(audience: str) -> str:
    names = [normal_name(name) for name in re.split("[,，;；、]", audience)]
    if not all(map(GROUP_NAME.fullmatch, names)):
        standard = ", ".join((EVERYONE, INTRANET, USERS, ADMINS))
        raise UsageError(
            msg("--audience is one of {standard}, or names of groups with commas between.", standard=standard)
        )
    return EVERYONE if EVERYONE in names else ",".join(dict.fromkeys(names))


def chosen_weight(old: float, given: float | str | None) -> float:
    if given is None:
        return old
    with suppress(ValueError):
        text = unicodedata.normalize("NFKC", str(given)).strip().replace("。", ".")
        if MIN_WEIGHT <= (weight := float(text or 1)) <= MAX_WEIGHT:
            return weight
    raise UsageError(msg("A weight is a number from {least} to {most}.", least=MIN_WEIGHT, most=MAX_WEIGHT))


def chosen_secrets(old: Secrets, choices: SourceChanges) -> Secrets:
    headers = {name.title(): value for name, value in old.headers}
    if (lines := choices.get("headers")) is not None:
        matches = [_HEADER.fullmatch(line) for line in _listed(lines)]
        if not all(matches):
            raise UsageError(msg('--header takes a name and a value, such as "X-Api-Key: 1234".'))
        headers = {name: value for name, value in headers.items() if name == "Cookie"}
        headers |= {match[1].title(): match[2] for match in matches if match}
    if (cookie := choices.get("cookie")) is not None:
        if not (match := _HEADER.fullmatch("Cookie: " + re.sub(r"(?i)^cookie:", "", cookie))):
            raise UsageError(msg('--cookie takes one line, such as "session=1234; lang=zh".'))
        headers["Cookie"] = match[2]
    kept = tuple(sorted((name, value) for name, value in headers.items() if value))
    proxy = choices.get("proxy")
    key = old.key if (file := choices.get("key")) is None else _key_text(file)
    return Secrets(old.password, kept, old.proxy if proxy is None else _proxy(proxy), key)


def _key_text(given: File) -> str | None:
    if not given:
        return None
    return str(given) if _PEM_HEADING in str(given) else read_text(Path(given).expanduser())


def check_key(secrets: Secrets, kind: Kind) -> None:
    if secrets.key and kind != Kind.SFTP:
        raise UsageError(msg("{option} is for {what}.", option=known("--key"), what=msg("SFTP servers")))
    if secrets.key:
        from xunmi.sources.sftp.dialer import private_key

        private_key(secrets.key, secrets.password)


def _proxy(typed: str) -> str | None:
    if not typed:
        return None
    address = typed if "://" in typed else f"http://{typed}"
    if not resolve(address, "/"):
        raise UsageError(msg("--proxy takes an address, such as http://proxy.example:3128"))
    if not address.lower().startswith(("http://", "https://")):
        raise UsageError(msg("--proxy takes an HTTP proxy, such as http://proxy.example:3128"))
    return address


def chosen_options(old: Options, choices: SourceChanges, secrets: Secrets, kind: Kind) -> Options:
    given: Mapping[str, object] = {key: value for key, value in choices.items() if value is not None}
    changes = {key: given[key] for key in _AS_GIVEN if key in given}
    changes |= {key: given[key] or None for key in _UNDONE_BY_NOTHING if key in given}
    if given.get("depth") == "":  # 0 is a depth of its own.
        changes["depth"] = None
    for key, globs in (("include", choices.get("include")), ("exclude", choices.get("exclude"))):
        if globs is not None:
            changes[key] = _listed(globs)
    for key, domains in (("scope", choices.get("scope")), ("script_hosts", choices.get("script_hosts"))):
        if domains is not None:
            parts = (part for each in _listed(domains) for part in re.findall(r"[^,，\s]+", each))
            changes[key] = tuple(_domain(part, known("--" + key.replace("_", "-"))) for part in parts)
    if (rate := choices.get("bandwidth")) is not None:
        changes["bandwidth"] = _bandwidth(rate) if rate else None
    if (pin := choices.get("pin")) is not None:
        changes["pin"] = _pin(pin, kind) if pin.strip() else None
    if (path := choices.get("shown_as")) is not None:
        changes["shown_as"] = _shown_as(path) if path.strip() else None
    if (lines := choices.get("seeds")) is not None:
        changes["seeds"] = seeds_in(_numbered(lines), known("--seeds") if isinstance(lines, list) else lines)
    if (lines := choices.get("url_filter")) is not None:
        changes["url_filter"] = tuple(line for _, line in _numbered(lines))
    if (file := choices.get("authority")) is not None:
        changes["authority"] = _certificates(file) if file else None
    changes["headers"] = tuple(name for name, _ in secrets.headers)
    changes["proxy"] = secrets.proxy and without_credentials(secrets.proxy)
    options = replace(old, **changes)
    _check(options, kind)
    return options


def fitted_to(kind: Kind, options: Options) -> Options:
    """Without the options that such a source does not take."""
    unfit = (key for key, (kinds, _) in _ONLY_FOR.items() if kind not in kinds)
    return replace(options, **{key: getattr(Options(), key) for key in unfit})


def _numbered(given: File | list[str]) -> list[tuple[int, str]]:
    if isinstance(given, list):
        return numbered(given)
    return read_lines(Path(given)) if given else []


def _listed(items: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, [items] if isinstance(items, str) else items))


def _domain(text: str, option: str) -> str:
    if text.lower() in (ANY_HOST, "*"):
        return ANY_HOST
    url = resolve(text if "://" in text else f"http://{text.lstrip('*.')}", "/")
    if not url:
        problem = translatable('{option} takes domains such as example.edu, or "any", not "{text}".')
        raise UsageError(msg(problem, option=option, text=text))
    return host_of(url)


def _pin(typed: str, kind: Kind) -> str:
    if kind == Kind.SFTP:
        if not (match := re.search(r"(?:^|\s|(?i:SHA256:))([A-Za-z0-9+/]{43})=?(?:\s|$)", typed)):
            raise UsageError(msg("--pin takes a host key's fingerprint as OpenSSH shows it: SHA256:…"))
        return f"SHA256:{match[1]}"
    if not re.fullmatch("[0-9a-f]{64}", pin := typed.lower().replace(":", "").rpartition("=")[2].strip()):
        raise UsageError(msg("--pin takes a certificate's SHA-256 fingerprint: 64 hexadecimal digits."))
    return pin


def _shown_as(typed: str) -> str:
    if (path := normal_form(typed)) is None:
        raise UsageError(msg(r"--shown-as takes a path such as \\server\share or Z:"))
    return path


def _bandwidth(rate: int | str) -> int:
    if (size := rate if isinstance(rate, int) else parse_size(rate.lower().removesuffix("/s"))) is None:
        raise UsageError(msg('--bandwidth takes bytes a second, such as 2MB, not "{rate}".', rate=rate))
    return size


def _certificates(given: File) -> str:
    from xunmi.model.tls import certificates_in

    is_pasted = isinstance(given, str) and _PEM_HEADING in given
    if not (pem := certificates_in(str(given) if is_pasted else read_text(Path(given)))):
        problem = translatable("{file} holds no certificate in PEM form (-----BEGIN CERTIFICATE-----).")
        raise UsageError(msg(problem, file=msg("That") if is_pasted else given))
    return pem


def _check(options: Options, kind: Kind) -> None:
    Rules(options)
    UrlFilter(options.url_filter)
    next_crawl(options.every, time.time())
    if options.quiet_hours:
        is_quiet(options.quiet_hours, time.time())
    for key, (kinds, what) in _ONLY_FOR.items():
        if getattr(options, key) and kind not in kinds:
            option = known("--header" if key == "headers" else "--" + key.replace("_", "-"))
            advice = Advice("run_agent") if key == "watch" else None
            raise UsageError(msg("{option} is for {what}.", option=option, what=what), advice)
    if min(options.depth or 0, options.bandwidth or 0, options.max_pages or 0) < 0:
        raise UsageError(msg("--depth, --bandwidth and --max-pages cannot be negative."))
    if not 0 <= (options.connections or 0) <= _MAX_CONNECTIONS:
        raise UsageError(msg("--connections goes from 1 to {most}.", most=_MAX_CONNECTIONS))
    if ANY_HOST in options.scope and options.depth is None and not options.url_filter:
        raise UsageError(msg("--scope any would crawl the whole web."), Advice("limit_crawl"))
    try:
        b"a".decode(options.encoding or "utf-8", "replace")
    except (LookupError, ValueError):
        raise UsageError(
            msg('"{encoding}" is not an encoding. Try gbk, big5 or utf-8.', encoding=options.encoding)
        ) from None
