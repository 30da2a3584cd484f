"""Word's fields. A reader sees a field's result, but a few fields have none and are drawn from their code."""

import re

_KIND = re.compile(r"\s*(EQ(?=[\s\\])|MACROBUTTON\s+\S+)\s*", re.IGNORECASE)
_FORMATTING = re.compile(r'\\\*\s*(?:"[^"]*"|[^\s\\]+)\s*')
_RAISED = re.compile(r"\\s\s*\\(?:up|do)\s*\d*\s*\((?:\\.|[^()\\])*\)", re.IGNORECASE)
_PIECES = re.compile(r"\\([,;()\\])|(\\[a-z]+\s*(?:-?\d+\s*(?=[(\\]))?)|([(,;])|(\))", re.IGNORECASE)
_ENCLOSURES = "○□△◇"


def shown_by_code(code: str) -> str:
    r"""`EQ \o\ad(\s\up 9(chūn),春)` is a phonetic guide, and gives the character under the reading."""
    if not (kind := _KIND.match(code)):
        return ""
    code = code[kind.end() :]
    if kind[1].upper() != "EQ":
        return code.strip()
    code = _FORMATTING.sub("", code).strip()
    is_overlay = code.lower().startswith("\\o")
    # Two half-size lines in the room of one have a raised and a lowered part, and both are text.
    if is_overlay and len(_RAISED.findall(code)) == 1:
        code = _RAISED.sub("", code)
    separator = "" if is_overlay else "/" if code.lower().startswith("\\f") else " "
    text = _PIECES.sub(lambda piece: piece[1] or (separator if piece[3] in (",", ";") else ""), code).strip()
    return (text.strip(_ENCLOSURES) or text) if is_overlay else text


class Fields:
    """Follows the marks that begin a field, end its code, and end it. Fields can hold fields."""

    def __init__(self) -> None:
        self._open: list[list[str] | None] = []
        self.codes: list[list[str]] = []
        """The pieces of each code that is not complete. While there is one, text is a part of it."""

    def begin(self) -> None:
        self.codes.append([])
        self._open.append(self.codes[-1])

    def separate(self) -> str:
        """Gives what the code itself shows."""
        if not self._open or (code := self._open[-1]) is None:
            return ""
        self._open[-1] = None
        self.codes.pop()
        return shown_by_code("".join(code))

    def end(self) -> str:
        shown = self.separate()
        del self._open[-1:]
        return shown

    def end_paragraph(self) -> None:
        """A field whose end is missing must not take the rest of the document for its code."""
        self._open.clear()
        self.codes.clear()
