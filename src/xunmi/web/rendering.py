"""Templates in the visitor's language."""

import re
import secrets
from functools import cache, partial
from pathlib import Path

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from xunmi.engine.front import DEEPEST_HIT
from xunmi.errors import XunmiError
from xunmi.model.filetypes import family_of
from xunmi.model.units import show_day, show_length, show_size, show_time
from xunmi.model.urls import readable
from xunmi.web.door import front_of, visitor_of
from xunmi.web.forms import FORM_COOKIE, form_of, proof_of, set_cookie
from xunmi.web.languages import LANGUAGE_COOKIE, language_of, told, translations
from xunmi.web.parameters import link, parameters_of
from xunmi.web.statuses import status_of

_YEAR_SECONDS = 365 * 86_400
# Imported addresses can be anything, and a `javascript:` one must never become a link.
is_followable = re.compile(r"https?://", re.IGNORECASE).match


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
    environment.install_gettext_translations(translations(language), newstyle=True)  # type: ignore[attr-defined]
    environment.globals |= {"link": link, "language": language, "deepest_hit": DEEPEST_HIT}
    environment.filters |= {
        "size": show_size,
        "length_of_time": show_length,
        "family": family_of,
        "number": "{:,}".format,
        "moment": show_time,
        "day": show_day,
        "readable": readable,
        "close_gaps": partial(re.compile(r"\n\s*\n").sub, "\n\n"),
        "told": partial(told, language),
    }
    environment.tests["followable"] = is_followable
    return environment


def site_name(request: Request) -> str:
    return front_of(request).appearance().name or translations(language_of(request)).gettext("Xunmi")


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
    html = (
        _environment(language)
        .get_template(template)
        .render(
            context,
            parameters=parameters,
            form=form_of(request),
            mistake=mistake,
            visitor=visitor,
            demoted=request.scope["demoted"],
            site=front_of(request).appearance(),
            proof=proof_of(secret) if secret else "",
            here=request.scope["path"][1:],
            top="../" * (request.scope["path"].count("/") - 1),
        )
    )
    response = HTMLResponse(
        html, status_of(mistake) if mistake else status, {"Vary": "Accept-Language, Cookie"}
    )
    if chosen == language:
        response.set_cookie(LANGUAGE_COOKIE, language, max_age=_YEAR_SECONDS, httponly=True)
    if secret and not visitor.session:
        set_cookie(request, response, FORM_COOKIE, secret)
    return response
