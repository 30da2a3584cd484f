"""Which files and folders of a tree are taken."""

import re

from xunmi.crawl.reading import NAMES_ONLY, formats_of
from xunmi.crawl.rules import NOT_INCLUDED, Rules, plugin_refusal
from xunmi.model.entry import FOLDER, Due, Entry, State
from xunmi.model.source import Options
from xunmi.plugins import Plugins

HIDDEN = "it is hidden or junk"
TO_BE_READ = "it has not been read yet"
# No real tree is this deep; a server that follows its own links round in circles is.
MAX_FOLDER_DEPTH = 64

_JUNK_NAMES = frozenset(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "recycler", "recycled", "#recycle"}
    | {"system volume information", "lost+found", "__macosx", "@eadir", "@recycle", "#snapshot"}
)
_JUNK = re.compile(r"\.|~\$|~.*\.tmp$|.*\.(?:part|filepart|crdownload|swp)$", re.DOTALL)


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
            entry.state, entry.reason = self.folder(entry.url, entry.path, entry.name, entry.depth)
            entry.due = Due.NOTHING if entry.state == State.SKIPPED else Due.VISIT
        else:
            entry.state, entry.reason = self.file(entry.url, entry.path, entry.name, entry.size)
            entry.due = Due.FETCH if entry.reason == TO_BE_READ else Due.NOTHING

    def folder(self, url: str, path: str, name: str, depth: int) -> tuple[State, str | None]:
        """`depth` is 1 for a folder in the start folder. Any but a skipped one is listed."""
        if reason := self._refusal(url, f"{path}/", name):
            return State.SKIPPED, reason
        if depth > self._deepest:
            return State.SKIPPED, f"it lies deeper than {self._deepest} folders"
        if self._rules and not self._rules.includes(f"{path}/"):
            return State.PASSED if self._rules.may_lead_to_included(
                f"{path}/"
            ) else State.SKIPPED, NOT_INCLUDED
        return State.NAMED, None

    def file(self, url: str, path: str, name: str, size: int | None) -> tuple[State, str]:
        if reason := self._refusal(url, path, name):
            return State.SKIPPED, reason
        if self._rules and not self._rules.includes(path):
            return State.SKIPPED, NOT_INCLUDED
        if self._options.names_only:
            return State.NAMED, NAMES_ONLY
        return State.NAMED, TO_BE_READ if self._formats.first_bytes(
            name, None, size
        ) else self._formats.refusal(name, None, size)

    def _refusal(self, url: str, path: str, name: str) -> str | None:
        if not self._options.hidden_files and ((lower := name.lower()) in _JUNK_NAMES or _JUNK.match(lower)):
            return HIDDEN
        if self._plugins and (reason := plugin_refusal(self._plugins, url)):
            return reason
        return self._rules.exclusion(path) if self._rules else None
