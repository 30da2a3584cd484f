"""`xunmi move`: moves a home onto PostgreSQL and OpenSearch. Running it again finishes a killed move."""

import os
import shutil
import time
from collections.abc import Mapping
from contextlib import closing

from msgspec.structs import replace

from xunmi.catalog import has_embedded_catalog
from xunmi.catalog.copying import LEFT_BEHIND, alone_with, copy_catalog
from xunmi.catalog.database import is_held
from xunmi.catalog.sqlite import FILE
from xunmi.errors import HomeError, UsageError
from xunmi.index.repair import FOLDER, LEASE
from xunmi.messages import Advice, msg
from xunmi.model.status import Progress, Report
from xunmi.plugins import plugins_of
from xunmi.services.components import Components, open_index
from xunmi.settings import EMBEDDED, find_home, load_settings, save_settings


def move(given: str | os.PathLike[str] | None, changes: Mapping[str, object], progress: Progress) -> Report:
    """To where the settings say, once `changes` have been made to them.

    The settings are saved just before the database commits: from then on the home uses the new catalog or, if
    that never came to be, asks for another move.
    """
    started, home = time.monotonic(), find_home(given)
    old, new = load_settings(home), load_settings(home, changes)
    if not changes and new.catalog == new.index == EMBEDDED:
        raise UsageError(msg("Say where to: xunmi move --catalog postgresql://… --index opensearch://…"))
    embedded_here = has_embedded_catalog(home)
    if new.catalog != old.catalog != EMBEDDED and not embedded_here:
        raise UsageError(
            msg("The catalog is on PostgreSQL already. Move it with pg_dump, then change the setting.")
        )
    with closing(open_index(plugins_of(home), new, 0)) as index:
        index.stamp()  # Whatever is wrong with it shows before anything changes.
    notes: list[str] = []
    if ("catalog" in changes or not changes) and new.catalog != EMBEDDED and embedded_here:
        # Opening it upgrades an older catalog.
        Components(home, replace(old, catalog=EMBEDDED, cluster="")).close()
        with alone_with(home) as embedded:
            copied = copy_catalog(embedded, new.catalog, progress, lambda: save_settings(home, changes))
        # Only a move that was killed at its end has both made a copy and saved the settings.
        if not copied and new.catalog != old.catalog:
            raise HomeError(
                msg("That database holds an earlier copy of this catalog. Move into an empty one.")
            )
        kept = (home / FILE).replace(home / LEFT_BEHIND)
        notes.append(msg("The old catalog is kept as {file}. Delete it once all is well.", file=kept))
    with closing(Components(home, new)) as components:
        if not components.index_is_sound() and is_held(components.catalog.database.lease(LEASE)):
            raise HomeError(msg("The index is in use."), Advice("stop_commands_and_move"))
        save_settings(home, changes)
        components.settle(progress)
        entries = components.catalog.entries.count_searchable()
    if new.index != EMBEDDED:
        shutil.rmtree(home / FOLDER, ignore_errors=True)  # It would keep the words of what is later hidden.
    return Report("home", "moved", entries=entries, seconds=round(time.monotonic() - started, 2), notes=notes)
