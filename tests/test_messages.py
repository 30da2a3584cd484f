"""Every text for people has its Chinese, and every error can be translated."""

import ast
import errno
import os
import pickle
import re
from functools import cache
from pathlib import Path
from string import Formatter

import pytest
import typer
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

import xunmi
from xunmi import errors
from xunmi.cli.app import build_app
from xunmi.errors import NotFound, QueryError, UsageError
from xunmi.messages import CATALOGS, Advice, encode_json, known, msg, translate, translations

# One process parses the source for all of these tests.
pytestmark = pytest.mark.xdist_group("messages")

SOURCE = Path(xunmi.__file__).parent
# The functions that take templates, with the places of those among their arguments.
TEMPLATES_AT = {
    "msg": (0,),
    "translatable": (0,),
    "plural": (1, 2),
    "Wording": (0, 1),
    "Code": (1,),
    "_fixed": (1,),
}


@cache
def nodes():
    return [
        (file.relative_to(SOURCE).as_posix(), node)
        for file in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
    ]


def calls(*names):
    for file, node in nodes():
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in names:
            yield f"{file}:{node.lineno}", node


def texts_in(node):
    """The literals that an expression can give."""
    if isinstance(node, ast.IfExp):
        return texts_in(node.body) + texts_in(node.orelse)
    if isinstance(node, ast.BinOp):
        return texts_in(node.left) + texts_in(node.right)
    if isinstance(node, ast.JoinedStr):
        return ["".join(part.value for part in node.values if isinstance(part, ast.Constant))]
    return [node.value] if isinstance(node, ast.Constant) and isinstance(node.value, str) else []


def template_arguments():
    for place, call in calls(*TEMPLATES_AT):
        for at in TEMPLATES_AT[call.func.id]:
            yield from ((place, argument) for argument in call.args[at : at + 1])


def help_texts(command):
    context = command.context_class(command)
    for text in (command.help, *(parameter.help for parameter in command.get_params(context))):
        yield " ".join((text or "").split())
    for child in getattr(command, "commands", {}).values():
        yield from help_texts(child)


@cache
def templates():
    found = [text for _, argument in template_arguments() for text in texts_in(argument)]
    pages = [("templates/**.html", "jinja2")], {"templates/**.html": {"silent": "false"}}
    for _, _, message, _, _ in extract_from_dir(SOURCE / "web", *pages):
        found += message[:2] if isinstance(message, tuple) else [message]
    return set(filter(None, [*found, *help_texts(typer.main.get_command(build_app()))]))


@cache
def catalog_entries():
    entries = []
    for path in sorted((CATALOGS / "zh").glob("*.po")):
        with path.open("rb") as file:
            for entry in read_po(file):
                if entry.pluralizable:
                    entries += [(english, entry.string[0]) for english in entry.id]
                elif entry.id:
                    entries.append((entry.id, entry.string))
    return entries


def placeholders(template):
    named = {name for _, name, _, _ in Formatter().parse(template) if name is not None}
    return named | set(re.findall(r"%\(\w+\)s", template))


def test_every_template_has_its_chinese():
    assert sorted(templates() - translations("zh").keys()) == []


def test_every_translation_is_used():
    """What is looked up with `known` is a literal somewhere, or the system's words for an error."""
    literals = {text for _, node in nodes() if isinstance(node, ast.Constant) for text in texts_in(node)}
    used = templates() | literals | set(map(os.strerror, errno.errorcode))
    assert sorted(translations("zh").keys() - used) == []


def test_translations_keep_their_placeholders():
    # The singular may spell its number out.
    counts = {"count", "%(num)s"}
    assert [
        (english, chinese)
        for english, chinese in catalog_entries()
        if not placeholders(english) <= placeholders(chinese) <= placeholders(english) | counts
    ] == []


def test_the_catalogs_are_read_as_babel_reads_them_and_agree_with_each_other():
    assert sorted(set(catalog_entries()) ^ set(translations("zh").items())) == []


def test_no_template_is_put_together_at_run_time():
    assert [
        place for place, node in template_arguments() if isinstance(node, ast.JoinedStr | ast.BinOp)
    ] == []


def test_no_error_is_raised_and_nothing_is_printed_with_a_bare_string():
    kinds = {"XunmiError"}
    classes = [node for _, node in nodes() if isinstance(node, ast.ClassDef)]
    while more := {each.name for each in classes if kinds & set(map(ast.unparse, each.bases))} - kinds:
        kinds |= more
    assert {"SourceBusy", "NoSuchIndex"} <= kinds
    assert [
        place
        for place, call in calls(*kinds, "say", "warn")
        for text in (texts_in(call.args[0]) if call.args else ())
        if re.search("[A-Za-z]{2}", text.removeprefix("xunmi: "))
    ] == []


def test_no_advice_for_a_page_is_a_command():
    for_pages = [text for _, call in calls("Wording") for node in call.args[1:2] for text in texts_in(node)]
    assert len(for_pages) > 3
    assert [text for text in for_pages if "xunmi " in text + translations("zh").get(text, "")] == []


def test_an_error_keeps_its_message_and_advice_through_pickling():
    error = NotFound(msg('There is no user "{name}".', name="li"), Advice("see_plugins"))
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), copy.advice) == (NotFound, error.advice)
    assert str(copy) == 'There is no user "li". See: xunmi plugins'
    assert translate(copy.message, "zh") == "没有用户“li”。"
    query = pickle.loads(pickle.dumps(QueryError(msg("{name}: needs a value", name="type"), 4)))
    assert (str(query), query.position) == ("type: needs a value (at character 5)", 4)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_password_is_masked_in_every_language(language):
    inner = msg('There is no user "{name}".', name="ftp://li:secret@files.example/")
    error = UsageError(msg("Line {line}: {error}", line=3, error=inner))
    assert "ftp://li:…@files.example/" in translate(error.at_terminal(), language)


def test_the_systems_words_are_translated_where_they_are_known():
    assert translate(errors.disk_full("/h", os.strerror(errno.EACCES)).message, "zh").count("没有权限") == 1
    assert translate(known("550 {odd} words"), "zh") == "550 {odd} words"


def test_json_has_the_english():
    assert encode_json([msg('There is no user "{name}".', name="li")]) == b'["There is no user \\"li\\"."]'
