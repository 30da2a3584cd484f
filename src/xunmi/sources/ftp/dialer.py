"""Makes logged-in connections to one server, each set up by what the server announces in `FEAT`."""

import codecs
import ftplib
import socket
import ssl
import threading
from contextlib import nullcontext, suppress
from enum import Enum, auto

from xunmi.errors import LoginRefused, SourceBusy, SourceError
from xunmi.messages import Advice, msg
from xunmi.model.source import Login, Options
from xunmi.sources.ftp.connection import Address, Connection, Trust, is_sendable
from xunmi.sources.ftp.paths import current_folder
from xunmi.sources.ftp.replies import explain, is_crowded, wants_protection, wants_tls
from xunmi.sources.tree import Throttle

_FACTS = ("TYPE", "SIZE", "MODIFY")

Features = dict[str, str]
"""Each name with its parameters, in upper case."""

PLAIN_PORT = 21
IMPLICIT_PORT = 990
#: An ftps:// server that is silent for this many seconds is taken to be waiting for a handshake.
GREETING_SECONDS = 1.5

_ANONYMOUS = Login("anonymous", "xunmi@")


def ask_features(connection: Connection) -> Features:
    lines = (connection.try_command("FEAT") or "").upper().split("\n")[1:-1]
    announced = (line.removeprefix("211-").split() for line in lines)
    return {words[0]: "".join(words[1:]) for words in announced if words}


def choose_utf8(connection: Connection, features: Features, encoding: str | None) -> None:
    """Windows servers otherwise send their code page, with "?" for whatever it lacks."""
    if "UTF8" in features and codecs.lookup(encoding or "utf-8").name == "utf-8":
        if "CLNT" in features:
            connection.try_command("CLNT Xunmi")
        connection.try_command("OPTS UTF8 ON")


def choose_facts(connection: Connection, features: Features) -> None:
    """RFC 3659 leaves it to the server which facts it lists unasked. It marks those with a star."""
    if set(features.get("MLST", "").split(";")).intersection(_FACTS):
        connection.try_command(f"OPTS MLST {';'.join(_FACTS)};")


class Security(Enum):
    PLAIN = auto()
    EXPLICIT = auto()
    IMPLICIT = auto()
    EITHER = auto()


class Dialer:
    """Remembers what the first connection learnt, so that later ones need fewer round trips."""

    def __init__(self, address: Address, login: Login | None, options: Options) -> None:
        self.server = address.server
        self.greeting = ""
        self.features: Features | None = None
        self.home: str | None = None
        self._address = address
        self._port = address.port
        self._login = login
        self._encoding = options.encoding
        self._security = Security.EITHER if address.secure or options.pin else Security.PLAIN
        self._trust = Trust(address, options.pin, old=options.old_tls)
        self._throttle = Throttle(options.bandwidth)
        self._one_password_at_a_time = threading.Lock() if login else nullcontext()
        self._is_refused = False

    def new_connection(self) -> Connection:
        return Connection(self._throttle, self._trust)

    def require_tls(self) -> None:
        if self._security is Security.PLAIN:
            self._security = Security.EXPLICIT

    def dial(self, connection: Connection) -> bool:
        """Connect and log in. False means that a new connection must be tried, in the way just learnt."""
        if self._is_refused:
            raise self._login_refused()
        try:
            if not self._greet(connection):
                return False
            self._log_in(connection)
        except ssl.SSLCertVerificationError as error:
            connection.close()
            raise self._distrust(error.verify_message) from None
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if wants_tls(str(error)) and not connection.is_secure and self._security is Security.PLAIN:
                self.require_tls()
                return False
            if is_crowded(str(error)):
                raise SourceBusy(
                    msg(
                        "{address} has no connection to spare: {cause}.",
                        address=self.server,
                        cause=self._explain(error),
                    )
                ) from None
            raise SourceError(
                msg("{address} turned us away: {cause}.", address=self.server, cause=self._explain(error))
            ) from None
        if connection.is_secure:
            self._protect_data(connection)
        if self.features is None:
            self.features = ask_features(connection)
        choose_utf8(connection, self.features, self._encoding)
        choose_facts(connection, self.features)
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
                raise SourceError(
                    msg(
                        "{address} does not offer TLS. Use ftp:// and no --pin to do without.",
                        address=self.server,
                    )
                )
            connection.start_tls()
        return True

    def _protect_data(self, connection: Connection) -> None:
        connection.try_command("PBSZ 0")
        try:
            connection.voidcmd("PROT P")
        except ftplib.error_perm as error:
            raise SourceError(
                msg(
                    "{address} will not send files over TLS: {cause}.",
                    address=self.server,
                    cause=self._explain(error),
                )
            ) from None

    def _name_user(self, connection: Connection, user: str) -> str:
        """RFC 4217 lets a server want `PROT` before the login, or only after it."""
        try:
            return connection.sendcmd(f"USER {user}")
        except ftplib.error_perm as error:
            if not connection.is_secure or not wants_protection(str(error)):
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
        with self._one_password_at_a_time:
            if self._is_refused:
                raise self._login_refused()
            try:
                reply = self._name_user(connection, user)
                if reply.startswith("3"):
                    connection.voidcmd(f"PASS {password}")
            except ftplib.Error as error:
                if str(error).startswith("332"):
                    raise SourceError(
                        msg("{address} asks for an account, which Xunmi cannot send.", address=self.server)
                    ) from None
                if is_crowded(str(error)) or (wants_tls(str(error)) and not connection.is_secure):
                    raise
                # vsftpd reports faults in its own set-up as "500 OOPS".
                if str(error).startswith("500 OOPS") or (str(error).startswith("4") and not reply):
                    raise
                self._is_refused = True
                raise self._login_refused() from None

    def _login_refused(self) -> LoginRefused:
        again = {"login": self.server.replace("://", "://USER@")}
        if self._login is None:
            problem = msg("{address} refused an anonymous login.", address=self.server)
            return LoginRefused(problem, Advice("give_ftp_login", again))
        problem = msg(
            '{address} refused the password for "{user}".', address=self.server, user=self._login.user
        )
        return LoginRefused(problem, Advice("set_ftp_password", again))

    def _spell_login(self, connection: Connection) -> tuple[str, str]:
        """The one spelling that gets tried: a second guess would count as a wrong password."""
        login = self._login or _ANONYMOUS
        both = login.user + login.password
        if not is_sendable(both):
            raise LoginRefused(
                msg("The login for {address} holds a line break, which FTP cannot send.", address=self.server)
            )
        encoding = self._encoding or "utf-8"
        if not both.isascii() and not self._encoding:
            features = ask_features(connection)
            choose_utf8(connection, features, None)
            if "UTF8" not in features and _is_gbk(self.greeting):
                encoding = "gb18030"
        try:
            user, password = (
                text.encode(encoding).decode("latin-1") for text in (login.user, login.password)
            )
        except UnicodeEncodeError:
            raise LoginRefused(
                msg(
                    "The login for {address} cannot be written in {encoding}.",
                    address=self.server,
                    encoding=encoding,
                )
            ) from None
        return user, password

    def _explain(self, error: Exception) -> str:
        password = self._login.password if self._login else ""
        reason = explain(error)
        return reason.replace(password, "…") if password and password in reason else reason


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
