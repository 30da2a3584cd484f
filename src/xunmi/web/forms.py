"""Forms that change something: reading them, and guarding against forged, stale and repeated ones.

Each carries a proof that it came from a page of ours.
"""

import base64
import hashlib
import hmac
import secrets
import time
from collections.abc import Callable
from functools import wraps
from typing import Self

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

from xunmi.auth import Visitor
from xunmi.errors import Forbidden, Throttled, UsageError
from xunmi.messages import msg
from xunmi.model.units import show_size
from xunmi.services import accounts
from xunmi.web.parameters import context_of, is_secure, link, visitor_of

SESSION_COOKIE = "xunmi_session"
VIEW_COOKIE = "xunmi_view"
# Stands in for the session on the forms that begin one.
FORM_COOKIE = "xunmi_form"
_MAX_BYTES, _MAX_BYTES_FROM_ADMINISTRATORS = 16 << 10, 4 << 20
_NONCE_LENGTH = 16
# No session lasts longer, and a form is good for one session.
_SECONDS_TO_REMEMBER = 86_400
_SECONDS_TO_REPEAT_THE_ANSWER = 60
_SECONDS_TO_WAIT = 120
_Kept = tuple[int, list[tuple[bytes, bytes]], bytes]
Endpoint = Callable[[Request], Response]
_SECONDS_TO_KEEP_ASIDE = 30 * 60
# An upload may list passwords, so it must not pass through a temporary file.
MultiPartParser.spool_max_size = _MAX_BYTES_FROM_ADMINISTRATORS

CHANGED_MEANWHILE = msg("Somebody has changed this meanwhile, so nothing was saved. Here is how it is now.")


class Form(dict[str, str]):
    """A field that was not sent is empty."""

    def __init__(self) -> None:
        super().__init__()
        self.files: dict[str, bytes] = {}
        self.file_names: dict[str, str] = {}

    def __missing__(self, name: str) -> str:
        return ""

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self[name].splitlines() if line.strip()]


class Attempt:
    """Catches a mistake in what was entered, so that the form can be shown again with it."""

    mistake: UsageError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self.mistake = error if isinstance(error, UsageError) else None
        return self.mistake is not None


