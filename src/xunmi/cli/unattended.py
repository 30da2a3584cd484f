"""How the server and the agent log and stop."""

import logging
from contextlib import suppress

from xunmi.cli import count_stopping_as_success
from xunmi.cli.output import warn


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # The log may be on the very disk that is full.
            for line in self.format(record).split("\n"):
                warn(line)


def run_as_service() -> None:
    """Log to standard error, and count being stopped as success."""
    logger = logging.getLogger("xunmi")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Log())
    count_stopping_as_success()
