"""What helps with the entries that have a reason, and the changes to a source that take one click."""

from xunmi.errors import UsageError
from xunmi.messages import Advice, msg
from xunmi.model import reasons
from xunmi.model.entry import FOLDER
from xunmi.model.moves import as_glob
from xunmi.model.reasons import Reason
from xunmi.model.source import Source
from xunmi.services import Context, admin_only
from xunmi.services.editing import edit
from xunmi.services.source_options import SourceChanges

# By the action of an advice. None of them takes in a file that was left out.
CHANGES: dict[str, SourceChanges] = {
    "read-contents": {"names_only": False},
    "use-ocr": {"no_ocr": False},
    "no-ocr": {"no_ocr": True},
    "use-browser": {"no_browser": False},
}


def remedy_for(source: Source, reason: Reason) -> Advice | None:
    if reason in (reasons.ANY_COPY, reasons.ANY_REDIRECT):
        return None
    return reasons.diagnose(reason, source.name)[1]


@admin_only
def apply(context: Context, source: Source, action: str) -> None:
    edit(context, source.name, CHANGES[action])


@admin_only
def add_seed(context: Context, source: Source, address: str) -> None:
    edit(context, source.name, {"seeds": [*source.options.seeds, address]})


@admin_only
def exclude(context: Context, source: Source, entry_id: int) -> None:
    """Add a rule for exactly this entry."""
    entries = [entry for entry in context.catalog.entries.by_id([entry_id]) if entry.source_id == source.id]
    if not entries or not entries[0].path.strip("/"):
        raise UsageError(msg("There is no such entry."))
    path = as_glob(entries[0].path).replace("\\", "?").replace("\n", "?")
    rule = path[:-1] + "[ ]" if path.endswith(" ") else path + "/" * (entries[0].type == FOLDER)
    edit(context, source.name, {"exclude": list(dict.fromkeys([*source.options.exclude, rule]))})
