"""Search by meaning: its state, and the form that enables or disables it."""

from starlette.requests import Request
from starlette.responses import Response

from xunmi.model.embedding import DEFAULT_MODEL
from xunmi.services import semantic as service
from xunmi.web.forms import Attempt, form_of, go_to
from xunmi.web.parameters import context_of
from xunmi.web.rendering import render


def semantic(request: Request) -> Response:
    context, form = context_of(request), form_of(request)
    with Attempt() as attempt:
        if form["do"] == "enable":
            server_model, key = form["server_model"].strip() or None, form["key"].strip() or None
            service.enable(context, form["model"], server_model=server_model, key=key, apart=True)
            return go_to("semantic", saved=1)
        if form["do"] in ("disable", "delete"):
            service.disable(context, delete=form["do"] == "delete")
            return go_to("semantic", saved=1)
    status = service.status(context)
    # An address with a password in it is not shown again.
    typed = "" if "@" in form["model"] else form["model"]
    model = typed or status.model or DEFAULT_MODEL
    return render(request, "admin/semantic.html", mistake=attempt.mistake, state=status, model=model)
