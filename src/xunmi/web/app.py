"""The routes of one listener. The access middleware lets no request through that this table does not name."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from xunmi.auth import Listener
from xunmi.engine import Engine
from xunmi.errors import XunmiError
from xunmi.model.source import AGENT_ROUTE
from xunmi.services.jobs import MAX_UPLOAD_BYTES
from xunmi.web import account, api, assistants, box, downloads, feeds, following, openapi, pages, previews
from xunmi.web.admin import (
    alerts,
    maintenance,
    pins,
    privacy,
    providers,
    semantic,
    site,
    source_form,
    sources,
    users,
)
from xunmi.web.middleware import Access, AccessMiddleware, Rule

_FORM = ("GET", "POST")
RULES = (
    Rule("/api/search", api.search, Access.ANYONE),
    Rule("/api/similar/{id}", api.similar, Access.ANYONE),
    Rule("/api/suggest", api.suggest, Access.ANYONE),
    Rule("/api/browse", api.browse, Access.ANYONE),
    Rule("/api/text/{id}", api.text, Access.ANYONE),
    Rule("/mcp", assistants.mcp, Access.TOKEN, ("POST",)),
    Rule("/box.js", box.script, Access.ANONYMOUS),
    Rule("/api/box/search", box.search, Access.ANONYMOUS),
    Rule("/api/box/suggest", api.suggest, Access.ANONYMOUS),
    Rule(AGENT_ROUTE, api.agent, Access.AGENT, ("POST",)),
    Rule("/healthz", api.health, Access.ANYONE),
    Rule("/", pages.search, Access.ANYONE),
    Rule("/opened", pages.opened, Access.BEACON, ("POST",)),
    Rule("/following", following.following, Access.USER, _FORM),
    Rule("/browse", pages.browse, Access.ANYONE),
    Rule("/get/{id}", downloads.download, Access.ANYONE),
    Rule("/similar", pages.similar, Access.ANYONE),
    Rule("/cached/{id}", pages.cached, Access.ANYONE),
    Rule("/preview/{id}", previews.preview, Access.ANYONE),
    Rule("/picture/{id}", previews.picture, Access.ANYONE),
    Rule("/thumbnail/{id}", previews.thumbnail, Access.ANYONE),
    Rule("/static/{name}", pages.static, Access.ANYONE),
    Rule("/logo", pages.logo, Access.ANYONE),
    Rule("/advanced", pages.form, Access.ANYONE),
    Rule("/help", pages.help_, Access.ANYONE),
    Rule("/robots.txt", feeds.robots, Access.ANYONE),
    Rule("/opensearch.xml", feeds.description, Access.ANYONE),
    Rule("/api/openapi.json", openapi.document, Access.ANYONE),
    Rule("/signin", account.sign_in, Access.ANYONE, _FORM),
    Rule("/signin/{provider}", account.sign_in_elsewhere, Access.ANYONE),
    Rule("/stop-viewing", account.stop_viewing, Access.USER, ("POST",)),
    Rule("/signout", account.sign_out, Access.USER, ("POST",)),
    Rule("/account", account.account, Access.USER, _FORM),
    Rule("/setup", account.set_up, Access.INSIDER, _FORM),
    Rule("/metrics", feeds.metrics, Access.INSIDER),
    Rule("/admin", sources.entrance, Access.ADMINISTRATOR),
    Rule("/admin/", sources.overview, Access.ADMINISTRATOR),
    Rule("/admin/add", source_form.add, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/edit", source_form.edit, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/source", sources.source, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/remove", sources.remove, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/reason", sources.reason, Access.ADMINISTRATOR),
    Rule("/admin/extras", sources.extras, Access.ADMINISTRATOR),
    Rule("/admin/why", sources.why, Access.ADMINISTRATOR),
    Rule("/admin/open", privacy.open_source, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/reviews", privacy.reviews, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/hide", privacy.hide, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/users", users.users, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/user", users.user, Access.ADMINISTRATOR, _FORM),
    Rule("/view-as", users.view_as, Access.ADMINISTRATOR, ("POST",)),
    Rule("/admin/providers", providers.providers, Access.ADMINISTRATOR),
    Rule("/admin/provider", providers.provider, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/pins", pins.pins, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/words", site.words, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/semantic", semantic.semantic, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/appearance", site.appearance, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/box", site.box, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/import", maintenance.import_, Access.ADMINISTRATOR, _FORM, MAX_UPLOAD_BYTES),
    Rule("/admin/alerts", alerts.alerts, Access.ADMINISTRATOR),
    Rule("/admin/channel", alerts.channel, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/backups", maintenance.backups, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/checks", maintenance.checks, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/settings", maintenance.settings, Access.ADMINISTRATOR, _FORM),
    Rule("/admin/audit", site.audit, Access.ADMINISTRATOR),
    Rule("/admin/statistics", site.statistics_page, Access.ADMINISTRATOR),
)


def build_app(engine: Engine, listener: Listener, address: str) -> ASGIApp:
    """`address` is the one that the listener listens on."""
    rules = [
        rule
        for rule in RULES
        if listener is Listener.INTERNAL or rule.access not in (Access.INSIDER, Access.ADMINISTRATOR)
    ]
    return AccessMiddleware(engine, listener, address, rules, _refuse)


def _refuse(request: Request, error: XunmiError) -> Response:
    for_programs = request.scope["path"].startswith(("/api/", "/healthz", "/metrics", "/mcp"))
    return (api.refusal if for_programs else pages.refusal)(request, error)
