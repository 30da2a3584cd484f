"""The OpenSearch indexes of one catalog, and their mappings. An alias names the live one."""

import re
import secrets
import time
from contextlib import suppress

from msgspec import Struct, field

from xunmi.errors import HomeError, Unreachable
from xunmi.index import fields as f
from xunmi.index.folders import MAX_LEVELS
from xunmi.index.opensearch.client import AlreadyThere, Call, Cluster, Json, NoSuchIndex, Persistence
from xunmi.messages import msg, translatable
from xunmi.settings import Settings

PHRASES = "phrases"
"""The analyzer for phrases, in which each HOLE stands for a position that may hold any term."""
# Terms are folded to lower case, except for initials, which are single letters.
HOLE = "HOLE"

# The tokenizer cuts a word in two at its own limit, which is 255 unless it is raised to this, its highest.
_MAX_TOKEN_LENGTH = 1 << 20
# Lucene refuses a document with a term of over 32,766 bytes. No query is long enough to miss the rest.
_MAX_TERM_LENGTH = 10_000
# Requests are limited where they come in; these only have to stay out of the way.
_UNLIMITED = 2**31 - 1
# For how long a delete outranks an older write that arrives late. Each costs some heap until then.
_DELETES_ARE_REMEMBERED = "10m"

_MIN_VERSION = (2, 19)
_TOO_OLD = translatable("{host} runs {distribution} {number}. Xunmi needs OpenSearch {oldest} or later.")
_SECONDS_FOR_A_QUESTION = 10


def index_settings(shards: int, replicas: int, major_version: int) -> Json:
    return {
        "number_of_shards": shards,
        "auto_expand_replicas": f"0-{replicas}",
        "refresh_interval": -1,
        "translog.durability": "request",
        "gc_deletes": _DELETES_ARE_REMEMBERED,
        "max_result_window": _UNLIMITED,
        "max_terms_count": _UNLIMITED,
        # Fixed scores are on the scale of BM25 with its factor k1 + 1, which version 3 drops by default.
        "similarity": {"default": {"type": "LegacyBM25" if major_version >= 3 else "BM25"}},
        "analysis": {
            "tokenizer": {"blanks": {"type": "whitespace", "max_token_length": _MAX_TOKEN_LENGTH}},
            "filter": {
                "shortened": {"type": "truncate", "length": _MAX_TERM_LENGTH},
                "holes": {"type": "stop", "stopwords": [HOLE]},
            },
            "analyzer": {
                "default": {"tokenizer": "blanks", "filter": ["shortened"]},
                PHRASES: {"tokenizer": "blanks", "filter": ["shortened", "holes"]},
            },
        },
    }


def mappings(meta: object) -> Json:
    column = {"type": "keyword", "index": False, "ignore_above": _MAX_TERM_LENGTH}
    properties: Json = {
        **dict.fromkeys(f.WITH_POSITIONS, _text("positions")),
        **dict.fromkeys(f.WITH_COUNTS, _text("freqs")),
        **dict.fromkeys(f.FLAGS, _text("docs")),
        f.TYPE: {"type": "keyword", "ignore_above": _MAX_TERM_LENGTH},
        f.ORDER: {"type": "keyword", "index": False},
        f.FOLDERS: {"properties": dict.fromkeys(map(str, range(MAX_LEVELS)), column)},
        **{
            name: {"type": "long"} for name in (f.ID, f.SOURCE, f.PERMISSIONS, f.LIKENESS, f.SIZE, f.MODIFIED)
        },
        **{name: {"type": "long", "index": False} for name in (f.IDENTITY, f.YEAR, f.DIGEST)},
        f.WEIGHT: {"type": "float", "index": False},
    }
    return {"_meta": meta, "_source": {"enabled": False}, "dynamic": "strict", "properties": properties}


def _text(options: str) -> Json:
    return {"type": "text", "index_options": options}


class Meta(Struct, frozen=True):
    format: int = 0
    stamp: int = 0
    epoch: int = 0
    """Of the last writer. See `Indexes.next_epoch`."""


