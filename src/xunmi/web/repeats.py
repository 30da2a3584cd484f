"""A form that is sent again, by a reload or a second click, is not carried out again.

A browser shows only the answer to the last click, and that may have to hold a new password. So the first
answer is kept for a moment, encrypted with a key that only the same form in the same session gives.
"""

import base64
import hashlib
import time
from collections.abc import Callable
from functools import wraps

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from xunmi.errors import Throttled
from xunmi.messages import msg
from xunmi.services import accounts
from xunmi.web.forms import form_of
from xunmi.web.middleware import context_of, visitor_of

Endpoint = Callable[[Request], Response]

# No session lasts longer, and a form is good for one session.
_SECONDS_TO_REMEMBER = 86_400
_SECONDS_TO_REPEAT_THE_ANSWER = 60
_SECONDS_TO_WAIT = 120
_Kept = tuple[int, list[tuple[bytes, bytes]], bytes]


def only_once(endpoint: Endpoint) -> Endpoint:
    """For a route of signed-in users. A form that is refused, or only tried, may be sent again."""

    @wraps(endpoint)
    def guarded(request: Request) -> Response:
        if not (form := form_of(request)) or form["do"] == "test":
            return endpoint(request)
        sent = (
            visitor_of(request).session,
            request.scope["path"],
            request.scope["query_string"],
            {**form},
            form.files,
        )
        hashed = hashlib.sha512(msgspec.msgpack.encode(sent)).digest()
        digest, cipher = hashed[:32].hex(), Fernet(base64.urlsafe_b64encode(hashed[32:]))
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


def _repeated(request: Request, cipher: Fernet, answer: str) -> Response:
    try:
        kept = cipher.decrypt(answer, _SECONDS_TO_REPEAT_THE_ANSWER)
    except InvalidToken:  # It is too old to show a password again.
        page, query = (
            request.scope["path"].rpartition("/")[2],
            request.scope["query_string"].decode("latin-1"),
        )
        return RedirectResponse(f"./{page}?{query}", 303)
    status, headers, body = msgspec.msgpack.decode(kept, type=_Kept)
    response = Response(body, status)
    response.raw_headers = headers
    return response
