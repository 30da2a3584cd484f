"""Makes logged-in connections to one server, each set up by what the server announces in `FEAT`."""

import codecs
import ftplib
import re
import socket
import ssl
from contextlib import suppress
from enum import Enum, auto

from xunmi.errors import WRONG_PASSWORD, LoginRefused, SourceBusy, SourceError
from xunmi.messages import msg, translatable
from xunmi.model.reasons import Reason
from xunmi.model.source import Login, Options
from xunmi.sources.connections import CROWDED_OUT, TURNED_AWAY, Dialer, quote
from xunmi.sources.ftp.connection import BROKEN, REFUSED, Connection, Trust, explain, is_sendable
from xunmi.sources.ftp.paths import Address, current_folder
from xunmi.sources.ftp.transfer import TlsRequired
from xunmi.sources.tree import Throttle

_FACTS = ("TYPE", "SIZE", "MODIFY")

Features = dict[str, str]
"""Each name with its parameters, in upper case."""

PLAIN_PORT = 21
IMPLICIT_PORT = 990
#: An ftps:// server that is silent for this many seconds is taken to be waiting for a handshake.
GREETING_SECONDS = 1.5

_ANONYMOUS = Login("anonymous", "xunmi@")
_WANTS_TLS = re.compile(
    r"^(?:421|5\d\d).*(?:\b(?:TLS|SSL|AUTH|FTPS)\b|(?i:encrypt|clear ?text|secure (?:conn|chan|sess)))", re.S
)
_CROWDED = re.compile(
    r"too many|maximum|\bmax\b|limit|already (?:connected|logged)|only \w+ (?:session|connection)"
    r"|连接数|用户数|人数|連線數|人數",
    re.IGNORECASE,
)
_GUESSING = re.compile(r"fail|attempt|incorrect|invalid|wrong|tries|密码|密碼", re.IGNORECASE)

_NO_TLS = translatable("{address} does not offer TLS. Use ftp:// and no --pin to do without.")
_NO_TLS_FOR_DATA = translatable("{address} will not send files over TLS: {cause}.")
_WANTS_ACCOUNT = translatable("{address} asks for an account, which Xunmi cannot send.")
_LINE_BREAK = translatable("The login for {address} holds a line break, which FTP cannot send.")
_UNSPELLABLE = translatable("The login for {address} cannot be written in {encoding}.")


def _ask_features(connection: Connection) -> Features:
    lines = (connection.try_command("FEAT") or "").upper().split("\n")[1:-1]
    announced = (line.removeprefix("211-").split() for line in lines)
    return {words[0]: "".join(words[1:]) for words in announced if words}


def _choose_utf8(connection: Connection, features: Features, encoding: str | None) -> None:
    """Windows servers otherwise send their code page, with "?" for whatever it lacks."""
    if "UTF8" in features and codecs.lookup(encoding or "utf-8").name == "utf-8":
        if "CLNT" in features:
            connection.try_command("CLNT Xunmi")
        connection.try_command("OPTS UTF8 ON")


def _choose_facts(connection: Connection, features: Features) -> None:
    """RFC 3659 leaves it to the server which facts it lists unasked. It marks those with a star."""
    if set(features.get("MLST", "").split(";")).intersection(_FACTS):
        connection.try_command(f"OPTS MLST {';'.join(_FACTS)};")


class Security(Enum):
    PLAIN = auto()
    EXPLICIT = auto()
    IMPLICIT = auto()
    EITHER = auto()


