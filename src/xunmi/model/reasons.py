"""Every reason why an entry was not read: its code, its English, and the stage and advice that `why` gives.

A `Reason` is a message, so it is also its English text. The catalog stores its code, and then its arguments:

    NOT_FETCHED(cause=HTTP_STATUS(status=404))  # "it could not be fetched: the server answered 404"
    not-fetched http-status 404

An argument named `cause` is itself a reason, and comes last. A crawl compares stored forms and never decodes
them. Codes and the order of their arguments are stored data, so they never change; the sentences may.
"""

import errno
from collections.abc import Iterator
from string import Formatter
from typing import NewType, Self
from urllib.parse import quote, unquote

from xunmi.messages import Advice, Message

StoredReason = NewType("StoredReason", str)
STAGES = ("scope", "rules", "robots", "fetch", "parsing", "index")
CODES: dict[str, "Code"] = {}

_BY_TEMPLATE: dict[str, "Code"] = {}
# A stored form may come from the address of a page, and so be nested without end.
_MAX_CAUSES = 8


class Reason(Message):
    code: str
    stored: StoredReason

    def __new__(cls, template: str, arguments: dict[str, object]) -> Self:
        reason, code = super().__new__(cls, template, arguments), _BY_TEMPLATE[template]
        words = [store(arguments[name]) if name == "cause" else str(arguments[name]) for name in code.fields]
        # Only the last argument may hold blanks.
        words[:-1] = [quote(word, safe=":/") for word in words[:-1]]
        reason.code, reason.stored = code.name, StoredReason(" ".join([code.name, *words]))
        return reason

    @property
    def root_cause(self) -> "Reason":
        cause = self.arguments.get("cause")
        return cause.root_cause if isinstance(cause, Reason) else self


class Code:
    """A kind of reason. One without a stage leaves the stage and the advice to the reason around it."""

    def __init__(self, name: str, template: str, stage: str = "", advice: str = "") -> None:
        self.name, self.template, self.stage, self.advice = name, template, stage, advice
        fields = [field for _, field, _, _ in Formatter().parse(template) if field]
        self.fields = sorted(fields, key=lambda field: field == "cause")
        self.prefix = f"{name} "
        """What the stored forms begin with, if the code has arguments."""
        CODES[name] = _BY_TEMPLATE[template] = self

    def __call__(self, **arguments: object) -> Reason:
        if "cause" in arguments:
            arguments["cause"] = as_reason(arguments["cause"])
        return Reason(self.template, arguments)

    def matches(self, stored: StoredReason | None) -> bool:
        return stored is not None and stored.startswith(self.prefix)

    def argument_of(self, stored: StoredReason | None) -> str | None:
        """The one argument of a stored reason, or None if that has another code."""
        return stored[len(self.prefix) :] if stored and self.matches(stored) else None


def _fixed(name: str, template: str, stage: str = "", advice: str = "") -> Reason:
    """The only reason of a code without arguments."""
    return Code(name, template, stage, advice)()


def as_reason(text: object) -> Reason:
    """The words of a plugin, a server or the system get the code `other`."""
    return text if isinstance(text, Reason) else OTHER(text=text)


def store(text: object) -> StoredReason:
    return as_reason(text).stored


def load(stored: str, depth: int = 0) -> Reason:
    """What is no stored form is taken for plain words."""
    name, blank, rest = stored.partition(" ")
    code = CODES.get(name)
    words = rest.split(" ", len(code.fields) - 1) if code and blank else []
    if not code or len(words) != len(code.fields) or depth > _MAX_CAUSES:
        return OTHER(text=stored)
    words[:-1] = map(unquote, words[:-1])
    pairs = zip(code.fields, words, strict=True)
    return code(**{name: load(word, depth + 1) if name == "cause" else word for name, word in pairs})


def of_os_error(error: OSError, words: str) -> Reason:
    """`words` stand for an error that has no code of its own."""
    return _BY_ERRNO.get(error.errno or 0) or as_reason(words)


def diagnose(reason: Message, source: str) -> tuple[str, Advice]:
    """The stage at which an entry stopped, and what would help. The innermost cause that knows decides."""
    stage, advice = "fetch", Advice("fix_at_source", {"name": source})
    for part in _parts(reason):
        code = _BY_TEMPLATE.get(part.template)
        if code is HTTP_STATUS and str(part.arguments["status"]) in ("401", "403"):
            stage, advice = "fetch", Advice("give_login", {"name": source})
        elif code is REDIRECT:
            stage, advice = code.stage, Advice(code.advice, {"address": str(part.arguments["url"])})
        elif code and code.stage:
            stage, advice = code.stage, Advice(code.advice, {"name": source})
    return stage, advice


