"""Which variant characters a text was written with, so that the form as typed can rank first."""

from collections.abc import Sequence

from xunmi.text.characters import IS_VARIANT, VARIED, to_codes, to_text, which_have
from xunmi.text.folding import fold


def variant_terms(texts: Sequence[str]) -> list[str]:
    """Of each text, its variant characters and those that they fold to: `圖 图` for 圖."""
    pairs = zip(texts, which_have(IS_VARIANT, texts), strict=True)
    return [_variants(text) if has_any else "" for text, has_any in pairs]


def _variants(text: str) -> str:
    codes = to_codes(text)
    variants = "".join(sorted(set(to_text(codes.compress(IS_VARIANT.take(codes))))))
    return " ".join(variants + fold(variants))


def typed_forms(typed: str) -> tuple[list[str], list[str]]:
    """The variant terms that a text written like `typed` has, and those that it has not."""
    return [c for c in typed if IS_VARIANT[ord(c)]], [c for c in typed if c in VARIED]
