"""One module for each thing that users do. The command line, the pages and `Engine` all call these.

A service is a function whose first argument is a `Context`. It checks the actor, does the work, and writes
to the audit log. One that is not `admin_only` shows only what `Context.scope` allows.
"""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from msgspec import Struct

from xunmi.catalog import Catalog
from xunmi.errors import Forbidden
from xunmi.messages import msg
from xunmi.model.users import Action, Actor
from xunmi.plugins import Plugins
from xunmi.search.scope import Scope
from xunmi.services.components import Components

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Context(Struct, frozen=True, gc=False):
    """An open home and who is acting on it. `Engine.context` makes one, and a front only passes it on."""

    components: Components
    actor: Actor

    @property
    def catalog(self) -> Catalog:
        return self.components.catalog

    @property
    def plugins(self) -> Plugins:
        return self.components.plugins

    def scope(self) -> Scope:
        """What the actor may see at this moment."""
        return Scope(self.catalog, self.components.index, self.actor.viewer)

    def audit(self, action: Action, subject: str = "") -> None:
        self.catalog.audit.note(self.actor, action, subject)


def admin_only(
    service: Callable[Concatenate[Context, _Arguments], _Result],
) -> Callable[Concatenate[Context, _Arguments], _Result]:
    @wraps(service)
    def checked(context: Context, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        if not context.actor.viewer.is_admin:
            raise Forbidden(msg("This page is for administrators."))
        return service(context, *args, **kwargs)

    return checked
