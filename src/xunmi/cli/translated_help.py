"""The command's help and its parser's complaints in another language than English.

Typer has no translations, and wraps lines as if every character were one column wide. An English command
never loads this module.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import typer
from typer._click import Context, HelpFormatter, exceptions

from xunmi.cli.output import localized, warn, width_of
from xunmi.messages import known, msg, sentences

# A line may end after a word or a Chinese character, but not before punctuation.
_UNBREAKABLE = re.compile(r"[（“]?(?:\[.*?\]|[!-~]+|.)[，。、；：？）”]* *")
_TYPERS_NOTES = re.compile(r"(.*?) *(?:\[(?:default: (.*)|(required))\])?", re.DOTALL)
_HEADINGS = {"Arguments": msg("Arguments:"), "Options": msg("Options:"), "Commands": msg("Commands:")}
_MAX_FIRST_COLUMN = 30


def _translated(text: str) -> str:
    return localized(known(" ".join(text.split())))


def _wrapped(text: str, width: int) -> Iterator[str]:
    line = ""
    for piece in _UNBREAKABLE.findall(text):
        if line and width_of(line + piece.rstrip()) > width:
            yield line.rstrip()
            line = ""
        line += piece
    yield line


def _explanation(english: str) -> str:
    """Of a parameter, to which typer has added its default, or that it is required."""
    text, default, required = _TYPERS_NOTES.fullmatch(english).groups()  # type: ignore[union-attr]
    note = msg("[required]") if required else default and msg("[default: {value}]", value=default)
    return localized(sentences(_translated(text), note))


class _Formatter(HelpFormatter):
    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        self.write(localized(msg("Usage: {command}", command=f"{prog} {args}")) + "\n")

    def write_heading(self, heading: str) -> None:
        self.write(localized(_HEADINGS.get(heading, heading)) + "\n")

    def write_text(self, text: str) -> None:
        for line in _wrapped(_translated(text), self.width - self.current_indent):
            self.write(" " * self.current_indent + line + "\n")

    def write_dl(
        self, rows: Sequence[tuple[str, str]], col_max: int = _MAX_FIRST_COLUMN, col_spacing: int = 2
    ) -> None:
        margin = self.current_indent + min(max(len(name) for name, _ in rows), col_max) + col_spacing
        for name, text in rows:
            start = " " * self.current_indent + name
            if len(start) + col_spacing > margin:
                self.write(start + "\n")
                start = ""
            for line in _wrapped(_explanation(text), self.width - margin):
                self.write((start.ljust(margin) + line).rstrip() + "\n")
                start = ""


class _Context(Context):
    formatter_class = _Formatter


def _prepare(command: Any) -> None:
    command.context_class = _Context
    command.short_help = command.help  # Or typer would cut the English short, and it would not be found.
    for child in getattr(command, "commands", {}).values():
        _prepare(child)


def _complaint(error: exceptions.UsageError) -> str:
    """The details of a wrong value, and the rarer complaints, stay in typer's English."""
    if isinstance(error, exceptions.NoSuchOption):
        nearest = [msg('Did you mean "{nearest}"?', nearest=each) for each in error.possibilities or ()]
        return sentences(msg("There is no option {name}.", name=error.option_name), *nearest[:1])
    if isinstance(error, exceptions.BadParameter) and error.param:
        name = error.param.opts[0]
        if isinstance(error, exceptions.MissingParameter):
            return msg("{name} is missing.", name=name)
        return msg("The value of {name} is wrong: {cause}", name=name, cause=error.message)
    if error.ctx and hasattr(error.ctx.command, "commands") and not error.ctx.invoked_subcommand:
        return msg("The name of the command is missing or wrong.")
    return msg("The command is wrong: {cause}", cause=error.format_message())


def run_translated(app: Any, **options: Any) -> None:
    """Does what calling `app` does, with the same exit codes."""
    _prepare(command := typer.main.get_command(app))
    try:
        sys.exit(command.main(standalone_mode=False, **options))
    except exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except exceptions.UsageError as error:
        warn("xunmi: " + localized(_complaint(error)))
        warn(msg("See: {command} --help", command=error.ctx.command_path if error.ctx else "xunmi"))
        sys.exit(error.exit_code)
    except typer.Abort:
        warn(msg("Stopped."))
        sys.exit(1)
