"""Admin pages for sources: their state and the buttons that steer them, then the form that edits one."""

from functools import partial
from typing import cast

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import ProviderError, UsageError
from xunmi.messages import msg
from xunmi.model.reasons import load
from xunmi.model.source import Kind, Source
from xunmi.model.users import ADMINS, EVERYONE, INTRANET, USERS
from xunmi.services import crawling, reviews, search, sources, tasks, tracing
from xunmi.services.registration import ParsedAddress
from xunmi.services.source_options import SourceChanges
from xunmi.web.admin import ROWS_A_PAGE, configuration_of, page_of, source_of
from xunmi.web.forms import CHANGED_MEANWHILE, Attempt, Form, form_of, go_to, is_stale, only_once, version_of
from xunmi.web.parameters import base_of, context_of, number, parameters_of
from xunmi.web.rendering import render

_MAX_VANISHED = 10

# The fields of the form. All but the secrets are named as the options are.
_FLAGS = ("watch", "names_only", "no_ocr", "hidden_files", "old_tls", "no_browser")
_TEXTS = ("every", "quiet_hours", "encoding", "bandwidth", "pin", "authority", "query", "shown_as")
_NUMBERS = ("depth", "connections", "max_pages")
_SECRETS = ("password", "cookie", "proxy", "key")
_LISTS = ("include", "exclude", "scope", "script_hosts")


def entrance(request: Request) -> Response:
    return go_to("admin/")


def overview(request: Request) -> Response:
    context = context_of(request)
    return render(
        request,
        "admin/overview.html",
        statuses=sources.statuses(context),
        counts=search.entry_counts(context),
        backlog=tasks.backlog(context),
        to_review=reviews.count_waiting(context, None),
    )


@only_once
def source(request: Request) -> Response:
    context, chosen, order = context_of(request), source_of(request), form_of(request)["do"]
    token = None
    with Attempt() as attempt:
        if order in ("pause", "resume"):
            sources.pause(context, chosen, order == "pause")
        elif order in ("crawl", "accept"):
            sources.crawl_now(context, chosen, accept_removals=order == "accept")
        elif order == "audience":
            sources.confirm_audience(context, chosen)
        elif order == "host-key":
            sources.accept_host_key(context, chosen, form_of(request)["pin"])
        elif order == "token":
            token = crawling.issue_token(context, chosen)
        if order and not token:
            return go_to("source", name=chosen.name)
    # Counting reasons reads the whole source, which is too much to do every few seconds.
    reasons = None if "live" in parameters_of(request) else sources.reasons(context, chosen)
    return render(
        request,
        "admin/source.html",
        mistake=attempt.mistake,
        source_status=sources.status(context, chosen),
        entries=search.entry_counts(context).get(chosen.name, 0),
        reasons=reasons and reasons[:ROWS_A_PAGE],
        unresolved=None if reasons is None else sources.unresolved(context, chosen)[:ROWS_A_PAGE],
        vanished=sources.vanished(context, chosen, _MAX_VANISHED),
        token=token,
        base=base_of(request),
    )


def remove(request: Request) -> Response:
    chosen = source_of(request)
    if form_of(request):
        sources.remove(context_of(request), chosen.name)
        return go_to("")
    exposed = sources.exposed_by_removing(context_of(request), chosen)
    return render(request, "admin/remove.html", source=chosen, exposed=exposed)


def reason(request: Request) -> Response:
    chosen, wanted = source_of(request), load(parameters_of(request).get("reason", ""))
    page = page_of(request, partial(sources.with_reason, context_of(request), chosen, wanted))
    return render(request, "admin/reason.html", source=chosen, reason=wanted, page=page)


def why(request: Request) -> Response:
    address, trace = parameters_of(request).get("address", "").replace("\0", "").strip(), None
    user = parameters_of(request).get("as", "").replace("\0", "").strip()
    with Attempt() as attempt:
        try:
            trace = tracing.trace(context_of(request), address, user or None) if address else None
        except ProviderError as error:
            raise UsageError(error.message) from None
    return render(
        request, "admin/why.html", mistake=attempt.mistake, trace=trace, address=address, as_user=user
    )


