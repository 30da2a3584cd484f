"""`xunmi semantic`: choosing the model by which searches go by meaning too."""

import os
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from xunmi.catalog.database import holding
from xunmi.embedding import check_usable, open_embedder, require_extra
from xunmi.errors import ModelError, NotFound, XunmiError
from xunmi.messages import msg
from xunmi.model.embedding import DEFAULT_MODEL, KINDS, Calibration, Description, Model, Role, SemanticStatus
from xunmi.model.status import Progress, Report, unwatched
from xunmi.services import Context, admin_only
from xunmi.services.task_runner import finish_tasks
from xunmi.services.tasks import backlog_of
from xunmi.services.vector_upkeep import MODELS_LEASE, retire_previous, tidy
from xunmi.workers import Failure
from xunmi.workers.local import LocalWorkers

_SECONDS_TO_PREPARE, _MEMORY_TO_PREPARE = 6 * 3600.0, 16 << 30

_Arguments = tuple[Path, str, str | None, str | None, list[Model]]
"""Those of `_try_out`."""
_Outcome = tuple[Description, Calibration, int | None]
"""The last is the id of the stored model that it is."""


@admin_only
def enable(
    context: Context,
    model: str | None = None,
    *,
    server_model: str | None = None,
    key: str | None = None,
    apart: bool = False,
) -> None:
    """Download and try the model, and queue the making of its vectors. Nothing changes if it does not work.

    Without a `model` it is the last one, or else the default. `apart` spares this process the memory.
    """
    components, catalog = context.components, context.catalog
    with holding(catalog.database.lease(MODELS_LEASE)):
        known = catalog.models.all()
        last = known.get("current") or known.get("off")
        name = _meant((model or "").strip()) or (last.description.name if last else DEFAULT_MODEL)
        require_extra(local="://" not in name)
        if last and "://" in name and _is_same_server(last.description.name, name):
            key = key or catalog.models.key(last.id)
            server_model = server_model or last.description.server_model
        arguments = components.home, name, server_model, key, list(known.values())
        description, calibration, id = _try_out_in_a_worker(arguments) if apart else _try_out(*arguments)
        if catalog.database.dialect == "postgresql":
            from xunmi.catalog.pgvector import install

            install(catalog.database)
        with catalog.database.transaction():
            known = catalog.models.all()
            if id is None or id not in {each.id for each in known.values()}:
                id = catalog.models.add(calibration)
            catalog.models.describe(id, description, None if description.fingerprint else key)
            roles: dict[Role, int] = {"current": id}
            if (answering := known.get("previous") or known.get("current")) and answering.id != id:
                roles["previous"] = answering.id
            catalog.models.assign(roles)
            _forget_tasks(context)
            context.audit("semantic", description.name)
    tidy(components)


def _meant(typed: str) -> str:
    """A folder becomes absolute."""
    folder = os.path.abspath(os.path.expanduser(typed))
    if not typed or "://" in typed:
        return typed
    if os.path.isdir(folder):
        return folder
    if os.path.isabs(typed) or typed[0] in ".~":
        raise NotFound(msg("There is no folder {folder}.", folder=folder))
    return typed


def _is_same_server(stored: str, typed: str) -> bool:
    """A key is never sent to another one."""
    return f"{stored}/".startswith(typed.rstrip("/") + "/")


def _try_out(
    home: Path, name: str, server_model: str | None, key: str | None, known: list[Model]
) -> _Outcome:
    from xunmi.embedding.calibration import calibrate, is_same_model

    if "://" in name:
        from xunmi.embedding.server import describe

        description = describe(name, server_model, key)
        calibration = calibrate(open_embedder(home, description, key))
        servers = [each for each in known if not each.description.fingerprint]
        same = [each.id for each in servers if is_same_model(each.calibration, calibration)]
        return description, calibration, same[0] if same else None
    from xunmi.embedding.preparing import prepare

    for each in known:  # A folder may hold another model by now.
        if each.description.name == name and not os.path.isdir(name) and _works(home, each.description):
            return each.description, each.calibration, each.id
    description = prepare(home, name)
    for each in known:
        if each.description.fingerprint == description.fingerprint:
            return description, each.calibration, each.id
    return description, calibrate(open_embedder(home, description, None)), None