def _parts(message: Message) -> Iterator[Message]:
    yield message
    for argument in message.arguments.values():
        if isinstance(argument, Message):
            yield from _parts(argument)


OTHER = Code("other", "{text}")

# The scope and the rules of a source.
OUTSIDE = _fixed("outside", "it is outside the source's hosts and folders", "scope", "widen_scope")
PRIVATE = _fixed(
    "private-address",
    "it is a private address that a public page, or no administrator, has named",
    "scope",
    "name_address",
)
TOO_MANY_LINKS = _fixed("link-depth", "it is too many links from the start", "scope", "raise_depth")
TOO_MANY_FOLDERS = Code("folder-depth", "it lies deeper than {depth} folders", "scope", "raise_depth")
TOO_MANY_PAGES = _fixed(
    "max-pages", "the source has as many addresses as --max-pages allows", "scope", "raise_max_pages"
)
TAKEN_DOWN = _fixed("hidden", "an administrator has hidden it", "rules", "undo_hiding")
MAY_BE_HIDDEN = _fixed("maybe-hidden", "it may be a hidden file that has moved", "rules", "crawl_now")
JUNK = _fixed("junk", "it is hidden or junk", "rules", "take_hidden_files")
OWN_BACKUP = _fixed("own-backup", "it is a backup of Xunmi's", "rules", "move_backups")
EXCLUDED = Code("excluded", "it matches --exclude {glob}", "rules", "drop_exclude")
NOT_INCLUDED = _fixed("not-included", "it matches no --include", "rules", "add_include")
FILTERED = Code("filtered", "it matches the --url-filter rule {rule}", "rules", "edit_url_filter")
NO_FILTER_RULE = _fixed("no-filter-rule", "it matches no + rule of --url-filter", "rules", "edit_url_filter")
SLOW_FILTER = Code(
    "slow-filter", "it takes too long to try the --url-filter rule {rule}", "rules", "edit_url_filter"
)
PLUGIN_SKIPS = Code("plugin-skips", "a plugin skips it: {cause}", "rules", "see_plugins")
NOT_NORMAL = _fixed("not-normal", "it has another normal form")
SIGNS_OUT = _fixed("signs-out", "following it would sign the crawler out", "rules", "link_to_it")
TRAP = Code("trap", "it looks like a trap: {cause}", "rules", "link_to_it")
REPEATING_ADDRESS = _fixed("repeating-address", "its address repeats itself")
TWIN_PAGE = _fixed("twin-page", "it is linked from a page that the site serves under ever new addresses")
CALENDAR = _fixed("calendar", "a calendar whose pages differ only in their dates")
NUMBERED_CHAIN = _fixed("numbered-chain", "a long chain of pages that differ only in their numbers")
NESTED_SITEMAPS = _fixed("nested-sitemaps", "sitemaps that name further sitemaps without end")
ROBOTS = _fixed("robots", "robots.txt forbids it", "robots", "allow_in_robots")
ROBOTS_FAILED = Code("robots-failed", "for robots.txt {cause}", "robots", "await_robots")

# Fetching.
NAMES_ONLY = _fixed("names-only", "the source has --names-only", "fetch", "read_contents")
TO_BE_READ = _fixed("not-read-yet", "it has not been read yet", "fetch", "crawl_now")
NOT_FETCHED = Code("not-fetched", "it could not be fetched: {cause}")
INCOMPLETE_LISTING = Code("incomplete-listing", "its listing is incomplete: {cause}")
NO_PERMISSION = _fixed("no-permission", "permission denied")
NO_SUCH_FILE = _fixed("no-such-file", "no such file or directory")
LINK_LEADS_OUT = _fixed("link-leads-out", "it is a link that leads out of the folder", "scope", "add_target")
SPECIAL_FILE = _fixed("special-file", "it is not a regular file")
CONNECTION_REFUSED = _fixed("connection-refused", "connection refused")
UNTRUSTED = Code("untrusted", "its certificate is not trusted ({words})", "fetch", "trust_authority")
NO_TLS = Code("no-tls", "no TLS connection could be made ({cause})")
OLD_TLS = Code(
    "old-tls",
    "no TLS connection could be made ({cause}); for an old server, add the source with --old-tls",
    "fetch",
    "allow_old_tls",
)
NOT_TLS = _fixed("not-tls", "the answer is not TLS")
HUNG_UP = _fixed("hung-up", "the server hung up")
_BY_ERRNO = {errno.EACCES: NO_PERMISSION, errno.ENOENT: NO_SUCH_FILE, errno.ECONNREFUSED: CONNECTION_REFUSED}

