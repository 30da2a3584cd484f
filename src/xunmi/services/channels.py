"""Adding, testing and removing the channels of alerts. Each takes what its product gives to be pasted."""

import re
import unicodedata
from typing import NamedTuple, TypedDict, Unpack
from urllib.parse import parse_qs, urlsplit

from msgspec.structs import replace

from xunmi.errors import NotFound, UsageError
from xunmi.messages import LANGUAGES, Message, msg, translatable
from xunmi.model.alerts import Channel, ChannelSecrets, ChannelSettings
from xunmi.services import Context, admin_only, alerting, sending

MAX_CHANNELS, MAX_RECIPIENTS = 20, 20
KINDS = {
    "email": msg("E-mail"),
    "wecom": msg("WeCom"),
    "dingtalk": msg("DingTalk"),
    "feishu": msg("Feishu"),
    "webhook": msg("Webhook"),
}
SECURITIES = ("tls", "starttls", "none")
_TLS_PORT = 465
_MAX_SITE_LENGTH, _MAX_LENGTH = 200, 2000
_NAME = re.compile(r"[^\x00-\x1f\x7f/\\\"'\ud800-\udfff]{1,40}")
_HOST = re.compile(r"[a-z0-9_](?:[a-z0-9_.-]{0,252})|[0-9a-f:]{2,45}")
_MAILBOX = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._+-]{0,63}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){1,9}")


class _Robot(NamedTuple):
    host: str
    path: str
    parameter: str
    """The one that holds the token. Without one, the token ends the path."""
    token: str

    @property
    def example(self) -> str:
        return f"https://{self.host}{self.path}{f'?{self.parameter}=' if self.parameter else '/'}…"


ROBOTS = {
    "wecom": _Robot("qyapi.weixin.qq.com", "/cgi-bin/webhook/send", "key", "[A-Za-z0-9_-]{8,200}"),
    "dingtalk": _Robot("oapi.dingtalk.com", "/robot/send", "access_token", "[A-Za-z0-9]{8,200}"),
    "feishu": _Robot("open.feishu.cn", "/open-apis/bot/v2/hook", "", "[A-Za-z0-9_-]{8,200}"),
}


class ChannelChanges(TypedDict, total=False):
    """What is missing or None stays as it is."""

    address: str | None
    password: str | None
    language: str | None
    site: str | None
    security: str | None
    user: str | None
    sender: str | None
    recipients: str | None
    """With commas or blanks between them."""


@admin_only
def all_channels(context: Context) -> list[Channel]:
    return context.catalog.channels.all()


@admin_only
def find(context: Context, name: str) -> Channel | None:
    return next((each for each in context.catalog.channels.all() if each.name == name.strip()), None)


@admin_only
def named(context: Context, name: str) -> Channel:
    if not (channel := find(context, name)):
        raise NotFound(msg('There is no channel "{name}".', name=name))
    return channel


@admin_only
def save(context: Context, kind: str, name: str, **changes: Unpack[ChannelChanges]) -> Channel:
    """Adds a channel, or changes the one with this name. A password stays with its address and account."""
    if kind not in KINDS:
        raise UsageError(
            msg('A channel is one of {kinds}, not "{kind}".', kinds=", ".join(KINDS), kind=kind[:40])
        )
    if not _NAME.fullmatch(name := name.strip() or kind):
        raise UsageError(msg("A channel's name has 1 to 40 characters, without slashes or quotes."))
    channels = context.catalog.channels
    with context.catalog.database.transaction():
        if (old := find(context, name)) and old.settings.kind != kind:
            raise UsageError(taken(name))
        if not old and len(channels.all()) >= MAX_CHANNELS:
            raise UsageError(msg("There can be at most {most} channels.", most=MAX_CHANNELS))
        settings = _with_shared_choices(old.settings if old else ChannelSettings(name, kind, ""), changes)
        secrets = (old and channels.secrets(old)) or ChannelSecrets()
        settings, secrets = (_for_mail if kind == "email" else _for_http)(settings, secrets, changes)
        channels.save(settings, secrets)
        context.audit("channel", f"{name} ({', '.join(settings.recipients) or settings.server})")
    return named(context, name)


def taken(name: str) -> Message:
    return msg('There is a channel "{name}" already. Choose another name.', name=name)


@admin_only
def test(context: Context, name: str) -> Message | None:
    """Sends a message now. Returns what went wrong, which the channel then also shows."""
    catalog, channel = context.catalog, named(context, name)
    said = msg("This channel works. It gets one message when a problem starts, and one when it is over.")
    notice = alerting.notice(catalog, channel, msg("a test message"), [said], "info")
    result = sending.send(channel.settings, catalog.channels.secrets(channel), notice)
    failures = 0 if result.delivered else channel.delivery.failures
    catalog.channels.note(channel.id, problem=result.problem, failures=failures)
    return result.problem


@admin_only
def remove(context: Context, name: str) -> None:
    with context.catalog.database.transaction():
        context.catalog.channels.remove(named(context, name).id)
        context.audit("remove-channel", name)


def _plain(typed: str) -> str:
    """As an input method or a chat window may have left it: full-width signs, and blanks around."""
    return unicodedata.normalize("NFKC", typed).replace("\u200b", "").strip().strip("\"'")


def _chosen(typed: str | None, old: str) -> str:
    return old if typed is None else _plain(typed)


