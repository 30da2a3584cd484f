"""How a text is cut, for `xunmi analyze`."""

from msgspec import Struct

from xunmi.search.syntax import Words
from xunmi.search.vocabulary import Vocabulary
from xunmi.search.words import analyse_chunks
from xunmi.text.batch import Batch
from xunmi.text.folding import fold
from xunmi.text.pinyin import SILENT, readings
from xunmi.text.segmenting import segment
from xunmi.text.stream import spell, streams
from xunmi.text.unigrams import unigrams


class Analysis(Struct, frozen=True):
    words: list[str]
    """As the segmenter cuts it, with the punctuation."""
    required: list[str]
    """What a search for it asks of an entry."""
    synonyms: dict[str, list[str]]
    folded: str
    terms: list[str]
    """Indexed with positions, for phrases."""
    stems: list[str]
    """Indexed with counts, for ranking."""
    pinyin: list[str]


def analyze_text(text: str, vocabulary: Vocabulary) -> Analysis:
    text = text.encode(errors="replace").decode()
    folded = fold(text)
    chunks = analyse_chunks([Words(piece, 0) for piece in text.split()], vocabulary)
    words = [word for chunk in chunks for word in chunk.words]
    return Analysis(
        words=[word for word in segment(text, vocabulary.lexicon) if word.strip()],
        required=[word.typed for word in words if not word.optional],
        synonyms={word.typed: list(word.synonyms) for word in words if word.synonyms},
        folded=folded,
        terms=list(map(spell, streams(Batch([folded]))[0].split())),
        stems=unigrams(Batch([folded]))[0].split(),
        pinyin=[syllable for _, syllables in readings(text) for syllable in syllables if syllable != SILENT],
    )
