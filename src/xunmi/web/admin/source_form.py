"""The form that adds or edits a source. Its fields are named as the options of `xunmi add` are."""

import re
from typing import cast
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response

from xunmi.errors import UsageError
from xunmi.messages import known, msg
from xunmi.model.source import Kind, Source
from xunmi.model.users import ADMINS, EVERYONE, INTRANET, USERS
from xunmi.services import Context, source_forms
from xunmi.services.source_addresses import ParsedAddress
from xunmi.services.source_options import SourceChanges
from xunmi.web.admin import configuration_of, source_of
from xunmi.web.forms import CHANGED_MEANWHILE, Attempt, Form, form_of, go_to, is_stale, only_once, version_of
from xunmi.web.parameters import context_of, number, parameters_of
from xunmi.web.rendering import render

# A form could not carry many more. They stay as they are, unless others are filled in.
MAX_SEEDS_SHOWN = 5000

_ON_A_SERVER = re.compile(r"(?:https?|ftps?|sftp|smb)://")
_ESCAPED_HAN = re.compile(r"%E[4-9]%[89AB][0-9A-F]%[89AB][0-9A-F]")
_FLAGS = ("watch", "names_only", "no_ocr", "hidden_files", "old_tls", "no_browser")
_TEXTS = ("every", "quiet_hours", "encoding", "bandwidth", "pin", "authority", "query", "shown_as")
_NUMBERS = ("depth", "connections", "max_pages")
_SECRETS = ("password", "cookie", "headers", "proxy", "key")
_LISTS = ("include", "exclude", "scope", "script_hosts", "seeds", "url_filter")


@only_once
def add(request: Request) -> Response:
    if form_of(request):
        return _submit(request, None)
    values = Form()
    values["address"] = _without_secrets(parameters_of(request).get("address", ""))
    return _page(request, None, values)


@only_once
def edit(request: Request) -> Response:
    source = source_of(request)
    if (form := form_of(request)) and not is_stale(form, *configuration_of(source)):
        return _submit(request, source)
    return _page(request, source, _filled(source), UsageError(CHANGED_MEANWHILE) if form else None)


def _page(
    request: Request,
    source: Source | None,
    values: Form,
    mistake: UsageError | None = None,
    dry_run: object = None,
) -> Response:
    values["address"] = _as_typed(values["address"])
    return render(
        request, "admin/source_form.html", mistake=mistake, source=source, values=values, dry_run=dry_run
    )


def _as_typed(address: str) -> str:
    """With the Chinese characters of a server's path spelled out. Reading it again escapes them."""
    if not _ON_A_SERVER.match(address) or "\ufffd" in unquote(address):  # As when it is in GBK.
        return address
    return _ESCAPED_HAN.sub(lambda escapes: unquote(escapes[0]), address)


def _without_secrets(address: str) -> str:
    """No page shows a password, so such an address is given back only once it has been read."""
    return "" if "@" in address or "=" in address else address


def _submit(request: Request, old: Source | None) -> Response:
    context, form = context_of(request), form_of(request)
    address = form["address"].strip()
    if old and address == _as_typed(old.address):
        address = old.address
    form["address"] = address if old and address == old.address else _without_secrets(address)
    dry_run = None
    with Attempt() as attempt:
        if old and old.kind == Kind.IMPORT:
            typed, choices = ParsedAddress.of(old), _basics(form, old)
        else:
            typed, choices = _read(context, form, old, address)
        if form["do"] == "save" or typed.kind == Kind.IMPORT:
            return go_to("source", name=source_forms.save(context, old, typed, choices).name)
        dry_run = source_forms.try_out(context, old, typed, choices)
    return _page(request, old, form, attempt.mistake, dry_run)


def _read(
    context: Context, form: Form, old: Source | None, address: str
) -> tuple[ParsedAddress, SourceChanges]:
    user = (old.user or "") if old and "user" not in form else form["user"].strip()
    typed = source_forms.read_address(context, old, address, user)
    if user and typed.kind == Kind.FOLDER and not (old and old.user):
        raise UsageError(msg("A folder is read as the account that Xunmi runs as, and takes no user name."))
    form["password"] = form["password"] or typed.password or ""
    entered = {name: form[name] for name in _SECRETS if form[name]}
    secrets = source_forms.unseal(context, typed, form["sealed"]) | entered
    form.update(address=str(typed.seeds or typed.address), user=typed.user or "")
    form["sealed"] = source_forms.seal(context, typed, secrets)
    if secrets.get("password") and not typed.user and not (old and old.user):
        raise UsageError(msg("A password needs a user name."))
    choices = _choices(form, secrets, old) | _basics(form, old)
    if old:
        choices |= {"address": None if typed.name else typed.address, "user": typed.user or ""}
    return typed, choices


def _basics(form: Form, old: Source | None) -> SourceChanges:
    if form["audience"] == "groups" and not form["groups"].strip():
        raise UsageError(msg("Name the groups that may see it."))
    audience = form["groups"] if form["audience"] == "groups" else form["audience"] or None
    if old and audience == old.audience:  # Saving other changes does not choose it anew.
        audience = None
    return {"name": form["name"].strip() or None, "audience": audience, "weight": form["weight"]}


def _choices(form: Form, secrets: dict[str, str], old: Source | None) -> SourceChanges:
    # A page may not name a file of the server.
    if "-----BEGIN" not in secrets.get("key", "-----BEGIN"):
        raise UsageError(msg("The key is no private key in the format of OpenSSH or PEM."))
    if form["authority"].strip() and "-----BEGIN" not in form["authority"]:
        raise UsageError(
            msg("--authority takes the text of a certificate, from its line BEGIN CERTIFICATE on.")
        )
    unless_given = "" if form["forget"] else None
    choices = {
        **{name: bool(form[name]) for name in (*_FLAGS, "force", "retry_login")},
        **{name: form[name].strip() for name in _TEXTS},
        **{name: _number(form, name) for name in _NUMBERS},
        **{name: form.lines(name) for name in _LISTS},
        **{name: secrets.get(name, unless_given) for name in ("cookie", "proxy", "key")},
        "headers": secrets["headers"].splitlines() if "headers" in secrets else unless_given,
        "every": form["every"].strip() or None,
        "pin": form["pin"].strip() or ("" if old else None),
        "password": secrets.get("password", None if old else ""),
    }
    if not form["depth"].strip():  # 0 is a depth of its own.
        choices["depth"] = ""
    if old and len(old.options.seeds) > MAX_SEEDS_SHOWN and not choices["seeds"]:
        choices["seeds"] = None
    return cast(SourceChanges, choices)


def _number(form: Form, name: str) -> int:
    """A page words an option as the label of its field."""
    option = known("--" + name.replace("_", "-"))
    return number({option: form[name].strip() or "0"}, option, 0)


def _filled(source: Source) -> Form:
    form, options = Form(), source.options
    values = {name: getattr(options, name) for name in _TEXTS + _NUMBERS}
    form.update({name: str(value) for name, value in values.items() if value is not None})
    form.update({name: "on" for name in _FLAGS if getattr(options, name)})
    form.update({name: "\n".join(getattr(options, name)) for name in _LISTS})
    if len(options.seeds) > MAX_SEEDS_SHOWN:
        form["seeds"] = ""
    form.update(name=source.name, address=source.address, user=source.user or "")
    form.update(audience=source.audience, weight=f"{source.weight:g}")
    form["version"] = version_of(*configuration_of(source))
    if source.audience not in (EVERYONE, INTRANET, USERS, ADMINS):
        form.update(audience="groups", groups=source.audience)
    return form
