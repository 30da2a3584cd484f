"""The admin page of pinned answers. Other pages link to it with a query in `for`, and perhaps an address."""

from starlette.requests import Request
from starlette.responses import Response

from xunmi.model.pins import PinSummary
from xunmi.model.users import INTRANET, STANDARD_AUDIENCES
from xunmi.services import Context
from xunmi.services import pins as service
from xunmi.services.users import manage
from xunmi.web.admin import page_of
from xunmi.web.forms import Attempt, Form, form_of, go_to, only_once
from xunmi.web.parameters import context_of, number, parameters_of
from xunmi.web.rendering import render


@only_once
def pins(request: Request) -> Response:
    context, form, parameters = context_of(request), form_of(request), parameters_of(request)
    fields = form or Form()
    with Attempt() as attempt:
        if form["remove"]:
            service.remove(context, number(form, "remove", 0))
            return go_to("pins")
        if form:
            _save(context, form)
            return go_to("pins", saved=1)
        if "edit" in parameters:
            fields = _fields_of(service.get(context, number(parameters, "edit", 0)))
        else:
            fields.update({name: parameters.get(name, "") for name in ("address", "entry")})
            fields["kind"] = "document" if fields["address"] else ""
            fields["words"] = service.words_of(parameters.get("for", ""))
    # Those that need attention come first, and then the latest.
    rows = sorted(service.listed(context), key=lambda pin: (not pin.gone, -pin.id))
    page = page_of(request, lambda offset, limit: rows[offset : offset + limit])
    audiences = ",".join({pin.audience for pin in rows if pin.audience})
    empty = {group.name for group in manage(context).groups_without_members(audiences)} if audiences else ()
    return render(request, "admin/pins.html", mistake=attempt.mistake, fields=fields, page=page, empty=empty)


def _save(context: Context, form: Form) -> None:
    id, entry_id = (number(form, name, 0) if form[name] else 0 for name in ("id", "entry"))
    title = audience = None
    if form["kind"] == "link":
        title, audience = (
            form["title"],
            form["groups"] if form["audience"] == "groups" else form.get("audience"),
        )
    changes = service.PinChanges(
        [form["words"]], form["address"], title, form["description"], audience, entry_id
    )
    service.save(context, changes, id)


def _fields_of(pin: PinSummary) -> Form:
    fields, audience = Form(), pin.audience or INTRANET
    fields.update(id=str(pin.id), kind=pin.kind, words=", ".join(pin.words), address=pin.address)
    fields.update(title=pin.title, description=pin.description, audience=audience)
    if audience not in STANDARD_AUDIENCES:
        fields.update(audience="groups", groups=audience.replace(",", ", "))
    return fields
