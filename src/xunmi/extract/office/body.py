"""The text that a reader collects from an office file, by slide or sheet where it has those."""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from xunmi.extract.document import Document, starts_of
from xunmi.extract.properties import office_document
from xunmi.model.content import NO_DETAILS, TEXT_LIMIT

#: As a paragraph, it ends a row of a sheet. The text gets one more line break there.
ROW_END = "\ufde2"
_BREAKS = "\t\v\f\r"
# With its first end written out, the search skips ahead to that.
_ROW_ENDS = re.compile(f"{ROW_END}\n\n(?:{ROW_END}\n\n)*")


class Body:
    def __init__(self, paragraphs: Iterable[str] = ()) -> None:
        self.cut = False
        self.names: list[str] = []
        """That of each page. It is empty for a document without pages."""
        self._pages: list[list[str]] = [[]]
        self._length = 0
        self.add(paragraphs)

    def __bool__(self) -> bool:
        return any(self._pages)

    @property
    def is_full(self) -> bool:
        return self._length > TEXT_LIMIT

    @property
    def page_lengths(self) -> list[int]:
        return [sum(map(len, page)) for page in self._pages]

    def start_page(self, name: str = "") -> None:
        if self.names:
            self._pages.append([])
        self.names.append(name)
        self.add([name])

    def add(self, paragraphs: Iterable[str], page: int = -1) -> None:
        """Tabs and line breaks also end a paragraph."""
        lines = "\n".join(paragraphs)
        for sign in _BREAKS:
            lines = lines.replace(sign, "\n")
        if text := "\n\n".join(filter(None, map(str.strip, lines.split("\n")))):
            self._pages[page].append(text := _ROW_ENDS.sub("\n", text + "\n\n"))
            self._length += len(text)

    def include(self, other: "Body", page: int) -> None:
        """Puts all of the other's text on one page."""
        self.add([text for texts in other._pages for text in texts], page)
        self.cut |= other.cut

    def document(self, stated: Mapping[str, str]) -> Document:
        """`stated` holds the file's properties, by their names in lower case."""
        pages = ["".join(page) for page in self._pages]
        text = "".join(pages)
        document = office_document(text.rstrip(), stated, cut=self.cut or self.is_full)
        if not self.names:
            return document
        # Properties that the text lacks have been put behind it. They belong to the first page.
        if properties := document.text[len(text.rstrip()) :].strip():
            pages[0] += properties + "\n\n"
        details = replace(
            document.details or NO_DETAILS,
            page_starts=starts_of(pages),
            page_names=tuple(self.names) if any(self.names) else (),
        )
        return replace(document, text="".join(pages), details=details)
