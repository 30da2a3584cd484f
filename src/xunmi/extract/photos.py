"""Picture files. Only their headers are read here, and their text is left to OCR."""

from functools import partial

from xunmi.extract.document import DAMAGED, ICON, PLACEHOLDER, Document, Picture, Raw, Unreadable, starts_of
from xunmi.extract.pictures import TooManyPixelsError, can_decode, decode_picture, is_truncated, page_sizes
from xunmi.model.content import Details
from xunmi.model.scans import ICON_SIDE, PICTURE_LIMIT

# A thinner picture is a rule.
_MIN_SIDE = 16


def read_photo(raw: Raw) -> Document | Unreadable:
    try:
        # The decoder of HEIC comes with OCR, so such a photo is one more that waits for it.
        sizes = page_sizes(raw.data, PICTURE_LIMIT + 1) if can_decode(raw.data) else [(ICON_SIDE + 1,) * 2]
    except TooManyPixelsError as error:
        return Unreadable(error.reason)
    except (OSError, ValueError):
        return DAMAGED
    if all(max(size) <= ICON_SIDE or min(size) < _MIN_SIDE for size in sizes) and all(sizes[-1]):
        return ICON
    pictures: list[Picture] = [partial(decode_picture, raw.data, page) for page in range(len(sizes))]
    pages = [f"{PLACEHOLDER}\n\n"] * len(pictures)
    starts = starts_of(pages) if len(pages) > 1 else ()
    details = Details(page_starts=starts)
    return Document("".join(pages), details=details, cut=is_truncated(raw.data), pictures=pictures)
