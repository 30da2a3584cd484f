"""The fields as OpenSearch declares them. No document is stored: the catalog has it."""

from xunmi.index import fields as f

Json = dict[str, object]

PHRASES = "phrases"
"""The analyzer for phrases, in which each HOLE stands for a position that may hold any term."""
# Terms are folded to lower case, except for initials, which are single letters.
HOLE = "HOLE"

# The tokenizer cuts a word in two at its own limit, which is 255 unless it is raised to this, its highest.
_LONGEST_TOKEN = 1 << 20
# Lucene refuses a document with a term of over 32,766 bytes. No query is long enough to miss the rest.
_LONGEST_TERM = 10_000
# Requests are limited where they come in; these only have to stay out of the way.
_UNLIMITED = 2**31 - 1
# For how long a delete outranks an older write that arrives late. Each costs some heap until then.
_DELETES_ARE_REMEMBERED = "10m"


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
            "tokenizer": {"blanks": {"type": "whitespace", "max_token_length": _LONGEST_TOKEN}},
            "filter": {
                "shortened": {"type": "truncate", "length": _LONGEST_TERM},
                "holes": {"type": "stop", "stopwords": [HOLE]},
            },
            "analyzer": {
                "default": {"tokenizer": "blanks", "filter": ["shortened"]},
                PHRASES: {"tokenizer": "blanks", "filter": ["shortened", "holes"]},
            },
        },
    }


def mappings(meta: object) -> Json:
    properties: Json = {
        **dict.fromkeys(f.WITH_POSITIONS, _text("positions")),
        **dict.fromkeys(f.WITH_COUNTS, _text("freqs")),
        **dict.fromkeys(f.FLAGS, _text("docs")),
        f.TYPE: {"type": "keyword", "ignore_above": _LONGEST_TERM},
        f.ORDER: {"type": "keyword", "index": False},
        **{name: {"type": "long"} for name in (f.ID, f.SOURCE, f.LIKENESS, f.SIZE, f.MODIFIED)},
        **{name: {"type": "long", "index": False} for name in (f.IDENTITY, f.YEAR, f.DIGEST)},
        f.WEIGHT: {"type": "float", "index": False},
    }
    return {"_meta": meta, "_source": {"enabled": False}, "dynamic": "strict", "properties": properties}


def _text(options: str) -> Json:
    return {"type": "text", "index_options": options}
