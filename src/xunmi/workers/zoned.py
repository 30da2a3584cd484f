"""Workers that read dates in the home's time zone, whatever their own machine is set to."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from datetime import tzinfo
from functools import partial

from xunmi.model.timezones import use_time_zone
from xunmi.workers import Failure, In, Out, Workers


class ZonedWorkers:
    def __init__(self, workers: Workers, zone: tzinfo | None) -> None:
        self._workers = workers
        self._zone = zone

    @property
    def size(self) -> int:
        return self._workers.size

    def submit(
        self, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In]
    ) -> Future[list[Out | Failure]]:
        return self._workers.submit(partial(_call_in_zone, self._zone, function), items)

    def close(self) -> None:
        self._workers.close()


def _call_in_zone(
    zone: tzinfo | None, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In]
) -> list[Out]:
    with use_time_zone(zone):
        return list(function(items))
