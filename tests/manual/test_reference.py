"""The generated pages, and the descriptions that they are made of."""

from typing import Annotated

import pytest
import typer

from scripts import build_reference
from tests.manual.pages import ROOT
from xunmi import hooks
from xunmi.catalog.migrations import current_format
from xunmi.cli.app import build_app
from xunmi.index.fields import FORMAT


def test_the_generated_pages_are_current():
    for file, text in build_reference.pages().items():
        assert file.read_text("utf-8") == text, "run: python scripts/build_reference.py"


def test_the_changelog_begins_with_the_current_formats():
    newest = (ROOT / "CHANGELOG.md").read_text("utf-8").split("\n## ")[1]
    assert f"Catalog format {current_format()}, index format {FORMAT}." in newest


def mute():
    pass


def terse(fast: Annotated[bool, typer.Option("--fast")] = False):
    """Has a description itself."""


@pytest.mark.parametrize(("command", "subject"), [(mute, "xunmi mute"), (terse, "--fast of xunmi terse")])
def test_what_has_no_description_is_named(command, subject):
    app = build_app()
    app.command()(command)
    with pytest.raises(ValueError, match=f"^{subject} has no description"):
        build_reference.commands(app)


def test_every_hook_has_a_description():
    described = {name: hook.__doc__ for name, hook in vars(hooks).items() if name.startswith("xunmi_")}
    assert described
    assert [name for name, description in described.items() if not description] == []
