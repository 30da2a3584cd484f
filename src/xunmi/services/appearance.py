"""The site's name, logo and footer."""

from contextlib import suppress

from xunmi.errors import Unreachable, UsageError
from xunmi.messages import msg
from xunmi.model.status import Appearance
from xunmi.services import Context, admin_only

MAX_NAME_LENGTH, MAX_FOOTER_LENGTH, MAX_LOGO_BYTES = 40, 500, 60_000
# No SVG: opened by itself, one is a page of ours that somebody else wrote.
_PICTURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}


def current(context: Context) -> Appearance:
    """The last one known while the catalog is out of reach, for the page that says so."""
    with suppress(Unreachable):
        context.components.last_appearance = context.catalog.appearance.get()
    return context.components.last_appearance


def logo(context: Context) -> tuple[str, bytes | None]:
    """With its media type."""
    return context.catalog.appearance.logo()


@admin_only
def change(context: Context, name: str, footer: str, logo: bytes | None) -> None:
    """A `logo` of None stays as it is, and an empty one is removed."""
    if len(name) > MAX_NAME_LENGTH or len(footer) > MAX_FOOTER_LENGTH:
        raise UsageError(
            msg(
                "The name has at most {most} characters, and the footer {footer_length}.",
                most=MAX_NAME_LENGTH,
                footer_length=MAX_FOOTER_LENGTH,
            )
        )
    kind = next((kind for opening, kind in _PICTURES.items() if logo and logo.startswith(opening)), "")
    if logo and (not kind or len(logo) > MAX_LOGO_BYTES):
        raise UsageError(
            msg("A logo is a PNG, JPEG, GIF or WebP picture of up to {most} KB.", most=MAX_LOGO_BYTES // 1000)
        )
    with context.catalog.database.transaction():
        context.catalog.appearance.set_words(name, footer)
        if logo is not None:
            context.catalog.appearance.set_logo(kind, logo or None)
        context.audit("appearance", name)