def _server_of(url: str, schemes: tuple[str, ...]) -> str | None:
    """Its host and port, or None if it is no such address."""
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in schemes and parts.port != 0 and _HOST.fullmatch(parts.hostname or "")
    except ValueError:
        return None
    is_plain = len(url) <= _MAX_LENGTH and url.isprintable() and " " not in url
    return parts.netloc.rpartition("@")[2].lower() if is_sound and is_plain else None


def _with_shared_choices(old: ChannelSettings, changes: ChannelChanges) -> ChannelSettings:
    if (language := changes.get("language") or old.language) not in LANGUAGES:
        raise UsageError(msg("The language is one of {languages}.", languages=", ".join(LANGUAGES)))
    if site := _chosen(changes.get("site"), old.site):
        if (
            len(site) > _MAX_SITE_LENGTH
            or not _server_of(site, ("http", "https"))
            or set(site) & set("@?#<>")
        ):
            raise UsageError(msg("The address of this site is like https://search.example.edu/."))
        site = site.rstrip("/").removesuffix("/admin") + "/"
    return replace(old, language=language, site=site)


def _for_mail(
    old: ChannelSettings, secrets: ChannelSecrets, changes: ChannelChanges
) -> tuple[ChannelSettings, ChannelSecrets]:
    typed = _chosen(changes.get("address"), old.server).rstrip("/")
    url = typed if "://" in typed else f"smtp://{typed}"
    if not (server := _server_of(url, ("smtp", "smtps"))) or url.partition("://")[2].lower() != server:
        raise UsageError(msg("A mail server is a host and perhaps a port, such as smtp.example.edu:465."))
    port = urlsplit(url).port
    usual = "tls" if url.startswith("smtps") or port in (None, _TLS_PORT) else "starttls"
    chosen = changes.get("security")
    if (
        security := chosen or (chosen is None and server == old.server and old.security) or usual
    ) not in SECURITIES:
        raise UsageError(msg("The encryption is one of {kinds}.", kinds=", ".join(SECURITIES)))
    user = _chosen(changes.get("user"), old.user)
    is_same = (server, user) == (old.server, old.user) and (security != "none" or old.security == "none")
    password = (changes.get("password") or (secrets.password if is_same else "")) if user else ""
    if user and not password:
        raise UsageError(msg('Give the password of "{user}".', user=user[:100]))
    if not all(
        len(each) <= _MAX_LENGTH and each.isascii() and each.isprintable() for each in (user, password)
    ):
        raise UsageError(
            msg("A mail account and its password can hold only ASCII letters, digits and signs.")
        )
    typed_recipients = _chosen(changes.get("recipients"), " ".join(old.recipients))
    recipients = tuple(dict.fromkeys(re.findall(r"[^\s,;、]+", typed_recipients)))
    if not 1 <= len(recipients) <= MAX_RECIPIENTS:
        raise UsageError(msg("Give 1 to {most} recipients.", most=MAX_RECIPIENTS))
    if not (sender := _chosen(changes.get("sender"), old.sender) or (user if "@" in user else "")):
        raise UsageError(msg("Give the sender's address."))
    if wrong := next((each for each in (sender, *recipients) if not _MAILBOX.fullmatch(each)), None):
        raise UsageError(msg('"{typed}" is not an e-mail address.', typed=wrong[:100]))
    settings = replace(old, server=server, security=security, user=user, sender=sender, recipients=recipients)
    return settings, ChannelSecrets(password=password)


def _for_http(
    old: ChannelSettings, secrets: ChannelSecrets, changes: ChannelChanges
) -> tuple[ChannelSettings, ChannelSecrets]:
    """No error quotes the address, which is a secret."""
    if any(changes.get(name) for name in ("security", "user", "sender", "recipients")):
        raise UsageError(msg("Only e-mail has recipients, a sender, an account and a choice of encryption."))
    if (typed := _plain(changes.get("address") or "")) or not secrets.address:
        server = _server_of(typed, ("http", "https"))
        if other := next((k for k, each in ROBOTS.items() if each.host == server and k != old.kind), None):
            problem = translatable("That address is for {product}. Add a channel of that kind.")
            raise UsageError(msg(problem, product=KINDS[other]))
        if robot := ROBOTS.get(old.kind):
            server, typed = robot.host, _token(robot, typed, server)
        elif not server:
            raise UsageError(msg("A webhook's address is like https://hooks.example.edu/xunmi."))
        old, secrets = replace(old, server=server), ChannelSecrets(typed)
    if old.kind == "dingtalk" and (secret := _plain(changes.get("password") or "")):
        if not re.fullmatch("SEC[A-Za-z0-9]{8,200}", secret):
            raise UsageError(
                msg("A DingTalk robot's signing secret is letters and digits that start with SEC.")
            )
        secrets = replace(secrets, password=secret)
    return old, secrets


def _token(robot: _Robot, typed: str, server: str | None) -> str:
    """From the robot's address, or by itself."""
    token = typed
    if server == robot.host:
        url = urlsplit(typed)
        if not robot.parameter:
            token = url.path.rstrip("/").removeprefix(f"{robot.path}/")
        elif url.path.rstrip("/") == robot.path:
            token = parse_qs(url.query).get(robot.parameter, [""])[0]
    if not re.fullmatch(robot.token, token):
        raise UsageError(
            msg("Paste the robot's whole address, which is like {example}", example=robot.example)
        )
    return token
