"""Moving a page's navigation and footers behind its own text."""

from collections.abc import Set
from itertools import chain, compress, count, pairwise

BREAK = "\n\n"


def set_aside(text: str, own_length: int | None, boilerplate: Set[str]) -> tuple[str, int | None]:
    """The text with these blocks at its end, and where its own part ends.

    A page that has nothing else keeps them. Only the first of two equal blocks goes:
    the second is the page's heading, which the menu repeats.
    """
    own = text[:own_length].split(BREAK) if boilerplate else []
    # Hashing every block would cost more than all the rest.
    alike = compress(count(), map(set(map(len, boilerplate)).__contains__, map(len, own)))
    firsts: dict[str, int] = {}
    for place in alike:
        if own[place] in boilerplate:
            firsts.setdefault(own[place], place)
    if not 0 < len(firsts) < len(own):
        return text, own_length
    stretches = (own[after + 1 : before] for after, before in pairwise([-1, *firsts.values(), len(own)]))
    kept = BREAK.join(chain.from_iterable(stretches))
    return BREAK.join([kept, *firsts]) + (text[own_length:] if own_length is not None else ""), len(kept)
