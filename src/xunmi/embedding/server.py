"""A client of the embeddings API of OpenAI, which llama.cpp, Ollama, vLLM and others have too."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import msgspec
import numpy as np
import urllib3
from numpy.typing import NDArray

from xunmi.errors import ModelError, UsageError
from xunmi.messages import known, msg
from xunmi.model.embedding import Description

TEXTS_A_REQUEST = 32
_SECONDS_FOR_A_BATCH, _SECONDS_TO_CONNECT = 300.0, 10.0
_MAX_ANSWER_BYTES = 64 << 20
# Servers refuse a text or a batch that is too long for them with any of these.
_TOO_MUCH = (400, 413, 422, 500)
_MIN_LENGTH = 30
_WHEN_BUSY = urllib3.Retry(
    3, read=1, connect=0, redirect=False, allowed_methods=None, status_forcelist=(429, 502, 503, 504),
    backoff_factor=0.5, raise_on_status=False, retry_after_max=60,
)  # fmt: skip


class _Item(msgspec.Struct):
    embedding: list[float] = []
    index: int = 0
    id: str | int = ""


class _Answer(msgspec.Struct):
    data: list[_Item]


class _Refused(ModelError):
    """Less at once may be accepted."""


def describe(address: str, server_model: str | None, key: str | None) -> Description:
    """`address` may stop after the host, or after `/v1`. A server with one model is asked for its name."""
    try:
        parts = urlsplit(address)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or "@" in parts.netloc:
        raise UsageError(
            msg("An embeddings server's address is like http://host:8080/v1. Its key is given apart.")
        )
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(msg("A server's key has only Latin letters, digits and signs, on one line."))
    base = parts.path.rstrip("/").removesuffix("/embeddings") if parts.path.strip("/") else "/v1"
    url = parts._replace(path=f"{base}/embeddings", fragment="").geturl()
    if not server_model:
        with suppress(ModelError):
            listing = parts._replace(path=f"{base}/models", fragment="").geturl()
            offered = Server(Description(listing), key).ask(None, _SECONDS_TO_CONNECT, False)
            server_model = str(offered[0].id) if len(offered) == 1 else None
    return Description(url, server_model=server_model or "")


class Server:
    def __init__(self, description: Description, key: str | None) -> None:
        self._url, self._model = description.name, description.server_model
        self._pool = urllib3.PoolManager(maxsize=8, headers={"Authorization": f"Bearer {key}"} if key else {})

    def passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows: list[list[float]] = []
        while part := texts[len(rows) : len(rows) + TEXTS_A_REQUEST]:
            rows += self._in_pieces(part)
        return self._matrix(rows)

    def queries(self, texts: Sequence[str], seconds: float) -> NDArray[np.float32]:
        return self.passages(texts) if texts[1:] else self._matrix(self._embed(texts, seconds, False))

    def _in_pieces(self, texts: Sequence[str]) -> list[list[float]]:
        """A batch that is refused is halved, and so is a single text."""
        try:
            return self._embed(texts, _SECONDS_FOR_A_BATCH, _WHEN_BUSY)
        except _Refused:
            if half := len(texts) // 2:
                return self._in_pieces(texts[:half]) + self._in_pieces(texts[half:])
            if len(texts[0]) > _MIN_LENGTH:
                return self._in_pieces([texts[0][: len(texts[0]) // 2]])
            # If it takes another text, then this one alone is at fault, and must not hold up the rest.
            return [[0.0] * len(self._embed(["test"], _SECONDS_FOR_A_BATCH, _WHEN_BUSY)[0])]

    def _embed(
        self, texts: Sequence[str], seconds: float, retries: urllib3.Retry | bool
    ) -> list[list[float]]:
        body = {"input": list(texts), "encoding_format": "float"}
        items = self.ask(body | ({"model": self._model} if self._model else {}), seconds, retries)
        if len(items) != len(texts):
            raise self._no_vectors()
        return [item.embedding for item in sorted(items, key=lambda item: item.index)]

    def ask(self, body: object, seconds: float, retries: urllib3.Retry | bool) -> list[_Item]:
        try:
            response = self._pool.request(
                "POST" if body else "GET",
                self._url,
                json=body,
                timeout=urllib3.Timeout(seconds, connect=min(seconds, _SECONDS_TO_CONNECT)),
                retries=retries,
                redirect=False,
                preload_content=False,
            )
            with response:
                answer = response.read(_MAX_ANSWER_BYTES)
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            # A ValueError is about a header, and would quote the key.
            inner = (isinstance(error, urllib3.exceptions.MaxRetryError) and error.reason) or error
            cause = getattr(inner.__cause__, "strerror", None) or type(inner).__name__
            raise ModelError(
                msg(
                    "The embeddings server {url} does not answer: {cause}.", url=self._url, cause=known(cause)
                )
            ) from None
        if response.status in (401, 403):
            raise ModelError(msg("The embeddings server {url} wants a key, or another one.", url=self._url))
        if response.status != 200:
            said = " ".join(f"{response.status} {answer[:200].decode(errors='replace')}".split())
            kind = _Refused if response.status in _TOO_MUCH else ModelError
            raise kind(msg("{address} answered: {answer}.", address=self._url, answer=said))
        try:
            return msgspec.json.decode(answer, type=_Answer).data
        except (ValueError, RecursionError):
            raise self._no_vectors() from None

    def _matrix(self, rows: list[list[float]]) -> NDArray[np.float32]:
        if len(set(map(len, rows))) != 1 or not rows[0]:
            raise self._no_vectors()
        return np.array(rows, np.float32)

    def _no_vectors(self) -> ModelError:
        return ModelError(msg("The answer of {url} does not have a vector for each text.", url=self._url))
