import subprocess
import sys
from pathlib import Path

import typer
from typer._coercion import build_runtime_param

from xunmi.cli.app import build_app
from xunmi.cli.plain_values import _PlainValues

TYPED = ("", "7", "007", "-1", "1.5", "１２", "9" * 5000, "smart", "name", "Name", "a\udcffb", ".", __file__)


def parameters(command):
    yield from command.params
    for child in getattr(command, "commands", {}).values():
        yield from parameters(child)


def outcome(converter, value, param):
    try:
        return converter.coerce(value, param, None)
    except typer.BadParameter as error:
        return "refused", error.message


def test_every_parameter_gets_the_value_or_the_complaint_that_typer_would_give():
    for param in parameters(typer.main.get_command(build_app())):
        typers = build_runtime_param(param.type_descriptor)
        typed = [(value,) for value in TYPED] if param.multiple or param.nargs == -1 else TYPED
        for value in (None, param.default, *typed):
            assert outcome(_PlainValues(), value, param) == outcome(typers, value, param), (param, value)


def test_a_command_loads_neither_pydantic_nor_the_other_commands(home, real_starts):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "xunmi",
        "ls",
        "none",
        "--limit",
        "1",
        "--home",
        home,
    ]
    imports = subprocess.run(command, capture_output=True, text=True, cwd=Path(home).parent).stderr
    assert "xunmi.engine" in imports
    assert "pydantic" not in imports
    assert "xunmi.cli.progress" not in imports
