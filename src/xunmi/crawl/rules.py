"""The --include and --exclude rules of a source, and which files and folders of a tree they take.

pathspec is slow to load, and most sources have no rules: it is imported when needed.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from xunmi.crawl.ocr_need import pending_reason
from xunmi.crawl.reading import formats_of
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.model.entry import FOLDER, Due, Entry, State
from xunmi.model.reasons import Reason
from xunmi.model.source import Kind, Options, Source
from xunmi.plugins import Plugins

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

#: Each `**` between two names multiplies the time by the depth of the path.
MAX_DOUBLE_STARS = 3

# The parts of the library's regular expressions.
_STAR = "[^/]*"
_SET = r"\[\^?+\]?+[^\]]*\]"
_SET_OR_ESCAPE = re.compile(rf"\\.|({_SET})", re.DOTALL)
_STAR_TO_STAR = re.compile(
    rf"\[\^/\]\*((?:\\.|{_SET}(?![*+])|[^/(\[\\])*+)(?=\[\^/\]\*)|\\.|{_SET}", re.DOTALL
)

# No real tree is this deep; a server that follows its own links round in circles is.
MAX_FOLDER_DEPTH = 64

_JUNK_NAMES = frozenset(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "recycler", "recycled", "#recycle"}
    | {"system volume information", "lost+found", "__macosx", "@eadir", "@recycle", "#snapshot"}
)
_JUNK = re.compile(r"\.|~\$|~.*\.tmp$|.*\.(?:part|filepart|crdownload|swp)$", re.DOTALL)
# A scheduled backup, or the folder in which one is written. It holds all text, and the key to the passwords.
_BACKUP = re.compile(r"xunmi-[0-9a-f]{16}-\d{8}T\d{6}Z.*\.zip$|\..*\.xunmi-draft$")


def compile_globs(globs: Iterable[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs, _pattern, backend="simple")


def _pattern(glob: str) -> "GitIgnoreSpecPattern":
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    if glob.split("/").count("**") > MAX_DOUBLE_STARS:
        problem = msg('The glob "{glob}" has more than {limit} **.', glob=glob, limit=MAX_DOUBLE_STARS)
        raise UsageError(problem)
    try:
        regex, include = GitIgnoreSpecPattern.pattern_to_regex(glob)
        if regex is None:
            return GitIgnoreSpecPattern(glob)
        regex = _STAR_TO_STAR.sub(_committed, _SET_OR_ESCAPE.sub(_plain_set, regex))
        # A folder's name may hold a line break.
        return GitIgnoreSpecPattern(re.compile(regex, re.DOTALL), include)
    except (ValueError, re.error):
        raise UsageError(msg("A glob cannot be understood: {glob}", glob=glob)) from None


def _plain_set(match: re.Match[str]) -> str:
    """Python warns of `[[]`, which is how a glob spells a bracket."""
    return "[" + re.sub(r"[\[&~|]|(?<=-)-", r"\\\g<0>", match[1][1:]) if match[1] else match[0]


def _committed(match: re.Match[str]) -> str:
    """What stands between two stars can be taken where it first occurs, and need never be moved."""
    return match[0] if match[1] is None else f"(?>{_STAR}?{match[1]})"


def count_matches(source: Source, paths: Sequence[str]) -> dict[str, int]:
    """How many of the paths each include and exclude matches by itself."""
    lowered = [path.lower().removeprefix("/") for path in paths]
    counts = {}
    for glob in source.options.include + source.options.exclude:
        if regex := _pattern(glob.lower()).regex:
            matched: Iterable[object] = map(regex.search, lowered)
            if source.kind == Kind.WEB:
                matched = (regex.search(each) or regex.search(each.partition("?")[0]) for each in lowered)
            counts[glob] = sum(map(bool, matched))
    return counts


def plugin_refusal(plugins: Plugins, url: str) -> Reason | None:
    causes = plugins.answers("xunmi_filter_url", str, url=url)
    return next((reasons.PLUGIN_SKIPS(cause=cause) for cause in causes), None)


class Rules:
    """Paths start with a slash, and a folder's also ends with one. `*.pdf` is meant for `A.PDF` too."""

    def __init__(self, options: Options) -> None:
        self._globs = options.exclude
        self._include = compile_globs(map(str.lower, options.include)) if options.include else None
        self._exclude = compile_globs(map(str.lower, options.exclude)) if options.exclude else None
        # Where each include can match: under this folder, or anywhere if it has no slash before its end.
        self._places = [
            "/" + re.split(r"[*?\[\\]", glob.lower().lstrip("/"))[0] if "/" in glob.rstrip("/") else "/"
            for glob in options.include
            if not glob.startswith("!")
        ]

    def exclusion(self, path: str) -> Reason | None:
        """The reason, if an exclude matches. Exclude wins over include."""
        if self._exclude and (result := self._exclude.check_file(path.lower(), ())).include:
            return reasons.EXCLUDED(glob=self._globs[result.index or 0])
        return None

    def includes(self, path: str) -> bool:
        return self._include is None or self._include.match_file(path.lower(), ())

    def may_lead_to_included(self, path: str) -> bool:
        """Whether a folder, or a page in it, is worth passing through though it is not included itself."""
        folder = path.lower().partition("?")[0].rpartition("/")[0] + "/"
        return any(place.startswith(folder) or folder.startswith(place) for place in self._places)


