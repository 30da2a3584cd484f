"""Joins the words that are broken at the end of a line."""

import re

#: Ends a line whose last word goes on in the next. It is a soft hyphen, which may stand for a real one.
BROKEN_WORD = "\xad\n"
_BREAKS = re.compile(BROKEN_WORD)
_LAST_WORD = re.compile(r"[^\W\d_]*$")
_FIRST_WORD = re.compile(r"[^\W\d_]*")
_WORD = re.compile(rf"[^\W\d_]+(?:(?:-|{BROKEN_WORD})[^\W\d_]+)*")
_MAX_WORD_LENGTH = 40
_MAX_SYLLABLE_LENGTH = 3


def join_hyphenated(pages: list[str]) -> list[str]:
    """The hyphen stays where the document shows that there are two words."""
    if not any(BROKEN_WORD in page for page in pages):
        return pages
    # Each token is split into words only once, however often it occurs.
    tokens = {token for page in pages for token in page.lower().replace(BROKEN_WORD, "\0").split()}
    found = _WORD.findall(" ".join(tokens).replace("\0", BROKEN_WORD))
    words = {word for word in found if BROKEN_WORD not in word}

    def repair(hyphen: re.Match[str]) -> str:
        page, (start, end) = hyphen.string, hyphen.span()
        before = _LAST_WORD.findall(page, max(0, start - _MAX_WORD_LENGTH), start)[0].lower()
        after = _FIRST_WORD.findall(page, end, end + _MAX_WORD_LENGTH)[0].lower()
        if before + after in words:
            return ""
        # Short words such as "in" and "for" are also the commonest syllables.
        both_words = {before, after} <= words and min(len(before), len(after)) > _MAX_SYLLABLE_LENGTH
        return "-" if f"{before}-{after}" in words or both_words or not (before and after) else ""

    return [_BREAKS.sub(repair, page) for page in pages]
