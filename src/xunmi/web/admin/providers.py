"""Sign-in providers: their list, and the form that adds, changes, tests or removes one."""

from typing import Any

from msgspec.structs import asdict
from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import ProviderError, UsageError
from xunmi.messages import msg
from xunmi.model.providers import ProviderSettings
from xunmi.services import providers as provider_service
from xunmi.web.forms import CHANGED_MEANWHILE, Attempt, Form, form_of, go_to, is_stale, only_once, version_of
from xunmi.web.parameters import base_of, context_of, parameters_of
from xunmi.web.rendering import render


def providers(request: Request) -> Response:
    service = provider_service.manage(context_of(request))
    return render(request, "admin/providers.html", providers=service.all(), kinds=service.kinds())


def _changes(form: Form, settings: ProviderSettings, taken: tuple[str, ...]) -> Any:
    def value(name: str) -> object:
        if isinstance(old := getattr(settings, name), tuple):
            return tuple(form.lines(name))
        return bool(form[name]) if isinstance(old, bool) else form[name]

    return {name: value(name) for name in taken}


@only_once
def provider(request: Request) -> Response:
    service, form, parameters = (
        provider_service.manage(context_of(request)),
        form_of(request),
        parameters_of(request),
    )
    old = service.named(parameters["name"]) if "name" in parameters else None
    kind = old.settings.kind if old else parameters.get("kind", "ldap")
    if (taken := service.kinds().get(kind)) is None and not old:
        return go_to("providers")
    settings = old.settings if old else ProviderSettings("", kind, "", sites=(base_of(request),))
    values, result = asdict(settings), None
    with Attempt() as attempt:
        if old and form["do"] == "remove":
            service.remove(settings.name)
            return go_to("providers", saved=1)
        if old and form["do"] == "test":
            result = service.test(settings.name, form["sought"].strip())
            old = service.named(settings.name)
        if form["do"] == "save":
            if is_stale(form, old and settings):
                raise UsageError(CHANGED_MEANWHILE)
            changes = _changes(form, settings, taken or ())
            # An address with a password in it is not shown again.
            values |= changes | {
                "name": form["name"],
                "address": "" if "@" in form["address"] else form["address"],
            }
            name = _save(service, kind, settings.name, form, changes)
            return go_to("provider", name=name, saved=1)
    return render(
        request,
        "admin/provider.html",
        mistake=attempt.mistake,
        provider=old,
        kind=kind,
        taken=taken or (),
        values=values,
        result=result,
        version=version_of(old and settings),
    )


def _save(service: provider_service.Providers, kind: str, name: str, form: Form, changes: Any) -> str:
    if not name:
        name = service.prepare(kind, form["address"], form["name"].strip(), **changes).name
        if name in [each.settings.name for each in service.all()]:
            raise UsageError(msg('There is a sign-in provider "{name}" already.', name=name))
    try:
        return service.add(kind, form["address"], name=name, secret=form["secret"], **changes).name
    except ProviderError as error:
        raise UsageError(error.message) from None
