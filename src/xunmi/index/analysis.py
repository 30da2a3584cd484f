"""An entry and its text to the document that an engine indexes. Workers run this, in batches."""

import re
import time
from collections.abc import Sequence
from functools import lru_cache

import msgspec
import xxhash
from msgspec import Struct, msgpack

from xunmi.index import fields as f
from xunmi.index.folders import folder_values
from xunmi.index.tags import ORDINARY, ORDINARY_FACTOR, UNREAD, place_tags, title_tag, visibility_tags
from xunmi.index.years import year_bucket
from xunmi.model.content import unpack_text
from xunmi.model.entry import Due, Entry, State
from xunmi.model.filetypes import family_of
from xunmi.model.urls import INTERNAL_SCHEMES, host_of
from xunmi.plugins import Plugins
from xunmi.text.abbreviations import name_keys
from xunmi.text.batch import Batch
from xunmi.text.folding import fold_texts, variant_terms
from xunmi.text.names import solid, sort_key, trigrams
from xunmi.text.pinyin import pinyin_terms
from xunmi.text.spellings import text_keys
from xunmi.text.stream import streams
from xunmi.text.unigrams import has_runs, unigrams

# Each year since 2000 adds this share to a score: enough to order equals, too little to bury a better match.
_GAIN_A_YEAR = 0.008
_YEAR_2000, _YEAR = 946_684_800, 31_557_600
# No date counts as 2020. This keeps the factor at 1 or more, as engines need, with room for plugins below.
_BASE_FACTOR, _MAX_FACTOR = ORDINARY_FACTOR - 20 * _GAIN_A_YEAR, 30
_ORDER_LENGTH = 48
# Characters that are analysed in one go: more would outgrow the processor's cache.
_BATCH_CHARACTERS = 150_000

_COUNTED = (f.TEXT, f.TITLE, f.PATH, f.ANCHORS)
# What a web site calls an upload, such as P020260305.pdf or a hash. It tells a reader nothing.
_GENERATED_NAME = re.compile(r"(?=\w*[0-9])(?:[A-Za-z]{0,2}[-_0-9A-Fa-f]+|[A-Za-z0-9]{20,})\.\w+", re.ASCII)
# Most names need no keys, because any piece of a name finds it anyway.
# The search skips ahead to the first character, because both branches share it.
_NUMBERED = re.compile(r"[0-9ivx](?:(?<=[0-9])[0-9]{2}|(?<![a-z0-9].)(?<![0-9])[ivx]*(?![a-z0-9]))")
_encode = msgspec.json.Encoder().encode
_host_of_origin = lru_cache(maxsize=1000)(host_of)

_pack = msgpack.Encoder().encode


class _Document(Struct, omit_defaults=True, gc=False):
    """By the names in `fields`. It is quicker to make and to encode than a dictionary."""

    id: int
    source: int
    permissions: int
    identity: int
    likeness: int
    type: str
    tags: str
    order: str
    weight: float
    size: int | None = None
    modified: int | None = None
    year: int | None = None
    folders: dict[str, str] | None = None
    digest: int | None = None
    name: str = ""
    grams: str = ""
    keys: str = ""
    forms: str = ""
    pinyin: str = ""
    text: str = ""
    title: str = ""
    path: str = ""
    anchors: str = ""
    margin: str = ""
    author: str = ""
    artist: str = ""
    terms: str = ""
    title_terms: str = ""
    anchor_terms: str = ""
    margin_terms: str = ""


def analyse(
    plugins: Plugins, stored: Sequence[tuple[Entry, bytes | None]], *, with_text: bool = True
) -> list[bytes]:
    """A text that is left out still counts for the digest, or `doctor` would never be done with it."""
    documents: list[bytes] = []
    batch: list[tuple[Entry, str, int]] = []
    size = 0
    for number, (entry, packed) in enumerate(stored, 1):
        text = unpack_text(packed) if with_text else ""
        batch.append((entry, text, digest(entry, packed)))
        size += len(text) + len(entry.path)
        if size >= _BATCH_CHARACTERS or number == len(stored):
            documents += _documents(batch, plugins)
            batch, size = [], 0
    return documents


def searched_path(entry: Entry) -> str:
    """The address as words: the host unless it is a number, the path, and the name if the path lacks it."""
    return _words_of_address(entry, _host(entry))


def has_two_headings(entry: Entry) -> bool:
    """Whether it is a file with a title. People know a file by its name, so that counts as a title too."""
    if not entry.title or not entry.url.startswith("http"):
        return bool(entry.title and entry.type)
    return family_of(entry.type) not in (None, "page") and not _GENERATED_NAME.fullmatch(entry.name)


def _words_of_address(entry: Entry, host: str) -> str:
    named = f"/{entry.name}" if entry.name not in entry.path else ""
    return (host if host[-1:].isalpha() and ":" not in host else "") + entry.path + named


def _host(entry: Entry) -> str:
    if entry.url.startswith(INTERNAL_SCHEMES):
        return ""
    return _host_of_origin(entry.url[: entry.url.find("/", 8) + 1 or None])


def _regions(entry: Entry, text: str, host: str) -> dict[str, str]:
    """The texts of the entry's streams. The title comes first, or next to the text where there is one."""
    regions = {f.TEXT: text} if text else {}
    regions[f.TITLE] = (
        f"{entry.title}\n\n{entry.name}" if has_two_headings(entry) else entry.title or entry.name
    )
    regions[f.PATH] = _words_of_address(entry, host)
    if entry.anchors:
        regions[f.ANCHORS] = entry.anchors.replace("\n", "\n\n")
    if entry.details:
        facts = entry.facts
        if facts.own_length is not None and text:
            regions[f.TEXT], regions[f.BOILERPLATE] = text[: facts.own_length], text[facts.own_length :]
        regions |= {
            field: name for field, name in ((f.AUTHOR, facts.author), (f.ARTIST, facts.artist)) if name
        }
    return regions