class FtpDialer(Dialer[Connection]):
    """Remembers what the first connection learnt, so that later ones need fewer round trips."""

    refused, broken = REFUSED, BROKEN

    def __init__(self, address: Address, login: Login | None, options: Options) -> None:
        super().__init__(address.server, address.host, address.port or PLAIN_PORT, login)
        self.greeting = ""
        self.features: Features | None = None
        self.home: str | None = None
        self._address = address
        self._port = address.port
        self._login = login
        self._encoding = options.encoding
        self._security = Security.EITHER if address.secure or options.pin else Security.PLAIN
        self._trust = Trust(address.host, address.server, options.pin, old=options.old_tls)
        self._throttle = Throttle(options.bandwidth)

    def pinned_certificate(self) -> bytes | None:
        return self._trust.pinned_certificate

    def new_connection(self) -> Connection:
        return Connection(self._throttle, self._trust, self.patience)

    def explain(self, error: Exception) -> Reason:
        return explain(error)

    def note_break(self, error: BaseException) -> None:
        if isinstance(error, TlsRequired):
            self._require_tls()

    def _require_tls(self) -> None:
        if self._security is Security.PLAIN:
            self._security = Security.EXPLICIT

    def dial(self, connection: Connection) -> bool:
        self.check_not_refused()
        try:
            if not self._greet(connection):
                return False
            self._log_in(connection)
        except ssl.SSLCertVerificationError as error:
            connection.close()
            raise self._distrust(error.verify_message) from None
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if _wants_tls(str(error)) and not connection.is_secure and self._security is Security.PLAIN:
                self._require_tls()
                return False
            if _is_crowded(str(error)):
                raise SourceBusy(self._say(CROWDED_OUT, error)) from None
            raise SourceError(self._say(TURNED_AWAY, error)) from None
        if connection.is_secure:
            self._protect_data(connection)
        if self.features is None:
            self.features = _ask_features(connection)
        _choose_utf8(connection, self.features, self._encoding)
        _choose_facts(connection, self.features)
        connection.voidcmd("TYPE I")
        if self.home is None:
            self.home = current_folder(connection) or ""
        return True

    def _greet(self, connection: Connection) -> bool:
        self._reach(connection)
        guessing = self._security is Security.EITHER
        if guessing:
            silent = self._port == IMPLICIT_PORT or not _speaks_first(connection.sock)
            self._security = Security.IMPLICIT if silent else Security.EXPLICIT
        if self._security is Security.IMPLICIT:
            try:
                connection.start_tls()
            except (ssl.SSLError, TimeoutError) as error:
                if not guessing or isinstance(error, ssl.SSLCertVerificationError):
                    raise
                # It was a plain server after all, only slow to greet.
                self._security = Security.EXPLICIT
                return False
        self.greeting = _await_greeting(connection)
        if self._security is Security.EXPLICIT:
            if not _agrees_to_tls(connection):
                raise SourceError(msg(_NO_TLS, address=self.server))
            connection.start_tls()
        return True

    def _protect_data(self, connection: Connection) -> None:
        connection.try_command("PBSZ 0")
        try:
            connection.voidcmd("PROT P")
        except ftplib.error_perm as error:
            raise SourceError(self._say(_NO_TLS_FOR_DATA, error)) from None

    def _name_user(self, connection: Connection, user: str) -> str:
        """RFC 4217 lets a server want `PROT` before the login, or only after it."""
        try:
            return connection.sendcmd(f"USER {user}")
        except ftplib.error_perm as error:
            if not connection.is_secure or not _wants_protection(str(error)):
                raise
        self._protect_data(connection)
        return connection.sendcmd(f"USER {user}")

    def _reach(self, connection: Connection) -> None:
        port = self._port or PLAIN_PORT
        try:
            connection.reach(self._address.host, port)
        except (ConnectionError, TimeoutError):
            if self._port or not self._address.secure:
                raise
            port = IMPLICIT_PORT
            connection.reach(self._address.host, port)
        self._port = port

    def _distrust(self, reason: str) -> SourceError:
        # A failed handshake leaves no certificate to look at, so it takes a second connection.
        connection = self.new_connection()
        try:
            self._reach(connection)
            if self._security is Security.EXPLICIT:
                _await_greeting(connection)
                connection.sendcmd("AUTH TLS")
            return self._trust.distrust(connection.sock, reason)
        finally:
            connection.close()

    def _log_in(self, connection: Connection) -> None:
        user, password = self._spell_login(connection)
        reply = ""
        with self.one_password_at_a_time():
            try:
                reply = self._name_user(connection, user)
                if reply.startswith("3"):
                    connection.voidcmd(f"PASS {password}")
            except ftplib.Error as error:
                refusal = str(error)
                if refusal.startswith("332"):
                    raise SourceError(msg(_WANTS_ACCOUNT, address=self.server)) from None
                if _is_crowded(refusal) or (_wants_tls(refusal) and not connection.is_secure):
                    raise
                # vsftpd reports faults in its own set-up as "500 OOPS".
                if refusal.startswith("500 OOPS") or (refusal.startswith("4") and not reply):
                    raise
                raise self._login_refused() from None

    def _login_refused(self) -> LoginRefused:
        if self._login is None:
            return self.anonymous_refused()
        problem = msg(WRONG_PASSWORD, address=self.server, user=self._login.user)
        return LoginRefused(problem, self.login_advice())

    def _spell_login(self, connection: Connection) -> tuple[str, str]:
        """The one spelling that gets tried: a second guess would count as a wrong password."""
        login = self._login or _ANONYMOUS
        both = login.user + login.password
        if not is_sendable(both):
            raise LoginRefused(msg(_LINE_BREAK, address=self.server))
        encoding = self._encoding or "utf-8"
        if not both.isascii() and not self._encoding:
            features = _ask_features(connection)
            _choose_utf8(connection, features, None)
            if "UTF8" not in features and _is_gbk(self.greeting):
                encoding = "gb18030"
        try:
            user, password = login.user.encode(encoding), login.password.encode(encoding)
        except UnicodeEncodeError:
            raise LoginRefused(msg(_UNSPELLABLE, address=self.server, encoding=encoding)) from None
        return user.decode("latin-1"), password.decode("latin-1")

    def _say(self, template: str, error: Exception) -> str:
        """With the server's words as the cause, less the password if they repeat it."""
        password = self._login.password if self._login else ""
        reason = explain(error)
        cause = reason.replace(password, "…") if password and password in reason else reason
        return msg(template, address=self.server, cause=cause)


def _wants_tls(reply: str) -> bool:
    """Whether a refusal is about sending in the clear, and not about the password."""
    return bool(_WANTS_TLS.search(reply)) and not _GUESSING.search(reply)


def _wants_protection(reply: str) -> bool:
    """Whether a refusal under TLS is about commands that should have come first."""
    return reply.startswith("503") or "PROT" in reply or "PBSZ" in reply


def _is_crowded(reply: str) -> bool:
    """Whether a refusal is about the number of connections, and not about the password."""
    text = quote(reply.encode("latin-1"))
    return not _GUESSING.search(text) and (reply.startswith("421") or bool(_CROWDED.search(text)))


def _speaks_first(sock: socket.socket) -> bool:
    sock.settimeout(GREETING_SECONDS)
    with suppress(TimeoutError):
        sock.recv(1, socket.MSG_PEEK)
        return True
    return False


def _agrees_to_tls(connection: Connection) -> bool:
    """A 4xx is raised: a passing failure is no reason to do without. 334 asks for another mechanism."""
    with suppress(ftplib.error_perm):
        return connection.sendcmd("AUTH TLS").startswith("2")
    return False


def _await_greeting(connection: Connection) -> str:
    greeting = connection.getresp()
    # 120 asks us to wait for the real greeting.
    return connection.getresp() if greeting.startswith("1") else greeting


def _is_gbk(greeting: str) -> bool:
    raw = greeting.encode("latin-1")
    return "\ufffd" in raw.decode("utf-8", "replace") and "\ufffd" not in raw.decode("gb2312", "replace")
