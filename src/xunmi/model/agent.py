"""What an agent sends to the server."""

from typing import Annotated

from msgspec import Meta, Struct

ROUTE = "/api/agent"
MAX_FOLDERS = 2000
MAX_BYTES = 8 << 20
MAX_PATH_LENGTH, MAX_PROBLEM_LENGTH = 2048, 500


class Changes(Struct, frozen=True, forbid_unknown_fields=True):
    source: str
    folders: Annotated[
        list[Annotated[bytes, Meta(max_length=MAX_PATH_LENGTH)]], Meta(max_length=MAX_FOLDERS)
    ] = []
    """The raw paths, below the agent's folder, of folders whose listing has changed. Base64 in JSON."""
    everything: bool = False
    """Events may have been missed."""
    problem: Annotated[str, Meta(max_length=MAX_PROBLEM_LENGTH)] | None = None
    """Why the agent cannot see every change."""