class _Mappings(Struct, frozen=True):
    meta: Meta = field(name="_meta", default=Meta())


class _Description(Struct):
    aliases: dict[str, object]
    mappings: _Mappings


class _Version(Struct):
    number: str
    distribution: str = "Elasticsearch"


class _Banner(Struct):
    version: _Version


class _Change(Struct):
    acknowledged: bool


def write_alias(index: str) -> str:
    """A write to an index's own name would create it anew if it had been deleted."""
    return f"{index}-in"


class Indexes:
    def __init__(self, cluster: Cluster, alias: str, settings: Settings) -> None:
        self._cluster = cluster
        self._persistence = Persistence(cluster)
        self._settings = settings
        self._alias = alias
        self._listing = f"/{alias}-*?expand_wildcards=open,closed"

    def stamp(self) -> int | None:
        """Any node can say that the index is there, but only the cluster's manager that it is not."""
        for local in ("true", "false"):
            call = Call("GET", f"{self._listing}&local={local}", dict[str, _Description])
            if live := self._live_among(self._cluster.ask_any(call, _SECONDS_FOR_A_QUESTION)[1]):
                return live[1].stamp if live[1].format == f.FORMAT else None
            self._major_version()
        return None

    def live(self) -> tuple[str, Meta]:
        if not (live := self._live_among(self._all())):
            raise NoSuchIndex
        return live

    def build(self, meta: Meta) -> str:
        """A new, empty index that searches do not see yet."""
        index = f"{self._alias}-{secrets.token_hex(4)}"
        version = self._persistence.retry(self._major_version)
        body: Json = {
            "settings": index_settings(self._settings.shards, self._settings.replicas, version),
            "mappings": mappings(meta),
            "aliases": {write_alias(index): {}},
        }
        with suppress(AlreadyThere):  # From a try whose answer was lost.
            self._persistence.send(Call("PUT", f"/{index}", _Change, body))
        return index

    def publish(self, index: str) -> None:
        """Turn all searches to it at one stroke, and delete every other."""

        def swap() -> None:
            old = [name for name, each in self._all().items() if self._alias in each.aliases]
            actions = [{"remove": {"index": name, "alias": self._alias}} for name in old if name != index]
            actions.append({"add": {"index": index, "alias": self._alias}})
            call = Call("POST", "/_aliases", _Change, {"actions": actions})
            if not self._persistence.send_once(call).acknowledged:
                raise Unreachable(msg("Not every node of OpenSearch has taken up the new index."))

        self._persistence.retry(swap)
        self.delete_all_but(index)

    def delete_all_but(self, *kept: str) -> None:
        for index in self._all().keys() - kept:
            with suppress(NoSuchIndex):
                self._persistence.send(Call("DELETE", f"/{index}", _Change))

    def next_epoch(self, index: str, meta: Meta) -> Meta:
        """Note a number above that of every earlier writer, whatever the clock of its machine said."""
        meta = Meta(meta.format, meta.stamp, max(meta.epoch + 1, int(time.time())))
        self._persistence.send(Call("PUT", f"/{index}/_mapping", _Change, {"_meta": meta}))
        return meta

    def _all(self) -> dict[str, _Description]:
        return self._persistence.send(Call("GET", self._listing, dict[str, _Description]))

    def _live_among(self, indexes: dict[str, _Description]) -> tuple[str, Meta] | None:
        live = ((name, each.mappings.meta) for name, each in indexes.items() if self._alias in each.aliases)
        return next(live, None)

    def _major_version(self) -> int:
        host, banner = self._cluster.ask_any(Call("GET", "/", _Banner), _SECONDS_FOR_A_QUESTION)
        distribution, number = banner.version.distribution, banner.version.number
        numbers = tuple(map(int, re.findall("[0-9]+", number)[:2]))
        if distribution != "opensearch" or numbers < _MIN_VERSION:
            oldest = ".".join(map(str, _MIN_VERSION))
            raise HomeError(msg(_TOO_OLD, host=host, distribution=distribution, number=number, oldest=oldest))
        return numbers[0]
