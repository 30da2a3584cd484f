"""EPUB books."""

import io
import zipfile

import anydoc

from xunmi.extract.blocks import anydoc_paragraphs
from xunmi.extract.document import Document, Raw, Unreadable
from xunmi.extract.markup import is_too_packed, part, properties
from xunmi.extract.members import TOO_PACKED
from xunmi.extract.properties import real_author, real_title
from xunmi.model import reasons
from xunmi.model.content import Details

_LOCKED = Unreadable(reasons.COPY_PROTECTED)


def read_epub(raw: Raw) -> Document | Unreadable:
    with zipfile.ZipFile(io.BytesIO(raw.data)) as package:
        if is_too_packed(package):
            return TOO_PACKED
        # Free books list their fonts here too, but not their chapters.
        if b'html"' in part(package, "META-INF/encryption.xml"):
            return _LOCKED
        stated = properties(part(package, next((n for n in package.namelist() if n.endswith(".opf")), "")))
    try:
        text = "\n\n".join(anydoc_paragraphs(raw.data, "epub"))
    except anydoc.EncryptedError:
        return _LOCKED
    details = Details(author=real_author(stated.get("creator")), language=stated.get("language"))
    return Document(text, real_title(stated.get("title")), details=details)