# Permissions that cannot be resolved.
UNKNOWN_PERMISSIONS = Code("unknown-permissions", "permissions cannot be read: {cause}")
UNKNOWN_SHARE_PERMISSIONS = Code(
    "unknown-share-permissions", "the share's own permissions cannot be read: {cause}"
)
BAD_DESCRIPTOR = _fixed("bad-descriptor", "the security descriptor is damaged or incomplete")
MOUNTED_SHARE = _fixed("mounted-share", "it is mounted, and was not added by its smb:// address")
CONDITIONAL_PERMISSIONS = _fixed("conditional-permissions", "a permission depends on a condition")
FOREIGN_SID_DENIED = Code("foreign-sid-denied", "a user or group of another domain is denied: {sid}")
LOCAL_GROUPS_ALLOWED = _fixed(
    "local-groups-allowed", "only groups whose members the server alone knows may read"
)
LOCAL_GROUP_DENIED = Code(
    "local-group-denied", "a group whose members only the server knows is denied: {sid}"
)

# Web servers.
HTTP_STATUS = Code("http-status", "the server answered {status}")
HTTP_TIMEOUT = _fixed("http-timeout", "the server did not answer in time")
UNKNOWN_HOST = _fixed("unknown-host", "the host name is unknown")
PROXY_STATUS = Code("proxy-status", "the proxy answered {status}")
NO_PROXY = _fixed("no-proxy", "the proxy cannot be reached")
BROKEN_BODY = _fixed("broken-body", "its body is cut short, or cannot be unpacked")
NOT_HTTP = _fixed("not-http", "the server broke off or sent something that is not HTTP")
NO_RANGES = _fixed("no-ranges", "the server gives no ranges")
RETRY_AFTER = Code("retry-after", "it asks to be left alone for {minutes} minutes")
REDIRECT = Code("redirect", "it redirects to {url}", "fetch", "follow_redirect")
REDIRECT_LOOP = _fixed("redirect-loop", "it redirects without end")
REDIRECT_FAILED = Code("redirect-failed", "it leads to {url}, where {cause}")
SOFT_ERROR = Code("soft-error", "it is unread: the server sent {cause}", "fetch", "give_login")
SIGN_IN_PAGE = _fixed("sign-in-page", "a sign-in page")
CAPTCHA = _fixed("captcha", "a captcha")
NOT_FOUND_PAGE = _fixed("not-found-page", "a page that says it is not found")
REFUSAL_PAGE = _fixed("refusal-page", "a page that refuses or puts off the visit")
EMPTY_PAGE = _fixed("empty-page", "next to nothing")
PAGE_FOR_FILE = _fixed("page-for-file", "a page instead of the file")
GUESSED = _fixed("guessed", "a script or an attribute seems to name it", "fetch", "crawl_now")
WRONG_GUESS = Code(
    "wrong-guess", "its address was guessed from a script, but {cause}", "fetch", "only_guessed"
)
NO_DOCUMENT = _fixed("no-document", "the server sent neither a page nor a document")

