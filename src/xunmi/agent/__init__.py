"""Runs on a file server: watches a folder, and tells Xunmi which folders have changed.

Xunmi then lists those over FTP. So an agent can show nothing that the FTP login cannot see, and
needs no spool: what it could not send it sends later, and at its start it says "everything".
"""

import logging
import os
import time
import urllib.error
import urllib.request
from functools import cache
from http.client import HTTPException

from xunmi.errors import UsageError, XunmiError
from xunmi.messages import encode_json, msg
from xunmi.model.source import AGENT_ROUTE, MAX_FOLDERS, MAX_PATH_LENGTH, Changes
from xunmi.model.tls import client_context
from xunmi.model.urls import resolve
from xunmi.sources.changes import Changed
from xunmi.sources.folder.watch import Watcher

_log = logging.getLogger(__name__)
_TICK_SECONDS = 0.02
_HEARTBEAT_SECONDS = 30.0
_RETRY_SECONDS = 1.0
_TIMEOUT_SECONDS = 15.0


def run_agent(folder: str, server: str, source: str, token: str) -> None:
    """Until interrupted. Raises if the server refuses the token."""
    if not os.path.isdir(folder):
        raise UsageError(msg("There is no folder {folder}.", folder=folder))
    server = resolve(server, "") or ""
    if not server.startswith(("http://", "https://")):
        raise UsageError(msg("--server is Xunmi's address, such as http://search.example:8420"))
    watcher = Watcher(folder)
    pending: Changed = set()
    next_try = next_heartbeat = 0.0
    told: tuple[str | None, str | None] | None = None
    try:
        while True:
            pending |= watcher.take()
            now = time.monotonic()
            if (pending and now >= next_try) or now >= next_heartbeat:
                if len(pending) > MAX_FOLDERS or any(len(path or b"") > MAX_PATH_LENGTH for path in pending):
                    pending = {None}
                folders = [path for path in pending if path is not None]
                failure = _send(server, token, Changes(source, folders, None in pending, watcher.problem))
                if not failure:
                    pending = set()
                next_try = now + _RETRY_SECONDS * bool(failure)
                next_heartbeat = now + _HEARTBEAT_SECONDS
                if (news := (failure, watcher.problem)) != told:
                    told = news
                    _tell(folder, server, *told)
            time.sleep(_TICK_SECONDS)
    finally:
        watcher.close()


def _tell(folder: str, server: str, failure: str | None, problem: str | None) -> None:
    if failure:
        _log.warning("%s cannot be reached (%s). Trying again until it can.", server, failure)
    else:
        _log.info("Watching %s for %s.", folder, server)
    if problem:
        _log.warning("Not every change is noticed: %s.", problem)


@cache
def _opener() -> urllib.request.OpenerDirector:
    https = urllib.request.HTTPSHandler(context=client_context())
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), https)


def _send(server: str, token: str, changes: Changes) -> str | None:
    """Why the changes did not arrive, if it is worth trying again."""
    request = urllib.request.Request(server.rstrip("/") + AGENT_ROUTE, encode_json(changes))
    request.add_header("Content-Type", "application/json")
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        with _opener().open(request, timeout=_TIMEOUT_SECONDS) as response:
            if response.status == 204:
                return None
        raise XunmiError(msg("{server} does not answer as Xunmi does. Check --server.", server=server))
    except urllib.error.HTTPError as error:
        error.close()
        if error.code in (401, 403):
            raise XunmiError(
                msg(
                    "{server} refused the token. Get a new one with: xunmi token {name}",
                    server=server,
                    name=changes.source,
                )
            ) from None
        if error.code < 500 and error.code not in (408, 429):
            raise XunmiError(
                msg(
                    "{server} answered {status} {words}. Check --server.",
                    server=server,
                    status=error.code,
                    words=error.reason,
                )
            ) from None
        return f"it answered {error.code}"
    except (OSError, HTTPException) as error:
        return str(getattr(error, "reason", error))
