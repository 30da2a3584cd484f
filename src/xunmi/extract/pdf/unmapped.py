"""Characters that PDFium cannot map: decoded by their font's name, read by another library, or left out."""

import re
from collections import Counter, defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from xunmi.extract.pages.garbage import garbage_in, is_readable
from xunmi.extract.pdf.characters import Characters

if TYPE_CHECKING:
    import pdf_oxide

#: Takes the place of a character that is left out, so that the offsets of the others still hold.
LOST = "\uffff"
_SAMPLES = 32
# A glyph's number, taken for Unicode, is most often a letter of some script that the document is not in.
_UNUSUAL = re.compile("[\u0250-\u036f\u0500-\u1dff\u2700-\u2e7f\u3200-\u4dff\ua000-\ud7ff]")
# TeX's fonts hold 256 characters, so its CJK package cuts a Chinese font into numbered parts.
_GBK_SUBFONT = re.compile(r"(?:\w{6}\+)?gbk[a-z]+?(\d\d)(?!\d)", re.IGNORECASE)
_UNICODE_SUBFONT = re.compile(
    r"(?:\w{6}\+)?(?:gbsnu|gkaiu|bsmiu|bkaiu|cyberb|uni(?:song|hei|kai|fs|li|you)(?:sl)?)([0-9a-f]{2})$",
    re.IGNORECASE,
)
_GBK_ROW_LENGTH = 190
_SYMBOL_FONT = re.compile(
    r"(?i)cm(?:ex|b?sy|mi)|ms[ab]m|math|symbol|dings|dingbat|wasy|mt-?extra|euclid|mt(?:ex|sy|mi)|"
    r"[tp]x(?:ex|sy|mi)|eu[fs][mb]|rsfs|stmary|esint|lasy|lcircle|line(?:w?10)|xy[a-z]{4}|awesome|marvosym"
)


def find_unmapped(characters: Characters, *, likely: bool) -> list[int]:
    """Asking about every character takes a quarter as long as reading the page, so it needs a reason."""
    if likely or _UNUSUAL.search(characters.text) or characters.unmapped(characters.count // _SAMPLES + 1):
        return characters.unmapped()
    return []


def decode_unmapped(characters: Characters, unmapped: list[int]) -> tuple[str, str]:
    """The indexed text with what can be decoded, and the characters for which it has `LOST`."""
    text, flagged = list(characters.indexed), set(unmapped)
    suspects = {*unmapped, *(at for match in garbage_in(characters.indexed) for at in range(*match.span()))}
    fonts = {offset: characters.font(offset) for offset in sorted(suspects)}
    if any(_GBK_SUBFONT.match(font) or _UNICODE_SUBFONT.match(font) for font in set(fonts.values())):
        for offset in range(characters.count):
            if not characters.is_generated(offset) and (decoded := _in_subfont(characters, offset)):
                text[offset] = decoded
                fonts.pop(offset, None)
    by_font: defaultdict[str, list[int]] = defaultdict(list)
    for offset, font in fonts.items():
        by_font[font].append(offset)
    lost: list[str] = []
    for font, offsets in by_font.items():
        codes = [text[offset] for offset in offsets]
        # Many fonts have no mapping because their codes are those of Unicode anyway.
        if _SYMBOL_FONT.search(font) or (flagged.issuperset(offsets) and is_readable("".join(codes))):
            continue
        if font and not flagged.issuperset(offsets) and len(offsets) > characters.count / 8:
            # The codes of such a font that happen to be ASCII are garbage too.
            offsets = [at for at in range(characters.count) if characters.font(at) == font]
        for offset in offsets:
            if not text[offset].isspace() or offset in flagged:
                lost.append(text[offset])
                text[offset] = LOST
    return "".join(text), "".join(lost)


def _in_subfont(characters: Characters, offset: int) -> str | None:
    font, code = characters.font(offset), characters.code(offset)
    if code > 0xFF:
        # PDFium has taken the code for one of a Western encoding, unless the font has a real mapping.
        if not (byte := chr(code).encode("cp1252", "ignore")) or chr(code) in "“”‘’—…":
            return None
        code = byte[0]
    if match := _UNICODE_SUBFONT.match(font):
        return chr(int(match[1], 16) << 8 | code)
    if not (match := _GBK_SUBFONT.match(font)):
        return None
    row, column = divmod((int(match[1]) - 1) * 256 + code, _GBK_ROW_LENGTH)
    # The second bytes run from 0x40 to 0xFE, without 0x7F.
    pair = bytes([min(0x81 + row, 0xFF), 0x40 + column + (column >= 0x3F)])
    return pair.decode("gb18030", "replace")[0]


class SecondReader:
    """pdf-oxide also finds characters through the embedded font, and through maps that PDFium rejects.

    It takes twice as long and is worse at the order of columns, so it reads only the pages that need it.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def _document(self) -> "pdf_oxide.PdfDocument":
        import pdf_oxide

        pdf_oxide.disable_logging()
        return pdf_oxide.PdfDocument.from_bytes(self._data)

    def recover(self, number: int, kept: str, lost: str) -> tuple[str, str] | None:
        """The page's text and what is still lost, if at least half of the `lost` characters are found."""
        try:
            text = self._document.extract_text(number, extract_tables=False)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # A panic in a Rust library is not an Exception.
            return None
        # Where it has no mapping either, it gives the same codes as PDFium.
        gained = Counter("".join(text.split())) - Counter(kept)
        still_lost = gained & Counter(lost + "\ufffd" * len(lost))
        found = "".join((gained - still_lost).elements())
        if 2 * len(found) < len("".join(lost.split())) or not is_readable(found):
            return None
        garbage = [code for code in still_lost if code not in kept and not code.isascii()]
        left = "".join(code * still_lost[code] for code in garbage)
        return text.translate(dict.fromkeys(map(ord, garbage), LOST)), left
