"""A source: where to look, how and for whom; what crawls remember of it; and what its agent reports."""

import os
from enum import StrEnum
from typing import Annotated
from urllib.parse import unquote_to_bytes

from msgspec import Meta, Struct, field

from xunmi.messages import Advice
from xunmi.model.permissions import Root
from xunmi.model.urls import path_and_name


class Kind(StrEnum):
    WEB = "web"
    FTP = "ftp"
    SMB = "smb"
    SFTP = "sftp"
    FOLDER = "folder"
    TREE = "tree"
    """Files and folders over a plugin's protocol."""
    RECORDS = "records"
    """Rows of a database, or whatever else a plugin yields."""
    IMPORT = "import"


ANY_HOST = "any"
FILE_SERVERS = (Kind.FTP, Kind.SMB, Kind.SFTP)
TREES = (*FILE_SERVERS, Kind.FOLDER, Kind.TREE)


class Login(Struct, frozen=True):
    user: str
    password: str
    key: str | None = None
    """A private key for SSH, whose passphrase is then the password."""

    def __repr__(self) -> str:
        return f"Login(user={self.user!r})"


class Secrets(Struct, frozen=True, omit_defaults=True):
    """What is stored encrypted for a source."""

    password: str | None = None
    headers: tuple[tuple[str, str], ...] = ()
    proxy: str | None = None
    key: str | None = None

    def __repr__(self) -> str:
        return "Secrets()"


class Options(Struct, frozen=True, omit_defaults=True):
    """What the administrator chose for one source. None means the default for its kind."""

    depth: int | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    every: str = "6h"
    watch: bool = False
    names_only: bool = False
    no_ocr: bool = False
    hidden_files: bool = False
    encoding: str | None = None
    connections: int | None = None
    bandwidth: int | None = None
    """Bytes a second, over all connections."""
    quiet_hours: str | None = None
    pin: str | None = None
    """SHA-256 fingerprint of the one TLS certificate to accept, in lower-case hex, or of the one SSH host
    key, as OpenSSH prints it. The first connection pins a host key."""
    old_tls: bool = False
    """Also speak TLS 1.0 and 1.1, and accept weak ciphers and keys."""
    authority: str | None = None
    """Certificates, in PEM, of an authority to trust besides the system's."""
    scope: tuple[str, ...] = ()
    """Domains that belong to a web source besides its start's folder; "any" for every host."""
    seeds: tuple[str, ...] = ()
    url_filter: tuple[str, ...] = ()
    """The rules of a Nutch regex-urlfilter.txt."""
    max_pages: int | None = None
    no_browser: bool = False
    """Pages that need JavaScript are taken as they come."""
    script_hosts: tuple[str, ...] = ()
    """Further domains from which such pages may load scripts and data. They never get the login."""
    headers: tuple[str, ...] = ()
    """The names of the headers among the secrets."""
    proxy: str | None = None
    """Without its login, which is among the secrets."""
    query: str | None = None
    shown_as: str | None = None
    """The UNC path or the drive at which users find the start folder."""


class RemovalWindow(Struct, frozen=True, array_like=True):
    """Counts how many of the entries that a source had at one moment have gone since."""

    start: float
    last_id: int
    """The entries that it counts have ids up to this one."""
    removed: int = 0
    moved: int = 0
    """These live on under later ids."""


class CrawlState(Struct, frozen=True, omit_defaults=True):
    """What crawls have learned about a source, and where the last one stopped."""

    revision: int = -1
    """The revision of the source whose rules the entries follow."""
    unfinished: bool = False
    """A crawl has begun and not ended."""
    newest: int | None = None
    """While a tree is listed: the highest id from before. An entry above it may be a file that has moved."""
    names: bytes = b""
    """Evidence of how an FTP server or a folder encodes its names."""
    roots: tuple[str, ...] = ()
    """Where the start address of a web site redirects to."""
    links_changed: bool = False
    passes: int = 0
    boilerplate: tuple[str, ...] = field(default=(), name="margins")
    """Blocks of text that most pages of a web site repeat."""
    plugins: str = ""
    """`Plugins.fingerprint` as of `revision`."""
    full_request_id: str = field(default="", name="order")
    """The id of the last request to visit everything for which everything has been made due."""
    root: Root = Root()
    """Who could read the source's root when it was last listed whole."""
    windows: tuple[RemovalWindow, ...] = ()
    """Those of the last day, the oldest first."""
    emptied: tuple[tuple[int, int], ...] = ()
    """The id of each folder whose removals are held, and how many entries it has lost."""
    renamed: tuple[tuple[str, str], ...] = ()
    """The old and the new address of each renamed folder at which another source started."""
    moved: int | None = None
    """The revision that changed only the address, so that what was read before it still holds."""


