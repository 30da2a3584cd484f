"""Files inside files: archive members and attachments, read within one allowance for the whole nest."""

import time
from collections.abc import Callable
from itertools import pairwise

from msgspec import Struct, field
from msgspec.structs import replace

from xunmi.extract.document import (
    DAMAGED,
    ICON,
    NO_TEXT_LAYER,
    NOT_READ,
    NOT_TEXT,
    PROTECTED,
    Answer,
    Document,
    Member,
    Needs,
    Picture,
    Raw,
    Unreadable,
    starts_of,
)
from xunmi.extract.formats import DOCUMENT_LIMIT, Formats
from xunmi.model import reasons
from xunmi.model.content import TEXT_LIMIT
from xunmi.model.names import NameReader

#: An archive in an archive in an archive is opened; one in that is only named.
NESTING_LIMIT = 3
MEMBER_LIMIT = 50_000
#: Bytes unpacked for one file, over all levels.
EXPANSION_LIMIT = 256 << 20
#: After this, members are only named. With the time that one PDF may take, it stays within a worker's.
SECONDS_FOR_MEMBERS = 10.0

TOO_PACKED = Unreadable(reasons.TOO_PACKED(megabytes=EXPANSION_LIMIT >> 20))
OTHER_METHOD = Unreadable(reasons.OTHER_METHOD)
_WITHOUT_TEXT = (NOT_READ, NOT_TEXT, NO_TEXT_LAYER, ICON)
_SAID_OF_THE_WHOLE = {PROTECTED.reason: reasons.MEMBERS_PROTECTED, OTHER_METHOD.reason: reasons.OTHER_METHOD}


class Allowance(Struct):
    """What is left to spend on the members of one file."""

    levels: int = NESTING_LIMIT
    members: int = MEMBER_LIMIT
    unpacked: int = EXPANSION_LIMIT
    characters: int = TEXT_LIMIT
    deadline: float = field(default_factory=lambda: time.monotonic() + SECONDS_FOR_MEMBERS)

    @property
    def spent(self) -> bool:
        return self.unpacked <= 0 or self.characters <= 0 or time.monotonic() > self.deadline


Read = Callable[[Raw, Allowance], Answer]


def with_members(
    document: Document, formats: Formats, read: Read, allowance: Allowance, encoding: str | None
) -> Answer:
    """Adds all names and then all texts, so that a long member cannot push a name past the text limit."""
    if allowance.levels <= 0:
        return replace(document, members=None, cut=True)
    names: list[str | bytes] = []
    texts: list[str] = []
    on_pages: dict[int, list[str]] = {}
    at_offsets: dict[int, list[str]] = {}
    pictures: list[tuple[int, Picture]] = []
    pages = len(document.details.page_starts) if document.details else 0
    cut, reason = document.cut, document.reason
    allowance.levels -= 1
    try:
        for member in document.members or ():
            if allowance.members <= 0:
                cut = True
                break
            allowance.members -= 1
            names.append(member.name)
            left = allowance.characters
            answer = _read_member(member, formats, read, allowance)
            if isinstance(answer, Document):
                is_on_page = member.page is not None and member.page < pages
                place = on_pages.setdefault(member.page or 0, []) if is_on_page else texts
                place = place if member.offset is None else at_offsets.setdefault(member.offset, [])
                place += ["" if answer.title in answer.text else answer.title, answer.text.strip()]
                pictures += [((member.page or 0) if is_on_page else pages, each) for each in answer.pictures]
                allowance.characters = left - len(answer.text)
                reason = reason or answer.reason
            elif isinstance(answer, Unreadable):
                reason = reason or _SAID_OF_THE_WHOLE.get(answer.reason)
            cut = cut or (answer.cut if isinstance(answer, Document) else answer not in _WITHOUT_TEXT)
    except Exception:
        if not names and not document.text:
            return DAMAGED
        cut = True
    finally:
        allowance.levels += 1
    document = _with_texts_at_offsets(_with_texts_on_pages(document, on_pages), at_offsets)
    text = "\n\n".join(filter(None, [document.text, *_readable(names, encoding), *texts]))
    in_order = [*document.pictures, *(each for _, each in sorted(pictures, key=lambda pair: pair[0]))]
    return replace(document, text=text, members=None, cut=cut, reason=reason, pictures=in_order)


def _with_texts_on_pages(document: Document, texts: dict[int, list[str]]) -> Document:
    if not texts or not document.details:
        return document
    ranges = pairwise((*document.details.page_starts, len(document.text)))
    pages = [
        document.text[start:end] + "".join(f"{text}\n\n" for text in texts.get(index, ()) if text)
        for index, (start, end) in enumerate(ranges)
    ]
    starts = starts_of(pages)
    return replace(document, text="".join(pages), details=replace(document.details, page_starts=starts))


def _with_texts_at_offsets(document: Document, texts: dict[int, list[str]]) -> Document:
    if not texts:
        return document
    blocks = [
        block
        for start, end in pairwise((0, *texts, len(document.text)))
        for block in (document.text[start:end].strip(), *texts.pop(end, ()))
    ]
    return replace(document, text="\n\n".join(filter(None, blocks)))


def _read_member(member: Member, formats: Formats, read: Read, allowance: Allowance) -> Answer:
    # Only the extension matters here, and that is ASCII in every encoding.
    path = member.name if isinstance(member.name, str) else member.name.decode("latin-1")
    name = path.rpartition("/")[2]
    if member.obstacle == PROTECTED:
        return PROTECTED
    if not member.open or member.size == 0 or not formats.first_bytes(name, member.media_type):
        return NOT_READ
    if member.obstacle:
        return member.obstacle
    wanted = formats.first_bytes(name, member.media_type, member.size)
    if not wanted or allowance.spent:
        return Unreadable(reasons.OVER_LIMIT)
    data = b""
    try:
        with member.open() as file:
            for limit, final in ((wanted, False), (DOCUMENT_LIMIT, True)):
                more = file.read(max(0, min(limit - len(data), allowance.unpacked)))
                allowance.unpacked -= len(more)
                data += more
                cut = member.cut or (
                    len(data) < member.size if member.size else len(data) >= limit or allowance.unpacked <= 0
                )
                raw = Raw(data, name, member.size, cut, member.media_type, member.charset, final=final)
                if not isinstance(answer := read(raw, allowance), Needs):
                    break
    except NotImplementedError:
        return OTHER_METHOD
    except Exception:  # A wrong checksum costs this member only.
        return DAMAGED
    return answer


def _readable(names: list[str | bytes], encoding: str | None) -> list[str]:
    reader = NameReader(encoding)
    reader.learn(part for name in names if isinstance(name, bytes) for part in name.split(b"/"))
    texts = (n if isinstance(n, str) else "/".join(map(reader.read, n.split(b"/"))) for n in names)
    # Only now is a backslash known not to be half of a Chinese character.
    return [text.replace("\\", "/") for text in texts]
