"""Which web addresses belong to a source."""

import re
from collections.abc import Sequence

from xunmi.crawl.rules import Rules, plugin_refusal
from xunmi.crawl.url_filter import UrlFilter
from xunmi.crawl.web.attachments import names_a_file
from xunmi.crawl.web.parsing import normal
from xunmi.crawl.web.traps import trap_in
from xunmi.model import reasons
from xunmi.model.entry import Role
from xunmi.model.reasons import Reason
from xunmi.model.source import ANY_HOST, Source
from xunmi.model.urls import host_of, in_domains, path_and_name
from xunmi.plugins import Plugins

DEFAULT_DEPTH = 500

_SIGN_OUT = re.compile(
    r"(?:(?<![a-z])[ls]|[LS])(?i:(?:og(?:in)?|ign)[-_]?(?:out|off))(?![a-z])|(?i:/(?:exit|quit)\b)"
)
_DELETES = re.compile(r"/(?:del|delete|remove)(?![a-z])")
_SAYS_SIGN_OUT = re.compile(
    r"\W*(?:安全)?(?:退出|注销|登出|(?:log|sign) ?(?:out|off))(?:登[录陆]|系统)?\W*", re.IGNORECASE
)


def _place(url: str) -> str:
    """A site is the same with and without TLS and `www.`."""
    return url.partition("://")[2].removeprefix("www.")


def _respelled(plugins: Plugins, url: str) -> Reason | None:
    """For an address that was taken before the plugin came."""
    return None if normal(plugins, url) == url else reasons.PLUGIN_SKIPS(cause=reasons.NOT_NORMAL)


class SiteScope:
    """`roots` are the addresses that the start address redirects to; their folders count too."""

    def __init__(self, source: Source, roots: Sequence[str], plugins: Plugins) -> None:
        options = source.options
        self.start = (source.address, *roots)[-1]
        self.starts = {source.address, *roots, *options.seeds}
        self._folders: dict[str, tuple[str, ...]] = {}
        # A start such as /docs is its own folder once the server has redirected it to /docs/.
        for url in (url for url in self.starts if f"{url}/" not in self.starts):
            server, _, path = _place(url).partition("#")[0].partition("?")[0].partition("/")
            self._folders[server] = (*self._folders.get(server, ()), path[: path.rfind("/") + 1])
        self._domains = options.scope
        self._script_hosts = options.scope + options.script_hosts
        self._has_routes = not options.no_browser
        self._depth = DEFAULT_DEPTH if options.depth is None else options.depth
        self._rules = Rules(options) if options.include or options.exclude else None
        self._filter = UrlFilter(options.url_filter)
        self._plugins = plugins if plugins.has("xunmi_filter_url") else None
        self._normalizers = plugins if plugins.has("xunmi_normalize_url") else None
        self._signed_in = source.needs_login

    def refusal(
        self, url: str, depth: int, role: Role = Role.PAGE, label: str = "", *, admitted: bool = False
    ) -> Reason | None:
        """Why the address is not requested. One that was `admitted` before is not lost to a slow rule."""
        if url in self.starts:
            return None
        if not (
            self.takes_page(url) or (role != Role.PAGE and _place(url).partition("/")[0] in self._folders)
        ):
            return reasons.OUTSIDE
        if "#" in url and not self._has_routes:
            return reasons.ROUTE_WITHOUT_BROWSER
        if self._rules:
            path = path_and_name(url)[0]
            if reason := self._excluded(path):
                return reason
            leads_on = role == Role.SITEMAP or (
                self._rules.may_lead_to_included(path) and not names_a_file(path)
            )
            if not self._included(path) and not leads_on:
                return reasons.NOT_INCLUDED
        if self._signed_in and (_SIGN_OUT.search(url) or _SAYS_SIGN_OUT.fullmatch(label)):
            return reasons.SIGNS_OUT
        return (
            (self._filter.refusal(url, admitted=admitted) if role != Role.SITEMAP else None)
            or (self._plugins and plugin_refusal(self._plugins, url))
            or (self._normalizers and _respelled(self._normalizers, url))
            or trap_in(url)
            # What a sitemap names is one link further.
            or (reasons.TOO_MANY_LINKS if depth + (role == Role.SITEMAP) > self._depth else None)
        )

    def refusal_to_load(self, url: str) -> Reason | None:
        """Why a page in the browser does not get a script or data that it asks for."""
        is_named = ANY_HOST in self._script_hosts or in_domains(host_of(url), self._script_hosts)
        if not url.startswith(("http:", "https:")) or not (
            is_named or _place(url).partition("/")[0] in self._folders
        ):
            return reasons.OTHER_SERVER
        path = path_and_name(url)[0]
        bare = path.partition("?")[0]
        if not bare.endswith((".js", ".mjs", ".css")) and (_SIGN_OUT.search(bare) or _DELETES.search(bare)):
            return reasons.ACTION
        return self._excluded(path)

    def takes_page(self, url: str) -> bool:
        """Whether a page here belongs to the source. Files and sitemaps do anywhere on its hosts."""
        server, _, path = _place(url).partition("/")
        if url in self.starts or path.startswith(self._folders.get(server, ())):
            return True
        return bool(self._domains) and (ANY_HOST in self._domains or in_domains(host_of(url), self._domains))

    def takes_sitemaps_of(self, origin: str) -> bool:
        """Not those of every host that a link happens to reach."""
        return self._depth > 0 and (
            _place(origin) in self._folders or in_domains(host_of(origin), self._domains)
        )

    def passing(self, path: str) -> Reason | None:
        """Why a page that is requested is good for its links only."""
        return self._excluded(path) or (None if self._included(path) else reasons.NOT_INCLUDED)

    def passing_file(self, path: str, name: str) -> Reason | None:
        """The same for a file, whose globs may also be meant for a name that its address does not show."""
        named = f"{path.partition('?')[0].rpartition('/')[0]}/{name}"
        return (
            self._excluded(path)
            or self._excluded(named)
            or (None if self._included(named) else self.passing(path))
        )

    def _excluded(self, path: str) -> Reason | None:
        """A glob may be meant for the path with its query or without."""
        rules = self._rules
        return (rules.exclusion(path) or rules.exclusion(path.partition("?")[0])) if rules else None

    def _included(self, path: str) -> bool:
        return not self._rules or self._rules.includes(path) or self._rules.includes(path.partition("?")[0])