def _documents(batch: list[tuple[Entry, str, int]], plugins: Plugins) -> list[bytes]:
    entries = [entry for entry, _, _ in batch]
    hosts = list(map(_host, entries))
    regions = [_regions(entry, text, host) for (entry, text, _), host in zip(batch, hosts, strict=True)]
    texts = [text for each in regions for text in each.values()]
    folded = fold_texts([*texts, *[entry.name for entry in entries]])
    names = list(map(solid, folded[len(texts) :]))
    together = Batch(folded[: len(texts)])
    analysed = zip(folded[: len(texts)], streams(together), unigrams(together), strict=True)
    scores, latest = plugins.has("xunmi_static_score"), time.time() + _YEAR

    documents, chinese, wholes = [], [], []
    for (entry, _, its_digest), host, original, name, grams in zip(
        batch, hosts, regions, names, trigrams(names), strict=True
    ):
        bonus = sum(plugins.answers("xunmi_static_score", int | float, entry=entry)) if scores else 0
        document = _values(entry, host, _factor(entry, latest) + bonus)
        document.name, document.grams, document.digest = name, grams, its_digest
        its_folded, counted, terms = {}, [], []
        for field, text in original.items():
            its_folded[field], stream, unigram = next(analysed)
            setattr(document, field, stream)
            if field in f.UNIGRAMS:
                setattr(document, f.UNIGRAMS[field], unigram)
            # Without a title of its own, the name is in the path already.
            if field in _COUNTED and (entry.title or field != f.TITLE):
                counted.append(text)
                terms.append(unigram)
        if entry.title:
            document.tags += " " + title_tag(its_folded[f.TITLE].partition("\n\n")[0])
        document.keys, document.terms = _keys(original, its_folded), " ".join(terms)
        if not document.terms.isascii() and any(map(has_runs, terms)):
            chinese.append(document)
            wholes.append(" ".join(counted))
            document.pinyin = pinyin_terms(f"{entry.title} {entry.name}")
        documents.append(document)
    if chinese:
        for document, forms in zip(chinese, variant_terms(wholes), strict=True):
            document.forms = forms
    return list(map(_encode, documents))


def _keys(original: dict[str, str], folded: dict[str, str]) -> str:
    """The folder is read apart from the name, because many entries share it. A key may come twice."""
    folder, _, name = original[f.PATH].rpartition("/")
    folded_folder, _, folded_name = folded[f.PATH].rpartition("/")
    keys = [_keys_of_name(folder, folded_folder)]
    if not name.isascii() or _NUMBERED.search(folded_name):
        keys.append(_keys_of_name(name, folded_name))
    if original[f.TITLE] != name:
        keys.append(_keys_of_name(original[f.TITLE], folded[f.TITLE]))
    for field in (f.TEXT, f.ANCHORS, f.BOILERPLATE):
        if field in folded:
            keys += text_keys(original[field], folded[field])
    return " ".join(keys)


@lru_cache(maxsize=1000)
def _keys_of_name(original: str, folded: str) -> str:
    return " ".join(text_keys(original, folded) | name_keys(folded))


def _values(entry: Entry, host: str, factor: float) -> _Document:
    """With all but its terms."""
    path = entry.path.partition("?")[0] if "?" in entry.url else entry.path
    tags = place_tags(host, folder := path.rpartition("/")[0]) + visibility_tags(entry)
    if entry.due == Due.FETCH and entry.state == State.NAMED:
        tags += " " + UNREAD
    if factor == ORDINARY_FACTOR:
        tags += " " + ORDINARY
    document = _Document(
        id=entry.id,
        source=entry.source_id,
        permissions=int(entry.permission_set),
        identity=(identity := entry.identity),
        likeness=identity >> f.LIKENESS_SHIFT,
        type=entry.type,
        tags=tags,
        order=sort_key((entry.title or entry.name)[:_ORDER_LENGTH]),
        weight=2 ** min(max(1, factor), _MAX_FACTOR) - 2,
        size=entry.size,
        folders=folder_values(entry.source_id, folder, entry.folder_id and entry.depth) or None,
    )
    if entry.modified is not None and (year := year_bucket(entry.modified)) is not None:
        document.modified, document.year = int(entry.modified // 1), year
    return document


def _factor(entry: Entry, latest: float) -> float:
    """A date past the `latest` is a wrong one, and counts as none."""
    if entry.modified is None or entry.modified >= latest:
        return ORDINARY_FACTOR + entry.standing
    return _BASE_FACTOR + entry.standing + _GAIN_A_YEAR * max(0, entry.modified - _YEAR_2000) / _YEAR


def digest(entry: Entry, packed_text: bytes | None) -> int:
    """32 bits. Whatever `analysis` takes from an entry belongs here, except how far its crawl has come."""
    inputs = (
        (entry.id, entry.source_id, entry.url, entry.path, entry.name, entry.type, entry.title),
        (entry.size, entry.modified, entry.content_id, entry.anchors, entry.standing, entry.details),
        (visibility_tags(entry), int(entry.permission_set)),
        packed_text or b"",
    )
    return xxhash.xxh3_64_intdigest(_pack(inputs)) >> 32
