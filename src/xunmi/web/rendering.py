"""Renders templates in the visitor's language. `xunmi/locale/zh/pages.po` has their Chinese."""

import re
import secrets
from functools import cache, partial
from pathlib import Path

import jinja2
from jinja2.utils import urlize
from starlette.requests import Request
from starlette.responses import HTMLResponse

from xunmi.errors import XunmiError
from xunmi.messages import LANGUAGES, gettext, translatable, translate
from xunmi.model.advice import on_page
from xunmi.model.filetypes import family_of
from xunmi.model.hit_links import is_followable
from xunmi.model.units import show_backlog, show_day, show_length, show_size, show_time
from xunmi.model.urls import readable
from xunmi.model.users import STANDARD_AUDIENCES
from xunmi.services import appearance
from xunmi.services.search import MAX_RESULT_WINDOW
from xunmi.web.forms import FORM_COOKIE, form_of, proof_of, set_cookie
from xunmi.web.parameters import context_of, link, parameters_of, status_of, visitor_of, without_login

# It goes to the whole host, so a plain "lang" could be that of the site around a proxy's path prefix.
LANGUAGE_COOKIE = "xunmi_language"
_ACCEPTED = re.compile(r"(?:^|,)\s*([a-z]+)[a-z0-9-]*(?:\s*;\s*q=([01](?:\.[0-9]*)?))?")

_OPTION = re.compile(r" ?(--[a-z][a-z-]*) ?")
_ESCAPED_ADDRESS = re.compile(r"(?<=://)[!-~]+")
_GAP_AFTER_A_LABEL = re.compile("(?<=”) (?=[一-鿿])")
_FIELD_LABELS = {
    "--name": translatable("Name"),
    "--depth": translatable("Depth"),
    "--include": translatable("Only paths that match"),
    "--exclude": translatable("Leave out paths that match"),
    "--every": translatable("How often"),
    "--watch": translatable("Follow the changes in a folder or a share as they happen"),
    "--names-only": translatable("Index names only, and read no contents"),
    "--no-ocr": translatable("Do not read scans and photos"),
    "--audience": translatable("Groups"),
    "--encoding": translatable("Encoding"),
    "--connections": translatable("Most connections"),
    "--bandwidth": translatable("Most bytes a second"),
    "--quiet-hours": translatable("Hours without crawling"),
    "--pin": translatable("SHA-256 fingerprint of an FTP server's certificate or an SFTP server's key"),
    "--old-tls": translatable("Also accept old versions of TLS and weak ciphers"),
    "--key": translatable("Private key for an SFTP server"),
    "--shown-as": translatable("Path at which users find its files"),
    "--scope": translatable("Further domains of the web site"),
    "--no-browser": translatable("Do not render pages that need JavaScript"),
    "--script-hosts": translatable("Further domains for scripts and their data"),
    "--max-pages": translatable("Most web addresses"),
    "--cookie": translatable("Cookie for a web site"),
    "--proxy": translatable("HTTP proxy for a web site"),
    "--authority": translatable("Certificate of a private authority"),
    "--user": translatable("Account or client id"),
    "--base": translatable("Base DN of the users"),
    "--site": translatable("Addresses of this site"),
    "--name-from": translatable("Where the user's name is"),
    "--groups-from": translatable("Where the groups are"),
    "--seeds": translatable("Further start addresses"),
    "--url-filter": translatable("Rules for addresses"),
    "--header": translatable("Headers for a web site"),
    "--query": translatable("Query, for a database"),
}

# A label such as "Mail:" may also stand straight before an address.
_AROUND_ADDRESSES = re.compile(
    r"([^\x00-\x7f]+[:,;]?|[\"<>|]|(?<![\w/=?&.%-])[A-Za-z-]*+(?<!mailto):(?=https?://|www\.|[\w.+-]+@))"
)

_AUDIENCES_IN_AN_EVENT = re.compile(rf"(?<=[ (,])({'|'.join(STANDARD_AUDIENCES)})(?=$|,| →|\)$)")

_YEAR_SECONDS = 365 * 86_400


