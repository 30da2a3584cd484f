"""Which files and folders of a tree are taken."""

import re

from xunmi.crawl.reading import formats_of
from xunmi.crawl.rules import Rules, plugin_refusal
from xunmi.model import reasons
from xunmi.model.entry import FOLDER, Due, Entry, State
from xunmi.model.reasons import Reason
from xunmi.model.source import Options
from xunmi.plugins import Plugins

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
            entry.state, reason = self.folder(entry.url, entry.path, entry.name, entry.depth)
            entry.reason = reason.stored if reason else None
            entry.due = Due.NOTHING if entry.state == State.SKIPPED else Due.VISIT
        else:
            entry.state, reason = self.file(entry.url, entry.path, entry.name, entry.size)
            entry.reason = reason.stored
            entry.due = Due.FETCH if reason is reasons.TO_BE_READ else Due.NOTHING

    def folder(self, url: str, path: str, name: str, depth: int) -> tuple[State, Reason | None]:
        """`depth` is 1 for a folder in the start folder. Any but a skipped one is listed."""
        if reason := self._refusal(url, f"{path}/", name):
            return State.SKIPPED, reason
        if depth > self._deepest:
            return State.SKIPPED, reasons.TOO_MANY_FOLDERS(depth=self._deepest)
        if self._rules and not self._rules.includes(f"{path}/"):
            leads_on = self._rules.may_lead_to_included(f"{path}/")
            return State.PASSED if leads_on else State.SKIPPED, reasons.NOT_INCLUDED
        return State.NAMED, None

    def file(self, url: str, path: str, name: str, size: int | None) -> tuple[State, Reason]:
        if reason := self._refusal(url, path, name):
            return State.SKIPPED, reason
        if self._rules and not self._rules.includes(path):
            return State.SKIPPED, reasons.NOT_INCLUDED
        if self._options.names_only:
            return State.NAMED, reasons.NAMES_ONLY
        if self._formats.first_bytes(name, None, size):
            return State.NAMED, reasons.TO_BE_READ
        return State.NAMED, self._formats.refusal(name, None, size)

    def _refusal(self, url: str, path: str, name: str) -> Reason | None:
        if not self._options.hidden_files and ((lower := name.lower()) in _JUNK_NAMES or _JUNK.match(lower)):
            return reasons.JUNK
        if self._plugins and (reason := plugin_refusal(self._plugins, url)):
            return reason
        return self._rules.exclusion(path) if self._rules else None