class Status(Struct, frozen=True, omit_defaults=True):
    """How the last crawl ended."""

    crawled: float | None = None
    problem: str | None = None
    held: int = 0
    """Entries that vanished in such numbers that they stay until an administrator agrees."""
    login_refused: bool = False
    queued: int = 0
    """The newest row of the queue when the crawl ended. Its changes can be found once that row is done."""
    advice: Advice | None = None
    """What would help with `problem`."""


class Source(Struct, frozen=True):
    id: int
    name: str
    kind: Kind
    address: str
    """A URL without credentials, or an absolute path."""
    user: str | None = None
    audience: str = "intranet"
    options: Options = Options()
    revision: int = 0
    """Goes up whenever the administrator changes the source."""
    status: Status = Status()
    state: CrawlState = CrawlState()
    root: Root = Root()
    weight: float = 1.0
    """What the scores of its entries are multiplied by."""
    former_names: tuple[str, ...] = ()
    """Agents and `source:` filters that still use one of these keep working."""

    @property
    def needs_login(self) -> bool:
        return bool(self.user or self.options.headers)

    @property
    def start_path(self) -> str:
        """The readable path at which its entries start, without a last slash."""
        return "" if self.kind == Kind.FOLDER else path_and_name(self.address)[0].rstrip("/")

    @property
    def folder(self) -> str:
        """Where a folder source lies. Its address is a file URL if its path is not valid text."""
        if self.address.startswith("file://"):
            return os.fsdecode(unquote_to_bytes(self.address.removeprefix("file://")))
        return self.address


class SourceSummary(Struct, frozen=True):
    """A source as `xunmi sources` shows it."""

    name: str
    kind: Kind
    address: str
    user: str | None
    audience: str
    weight: float
    options: Options
    state: str
    problem: str | None
    crawled: str | None
    entries: int
    """How many can be found."""
    states: dict[str, int]
    reasons: dict[str, int]
    """The most frequent ones, in English."""
    reason_codes: dict[str, int]
    """How many entries have a reason of each code."""
    held: int
    files_to_fetch: int
    bytes_to_fetch: int
    agent_heard: str | None
    watch_problem: str | None
    warning: str | None
    """What has to be installed for some of its pages to be read."""
    unresolved: dict[str, int]
    """Each reason why permissions cannot be resolved, with how many entries it restricts further."""
    share_problem: str | None
    """Says so if the permissions of the share that it lies in cannot be read."""
    next_crawl: str | None
    obstacle: str | None
    """What keeps `serve` from starting a crawl that is due, as a code."""
    unapplied_change: str | None
    """Why the last change has not taken effect yet."""
    files: int
    """How many files, pages or rows its rules take. `states["read"]` of them are found by their text."""
    rule_matches: dict[str, int]


AGENT_ROUTE = "/api/agent"
# The limits of one message from an agent.
MAX_BYTES, MAX_FOLDERS, MAX_PATH_LENGTH, MAX_PROBLEM_LENGTH = 8 << 20, 2000, 2048, 500
_RawPath = Annotated[bytes, Meta(max_length=MAX_PATH_LENGTH)]


class Changes(Struct, frozen=True, forbid_unknown_fields=True):
    source: str
    folders: Annotated[list[_RawPath], Meta(max_length=MAX_FOLDERS)] = []
    """The raw paths, below the agent's folder, of folders whose listing has changed. Base64 in JSON."""
    everything: bool = False
    """Events may have been missed."""
    problem: Annotated[str, Meta(max_length=MAX_PROBLEM_LENGTH)] | None = None
    """Why the agent cannot see every change."""
