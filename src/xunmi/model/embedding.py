"""What the catalog keeps about an embedding model, and what `xunmi semantic status` tells."""

from typing import Literal

from msgspec import Struct

from xunmi.messages import msg
from xunmi.model.units import time_left

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FOLDER = "models"
"""In the home. It has a folder for each model that runs on this machine."""
INDEX_FOLDER = "vectors"
"""In the home too. It is derived from the catalog."""
KINDS = ("opening", "passages")
"""Of the tasks that make vectors. Their version is the model's id."""
MAX_TOKENS = 320
PASSAGE_BYTES = 800

Pooling = Literal["cls", "mean", "max", "lasttoken"]
Role = Literal["current", "previous", "off"]
"""A previous model answers until the current one has all of its vectors."""


class Description(Struct, frozen=True, omit_defaults=True):
    """How texts become vectors: with the files that have this `fingerprint`, or else by a server."""

    name: str
    """A name on the hub, a folder, or an address."""
    fingerprint: str = ""
    pooling: Pooling = "mean"
    length: int = MAX_TOKENS
    lower_case: bool = False
    query_prefix: str = ""
    passage_prefix: str = ""
    server_model: str = ""

    @property
    def passage_bytes(self) -> int:
        """As much as the model reads."""
        return min(PASSAGE_BYTES, self.length * 9 // 2)


class Calibration(Struct, frozen=True):
    """Made by `embedding.calibration`, which explains it."""

    centre: tuple[float, ...]
    mean: float
    deviation: float
    sense: tuple[float, ...]
    sense_threshold: float
    noise: tuple[tuple[float, ...], ...]


class Model(Struct, frozen=True):
    id: int
    role: Role
    description: Description
    calibration: Calibration
    generation: int
    """Goes up whenever its vector index has to be made anew."""
    problem: str | None
    """Why its last batch could not be embedded."""

    @property
    def dimensions(self) -> int:
        return len(self.calibration.centre)


class SemanticStatus(Struct, frozen=True):
    enabled: bool
    model: str | None = None
    """After `disable`, the one whose vectors are kept."""
    answering: str | None = None
    """The model before it, for as long as that still answers."""
    dimensions: int = 0
    index: Literal["files", "pgvector"] | None = None
    entries: int = 0
    """That have been embedded, at least by their openings."""
    passages: int = 0
    waiting: int = 0
    """Tasks."""
    failed: int = 0
    seconds_left: float | None = None
    problem: str | None = None
    note: str | None = None

    def sentences(self) -> list[str]:
        """All but the problem."""
        if not self.enabled:
            kept = [msg("The vectors of {model} are kept.", model=self.model)] if self.model else []
            return [msg("Search by meaning is not enabled."), *kept]
        said = [
            msg("Search by meaning is enabled, with {model}.", model=self.model),
            msg(
                "Entries: {entries:,}; passages: {passages:,}.", entries=self.entries, passages=self.passages
            ),
            msg("The vector index is in PostgreSQL, on pgvector.")
            if self.index == "pgvector"
            else msg("The vector index is in files of the home."),
            self.note,
            self.waiting and msg("Tasks that wait: {count:,}.", count=self.waiting),
            self.seconds_left and time_left(self.seconds_left),
            self.failed
            and msg("Tasks that have failed: {count:,}. Enabling again retries them.", count=self.failed),
            self.answering != self.model
            and msg("Until the new vectors are made, {model} answers.", model=self.answering),
        ]
        return [each for each in said if isinstance(each, str)]
