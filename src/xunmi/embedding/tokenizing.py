"""Texts to token ids.

To load a multilingual vocabulary takes most of a second and 160 MB, which every command and every serving
process would pay. But SentencePiece's unigram model can only use tokens that are substrings of the text. So
such a vocabulary is also kept in a mapped file, and a query gets a tokenizer of just those tokens.
"""

import json
import re
import shutil
import unicodedata
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer, Truncation
from xxhash import xxh3_64_intdigest

from xunmi.embedding.samples import PASSAGES
from xunmi.model.embedding import MAX_TOKENS

_WHOLE, _SKELETON, _TOKENS, _SCORES = "tokenizer.json", "skeleton.json", "vocabulary.npy", "scores.npy"
# The special tokens come first, and keep their ids in every query's tokenizer.
_ALWAYS = 4
_LONGEST, _BLANK = 16, "▁"
# SentencePiece's table of replacements leaves these alone, and to load it is most of the work for a query.
_NORMAL = re.compile("[ -}\u4e00-\u9fa5]*")


def _hash(token: str) -> int:
    return xxh3_64_intdigest(token.encode()) >> 1


def prepare(file: Path, folder: Path) -> None:
    shutil.copyfile(file, folder / _WHOLE)
    whole = json.loads(file.read_bytes())
    if (model := whole["model"]).get("type") != "Unigram":
        return
    vocabulary = model["vocab"]
    hashes = sorted((_hash(token), id) for id, (token, _) in enumerate(vocabulary) if id >= _ALWAYS)
    np.save(folder / _TOKENS, np.array(hashes).T.copy())
    np.save(folder / _SCORES, np.array([score for _, score in vocabulary]))
    whole["model"] = model | {"vocab": vocabulary[:_ALWAYS]}
    whole["added_tokens"] = [each for each in whole.get("added_tokens", ()) if each["id"] < _ALWAYS]
    (folder / _SKELETON).write_text(json.dumps(whole), "utf-8")
    # A tokenizer may do more to a text than is foreseen here, such as lowering its case.
    both = Tokenizing(folder, MAX_TOKENS)
    try:
        agree = all(both.ids(text, is_query=True) == both.ids(text) for text in PASSAGES)
    except (ValueError, IndexError):
        agree = False
    if not agree:
        (folder / _SKELETON).unlink()


class Tokenizing:
    def __init__(self, folder: Path, length: int) -> None:
        self._folder, self._truncation = folder, Truncation(length)
        self._skeleton: dict[str, Any] | None = None
        if (folder / _SKELETON).exists():
            self._skeleton = json.loads((folder / _SKELETON).read_bytes())
            self._tokens, self._scores = (np.load(folder / f, mmap_mode="r") for f in (_TOKENS, _SCORES))
        else:
            self.ids("")

    def ids(self, text: str, *, is_query: bool = False) -> list[int]:
        if not (is_query and self._skeleton):
            return self._whole.encode(text, padding=None, truncation=self._truncation).ids
        spellings = {text, unicodedata.normalize("NFKC", text)}
        words = {_BLANK + word for spelling in spellings for word in spelling.split()} | {_BLANK}
        sizes = range(1, _LONGEST + 1)
        pieces = list({word[at : at + size] for word in words for at in range(len(word)) for size in sizes})
        (known, ids), hashes = np.asarray(self._tokens), np.fromiter(map(_hash, pieces), np.int64)
        places = np.searchsorted(known, hashes).clip(max=len(known) - 1)
        found = sorted((int(ids[places[at]]), pieces[at]) for at in np.flatnonzero(known[places] == hashes))
        model = self._skeleton["model"]
        vocabulary = [*model["vocab"], *((piece, float(self._scores[id])) for id, piece in found)]
        small = self._skeleton | {"model": model | {"vocab": vocabulary}}
        if (small.get("normalizer") or {}).get("type") == "Precompiled" and _NORMAL.fullmatch(text):
            small["normalizer"] = None
        tokenizer = Tokenizer.from_str(msgspec.json.encode(small).decode()).compile()
        encoded = tokenizer.encode(text, padding=None, truncation=self._truncation)
        return [id if id < _ALWAYS else found[id - _ALWAYS][0] for id in encoded.ids]

    @cached_property
    def _whole(self) -> CompiledTokenizer:
        return Tokenizer.from_file(self._folder / _WHOLE).compile()
