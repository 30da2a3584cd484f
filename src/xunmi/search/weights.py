"""The one set of ranking weights. An English stem or a Han character, anywhere in an entry, counts 1."""

from xunmi.index import fields as f

# Two Han characters in a row, or a longer run or phrase, by where it stands.
RUN = {f.TEXT: 0.3, f.TITLE: 0.3, f.PATH: 0.05, f.ANCHORS: 0.1, f.BOILERPLATE: 0.01}
# In a partial match, a Chinese word of three or more characters, on top of its characters and pairs.
LONG_WORD = 0.3
# Where a Chinese word must occur, its characters add no score one by one: they are the longest lists in the
# index, and tell little more. The run counts this many times instead.
REQUIRED_RUN = 5.0
# One of the best hits loses this share of its score if all of its Chinese words only straddle other words.
STRADDLING = 0.5
# A stem or character, on top of its count in the whole entry.
TITLE = 0.4
# An English word in the very form that was typed.
INFLECTION = 0.1
# A word in the title, where that has every word of the query: the entry is about them.
FULL_TITLE = 1.0
# Of that, a word earns this share if it stands in a folder's name instead.
FOLDER = 0.5
ANCHOR = 0.15
# A stem or character that stands only in a page's navigation or footer.
BOILERPLATE = 0.03
# Two neighbouring words of the query within NEAR_SLOP terms of each other.
NEAR = 0.1
NEAR_SLOP = 4
# All that was typed between two blanks, unbroken.
WHOLE_RUN = 0.1
# Two characters that were typed together, and stand apart in the entry.
APART = 0.00002
# A match through a synonym is this share of a direct one.
SYNONYM = 0.3

# Fixed scores, on the scale of BM25, where a rare word gives about 8.
WHOLE_NAME = 5.0
FORM_AS_TYPED = 0.5
# A date, a number or a name such as GB/T 7714, in any spelling; and on top of that in the one that was typed.
SPELLED, SPELLED_AS_TYPED = 2.0, 2.5
# A letter or a number that stands with its word, as in 高等数学B.
LABEL = 5.0
# The loose ways to match stay below any real occurrence of a word that is not in nearly every entry.
NAME_PIECE = 0.1
PINYIN = 0.08
SIMILAR = 0.05
# With several words, an entry that has one only as an abbreviation gets this share of its score.
ABBREVIATED = 0.00002
# These stay below even one occurrence in a very long text.
KEY, ABBREVIATION, ABBREVIATION_IN_TITLE, PARTS = 0.001, 0.0005, 0.0003, 0.0004
# In exact mode a whole name or title goes before any phrase in a text.
EXACT_NAME, EXACT_TITLE = 1e5, 1e4
# A name or title that is the whole query, syntax and all, counts this many times more than a part of it.
WHOLE_QUERY = 1000
