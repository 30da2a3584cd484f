"""Excel 2003's XML, which web applications export under the name .xls."""

from contextlib import suppress
from datetime import datetime

from xunmi.extract.office.date_formats import serial_of
from xunmi.extract.office.number_formats import number_format
from xunmi.extract.office.paragraphs import Dialect, ParagraphReader

# The numbers of the built-in formats that are given by name.
_NAMED = {"General": 0, "General Number": 0, "Fixed": 2, "Standard": 4, "Currency": 7, "Percent": 10}
_NAMED |= {"Scientific": 11, "Short Date": 14, "Medium Date": 15, "General Date": 22, "Long Date": 31}
_NAMED |= {"Medium Time": 18, "Short Time": 20, "Long Time": 21, "Euro Currency": 4}
_OWN = -1


class ExcelXmlReader(ParagraphReader):
    dialect = Dialect(
        paragraphs=frozenset({"Data"}),
        sheets=frozenset({("Workbook", "Worksheet")}),
        row="Row",
        watched=frozenset({"Style", "NumberFormat", "Cell", "Data"}),
    )

    def __init__(self) -> None:
        super().__init__()
        self._codes: dict[str, str] = {}
        self._style = self._type = ""

    def opened(self, name: str, attributes: dict[str, str]) -> None:
        if name == "NumberFormat":
            self._codes[self._style] = attributes.get("format", "General")
        elif name == "Data":
            self._type = attributes.get("type", "")
        else:
            self._style = attributes.get("id" if name == "Style" else "styleid", "")

    def closed(self, name: str) -> None:
        if name != "Data" or self._type not in ("Number", "DateTime") or not self.paragraphs:
            return
        text, is_date = "".join(self.paragraphs[-1]), self._type == "DateTime"
        code = self._codes.get(self._style, "General Date" if is_date else "General")
        with suppress(ValueError):
            value = serial_of(datetime.fromisoformat(text), from_1904=False) if is_date else float(text)
            self.paragraphs[-1][:] = [
                number_format(_NAMED.get(code, _OWN), {_OWN: code}, from_1904=False)(value)
            ]
