"""The words of a query, each with the other ways in which it may match."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import islice, takewhile

from msgspec import Struct
from msgspec.structs import replace

from xunmi.search.syntax import Words
from xunmi.search.vocabulary import Vocabulary, synonym_key
from xunmi.text.characters import RUN, RUNS, SYLLABLES, WORD, kind_of
from xunmi.text.folding import Folded, fold, fold_all
from xunmi.text.lexicon import Lexicon
from xunmi.text.pinyin import Syllables, splits
from xunmi.text.segmenting import segment
from xunmi.text.spellings import MAX_ACRONYM_LENGTH, Finder
from xunmi.text.stream import FREQUENT


class Shape(StrEnum):
    RUN = "run"
    LATIN = "word"
    COMPOUND = "compound"
    """Words tied by signs, which must stay together: `gb/t`, `10.0.3.17`, `c++`."""
    SIGNS = "signs"
    """No letters at all, which only a name can hold."""


class Spelling(Struct, frozen=True, gc=False):
    """A way to write the thing that a word is, or is a part of: a folded phrase, or a key with its finder."""

    text: str
    find: Finder | None = None
    names_only: bool = False
    as_typed: bool = False


class Word(Struct, frozen=True, gc=False):
    typed: str
    folded: str
    shape: Shape
    position: int
    optional: bool = False
    synonyms: tuple[str, ...] = ()
    sounds: tuple[Syllables, ...] = ()
    stretches: tuple[tuple[str, tuple[Syllables, ...]], ...] = ()
    """Of pinyin mixed with digits or signs, as in `di3zhang`: each stretch, and how it could sound."""
    acronym: bool = False
    """It is not stemmed."""
    spellings: tuple[Spelling, ...] = ()
    parts: tuple["Word", ...] = ()
    """The words that were joined into this one: those of a date, or two single characters."""
    label: str = ""
    """For a letter or a number that belongs to the word before it, as in 高等数学B: the key of the two."""
    beside: tuple[str, ...] = ()
    """For a letter: itself with each Chinese word that it touches, as in P波."""

    @property
    def end(self) -> int:
        return self.position + len(self.typed)


class Chunk(Struct, frozen=True, gc=False):
    """What stood between two blanks."""

    folded: str
    words: list[Word]


_QUESTIONS = (
    "怎么 怎么办 怎么样 怎样 咋 如何 什么 什么样 什么时候 啥 为什么 为何 为啥 多少 多久 谁 "
    "哪 哪个 哪里 哪儿 哪些 哪家 哪种 哪位 "
    "哪一年 哪年 请问 吗 呢 是否 有没有 "
    "what how why which who whom when where"
)
_QUESTION_WORDS = frozenset(map(fold, _QUESTIONS.split()))
# These belong to a question word that they touch: 是什么, 有哪些, what is the, how do I.
_QUESTION_GLUE = frozenset(
    ["是", "有", "在", "is", "are", "was", "were", "do", "does", "did", "can", "to", "i", "the", "a"]
)
# What has been worked out for this many short words is kept.
MAX_KEPT, MAX_KEPT_LENGTH = 8192, 16
_MAX_SYNONYM_LENGTH = 6
_UMLAUTS = str.maketrans("üǖǘǚǜ", "vvvvv")
_STRETCH = re.compile(r"[a-z]+|[0-9]+")

# Works on a query spelled in classes: letter, digit, run, sign, tie, hyphen, apostrophe, comma.
_CLASSES = dict.fromkeys("+#", "s") | dict.fromkeys("._/\\:@&", "t") | {"-": "h", "'": "a", ",": "c"}
_PIECE = re.compile(r"r+|[ld](?:[ld]|(?<=l)s{1,2}|[ta]+(?=[ld])|(?<=d)h(?=[ld])|h(?=d)|(?<=d)c(?=d))*")


def analyse_chunks(texts: Sequence[Words], vocabulary: Vocabulary, *, alone: bool = True) -> list[Chunk]:
    """`texts` stood side by side in the query; `alone` if no phrase stood with them."""
    cuts = [
        (_kept_cut if len(t.text) <= MAX_KEPT_LENGTH else _cut)(t.text, vocabulary.lexicon) for t in texts
    ]
    pairs = list(zip(texts, cuts, strict=True))
    words = [
        replace(word, position=text.position + word.position) for text, cut in pairs for word in cut.words
    ]
    if not words:
        return [
            Chunk(cut.folded, [Word(text.text, cut.folded, Shape.SIGNS, text.position)])
            for text, cut in pairs
            if cut.folded.strip()
        ]
    _mark_questions(words, alone)
    _mark_acronyms(words)
    _add_sounds(words)
    if vocabulary.synonyms:
        _add_synonyms(words, vocabulary)
    unplaced = iter(words)
    return [Chunk(cut.folded, list(islice(unplaced, len(cut.words)))) for cut in cuts if cut.words]


def _cut(typed: str, lexicon: Lexicon) -> Chunk:
    [folded] = fold_all([typed])
    return Chunk(folded.text, list(_words(folded, lexicon)))


_kept_cut = lru_cache(maxsize=MAX_KEPT)(_cut)


def _class_of(character: str) -> str:
    kind = kind_of(character)
    if kind == WORD:
        return "d" if character <= "9" else "l"
    return "r" if kind == RUN else _CLASSES.get(character, " ")


def _words(chunk: Folded, lexicon: Lexicon) -> Iterator[Word]:
    for match in _PIECE.finditer("".join(map(_class_of, chunk.text))):
        at, end = match.span()
        if chunk.text.endswith("'s", at, end):
            end -= 2
        first, last = chunk.span(at, end)
        typed, folded = chunk.original[first:last], chunk.text[at:end]
        if match[0][0] != "r":
            compound = match[0][: end - at].strip("ld")
            yield Word(typed, folded, Shape.COMPOUND if compound else Shape.LATIN, first)
            continue
        # The segmenter needs the text as typed: folding makes 乾隆 into 干隆.
        source = typed if len(typed) == len(folded) else folded
        done = 0
        for piece in segment(source, lexicon) if _is_han(source) else [source]:
            yield Word(piece, folded[done : done + len(piece)], Shape.RUN, first + done)
            done += len(piece)


def _is_han(run: str) -> bool:
    """jieba knows nothing of kana, Hangul and Thai, and would cut them into single characters."""
    return len(run) > 1 and all(
        "\u3400" <= c <= "\u9fff" or "\u2e80" <= c < "\u3040" or c > "\uf8ff" for c in run
    )


def _mark_questions(words: list[Word], alone: bool) -> None:
    if _QUESTION_WORDS.isdisjoint([word.folded for word in words]):
        return
    optional = set()
    shouting = all(word.typed == word.typed.upper() for word in words if word.shape == Shape.LATIN)
    for at, word in enumerate(words):
        # WHO among words in lower case is a name.
        if word.folded in _QUESTION_WORDS and (shouting or not word.typed.isupper()):
            optional.add(at)
            before = range(at - 1, -1, -1) if word.shape == Shape.RUN else ()
            for side in (range(at + 1, len(words)), before):
                optional.update(takewhile(lambda near: words[near].folded in _QUESTION_GLUE, side))
    if not alone or len(optional) < len(words):
        for at in optional:
            words[at] = replace(words[at], optional=True)


def is_acronym(typed: str) -> bool:
    """Short words that end in a capital, and those like `ics` and `io`, too short to be or have a plural."""
    if not (typed.isascii() and typed.isalpha() and 1 < len(typed) <= MAX_ACRONYM_LENGTH):
        return False
    if typed[-1].isupper():
        return True
    return typed.islower() and (len(typed) == 2 or (len(typed) == 3 and typed[-1] == "s"))


def _mark_acronyms(words: list[Word]) -> None:
    """Capitals say nothing where a long word is typed in them too."""
    if not (latin := [(at, word) for at, word in enumerate(words) if word.shape == Shape.LATIN]):
        return
    long = [word.typed for _, word in latin if len(word.typed) > MAX_ACRONYM_LENGTH and word.typed.isalpha()]
    shouting = any(map(str.isupper, long))
    for at, word in latin:
        if word.folded not in FREQUENT and is_acronym(word.folded if shouting else word.typed):
            words[at] = replace(word, acronym=True)


def _add_sounds(words: list[Word]) -> None:
    """One syllable alone is too often an English word; with a neighbour, as in `yu suan`, it counts."""
    for at, word in enumerate(words):
        if word.shape not in (Shape.LATIN, Shape.COMPOUND):
            continue
        spelled = word.folded if word.typed.isascii() else fold(word.typed.lower().translate(_UMLAUTS))
        if not (letters := spelled.replace("'", "")).isalpha():
            stretches = tuple((each, splits(each)) for each in _STRETCH.findall(letters))
            if sum(len(ways[0]) for _, ways in stretches if ways) > 1:
                words[at] = replace(word, stretches=stretches)
            continue
        sounds = [way for way in splits(letters) if len(way) > 1]
        if word.folded in SYLLABLES:
            if at and (ways := splits(words[at - 1].folded)):
                sounds.append((ways[0][-1], word.folded))
            if words[at + 1 :] and (ways := splits(words[at + 1].folded)):
                sounds.append((word.folded, ways[0][0]))
        words[at] = replace(word, sounds=tuple(sounds))


def _add_synonyms(words: list[Word], vocabulary: Vocabulary) -> None:
    """A synonym of several words in a row stands in for each of them."""
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MAX_SYNONYM_LENGTH, len(words)) + 1):
            key = synonym_key("".join(word.folded for word in words[start:end]))
            for at in range(start, end) if key in vocabulary.synonyms else ():
                words[at] = replace(words[at], synonyms=words[at].synonyms + vocabulary.synonyms[key])


def whole_runs(chunk: Chunk) -> list[list[Word]]:
    """The words of a chunk, with those of one run of Han characters kept together."""
    groups: list[list[Word]] = []
    for word in chunk.words:
        last = groups[-1][-1] if groups else None
        if last and last.end == word.position and RUNS.fullmatch(last.folded + word.folded):
            groups[-1].append(word)
        else:
            groups.append([word])
    return groups
