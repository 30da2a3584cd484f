"""Write docs/commands.md and docs/settings.md from the program itself: python scripts/build_reference.py

A command, option or setting that has no description stops it.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer

from xunmi.cli.app import build_app
from xunmi.settings import described

DOCS = Path(__file__).parents[1] / "docs"
NOTICE = "<!-- Made by scripts/build_reference.py. Edit that, or the descriptions in the source. -->"
COMMON_OPTIONS = ("--home", "--json")

COMMANDS = """\
# Commands

`xunmi COMMAND --help` says the same. Two options recur, and are shown only in each command's usage:

{common}

The commands speak Chinese where the locale is Chinese. To choose, set `LANGUAGE=zh` or `LANGUAGE=en`.
What `--json` prints is always in English.

{overview}

{sections}
"""

SETTINGS = """\
# Settings

Settings are in `xunmi.toml` in the home, and all are optional. [Sources](sources.md) are not among them.

```toml
inside_networks = ["127.0.0.0/8", "10.0.0.0/8", "198.51.100.0/24"]   # with a campus's public range
public_rate = 120
```

`XUNMI_<NAME>`, such as `XUNMI_PUBLIC_RATE`, overrides a setting, with commas between the items of a list.
An unknown name is refused, with the nearest right one. `serve` reads the file and the environment at
its start. [Four settings](admin.md#settings) can also be changed while it runs, unless those name them.

{settings}

[Access](access.md), [deployment](deployment.md) and [scale-out](scale-out.md) show them in use.

## The home

All data is in one folder: `--home`, else `XUNMI_HOME`, else the platform's data folder.
Keep it on a local disk, and [back it up](backup.md).

| System | Data folder |
|---|---|
| Linux | `~/.local/share/xunmi` |
| macOS | `~/Library/Application Support/xunmi` |
| Windows | `%LOCALAPPDATA%\\xunmi` |

| In the home | What it is |
|---|---|
| `catalog.db` | Sources, entries and their text; users, statistics and the audit log |
| `index/` | Derived from the catalog. If it is lost or damaged, the next command rebuilds it. |
| `secret.key` | The key to stored passwords |
| `plugins/` | Your [plugins](plugins.md) |
| `xunmi.toml` | The settings |
"""


def required(description: str | None, subject: str) -> str:
    if not description or not description.strip():
        raise ValueError(f"{subject} has no description.")
    return " ".join(description.split())


def escaped(text: str) -> str:
    """Plain text, as Markdown shows it."""
    return re.sub(r"([*<\\])", r"\\\1", text)


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


def contexts(command: Any, name: str = "xunmi", parent: Any = None) -> Iterator[Any]:
    """Of a command and all below it that are not hidden."""
    context = command.context_class(command, info_name=name, parent=parent)
    yield context
    for name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from contexts(child, name, context)


def parameters(context: Any) -> dict[str, tuple[str, str]]:
    """The row of each argument and option, by its first name."""
    rows = {}
    for parameter in context.command.params:
        if record := parameter.get_help_record(context):
            required(parameter.help, f"{parameter.opts[0]} of {context.command_path}")
            # An argument's type says nothing, and an option's stands for its value.
            plain = r" <(?:list\[)?(\w+)\]?>"
            is_option = record[0].startswith("-")
            spelling = re.sub(plain, r" <\1>" if is_option else "", record[0])
            rows[parameter.opts[0]] = f"`{spelling}`", escaped(" ".join(record[1].split()))
    return rows


def summary(context: Any) -> str:
    return escaped(required(context.command.help, context.command_path))


def section(context: Any) -> str:
    rows = parameters(context)
    common = [f"[{rows.pop(option)[0].strip('`')}]" for option in COMMON_OPTIONS if option in rows]
    pieces = [piece for piece in context.command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    options = ["[OPTIONS]"] if any(name.startswith("-") for name in rows) else []
    usage = " ".join([context.command_path, *options, *common, *pieces])
    parts = [f"## `{context.command_path}`", summary(context), f"```text\n{usage}\n```"]
    if rows:
        parts.append(table(("Parameter", "Meaning"), rows.values()))
    return "\n\n".join(parts)


def commands(app: typer.Typer) -> str:
    every = list(contexts(typer.main.get_command(app)))
    rows = {name: row for context in reversed(every) for name, row in parameters(context).items()}
    top = [context for context in every if context.parent is every[0]]
    return COMMANDS.format(
        common=table(("Option", "Meaning"), (rows[option] for option in COMMON_OPTIONS)),
        overview=table(
            ("Command", "What it does"),
            ((f"[`{each.info_name}`](#xunmi-{each.info_name})", summary(each)) for each in top),
        ),
        sections="\n\n".join(map(section, every)),
    )


def settings() -> str:
    rows = (
        (f"`{name}`", f"`{json.dumps(default)}`", required(description, f"The setting {name}"))
        for name, default, description in described()
    )
    return SETTINGS.format(settings=table(("Setting", "Default", "Meaning"), rows))


def pages() -> dict[Path, str]:
    texts = {"commands.md": commands(build_app()), "settings.md": settings()}
    return {DOCS / name: f"{NOTICE}\n\n{text}" for name, text in texts.items()}


if __name__ == "__main__":
    for file, text in pages().items():
        file.write_text(text, "utf-8", newline="\n")
