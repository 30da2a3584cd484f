"""The fields of the index. Text fields hold ready-made terms with blanks between them."""

# Raise this with any change to fields or terms: a home then rebuilds its index from the catalog.
FORMAT = 5

# Streams (see text.stream), with positions.
TEXT, TITLE, PATH, ANCHORS = "text", "title", "path", "anchors"
# The navigation and footers of a page, which TEXT and TERMS leave out.
BOILERPLATE = "margin"
AUTHOR, ARTIST = "author", "artist"
STREAMS = (TEXT, TITLE, PATH, ANCHORS, BOILERPLATE, AUTHOR, ARTIST)
GRAMS = "grams"
PINYIN = "pinyin"
WITH_POSITIONS = (*STREAMS, GRAMS, PINYIN)

# Unigrams (see text.unigrams), with counts. TERMS covers all of an entry.
TERMS, TITLE_TERMS, ANCHOR_TERMS = "terms", "title_terms", "anchor_terms"
WITH_COUNTS = (TERMS, TITLE_TERMS, ANCHOR_TERMS)

# Terms that are only there or not.
NAME = "name"
"""The whole folded name as one term."""
TAGS = "tags"
FORMS = "forms"
BOILERPLATE_TERMS = "margin_terms"
KEYS = "keys"
"""See text.spellings and text.abbreviations."""
FLAGS = (NAME, TAGS, FORMS, BOILERPLATE_TERMS, KEYS)

UNIGRAMS = {TITLE: TITLE_TERMS, ANCHORS: ANCHOR_TERMS, BOILERPLATE: BOILERPLATE_TERMS}
"""The streams that have a field of their own for their unigrams."""

# Values to filter, sort and count by.
TYPE, ORDER = "type", "order"
ID, SOURCE, IDENTITY = "id", "source", "identity"
PERMISSIONS = "permissions"
"""The id of the permission set."""
LIKENESS = "likeness"
"""The first bits of the identity, by which copies are looked up. All of it would cost far more to index."""
LIKENESS_SHIFT = 39
SIZE, MODIFIED = "size", "modified"
YEAR = "year"
"""See `years`."""
FOLDERS = "folders"
"""An object with a column for each level, so that only one level is counted. See `folders`."""
DIGEST = "digest"
"""See `analysis.digest`."""
WEIGHT = "weight"
"""A score is multiplied by log2(2 + weight)."""

ORDERS = {"date": (MODIFIED, True), "size": (SIZE, True), "name": (ORDER, False)}
"""The field of each sort order, and whether it descends. Entries without a value come last."""
