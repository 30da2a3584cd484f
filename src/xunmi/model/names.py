"""Reading file names whose encoding nobody states.

Each name is judged by itself for UTF-8, because one folder often mixes it with an older encoding.
The older encoding is detected once for the source, over many names: two characters say too little.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

SAMPLE_BYTES = 4096
MAX_SAMPLED_NAME_LENGTH = 255
#: With fewer non-ASCII bytes than this, the detector only chooses between GBK and Big5.
BYTES_TO_RULE_OUT_CHINESE = 24
#: The Korean and Japanese EUC encodings have the shape of GBK, and take more bytes to tell from it.
BYTES_TO_TELL_EUC = 200
#: The share of names that must be well-formed Big5 for the rest to count as damaged.
BIG5_SHARE = 0.95

_GBK = "gb18030"
#: The everyday part of GBK, which is all that is assumed without evidence.
_COMMON_GBK = "gb2312"
_BIG5 = "cp950"
_CHINESE = {"GBK": _GBK, "Big5": _BIG5}
_LIKE_GBK = ("EUC-KR", "EUC-JP")
_SEPARATOR = b"\0"
_ASCII = bytes(range(128))
_SURROGATE = re.compile("[\ud800-\udfff]")

# About one GBK character in seven is also a two-byte UTF-8 sequence. Real text in that range keeps to
# the everyday letters of one alphabet, while GBK comes out as a jumble: 目录 as Ŀ¼, 学习 as ѧϰ.
_LATIN = "[À-ſƏơưƠƯǍ-ǜȘ-țəʻʼ]"
_ALPHABETS = "[À-ÿ]++|[Ѐ-џҐ-ғҚқҢңҮ-ұӘәӨө]++|[Ά-ώ]++|[Ա-և]++|[א-ת]++|[\u060c-\u06ff]++"
_REAL_TEXT = re.compile(
    rf"""(?: [\x00-\x7f\xa0-\xbf]
       | (?<=[A-Za-z]) {_LATIN}++ | {_LATIN}++ (?=[A-Za-z])
       | (?: {_ALPHABETS} ) (?= [\x00-\x7f\xa0»°®²³] | \Z )
    )*+""",
    re.VERBOSE,
)
# A short word in another alphabet is plausible either way: 谢谢 in GBK is лл in UTF-8.
_SHORT_FOREIGN_WORD = re.compile(r"[\x00-\x7f]*+(?:[\u0370-\u07ff][\x00-\x7f]*+){1,4}")


def is_plausible_utf8(text: str) -> bool:
    """Whether a few bytes that decode as this text in UTF-8 were also meant so."""
    return max(text, default="") >= "\u0800" or bool(_REAL_TEXT.fullmatch(unicodedata.normalize("NFC", text)))


class NameReader:
    """Turns the names of one source into text. `encoding` is that of the names that are not clearly UTF-8.

    `sample` is the evidence from earlier visits, as the property of that name gave it.
    """

    def __init__(self, encoding: str | None = None, sample: bytes = b"") -> None:
        self._override = encoding
        self._names = dict.fromkeys(name for name in sample.split(_SEPARATOR) if name)
        self._room = SAMPLE_BYTES - len(sample)

    @property
    def sample(self) -> bytes:
        """The distinct names seen so far that are not UTF-8, up to `SAMPLE_BYTES`."""
        return _SEPARATOR.join(self._names)

    @property
    def verdict(self) -> str:
        """Changes whenever `read` could answer differently for some name."""
        return f"clear utf-8 or {self._override}" if self._override else f"utf-8 or {self._legacy}"

    def learn(self, names: Iterable[bytes]) -> None:
        """Take names as evidence. A name counts once, however often it is shown."""
        if self._override or self._room <= MAX_SAMPLED_NAME_LENGTH:
            return
        for name in names:
            if name.isascii() or _decode(name, "utf-8") is not None:
                continue
            if name in self._names or len(name) > MAX_SAMPLED_NAME_LENGTH:
                continue
            self._names[name] = None
            self._room -= len(name) + len(_SEPARATOR)
            self.__dict__.pop("_legacy", None)
            if self._room <= MAX_SAMPLED_NAME_LENGTH:
                return

    def read(self, name: bytes) -> str:
        """One path segment as text. Bytes that fit no encoding become U+FFFD."""
        if name.isascii():
            return name.decode("ascii")
        text = _decode(name, "utf-8")
        if self._override:
            if text and is_plausible_utf8(text) and not _SHORT_FOREIGN_WORD.fullmatch(text):
                return text
            return _SURROGATE.sub("\ufffd", _decode_first(name, self._override, "utf-8"))
        if text is None:
            return _decode_first(name, self._legacy, _GBK)
        if not is_plausible_utf8(text):
            return _decode(name, self._legacy if self._legacy in _CHINESE.values() else _COMMON_GBK) or text
        return text

    @cached_property
    def _legacy(self) -> str:
        return _detect_legacy(list(self._names)) if self._names else _COMMON_GBK


def _detect_legacy(names: list[bytes]) -> str:
    from turbohtml.detect import Detection, detect  # Slow to load, and most sources have no such names.

    # One malformed name makes the detector drop an encoding, so it is shown only well-formed ones.
    double_byte = [name for name in names if _decode(name, _GBK)]
    big5 = [name for name in double_byte if _decode(name, _BIG5)]
    evidence = b"\n".join(big5 if len(big5) >= BIG5_SHARE * len(double_byte) else double_byte)
    if 2 * len(double_byte) < len(names):
        evidence = b"\n".join(names)
    match = detect(evidence)
    weight = len(evidence.translate(None, _ASCII))
    needed = BYTES_TO_TELL_EUC if match.encoding in _LIKE_GBK else BYTES_TO_RULE_OUT_CHINESE
    if match.encoding not in _CHINESE and double_byte and weight < needed:
        match = detect(b"\n".join(double_byte), Detection(allowed=frozenset(_CHINESE)))
    return _CHINESE.get(match.encoding or "GBK") or match.codec or _GBK


def _decode(name: bytes, encoding: str) -> str | None:
    try:
        return name.decode(encoding)
    except UnicodeError:
        return None


def _decode_first(name: bytes, likely: str, other: str) -> str:
    return _decode(name, likely) or _decode(name, other) or name.decode(likely, "replace")
