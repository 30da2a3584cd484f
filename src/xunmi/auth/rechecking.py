"""Keeps what providers have said of the users of one serving process fresh, on threads of its own.

A request reads only the catalog. It waits for a provider only if its user comes back after a long time.
"""

import logging
import random
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from xunmi.auth import claim_of
from xunmi.auth.external import ExternalAccounts
from xunmi.catalog import Catalog
from xunmi.errors import XunmiError
from xunmi.model.providers import ExternalUser, Person, Provider
from xunmi.model.users import Actor, Viewer

KEPT_FRESH_SECONDS = 2 * 3600
"""For this long after a user's last request, they are rechecked without being waited for."""
RETRY_SECONDS = 5
"""After a question that got no answer, it is not asked again any sooner."""
_ROUND_SECONDS = 20
_GROUP_LIST_SECONDS = 3600
_SECONDS_BETWEEN_SIGN_INS = 12 * 3600
_THREADS_A_PROVIDER = 4

_log = logging.getLogger(__name__)


class Rechecker:
    def __init__(self, catalog: Catalog, accounts: ExternalAccounts) -> None:
        self._catalog, self._accounts = catalog, accounts
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._seen: dict[int, float] = {}
        self._pools: dict[int, ThreadPoolExecutor] = {}
        self._running: dict[Hashable, Future[None]] = {}
        self._failed: dict[Hashable, float] = {}
        self._thread: threading.Thread | None = None

    def close(self) -> None:
        self._closed.set()
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)
        if self._thread:
            self._thread.join()

    def attend(self, user: ExternalUser) -> Future[None] | None:
        """Notes a request of theirs. Returns the recheck that is under way, if one is due."""
        if not user.can_be_rechecked:
            return None
        now = self._accounts.clock()
        with self._lock:
            self._seen[user.user.id] = now
            if not self._thread:
                self._thread = threading.Thread(target=self._keep_fresh, name="rechecking", daemon=True)
                self._thread.start()
        if not user.is_due(now):
            return None
        return self._start(user.provider_id, user.user.id, lambda: self._accounts.recheck(user))

    def admit(self, provider: Provider, person: Person, address: str) -> Future[None] | None:
        """Stores the person whom a request's headers name, so that `claim_of` finds them."""
        claim, users = claim_of(person), self._catalog.external_users

        def store() -> None:
            old, asked = users.claimed(provider.id, claim), self._accounts.clock()
            user = self._accounts.admit(provider, person, asked)
            with self._catalog.database.transaction():
                users.set_claim(user, claim)
                if user.is_admitted and (not old or asked - old.confirmed > _SECONDS_BETWEEN_SIGN_INS):
                    self._catalog.audit.note(Actor(Viewer(), user.user.name, address), "sign-in")

        return self._start(provider.id, (provider.id, claim), store)

    def _start(self, provider_id: int, key: Hashable, work: Callable[[], None]) -> Future[None] | None:
        with self._lock:
            now = self._accounts.clock()
            self._failed = {each: at for each, at in self._failed.items() if 0 <= now - at < RETRY_SECONDS}
            if key not in self._running and key not in self._failed:
                if provider_id not in self._pools:
                    self._pools[provider_id] = ThreadPoolExecutor(_THREADS_A_PROVIDER, "rechecking")
                self._running[key] = self._pools[provider_id].submit(self._run, key, work)
            return self._running.get(key)

    def _run(self, key: Hashable, work: Callable[[], None]) -> None:
        done = _succeeds(work)
        with self._lock:
            del self._running[key]
            if not done:
                self._failed[key] = self._accounts.clock()

    def _keep_fresh(self) -> None:
        while not self._closed.wait(_ROUND_SECONDS):
            _succeeds(self.run_round)

    def run_round(self) -> None:
        now = self._accounts.clock()
        with self._lock:
            self._seen = {id: at for id, at in self._seen.items() if now - at < KEPT_FRESH_SECONDS}
            ids = list(self._seen)
        due = [user for user in self._catalog.external_users.among(ids) if user.is_due(now)]
        random.shuffle(due)  # So that the processes share the work.
        failures: dict[int, int] = {}
        for user in due:
            # A provider that is down must not use up the others' time.
            if not self._closed.is_set() and failures.get(user.provider_id, 0) < _THREADS_A_PROVIDER:
                try:
                    self._accounts.recheck(user, wait=False)
                except XunmiError:
                    failures[user.provider_id] = failures.get(user.provider_id, 0) + 1
        providers = self._accounts.providers
        for directory in providers.of_style("directory") if ids else ():
            if abs(time.time() - self._catalog.providers.groups_listed(directory.id)) > _GROUP_LIST_SECONDS:
                with suppress(XunmiError):
                    providers.list_groups(directory)


def _succeeds(work: Callable[[], None]) -> bool:
    """A provider's problem has been noted where it arose."""
    try:
        work()
    except XunmiError:
        return False
    except Exception:
        _log.exception("Asking a sign-in provider failed.")
        return False
    return True
