"""The words of each code of advice: a command for a terminal, and a link or a button for a page."""

import shlex
from urllib.parse import quote

from xunmi.messages import Advice, Message, Wording

ADVICE = {
    "list_sources": Wording("List them with: xunmi sources", "See all sources", "admin/"),
    "see_plugins": Wording("See: xunmi plugins"),
}


def wording_of(advice: Advice) -> Wording:
    return ADVICE[advice.code]


def at_terminal(advice: Advice) -> Message:
    quoted: dict[str, object] = {name: shlex.quote(value) for name, value in advice.arguments.items()}
    return Message(wording_of(advice).terminal, quoted)


def on_page(advice: Advice) -> tuple[Message, str, str]:
    """The words, the link and the action, of which any may be empty."""
    wording = wording_of(advice)
    link = wording.link.format_map({name: quote(value, safe="") for name, value in advice.arguments.items()})
    return Message(wording.page, dict(advice.arguments)), link, wording.action
