"""Jobs: long work that was asked for on a page or by a schedule, and that `serve` does one at a time."""

from typing import Literal

from msgspec import Struct

from xunmi.messages import Advice, Message, msg

JobKind = Literal["import", "reindex", "doctor", "backup"]
BROKE_OFF = msg("It broke off. The server's log says why.")


class Note(Struct, frozen=True):
    """One line of a job's outcome."""

    level: Literal["ok", "warning", "failed"]
    text: Message
    advice: Advice | None = None


class Step(Struct, frozen=True):
    """How far a job has come."""

    stage: Message
    done: int = 0
    share: float | None = None


class Job(Struct, frozen=True):
    id: int
    kind: JobKind
    asked: float
    user: str = ""
    address: str = ""
    """With `user`, who has asked. Both are empty for a schedule."""
    arguments: dict[str, str] = {}
    starts: int = 0
    step: Step | None = None
    ended: float | None = None
    notes: tuple[Note, ...] = ()

    @property
    def state(self) -> Literal["waiting", "running", "ok", "failed"]:
        if self.ended is None:
            return "running" if self.starts else "waiting"
        return "failed" if any(note.level == "failed" for note in self.notes) else "ok"
