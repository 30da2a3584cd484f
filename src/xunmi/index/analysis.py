"""An entry and its text to the document that an engine indexes. Workers run this, in batches."""

import re
import time
from collections.abc import Sequence
from functools import lru_cache

import msgspec
import xxhash
from msgspec import msgpack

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
_NUMBERED = re.compile(r"[0-9]{3}|[ivx](?<![a-z0-9].)[ivx]*(?![a-z0-9])")
_encode = msgspec.json.Encoder().encode
_host_of_origin = lru_cache(maxsize=1000)(host_of)

_pack = msgpack.Encoder().encode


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
        size += len(text) + 3 * len(entry.path)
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
    all_streams, all_unigrams = streams(together), unigrams(together)
    scores, latest = plugins.has("xunmi_static_score"), time.time() + _YEAR

    documents, chinese, wholes, at = [], [], [], 0
    for (entry, _, its_digest), host, original, name, grams in zip(
        batch, hosts, regions, names, trigrams(names), strict=True
    ):
        bonus = sum(plugins.answers("xunmi_static_score", int | float, entry=entry)) if scores else 0
        its_folded = dict(zip(original, folded[at : at + len(original)], strict=True))
        title = its_folded[f.TITLE].partition("\n\n")[0]
        document = _values(entry, host, title, _factor(entry, latest) + bonus)
        document[f.KEYS] = _keys(original, its_folded)
        document[f.NAME], document[f.GRAMS], document[f.DIGEST] = name, grams, its_digest
        counted, terms = [], []
        for field, text in original.items():
            document[field], unigram = all_streams[at], all_unigrams[at]
            at += 1
            if field in f.UNIGRAMS:
                document[f.UNIGRAMS[field]] = unigram
            # Without a title of its own, the name is in the path already.
            if field in _COUNTED and (entry.title or field != f.TITLE):
                counted.append(text)
                terms.append(unigram)
        document[f.TERMS] = joined = " ".join(terms)
        if not joined.isascii() and any(map(has_runs, terms)):
            chinese.append(document)
            wholes.append(" ".join(counted))
            document[f.PINYIN] = pinyin_terms(f"{entry.title} {entry.name}")
        documents.append(document)
    if chinese:
        for document, forms in zip(chinese, variant_terms(wholes), strict=True):
            document[f.FORMS] = forms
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


def _values(entry: Entry, host: str, folded_title: str, factor: float) -> dict[str, object]:
    path = entry.path.partition("?")[0] if "?" in entry.url else entry.path
    tags = place_tags(host, folder := path.rpartition("/")[0])
    if entry.title:
        tags += " " + title_tag(folded_title)
    tags += visibility_tags(entry)
    if entry.due == Due.FETCH and entry.state == State.NAMED:
        tags += " " + UNREAD
    if factor == ORDINARY_FACTOR:
        tags += " " + ORDINARY
    shown = (entry.title or entry.name)[:_ORDER_LENGTH]
    values: dict[str, object] = {
        f.ID: entry.id,
        f.SOURCE: entry.source_id,
        f.PERMISSIONS: int(entry.permission_set),
        f.IDENTITY: (identity := entry.identity),
        f.LIKENESS: identity >> f.LIKENESS_SHIFT,
        f.TYPE: entry.type,
        f.TAGS: tags,
        f.ORDER: sort_key(shown),
        f.WEIGHT: 2 ** min(max(1, factor), _MAX_FACTOR) - 2,
    }
    if folders := folder_values(entry.source_id, folder, entry.folder_id and entry.depth):
        values[f.FOLDERS] = folders
    if entry.size is not None:
        values[f.SIZE] = entry.size
    if entry.modified is not None and (year := year_bucket(entry.modified)) is not None:
        values[f.MODIFIED], values[f.YEAR] = int(entry.modified // 1), year
    return values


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
