"""The pace of the requests to one server, which slows down when that shows strain."""

import asyncio

INSIDE_CONNECTIONS = 8
PUBLIC_SECONDS_BETWEEN = 1.0
# A response is a sign of strain if it takes longer than this, and this many times the quickest so far.
_STRAINED_SECONDS, _STRAINED_RATIO = 0.5, 4
# Each sign of strain takes one connection away; this many calm responses in a row give one back.
_CALM_TO_WIDEN = 5


class Pace:
    def __init__(self, connections: int | None) -> None:
        self._most = connections or INSIDE_CONNECTIONS
        self._slots = asyncio.Semaphore(self._most)
        self._withheld = self._calm = 0
        self._quickest = float("inf")
        self._next_turn = 0.0
        self._loop = asyncio.get_running_loop()
        self.between = 0.0
        """Seconds from the start of one request to the start of the next."""

    def pause(self, seconds: float) -> None:
        self._next_turn = max(self._next_turn, self._loop.time() + seconds)

    async def enter(self) -> float:
        """Wait for a turn, and return when it began."""
        await self._slots.acquire()
        try:
            while (wait := self._next_turn - (now := self._loop.time())) > 0:
                await asyncio.sleep(wait)
        except asyncio.CancelledError:  # The page in the browser that asked has been closed.
            self._slots.release()
            raise
        self._next_turn = now + self.between
        return now

    def leave(self, began: float | None, *, overloaded: bool) -> None:
        """`began` is None for a request that got no answer."""
        if began is None:
            self._slots.release()
            return
        took = self._loop.time() - began
        self._quickest = min(self._quickest, took)
        if overloaded or took > max(_STRAINED_SECONDS, _STRAINED_RATIO * self._quickest):
            self._calm = 0
            if self._withheld < self._most - 1:
                self._withheld += 1
                return
        elif self._withheld:
            self._calm += 1
            if self._calm >= _CALM_TO_WIDEN:
                self._calm, self._withheld = 0, self._withheld - 1
                self._slots.release()
        self._slots.release()
