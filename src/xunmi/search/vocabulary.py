"""The administrator's dictionary and synonyms, in the form that searches use."""

import re
from collections.abc import Iterable

from msgspec import Struct

from xunmi.plugins import Plugins
from xunmi.text.characters import RUNS
from xunmi.text.folding import fold
from xunmi.text.lexicon import PLAIN, Lexicon, lexicon_of

_SYNONYM_SEPARATOR = re.compile(r"\s*(?:[,，、;；\t]|=>?)\s*")


class Vocabulary(Struct, frozen=True):
    lexicon: Lexicon = PLAIN
    synonyms: dict[str, tuple[str, ...]] = {}
    """From a word's `synonym_key` to the others of its groups, folded."""


def synonym_key(folded: str) -> str:
    return "".join(filter(str.isalnum, folded)) + folded[len(folded.rstrip("+#")) :]


def synonym_group(line: str) -> list[str]:
    """A spreadsheet may put each word in quotes."""
    words = (word.strip('"\0 ') for word in _SYNONYM_SEPARATOR.split(line.strip()))
    return list(dict.fromkeys(filter(None, words)))


def build_vocabulary(
    dictionary: tuple[str, ...], synonym_lines: Iterable[str], plugins: Plugins
) -> Vocabulary:
    synonyms: dict[str, tuple[str, ...]] = {}
    words = dict.fromkeys(dictionary)
    for line in synonym_lines:
        group = synonym_group(line)
        folded = list(map(fold, group))
        # A synonym is looked up by whole words, so the segmenter must know it as one.
        words.update(dict.fromkeys(word for word in group if RUNS.fullmatch(word)))
        for word in folded:
            known = synonyms.get(key := synonym_key(word), ())
            synonyms[key] = (*known, *(other for other in folded if other != word and other not in known))
    return Vocabulary(lexicon_of(tuple(words), plugins), synonyms)