def _accepted(header: str) -> list[str]:
    """The most wanted first. A weight of 0 means "not this one" (RFC 9110, 12.4.2)."""
    weighed = [(name, float(weight or 1)) for name, weight in _ACCEPTED.findall(header.lower())]
    return [name for name, weight in sorted(weighed, key=lambda pair: -pair[1]) if weight]


def language_of(request: Request) -> str:
    accepted = _accepted(request.headers.get("accept-language", ""))
    wishes = (parameters_of(request).get("lang"), request.cookies.get(LANGUAGE_COOKIE), *accepted)
    return next((each for each in wishes if each in LANGUAGES), "en")


def _with_field_labels(language: str, template: str) -> str:
    """A page calls an option of `xunmi add` by the label that it has in the source's form."""

    def label(match: re.Match[str]) -> str:
        if match[1] not in _FIELD_LABELS:
            return match[0]
        quoted = f"“{gettext(_FIELD_LABELS[match[1]], language)}”"
        return quoted if language == "zh" else match[0].replace(match[1], quoted)

    return _OPTION.sub(label, template)


def told(language: str, message: object) -> str:
    """What is no message, such as a server's own words, stays as it is. An error loses its advice."""
    text = message.message if isinstance(message, XunmiError) else message
    said = translate(text, language, partial(_with_field_labels, language))
    said = _ESCAPED_ADDRESS.sub(lambda address: readable(address[0]), said)
    return _GAP_AFTER_A_LABEL.sub("", said)


def with_links(line: str) -> str:
    """As HTML. Chinese puts no space around an address, so one ends at any character that is not ASCII."""
    return "".join(map(urlize, _AROUND_ADDRESSES.split(line)))


@cache
def _environment(language: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.install_gettext_callables(  # type: ignore[attr-defined]
        partial(gettext, language=language),
        lambda one, many, count: gettext(one if count == 1 else many, language),
        newstyle=True,
    )
    environment.globals |= {
        "show_backlog": show_backlog,
        "link": link,
        "language": language,
        "deepest_hit": MAX_RESULT_WINDOW,
    }
    environment.filters |= {
        "size": show_size,
        "length_of_time": show_length,
        "family": family_of,
        "number": "{:,}".format,
        "moment": show_time,
        "day": show_day,
        "readable": readable,
        "without_login": without_login,
        "close_gaps": partial(re.compile(r"\n\s*\n").sub, "\n\n"),
        "rows": re.compile(r"\n{3,}").split,
        "steps": lambda path_html: list(filter(None, re.split("(?<!<)/", path_html))),
        "capitalize_first": lambda text: text[:1].upper() + text[1:],
        "on_page": on_page,
        "with_links": with_links,
        "at_audiences": _AUDIENCES_IN_AN_EVENT.split,
        "told": partial(told, language),
    }
    environment.tests["followable"] = is_followable
    return environment


def site_name(request: Request) -> str:
    return appearance.current(context_of(request)).name or gettext("Xunmi", language_of(request))


def render(
    request: Request,
    template: str,
    status: int = 200,
    *,
    mistake: XunmiError | None = None,
    with_form: bool = False,
    **context: object,
) -> HTMLResponse:
    """`with_form` is for a page with a form that is sent before there is a session."""
    parameters, language, visitor = parameters_of(request), language_of(request), visitor_of(request)
    chosen = parameters.pop("lang", None)
    secret = visitor.session or (with_form and (request.cookies.get(FORM_COOKIE) or secrets.token_urlsafe()))
    page = _environment(language).get_template(template)
    html = page.render(
        context,
        parameters=parameters,
        form=form_of(request),
        mistake=mistake,
        posted=request.method == "POST",
        visitor=visitor,
        demoted=request.scope["demoted"],
        site=appearance.current(context_of(request)),
        proof=proof_of(secret) if secret else "",
        here=request.scope["path"][1:],
        top="../" * (request.scope["path"].count("/") - 1),
    )
    status = status_of(mistake) if mistake else status
    response = HTMLResponse(html, status, {"Vary": "Accept-Language, Cookie"})
    if chosen == language:
        response.set_cookie(LANGUAGE_COOKIE, language, max_age=_YEAR_SECONDS, httponly=True)
    if secret and not visitor.session:
        set_cookie(request, response, FORM_COOKIE, secret)
    return response