def proof_of(secret: str, nonce: str = "") -> str:
    """Each page gets another, so that sending a form twice differs from filling it in twice."""
    nonce = nonce or secrets.token_hex(_NONCE_LENGTH // 2)
    return nonce + hashlib.sha256(f"form {nonce} {secret}".encode(errors="replace")).hexdigest()


def version_of(*shown: object) -> str:
    """For the field "version" of a form that edits these values."""
    return hashlib.sha256(msgspec.json.encode(shown)).hexdigest()


def is_stale(form: Form, *shown: object) -> bool:
    """Whether the values have changed since the form was made, so that saving it would undo that."""
    return form["version"] not in ("", version_of(*shown))


def is_from_another_site(request: Request) -> bool:
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site")


async def read_form(request: Request, visitor: Visitor, upload_bytes: int = 0) -> Form:
    """Raises Forbidden unless the form was made for this very browser, and sent from this site."""
    most = _MAX_BYTES_FROM_ADMINISTRATORS + upload_bytes if visitor.viewer.is_admin else _MAX_BYTES
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > most or "transfer-encoding" in request.headers:
        if upload_bytes:
            raise UsageError(
                msg("A file has at most {most} here. Split a larger one.", most=show_size(upload_bytes))
            )
        raise UsageError(msg("A form has at most {most} KB.", most=most >> 10))
    form = Form()
    try:
        async with request.form(max_part_size=most) as sent:
            for name, value in sent.multi_items():
                if isinstance(value, str):
                    form[name] = value.encode(errors="replace").decode().replace("\0", "")
                elif data := await value.read():
                    form.files[name] = data
                    form.file_names[name] = (value.filename or "").encode(errors="replace").decode()
    except (HTTPException, MultiPartException, ClientDisconnect, ValueError):
        raise UsageError(msg("The form is damaged.")) from None
    secret = visitor.session or request.cookies.get(FORM_COOKIE)
    foreign = is_from_another_site(request)
    proof = secret and proof_of(secret, form["proof"][:_NONCE_LENGTH])
    if foreign or not proof or not hmac.compare_digest(form["proof"].encode(), proof.encode()):
        raise Forbidden(msg("The form has expired. Load its page again."))
    return form


def form_of(request: Request) -> Form:
    """Empty, and so false, unless the access middleware has let one in."""
    form: Form = request.scope.get("form") or Form()
    return form


def set_cookie(request: Request, response: Response, name: str, value: str, path: str | None = None) -> None:
    """Until the browser closes. Without a path, it holds under a proxy's prefix and nowhere else."""
    response.set_cookie(
        name, value, max_age=None if value else 0, path=path, secure=is_secure(request), httponly=True
    )


def go_to(route: str, **parameters: object) -> Response:
    return RedirectResponse(link(route, **parameters), 303)


def only_once(endpoint: Endpoint) -> Endpoint:
    """For a route of signed-in users: a form that is sent again, as by a reload, is not carried out again.

    A browser shows only the answer to the last click, and that may have to hold a new password. So the first
    answer is kept for a moment, encrypted with a key that only the same form in the same session gives.
    A form that is refused, or only tried, may be sent again.
    """

    @wraps(endpoint)
    def guarded(request: Request) -> Response:
        if not (form := form_of(request)) or form["do"] == "test":
            return endpoint(request)
        path, query = request.scope["path"], request.scope["query_string"]
        digest, cipher = _digest_and_cipher(visitor_of(request).session, path, query, {**form}, form.files)
        submissions, deadline = accounts.submissions(context_of(request)), time.monotonic() + _SECONDS_TO_WAIT
        while not submissions.claim(digest, _SECONDS_TO_REMEMBER):
            if answer := submissions.answer(digest):
                return _repeated(request, cipher, answer)
            if time.monotonic() > deadline:
                raise Throttled(msg("This form has been sent already. Load its page again."))
            time.sleep(0.1)
        try:
            response = endpoint(request)
        except BaseException:
            submissions.give_up(digest)
            raise
        if response.status_code >= 400:
            submissions.give_up(digest)
        else:
            kept: _Kept = response.status_code, response.raw_headers, bytes(response.body)
            submissions.finish(digest, cipher.encrypt(msgspec.msgpack.encode(kept)).decode())
        return response

    return guarded


def put_aside(request: Request, data: bytes) -> str:
    """Keeps secrets for the next step of a form, and returns a ticket for that step to send.

    The catalog has them only encrypted, with a key that takes both the ticket and this session.
    """
    ticket, submissions = secrets.token_urlsafe(), accounts.submissions(context_of(request))
    digest, cipher = _digest_and_cipher(visitor_of(request).session, ticket)
    submissions.claim(digest, _SECONDS_TO_REMEMBER)
    submissions.finish(digest, cipher.encrypt(data).decode())
    return ticket


def kept_aside(request: Request, ticket: str) -> bytes:
    digest, cipher = _digest_and_cipher(visitor_of(request).session, ticket)
    try:
        return cipher.decrypt(
            accounts.submissions(context_of(request)).answer(digest) or "", _SECONDS_TO_KEEP_ASIDE
        )
    except InvalidToken:
        raise UsageError(msg("The file is no longer kept. Choose it again.")) from None


def discard(request: Request, ticket: str) -> None:
    """What was put aside."""
    accounts.submissions(context_of(request)).give_up(
        _digest_and_cipher(visitor_of(request).session, ticket)[0]
    )


def _digest_and_cipher(*parts: object) -> tuple[str, Fernet]:
    """The digest tells nothing of the cipher's key."""
    hashed = hashlib.sha512(msgspec.msgpack.encode(parts)).digest()
    return hashed[:32].hex(), Fernet(base64.urlsafe_b64encode(hashed[32:]))


def _repeated(request: Request, cipher: Fernet, answer: str) -> Response:
    try:
        kept = cipher.decrypt(answer, _SECONDS_TO_REPEAT_THE_ANSWER)
    except InvalidToken:  # It is too old to show a password again.
        page = request.scope["path"].rpartition("/")[2]
        query = request.scope["query_string"].decode("latin-1")
        return RedirectResponse(f"./{page}?{query}", 303)
    status, headers, body = msgspec.msgpack.decode(kept, type=_Kept)
    response = Response(body, status)
    response.raw_headers = headers
    return response