# Pages that need JavaScript.
SHELL = _fixed("shell", "a page that is empty without its scripts")
NOT_RENDERED = Code(
    "not-rendered", "it needs JavaScript, and was not rendered: {cause}", "parsing", "try_again"
)
PARTLY_RENDERED = Code("partly-rendered", "it was rendered only in part: {cause}", "parsing", "try_again")
NO_BROWSER_EXTRA = _fixed(
    "no-browser-extra", 'the extra "browser" is not installed', "parsing", "install_extra_browser"
)
NO_BROWSER = _fixed("no-browser", "no Chrome, Edge or Chromium is installed", "parsing", "install_browser")
NO_SANDBOX = _fixed("no-sandbox", "the browser cannot set up its sandbox", "parsing", "allow_sandbox")
BROWSER_FAILED = Code("browser-failed", "the browser did not start ({words})")
BROWSER_CRASHED = _fixed("browser-crashed", "it crashed the browser")
TOO_MANY_REQUESTS = Code("too-many-requests", "it makes more than {limit} requests")
STAYS_EMPTY = _fixed("stays-empty", "its scripts leave it empty")
REQUEST_FAILED = Code("request-failed", "it asks for {url}, but {cause}")
OTHER_SERVER = _fixed("other-server", "that server is not one of the source's", "scope", "name_script_hosts")
LOGIN_OF_ANOTHER = _fixed("login-of-another", "it may not use that server's login", "scope", "never_asked")
ACTION = _fixed("action", "that looks like signing out or deleting", "rules", "never_asked")
ROUTE_WITHOUT_BROWSER = _fixed(
    "route-without-browser", "it needs JavaScript, and the source has --no-browser", "rules", "use_browser"
)

# FTP servers.
FTP_REPLY = Code("ftp-reply", "the server answered {reply}")
FTP_TIMEOUT = _fixed("ftp-timeout", "the server took too long to answer")
CONNECTION_CLOSED = _fixed("connection-closed", "the server closed the connection")
CONNECTION_FAILED = Code("connection-failed", "the connection failed ({cause})")
BAD_PORT = _fixed("bad-port", "the server answered with an impossible passive port")
BLOCKED_PORT = Code("blocked-port", "passive port {port} cannot be reached; a firewall may block it")
LINE_BREAK = _fixed("line-break", "its name holds a line break, which FTP cannot send")
TOO_MANY_BYTES = Code("reply-bytes", "the server's answer is longer than {limit} bytes")
TOO_MANY_LINES = Code("reply-lines", "the server's answer is longer than {limit} lines")
CUT_LISTING = Code("cut-listing", "the server lists no more than {limit} entries")
EMPTY_LISTING = _fixed("empty-listing", "the server sent an empty listing, as it does for unreadable folders")
BAD_LISTING = Code("bad-listing", 'a line of its listing cannot be read: "{line}"')
FOLDER_LOOP = _fixed("folder-loop", "it repeats the folders above it, as a link to one of them would")
FOLDER_LINK = Code("folder-link", "it is a link to {path}, and links are not followed", "scope", "add_target")

# SMB and SFTP servers.
LINK = _fixed("link", "it is a link or a junction, and those are not followed", "scope", "add_target")
DFS_LINK = _fixed("dfs-link", "it is a DFS link, and those are not followed", "scope", "add_target")
OFFLINE = _fixed("offline", "it is offline, and reading would recall it", "fetch", "read_when_online")
LOCKED = _fixed("locked", "another program has locked it", "fetch", "try_again")
CHANGED_WHILE_READ = _fixed("changed-while-read", "it changed while it was read", "fetch", "try_again")
NOT_A_FOLDER = _fixed("not-a-folder", "it is not a folder")
NO_MODE = _fixed("no-mode", "the server tells no mode, owner and group")
NOT_SMB = _fixed("not-smb", "the server sent something that is not SMB")
BAD_SIGNATURE = _fixed("bad-signature", "a reply was not signed or encrypted as agreed")
NO_CREDITS = _fixed("no-credits", "the server allows too few requests at a time")

