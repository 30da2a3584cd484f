"""What can go wrong in a conversation with a server, and how to say so.

There are two kinds of failure. After a `REFUSED` one the connection is still in step, and asking again
is pointless. After a `BROKEN` one it is thrown away, and another connection may do better.
"""

import ftplib
import re

from xunmi.model import reasons
from xunmi.model.reasons import Reason

MAX_QUOTE_LENGTH = 200


class Unsendable(Exception):
    """The name holds a byte that would end the command and begin another."""


class TooLong(Exception):
    """The server sent more than we hold in memory. The connection is closed."""


REFUSED = (ftplib.error_perm, Unsendable, TooLong)
BROKEN = (OSError, EOFError, ftplib.error_temp, ftplib.error_reply, ftplib.error_proto)

_WANTS_TLS = re.compile(
    r"^(?:421|5\d\d).*(?:\b(?:TLS|SSL|AUTH|FTPS)\b|(?i:encrypt|clear ?text|secure (?:conn|chan|sess)))", re.S
)
_CROWDED = re.compile(
    r"too many|maximum|\bmax\b|limit|already (?:connected|logged)|only \w+ (?:session|connection)"
    r"|连接数|用户数|人数|連線數|人數",
    re.IGNORECASE,
)
_GUESSING = re.compile(r"fail|attempt|incorrect|invalid|wrong|tries|密码|密碼", re.IGNORECASE)


def wants_tls(reply: str) -> bool:
    """Whether a refusal is about sending in the clear, and not about the password."""
    return bool(_WANTS_TLS.search(reply)) and not _GUESSING.search(reply)


def wants_protection(reply: str) -> bool:
    """Whether a refusal under TLS is about commands that should have come first."""
    return reply.startswith("503") or "PROT" in reply or "PBSZ" in reply


def is_crowded(reply: str) -> bool:
    """Whether a refusal is about the number of connections, and not about the password."""
    text = quote(reply.encode("latin-1"))
    return not _GUESSING.search(text) and (reply.startswith("421") or bool(_CROWDED.search(text)))


def quote(words: bytes) -> str:
    """A server's words as one short printable line."""
    try:
        text = words.decode("utf-8")
    except UnicodeDecodeError:
        text = words.decode("gb18030", "replace")
    line = " ".join(text[: 4 * MAX_QUOTE_LENGTH].split())
    return "".join(char if char.isprintable() else "\ufffd" for char in line[:MAX_QUOTE_LENGTH])


def explain(error: Exception) -> Reason:
    """The failure as a clause: "the server answered 550 Permission denied"."""
    if error.args and isinstance(error.args[0], Reason):
        return error.args[0]
    if isinstance(error, ftplib.Error):
        return reasons.FTP_REPLY(reply=quote(str(error).encode("latin-1", "replace")).rstrip("."))
    if isinstance(error, TimeoutError):
        return reasons.FTP_TIMEOUT
    if isinstance(error, EOFError):
        return reasons.CONNECTION_CLOSED
    if isinstance(error, OSError):
        return reasons.CONNECTION_FAILED(cause=error.strerror or error)
    return reasons.as_reason(error)
