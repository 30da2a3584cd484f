"""`xunmi backups`: the backups that `serve` makes on a schedule."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from xunmi.cli.options import Home, Json, open_engine
from xunmi.cli.output import indented, say, say_json, say_result, warn
from xunmi.cli.progress import Display
from xunmi.messages import msg, sentences
from xunmi.model.units import show_moment, show_size, show_time

app = Typer(help="Have xunmi serve make verified backups on a schedule.", no_args_is_help=True)


@app.command()
def schedule(
    folder: Annotated[Path | None, Argument(help="Where to write them. Default: as before.")] = None,
    every: Annotated[
        str | None, Option(help="A time of day, a duration or a cron line. Default: 02:00.")
    ] = None,
    keep: Annotated[int | None, Option(help="How many to keep. Default: 7.")] = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Set or change the schedule. The first backup into a folder is due at once."""
    from xunmi.services import scheduled_backups as backups

    with open_engine(home) as engine:
        context = engine.context()
        old = backups.status(context).plan if folder else backups.required_plan(context)
        old = old or backups.Plan("", backups.DEFAULT_EVERY, backups.DEFAULT_KEEP)
        where = str(folder.absolute()) if folder else old.folder
        plan = backups.schedule(context, where, every or old.every, old.keep if keep is None else keep)
        warnings = backups.status(context).warnings
    said = msg("While xunmi serve runs, it backs up to {folder}.", folder=plan.folder)
    say_result(json, plan, sentences(said, _rule(plan.every, plan.keep)))
    for warning in warnings:
        warn(warning)


def _rule(every: str, keep: int) -> str:
    return msg("Schedule: {every}. Backups kept: {keep:,}.", every=every, keep=keep)


@app.command()
def now(home: Home = None, json: Json = False) -> None:
    """Make and verify one of those backups now, and delete those that are then too many."""
    from xunmi.services.scheduled_backups import make

    with open_engine(home) as engine, Display() as display:
        made = make(engine.context(), display)
    result = {"file": made.file, "size": made.size, "seconds": made.seconds, "deleted": made.deleted}
    say_result(json, result, *(note.text for note in made.notes if note.level == "ok"))
    for note in made.notes:
        if note.level != "ok":
            warn(note.text)


@app.command("list")
def list_(home: Home = None, json: Json = False) -> None:
    """Show the schedule, the last good backup, and those in the folder."""
    from xunmi.services import scheduled_backups

    with open_engine(home) as engine:
        status = scheduled_backups.status(engine.context())
        if json:
            files = [{"file": f.file, "size": f.size, "made": show_moment(f.made)} for f in status.files]
            good, next_ = status.last_good and status.last_good.file, show_moment(status.next)
            say_json(
                {
                    "schedule": status.plan,
                    "last_good": good,
                    "failure": status.failure,
                    "next": next_,
                    "files": files,
                }
            )
            return
        say(_rule(status.plan.every, status.plan.keep) if status.plan else msg("No backups are scheduled."))
        for each in status.files:
            say(indented(f"{show_time(each.made)}  {show_size(each.size):>7}  {each.file}"))
        if status.last_good:
            say(msg("The last good backup is from {moment}.", moment=show_time(status.last_good.made)))
        if status.next:
            say(msg("The next is due at {moment}.", moment=show_time(status.next)))
    if status.failure:
        warn(sentences(msg("The last backup has failed."), status.failure))
    for warning in status.warnings:
        warn(warning)


@app.command()
def off(home: Home = None, json: Json = False) -> None:
    """End the schedule. The files stay."""
    from xunmi.services.scheduled_backups import unschedule

    with open_engine(home) as engine:
        unschedule(engine.context())
    say_result(json, {"schedule": None}, msg("No backups are scheduled."))