# Parsing.
UNREADABLE = Code("unreadable", "it could not be read: {cause}", "parsing", "read_when_changed")
UNKNOWN_FORMAT = _fixed("unknown-format", "its format is not read", "parsing", "add_parser")
UNKNOWN_ENCODING = _fixed("unknown-encoding", "its encoding cannot be told", "parsing", "name_encoding")
TOO_LARGE = Code("too-large", "it is larger than {megabytes} MB", "parsing", "shrink_file")
TOO_SLOW = Code("too-slow", "it took more than {seconds} s", "parsing", "try_again")
CRASHED = _fixed("crashed", "it crashed the worker", "parsing", "try_again")
OUT_OF_MEMORY = _fixed("out-of-memory", "it needs too much memory")
PROTECTED = _fixed("password", "it is protected by a password")
COPY_PROTECTED = _fixed("copy-protected", "it is protected against copying")
NOT_TEXT = _fixed("not-text", "it is not text")
NO_TEXT_LAYER = _fixed("no-text-layer", "it has no text layer")
DAMAGED = _fixed("damaged", "it is damaged")
PARSER_FAILED = Code("parser-failed", "it is damaged, or the {parser} reader failed ({error})")
PLUGIN_FAILED = Code("plugin-failed", 'the plugin "{plugin}" failed')
ONLY_BEGINNING = _fixed("only-beginning", "only its beginning could be fetched")
BEYOND_END = _fixed("beyond-end", "its parser asked for more than there is")
TOO_PACKED = Code("too-packed", "it unpacks to more than {megabytes} MB", "parsing", "shrink_file")
OVER_LIMIT = _fixed("over-limit", "it is over a limit")
MEMBERS_NOT_FETCHED = _fixed("members-not-fetched", "its list of members could not be fetched")
MEMBERS_PACKED = _fixed("members-packed", "its list of members is packed by a method that is not read")
PARTLY_READ = Code("partly-read", "only a part of it could be read: {cause}", "parsing", "found_by_part")
MEMBERS_PROTECTED = _fixed("members-password", "files inside it are protected by a password")
OTHER_METHOD = _fixed("other-method", "files inside it are packed by a method that is not read")
DRAWINGS = _fixed("drawings", "what it shows is stored as drawings (EMF or WMF), which are not read")
VOLUME = _fixed("volume", "it is one part of a multi-volume archive", "parsing", "unpack_volumes")
HOLDS_BACKUP = _fixed("holds-backup", "it holds a backup of Xunmi's", "parsing", "move_backups")
OCR_WAITING = _fixed("ocr-waiting", "it is waiting for OCR", "parsing", "await_ocr")
OCR_MISSING = _fixed(
    "ocr-missing", 'it needs OCR, and the extra "ocr" is not installed', "parsing", "install_extra_ocr"
)
OCR_OFF = _fixed("ocr-off", "it needs OCR, and the source has --no-ocr", "parsing", "use_ocr")
OCR_PENDING = frozenset(each.stored for each in (OCR_WAITING, OCR_MISSING, OCR_OFF))
OCR_FAILED = _fixed("ocr-failed", "OCR failed")
NO_TEXT_FOUND = _fixed("no-text-found", "OCR found no text in it", "parsing", "found_by_name")
PICTURE_UNREAD = Code("picture-unread", "a picture was left out ({cause})")
ICON = _fixed("icon", "it is too small a picture to hold text", "parsing", "found_by_name")
TOO_MANY_PIXELS = Code(
    "too-many-pixels", "it has more than {millions} million pixels", "parsing", "shrink_file"
)
SITEMAP = _fixed("sitemap", "it is a sitemap or a feed", "parsing", "links_only")
BAD_SITEMAP = _fixed("bad-sitemap", "it is no sitemap", "parsing", "links_only")
NO_SITEMAP = _fixed("no-sitemap", "there is no sitemap or feed here", "parsing", "links_only")

# Indexing.
NOINDEX = _fixed("noindex", "it is marked noindex", "index", "drop_noindex")
COPY = Code("copy", "it is indexed as {url}", "index", "found_as_original")

# Redirects and copies each name their own target, so they are counted under these two.
ANY_REDIRECT = _fixed("any-redirect", "it redirects")
ANY_COPY = _fixed("any-copy", "it is indexed under another address")

# These are never stored. `why` infers them.
NO_SOURCE = _fixed("no-source", "no source covers it")
NO_SUCH_NAME = _fixed("no-such-name", "no source has an entry of that name")
SEVERAL = _fixed("several", "several entries have that name")
SOURCE_FAILED = Code("source-failed", "{problem}")
NOT_CRAWLED = _fixed("not-crawled", "the source has not been crawled yet")
NOT_LINKED = _fixed("not-linked", "no page that was crawled links to it", "fetch", "link_to_it")
NOT_LISTED = _fixed("not-listed", "it was not in the last listing of its folder")
TEXT_CUT = _fixed("text-cut", "only the first part of its text was kept", "parsing", "split_file")
REMOVAL_HELD = _fixed("removal-held", "it has vanished, and its removal is held", "index", "accept_removals")
NOT_INDEXED_YET = _fixed("not-indexed-yet", "it is waiting to be indexed", "index", "crawl_now")
START_FOLDER = _fixed("start-folder", "it is the source's start folder", "index", "list_source")
