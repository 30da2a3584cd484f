"""How often one client may ask."""

import ipaddress
import time
from collections.abc import Callable
from typing import Any

import xxhash

# A slot of `RateLimit`'s hash table holds a client's hash and the time until which its rate is used up.
_SLOT_BYTES, _SLOTS_TRIED = 16, 8


def client_key(address: str) -> str:
    """One subscriber has a whole /64 of IPv6."""
    if ":" not in address or "." in address:
        return address
    try:
        return str(ipaddress.ip_network((address, 64), strict=False))
    except ValueError:
        return address


class RateLimit:
    """Allows a minute's worth at once, and after that a steady rate. 0 allows everything.

    The serving processes count together, in memory that they share. They take no lock, which a killed one
    could leave locked. So two requests that two processes count in the same microsecond may count as one.
    """

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self.set_limit(per_minute)
        self._clock = clock
        self.count_in(bytearray(_SLOT_BYTES * _SLOTS_TRIED))

    def set_limit(self, per_minute: int) -> None:
        self._cost = 60 / per_minute if per_minute else 0

    def count_in(self, memory: Any) -> None:
        """`memory` is a writable buffer that began as zeros. Its size bounds the clients that are known."""
        view = memoryview(memory).cast("B")
        self._clients = view[: len(view) // 2].cast("Q")
        self._paid_until = view[len(view) // 2 :].cast("d")

    def allows(self, address: str) -> bool:
        if not self._cost:
            return True
        slot, now = self._slot_of(address), self._clock()
        until = max(now, self._paid_until[slot])
        if until - now > 60 - self._cost / 2:
            return False
        self._paid_until[slot] = until + self._cost
        return True

    def _slot_of(self, address: str) -> int:
        """A new client takes the place of the one that has asked least."""
        client = xxhash.xxh3_64_intdigest(client_key(address).encode(errors="replace"))
        first = client % (len(self._clients) - _SLOTS_TRIED + 1)
        slots = range(first, first + _SLOTS_TRIED)
        for slot in slots:
            if self._clients[slot] == client:
                return slot
        slot = min(slots, key=self._paid_until.__getitem__)
        self._clients[slot], self._paid_until[slot] = client, 0.0
        return slot
