"""Sends one message through one channel, with Apprise.

Apprise tells why a message failed only in its log, which also holds tokens and whole messages. So its records
are kept from every other handler, and the cause is worded here, from exceptions and numbers alone.
"""

import logging
import re
import sys
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, NamedTuple
from urllib.parse import quote, urlsplit

from xunmi.catalog.secrets import KEY_FILE
from xunmi.errors import WRONG_PASSWORD
from xunmi.messages import Message, known, labelled, msg, sentences
from xunmi.model.alerts import ChannelSecrets, ChannelSettings

if TYPE_CHECKING:
    from apprise.plugins.base import NotifyBase

TIMEOUT_SECONDS = 10
"""For the connection, and for each answer."""
Tone = Literal["info", "success", "warning"]
_MODES = {"tls": "ssl", "starttls": "starttls", "none": "insecure"}
_NUMBER = re.compile(r"\b(?:error|code)=(-?\d{1,12})")
# With these, DingTalk and Feishu refuse a message that a robot's security settings do not allow.
_SECURITY_CODES = {310000, 19021, 19022, 19024}


class Notice(NamedTuple):
    title: str
    body: str
    tone: Tone


class Result(NamedTuple):
    delivered: bool
    """To one recipient at least."""
    problem: Message | None = None
    login_refused: bool = False


class _Logged(NamedTuple):
    level: int
    text: str
    error: BaseException | None


_log_of_this_send: ContextVar[list[_Logged] | None] = ContextVar("log_of_this_send", default=None)


def _keep(record: logging.LogRecord) -> bool:
    """A filter. It passes on only what another user of Apprise in this process has logged."""
    if (log := _log_of_this_send.get()) is None:
        return logging.getLogger().isEnabledFor(record.levelno)
    log.append(_Logged(record.levelno, record.getMessage(), sys.exception()))
    return False


def send(settings: ChannelSettings, secrets: ChannelSecrets | None, notice: Notice) -> Result:
    if secrets is None:
        return Result(
            False, msg("Its secrets cannot be read without {file}. Give them again.", file=KEY_FILE)
        )
    from apprise import NotifyFormat, NotifyType

    logger, log = logging.getLogger("apprise"), list[_Logged]()
    logger.addFilter(_keep)
    logger.setLevel(logging.DEBUG)
    token = _log_of_this_send.set(log)
    try:
        if _service(settings, secrets).notify(
            title=notice.title,
            body=notice.body,
            notify_type=NotifyType(notice.tone),
            body_format=NotifyFormat.TEXT,
        ):
            return Result(True)
    except Exception as error:
        log.append(_Logged(logging.ERROR, "", error))
    finally:
        _log_of_this_send.reset(token)
    return _failure(settings, log)


def _service(settings: ChannelSettings, secrets: ChannelSecrets) -> "NotifyBase":
    """Made directly: going by one of Apprise's addresses would load all of its services."""
    from apprise import AppriseAsset
    from apprise.plugins import custom_json, dingtalk, email, feishu, wecombot

    given: dict[str, Any] = {"cto": TIMEOUT_SECONDS, "rto": TIMEOUT_SECONDS, "redirect": False}
    if settings.kind == "email":
        server = urlsplit(f"//{settings.server}")
        given |= {"smtp_host": server.hostname, "port": server.port, "secure_mode": _MODES[settings.security]}
        # Apprise takes a login to be quoted as in an address.
        given |= {"user": quote(settings.user, ""), "password": quote(secrets.password, "")}
        given |= {"from_addr": f"Xunmi <{settings.sender}>", "targets": list(settings.recipients)}
    elif settings.kind == "webhook":
        url = urlsplit(secrets.address)
        given |= {"host": url.netloc.rpartition("@")[2], "secure": url.scheme == "https"}
        given |= {"user": url.username, "password": url.password}
        given["fullpath"] = url.path + f"?{url.query}" * bool(url.query)
    elif settings.kind == "wecom":
        given["key"] = secrets.address
    else:
        given |= {"token": secrets.address, "secret": secrets.password}
    services: dict[str, Any] = {
        "email": email.NotifyEmail,
        "wecom": wecombot.NotifyWeComBot,
        "dingtalk": dingtalk.NotifyDingTalk,
        "feishu": feishu.NotifyFeishu,
        "webhook": custom_json.NotifyJSON,
    }
    service: NotifyBase = services[settings.kind](asset=AppriseAsset(app_id="Xunmi"), **given)
    return service


def _failure(settings: ChannelSettings, log: list[_Logged]) -> Result:
    import smtplib

    server = settings.server
    error = next((each.error for each in log if each.error), None)
    if isinstance(error, smtplib.SMTPAuthenticationError):
        refused = msg(WRONG_PASSWORD, address=server, user=settings.user)
        hint = msg("Many mail services want an authorization code in place of the password.")
        return Result(False, known(sentences(refused, hint)), login_refused=True)
    if error:
        # Those who have got it must not get it again with each try for the others.
        some = any(each.level == logging.INFO and each.text.startswith("Sent") for each in log)
        return Result(some, labelled(server, _cause(error)))
    warnings = " ".join(each.text for each in log if each.level >= logging.WARNING)
    if not (match := _NUMBER.search(warnings)):
        return Result(False, msg("{server} did not take the message.", server=server))
    said = msg("{server} refused the message with the code {code}.", server=server, code=match[1])
    hint = msg("Check the robot's security settings.")
    return Result(False, known(sentences(said, hint if int(match[1]) in _SECURITY_CODES else "")))


def _cause(error: BaseException) -> Message:
    import smtplib
    import socket
    import ssl

    causes = [error]
    while (inner := causes[-1].__cause__ or causes[-1].__context__) and inner not in causes:
        causes.append(inner)
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return msg("It refuses mail to {recipient}.", recipient=", ".join(error.recipients))
    if isinstance(error, smtplib.SMTPSenderRefused):
        return msg("It refuses mail from {sender}, or wants a login.", sender=error.sender)
    if isinstance(error, smtplib.SMTPResponseException):
        return msg("It answered with the code {code}.", code=error.smtp_code)
    for kind, said in (
        (smtplib.SMTPNotSupportedError, msg("It does not offer this encryption, or no login with it.")),
        (ssl.SSLCertVerificationError, msg("Its certificate is not trusted.")),
        (ssl.SSLError, msg("No encrypted connection came about. Check the port and the encryption.")),
        (socket.gaierror, msg("There is no such host.")),
        (TimeoutError, msg("It did not answer in time. Check the port and the encryption.")),
        (ConnectionRefusedError, msg("It refuses connections. Check the port.")),
        (OSError, msg("It cannot be reached, or broke off the connection.")),
    ):
        if any(isinstance(each, kind) for each in causes):
            return said
    return msg("Sending failed ({kind}).", kind=type(error).__name__)
