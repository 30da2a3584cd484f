"""Commands for a whole home: backup, restore, doctor, move, export and plugins."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from xunmi.cli import on_stopping
from xunmi.cli.options import Home, Json, open_engine
from xunmi.cli.output import say, say_json, say_result, say_table, warn
from xunmi.cli.progress import Display, say_done
from xunmi.errors import CatalogDamaged
from xunmi.messages import encode_json, known, msg, translatable
from xunmi.model.units import show_size


def backup(
    file: Annotated[Path, Argument(help="The file to write. An earlier backup there is replaced.")],
    home: Home = None,
    json: Json = False,
) -> None:
    """Copy the home into one file, also while it serves. The index is left out, since it can be rebuilt."""
    from xunmi.services.backups import draft_of

    with open_engine(home) as engine:
        on_stopping.append(lambda: shutil.rmtree(draft_of(file), ignore_errors=True))
        made = engine.backup(file)
    size, seconds = show_size(made.size), made.seconds
    written = msg("Wrote {file}, {size}, in {seconds:.1f} s.", file=made.file, size=size, seconds=seconds)
    say_result(json, made, written)
    tell = warn if json else say
    tell(msg("Keep it private: it holds all stored text, and the key to the stored passwords."))


def restore(
    file: Annotated[Path, Argument(help="A file that xunmi backup has written.")],
    home: Home = None,
    json: Json = False,
) -> None:
    """Bring a backup back into an empty home. All of it can be found when this ends."""
    from xunmi.services import backups

    with Display() as display:
        report = backups.restore(home, file, display)
    say_done(json, report, translatable("Restored {entries} in {seconds:.1f} s."))


def doctor(home: Home = None, json: Json = False) -> None:
    """Check the catalog, the stored passwords, the disk and the index, and mend what can be mended."""
    from xunmi.services.doctor import DoctorReport, Finding

    try:
        with open_engine(home) as engine, Display() as display:
            report = engine.doctor(progress=display)
    except CatalogDamaged as error:
        report = DoctorReport.of(Finding("catalog", "failed", error.at_terminal()))
    if json:
        say_json(report)
    else:
        say_table([(known(each.check), known(each.verdict), each.message) for each in report.findings])
    if not report.ok:
        raise typer.Exit(1)


def move(
    catalog: Annotated[str | None, Option(metavar="URL", help="postgresql://user@host/database")] = None,
    index: Annotated[str | None, Option(metavar="URL", help="opensearch://host:9200, or embedded")] = None,
    shards: Annotated[int | None, Option(help="The parts of the new index.")] = None,
    replicas: Annotated[int | None, Option(help="Further copies of each part.")] = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Move the home onto PostgreSQL and OpenSearch, with no recrawl. Default: to where the settings say."""
    from xunmi.services import moving

    given = {"catalog": catalog, "index": index, "shards": shards, "replicas": replicas}
    changes = {name: value for name, value in given.items() if value is not None}
    with Display() as display:
        report = moving.move(home, changes, display)
    say_done(json, report, translatable("Moved {entries} in {seconds:.1f} s."))


def export(
    name: Annotated[str | None, Argument(help="A source's name. Default: all.")] = None,
    home: Home = None,
    json: Annotated[bool, Option("--json", hidden=True)] = False,
) -> None:
    """Print every entry with its text, as JSON Lines that import reads back."""
    with open_engine(home) as engine:
        for record in engine.export(name):
            sys.stdout.buffer.write(encode_json(record) + b"\n")


def plugins(
    clear: Annotated[bool, Option("--clear", help="Forget the failures so far.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """List the plugins, with their hooks and their last failure."""
    with open_engine(home) as engine:
        summaries = engine.plugins(clear_failures=clear)
    if json:
        say_json(summaries)
        return
    rows = [
        (each.name, each.origin, " ".join(hook.removeprefix("xunmi_") for hook in each.hooks))
        for each in summaries
    ]
    say_table([(msg("NAME"), msg("FROM"), msg("HOOKS")), *rows])
    for each in summaries:
        if each.problem:
            say(msg("{name} has failed in {problem}", name=each.name, problem=each.problem))
