"""Markdown as it is rendered, without its signs. The addresses of its links follow the text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.token import Token

from xunmi.extract.document import Document, Raw, Unreadable
from xunmi.extract.html import read_html
from xunmi.extract.plain import read_plain

#: The parser takes about a second for this much. What follows keeps its signs.
MAX_RENDERED_CHARACTERS = 500_000
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
_PARSER.normalizeLink = str  # type: ignore[method-assign,assignment]
_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*\n([\w-]+[ \t]*[:=].*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_PROPERTY = re.compile(r"(?m)^[ \t]*(?:- )?(?:([\w-]+)[ \t]*[:=](?!//))?[ \t]*(.*)")
# CommonMark sees no emphasis in `**注意：**请`, but the editors that Chinese is written in do.
_EMPHASIS = re.compile(r"(\*\*|~~|(?<![A-Za-z0-9=])==)(?=\S)(.{1,200}?)(?<=\S)\1")
_CHECK_BOX = re.compile(r"^\[[ xX]\] |^\[![A-Z]+\]|^\[TOC\]$")
_NOTE_MARK = re.compile(r"\[\^[\w-]{1,30}\]:?")
_NOTE = re.compile(r"(?m)^\[\^[\w-]{1,30}\]:")
_BREAK_TAG = re.compile(r"(?i)</?(?:br|p|div|li|td|th)\b")
# Others, such as the `<String>` of `List<String>`, were meant as text.
_INLINE_TAG = re.compile(
    r"(?i)<!|</?(?:a|abbr|b|big|center|cite|code|del|em|font|i|img|ins|kbd|mark|s|small|span|strong|sub|sup|u)\b"
)


def read_markdown(raw: Raw) -> Document | Unreadable:
    if isinstance(plain := read_plain(raw), Unreadable):
        return plain
    text, title, properties = plain.text.replace("\r\n", "\n").replace("\r", "\n"), "", []
    if front := _FRONT_MATTER.match(text):
        properties = [(key, value.strip("\"'[]|> \t")) for key, value in _PROPERTY.findall(front[2])]
        text, title = text[front.end() :], dict(properties).get("title", "")
    end = (
        len(text)
        if len(text) <= MAX_RENDERED_CHARACTERS
        else text.rfind("\n", 0, MAX_RENDERED_CHARACTERS) + 1
    )
    # To the parser, a footnote of one word would be the address of a link.
    tokens = _PARSER.parse(_NOTE.sub("\n", text[:end]))
    addresses: list[str] = []
    blocks = [block for each in _blocks(tokens, addresses) if (block := each.strip())]
    if not title and tokens and tokens[0].type == "heading_open":
        title = _inline(tokens[1].children or (), [])
    body = "\n\n".join(blocks)
    rest = [text[end:], *(value for _, value in properties if value not in body), *dict.fromkeys(addresses)]
    return Document("\n\n".join(filter(None, [body, *rest])), title)


def _blocks(tokens: Sequence[Token], addresses: list[str]) -> Iterator[str]:
    for token in tokens:
        if token.type == "inline":
            yield _CHECK_BOX.sub("", _inline(token.children or (), addresses))
        elif token.type == "html_block":
            yield read_html(Raw(token.content.encode(errors="replace"), charset="utf-8")).text
        else:
            yield token.content


def _inline(tokens: Sequence[Token], addresses: list[str]) -> str:
    """A pair of signs that the parser has left may have a link or other emphasis between them."""
    return "".join(
        "".join(token.content for token in run)
        if is_code
        else _NOTE_MARK.sub("", _EMPHASIS.sub(r"\2", _prose(run, addresses)))
        for is_code, run in groupby(tokens, lambda token: token.type == "code_inline")
    )


def _prose(tokens: Iterable[Token], addresses: list[str]) -> str:
    pieces = []
    for token in tokens:
        if token.type in ("softbreak", "hardbreak"):
            pieces.append("\n")
        elif token.type == "image":
            pieces.append(_inline(token.children or (), addresses))
        elif token.type == "html_inline" and _BREAK_TAG.match(token.content):
            pieces.append("\n\n")
        elif token.type == "link_open":
            if token.markup != "autolink" and not (address := str(token.attrs["href"])).startswith("#"):
                addresses += address, str(token.attrs.get("title", ""))
        elif token.type != "html_inline" or not _INLINE_TAG.match(token.content):
            pieces.append(token.content)
    return "".join(pieces)