class FileFilter:
    def __init__(self, options: Options, plugins: Plugins) -> None:
        self._formats = formats_of(plugins)
        self._plugins = plugins if plugins.has("xunmi_filter_url") else None
        self._options = options
        self._rules = Rules(options) if options.include or options.exclude else None
        self._deepest = min(MAX_FOLDER_DEPTH, MAX_FOLDER_DEPTH if options.depth is None else options.depth)

    def apply(self, entry: Entry) -> None:
        """Give an entry the state, the reason and the work that it has as a new one."""
        if entry.type == FOLDER:
            entry.state, reason = self.folder(entry)
            entry.reason = reason.stored if reason else None
            entry.due = Due.NOTHING if entry.state == State.SKIPPED else Due.VISIT
        else:
            entry.state, reason = self.file(entry.url, entry.path, entry.name, entry.size)
            entry.reason = reason.stored
            entry.due = Due.FETCH if reason is reasons.TO_BE_READ else Due.NOTHING

    def folder(self, folder: Entry) -> tuple[State, Reason | None]:
        """The depth is 1 for a folder in the start folder. Any but a skipped one is listed."""
        path = f"{folder.path}/"
        if reason := self._refusal(folder.url, path, folder.name):
            return State.SKIPPED, reason
        if folder.depth > self._deepest:
            return State.SKIPPED, reasons.TOO_MANY_FOLDERS(depth=self._deepest)
        if self._rules and not self._rules.includes(path):
            leads_on = self._rules.may_lead_to_included(path)
            return State.PASSED if leads_on else State.SKIPPED, reasons.NOT_INCLUDED
        return State.NAMED, None

    def file(self, url: str, path: str, name: str, size: int | None) -> tuple[State, Reason]:
        if reason := self._refusal(url, path, name):
            return State.SKIPPED, reason
        if self._rules and not self._rules.includes(path):
            return State.SKIPPED, reasons.NOT_INCLUDED
        if self._options.names_only:
            return State.NAMED, reasons.NAMES_ONLY
        if self._formats.is_left_for_later(name, None, size, ocr=not self._options.no_ocr):
            return State.NAMED, pending_reason(self._options)
        if self._formats.first_bytes(name, None, size):
            return State.NAMED, reasons.TO_BE_READ
        return State.NAMED, self._formats.refusal(name, None, size)

    def _refusal(self, url: str, path: str, name: str) -> Reason | None:
        if not self._options.hidden_files and ((lower := name.lower()) in _JUNK_NAMES or _JUNK.match(lower)):
            return reasons.JUNK
        if "xunmi-" in name and _BACKUP.match(name):
            return reasons.OWN_BACKUP
        if self._plugins and (reason := plugin_refusal(self._plugins, url)):
            return reason
        return self._rules.exclusion(path) if self._rules else None