@only_once
def add(request: Request) -> Response:
    if form_of(request):
        return _submit(request, None)
    return render(request, "admin/source_form.html", source=None, values=Form(), dry_run=None)


@only_once
def edit(request: Request) -> Response:
    source = source_of(request)
    if (form := form_of(request)) and not is_stale(form, *configuration_of(source)):
        return _submit(request, source)
    mistake = UsageError(CHANGED_MEANWHILE) if form else None
    return render(
        request,
        "admin/source_form.html",
        mistake=mistake,
        source=source,
        values=_filled(source),
        dry_run=None,
    )


def _submit(request: Request, old: Source | None) -> Response:
    context, form = context_of(request), form_of(request)
    # No page shows a password, so the address is given back only once it has been read and rid of it.
    address = form.pop("address", "")
    form["address"] = "" if "@" in address or "=" in address else address
    dry_run = None
    with Attempt() as attempt:
        if old and old.kind == Kind.IMPORT:
            sources.set_audience(context, old, _audience(form) or old.audience)
            return go_to("source", name=old.name)
        if old:
            typed, form["name"] = ParsedAddress.of(old), old.name
        else:
            typed = sources.read_address(context, address.strip(), form["user"].strip())
        form["password"] = form["password"] or typed.password or ""
        entered = {name: form[name] for name in _SECRETS if form[name]}
        secrets = sources.unseal(context, typed, form["sealed"]) | entered
        form.update(address=str(typed.seeds or typed.address), user=typed.user or "")
        form["sealed"] = sources.seal(context, typed, secrets)
        choices = _choices(form, secrets, is_new=not old)
        if old and choices["audience"] == old.audience:  # Saving other changes does not choose it anew.
            choices["audience"] = None
        if form["do"] == "save":
            return go_to("source", name=sources.save_form(context, typed, choices).name)
        dry_run = sources.try_out(context, typed, choices)
    return render(
        request, "admin/source_form.html", mistake=attempt.mistake, source=old, values=form, dry_run=dry_run
    )


def _choices(form: Form, secrets: dict[str, str], *, is_new: bool) -> SourceChanges:
    if "-----BEGIN" not in secrets.get("key", "-----BEGIN"):  # A page may not name a file of the server.
        raise UsageError(msg("The key is no private key in the format of OpenSSH or PEM."))
    unless_given = "" if form["forget"] else None
    numbers = {name: text for name in _NUMBERS if (text := form[name].strip())}
    choices = {
        **{name: bool(form[name]) for name in _FLAGS},
        **{name: form[name].strip() for name in _TEXTS},
        **{name: number(numbers, name, 0) for name in _NUMBERS},
        **{name: form.lines(name) for name in _LISTS},
        "name": form["name"].strip() or None,
        "audience": _audience(form),
        "weight": form["weight"],
        "every": form["every"].strip() or None,
        "pin": form["pin"].strip() or (None if is_new else ""),
        "depth": number(numbers, "depth", 0) if "depth" in numbers else "",  # 0 is a depth of its own.
        "password": secrets.get("password", "" if is_new else None),
        "cookie": secrets.get("cookie", unless_given),
        "proxy": secrets.get("proxy", unless_given),
        "key": secrets.get("key", unless_given),
    }
    return cast(SourceChanges, choices)


def _audience(form: Form) -> str | None:
    if form["audience"] == "groups" and not form["groups"].strip():
        raise UsageError(msg("Name the groups that may see it."))
    return form["groups"] if form["audience"] == "groups" else form["audience"] or None


def _filled(source: Source) -> Form:
    form, options = Form(), source.options
    values = {name: getattr(options, name) for name in _TEXTS + _NUMBERS}
    form.update({name: str(value) for name, value in values.items() if value is not None})
    form.update({name: "on" for name in _FLAGS if getattr(options, name)})
    form.update({name: "\n".join(getattr(options, name)) for name in _LISTS})
    form["version"] = version_of(*configuration_of(source))
    form.update(audience=source.audience, weight=f"{source.weight:g}")
    if source.audience not in (EVERYONE, INTRANET, USERS, ADMINS):
        form.update(audience="groups", groups=source.audience)
    return form
