"""The administrator's include and exclude globs, which match paths as in `.gitignore`."""

import re
from typing import TYPE_CHECKING

from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.model.source import Options
from xunmi.plugins import Plugins

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def plugin_refusal(plugins: Plugins, url: str) -> Reason | None:
    return next(
        (reasons.PLUGIN_SKIPS(cause=why) for why in plugins.answers("xunmi_filter_url", str, url=url)), None
    )


def _compile(globs: tuple[str, ...]) -> "GitIgnoreSpec | None":
    """Case is ignored: `*.pdf` is meant for `A.PDF` too."""
    if not globs:
        return None
    from xunmi.crawl.globs import compile_globs  # Every command loads this module; few sources have globs.

    return compile_globs([glob.lower() for glob in globs])


class Rules:
    """Paths start with a slash, and a folder's also ends with one."""

    def __init__(self, options: Options) -> None:
        self._globs = options.exclude
        self._include = _compile(options.include)
        self._exclude = _compile(options.exclude)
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