def _works(home: Path, description: Description) -> bool:
    try:
        check_usable(home, description)
        open_embedder(home, description, None).queries(["test"], 0)
    except ModelError:
        return False
    return True


def _try_each(calls: Sequence[_Arguments]) -> list[_Outcome | XunmiError]:
    """Runs in a worker."""
    try:
        return [_try_out(*arguments) for arguments in calls]
    except XunmiError as error:
        return [error]


def _try_out_in_a_worker(arguments: _Arguments) -> _Outcome:
    with closing(LocalWorkers(1, _SECONDS_TO_PREPARE, _MEMORY_TO_PREPARE)) as workers:
        [outcome] = workers.submit(_try_each, [arguments]).result()
    if isinstance(outcome, Failure):
        raise ModelError(
            msg("The model {name} cannot be used: {cause}.", name=arguments[1], cause=outcome.reason)
        )
    if isinstance(outcome, XunmiError):
        raise outcome
    return outcome


def _forget_tasks(context: Context) -> None:
    """All entries are then planned again, so what has failed or been put off gets a new try."""
    for kind in KINDS:
        context.catalog.tasks.forget(kind)
    context.catalog.facts["task kinds"] = 0


@admin_only
def finish(context: Context, progress: Progress) -> None:
    """Return once the vectors are made, but for those that a pause, quiet hours or an outage holds up."""
    finish_tasks(context.components, [source.id for source in context.catalog.sources.all()], progress)
    retire_previous(context.components)


@admin_only
def disable(context: Context, *, delete: bool = False) -> None:
    """The model and its vectors are kept for a later `enable`, unless they are to be deleted."""
    catalog = context.catalog
    with catalog.database.transaction():
        known = catalog.models.all()
        last = known.get("current") or known.get("off")
        catalog.models.assign({"off": last.id} if last and not delete else {})
        if last:
            _forget_tasks(context)
            context.audit("semantic-off", last.description.name)
    tidy(context.components)


@admin_only
def status(context: Context) -> SemanticStatus:
    from xunmi.index.vectors import open_vector_index

    catalog, home = context.catalog, context.components.home
    known = catalog.models.all()
    if not (model := known.get("current")):
        return SemanticStatus(False, known["off"].description.name if known else None)
    problem = model.problem
    try:
        check_usable(home, model.description)
    except ModelError as error:
        problem = error.message
    entries, passages = catalog.vectors.count(model.id)
    waiting = sum(sum(catalog.tasks.waiting(kind, model.id).values()) for kind in KINDS)
    failed = sum(catalog.tasks.failed(kind, model.id) for kind in KINDS)
    if not catalog.facts["task kinds"]:  # Not all tasks have been queued yet.
        waiting = max(waiting, catalog.entries.count_searchable() - entries - failed)
    index, note = open_vector_index(home, catalog, model).kind, None
    if index == "files" and catalog.database.dialect == "postgresql":
        note = msg(
            "Each machine keeps the vector index in its own home. For one in the database, install "
            "pgvector 0.8 or later there, and enable the model again."
        )
    return SemanticStatus(
        True,
        model.description.name,
        known.get("previous", model).description.name,
        model.dimensions,
        index,
        entries,
        passages,
        waiting,
        failed,
        backlog_of(catalog, waiting).seconds_left if waiting else None,
        problem,
        note,
    )


class Semantic:
    """`Engine.semantic`."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def enable(
        self,
        model: str | os.PathLike[str] | None = None,
        *,
        server_model: str | None = None,
        key: str | None = None,
        wait: bool = True,
        progress: Progress = unwatched,
    ) -> SemanticStatus:
        """`model` is a name on the hub, a folder, or the address of an embeddings server.

        `server_model` and `key` are for a server. `wait=False` leaves the vectors to `serve`.
        """
        progress(Report("model", msg("preparing the model")))
        enable(self._context, os.fspath(model or ""), server_model=server_model, key=key)
        if wait:
            finish(self._context, progress)
        return self.status()

    def status(self) -> SemanticStatus:
        return status(self._context)

    def disable(self, *, delete: bool = False) -> SemanticStatus:
        disable(self._context, delete=delete)
        return self.status()
