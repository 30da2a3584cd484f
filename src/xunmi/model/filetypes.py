"""An entry's type is its extension; families group the types that people think of together."""

_MAX_EXTENSION_LENGTH = 8

_FAMILIES = {
    "document": "pdf doc docx docm dot dotx wps odt rtf txt md rst tex epub ofd caj djvu chm mobi "
    "xls xlsx xlsm et ods csv tsv ppt pptx pps ppsx dps odp eml msg",
    "spreadsheet": "xls xlsx xlsm et ods csv tsv",
    "presentation": "ppt pptx pps ppsx dps odp",
    "page": "html htm xhtml shtml",
    "audio": "mp3 flac m4a aac ogg oga opus wav wma ape aiff amr mid",
    "video": "mp4 m4v mkv avi mov wmv flv webm mpg mpeg rm rmvb 3gp vob asf",
    "image": "jpg jpeg jpe jfif png gif bmp tif tiff webp svg ico psd heic heif avif",
    "archive": "zip rar 7z tar gz tgz bz2 xz zst cab iso",
}
# Python knows these only where the system has a list of types.
_OFFICE = {"wordprocessingml": "docx", "spreadsheetml": "xlsx", "presentationml": "pptx"}
FAMILIES = {family: tuple(types.split()) for family, types in _FAMILIES.items()}
PICTURE_TYPES = tuple(kind for kind in FAMILIES["image"] if kind not in ("svg", "ico", "psd"))
"""Those that are decoded."""
DRAWN_TYPES = frozenset({"pdf", *PICTURE_TYPES})
"""The types whose pages a preview shows as pictures."""
_FAMILY_OF = {kind: family for family, types in FAMILIES.items() for kind in types}


def type_of(name: str) -> str:
    stem, _, extension = name.rpartition(".")
    if not (stem and len(extension) <= _MAX_EXTENSION_LENGTH and extension.isascii() and extension.isalnum()):
        return ""
    return "" if (kind := extension.lower()) == "folder" else kind


def type_of_media(media_type: str | None) -> str:
    """The usual extension of a media type that says something."""
    import mimetypes

    if not media_type or media_type == "application/octet-stream":
        return ""
    program = media_type.rpartition(".")[0].rpartition(".")[2]
    return _OFFICE.get(program) or (mimetypes.guess_extension(media_type) or "").lstrip(".")


def family_of(file_type: str) -> str | None:
    """The narrowest family that holds the type."""
    return _FAMILY_OF.get(file_type)
