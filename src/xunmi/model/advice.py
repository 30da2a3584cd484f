"""The words of each code of advice: a command for a terminal, and a link or a button for a page."""

import shlex
from urllib.parse import quote

from xunmi.messages import Advice, Message, Wording, sentences
from xunmi.model import reasons

ADVICE = {
    "restore_backup": Wording("Bring a backup back into an empty folder: xunmi restore FILE --home FOLDER"),
    "list_sources": Wording("List them with: xunmi sources", "See all sources", "admin/"),
    "see_plugins": Wording("See: xunmi plugins"),
    "stop_commands": Wording("Stop xunmi serve and other commands first."),
    "stop_commands_and_move": Wording("Stop xunmi serve and other commands, then move it."),
    "move_catalog": Wording("Take them along with: xunmi move"),
    "reindex": Wording("Rebuild it with: xunmi reindex"),
    "choose_home": Wording("Choose another with --home."),
    "run_as_owner": Wording("Run this as that user: sudo -u '#{owner}' xunmi …"),
    "import_file": Wording("Give its folder, or use: xunmi import", "Give its folder."),
    "give_password": Wording("Put it in XUNMI_PASSWORD.", "Fill in the password."),
    "move_password": Wording(
        "Put it before the host, as in an FTP address, or in XUNMI_PASSWORD.",
        "Leave the password out of it, and fill it in below.",
    ),
    "escape_password": Wording(
        "Write each @ in its password or path as %40 and each / in its password as %2F, "
        "or leave the password out and put it in XUNMI_PASSWORD.",
        "Leave the password out of it, and fill it in below.",
    ),
    "run_agent": Wording(
        "An FTP server is watched by running xunmi agent on it.",
        "An FTP server is watched by an agent, which is set up on the source's page.",
    ),
    "limit_crawl": Wording("Give it a --depth or a --url-filter.", "Give it a --depth."),
}


def wording_of(advice: Advice) -> Wording:
    return ADVICE.get(advice.code) or reasons.ADVICE[advice.code]


def at_terminal(advice: Advice) -> Message:
    quoted: dict[str, object] = {name: shlex.quote(value) for name, value in advice.arguments.items()}
    return Message(wording_of(advice).terminal, quoted)


def with_advice(problem: str, advice: Advice | None) -> str:
    """The problem, followed by its advice as a command."""
    return sentences(problem, at_terminal(advice)) if advice else problem


def on_page(advice: Advice) -> tuple[Message, str, str]:
    """The words, the link and the action, of which any may be empty."""
    wording = wording_of(advice)
    link = wording.link.format_map({name: quote(value, safe="") for name, value in advice.arguments.items()})
    return Message(wording.page, dict(advice.arguments)), link, wording.action
