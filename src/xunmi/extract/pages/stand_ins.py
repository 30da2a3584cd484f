"""Characters that a typesetting system stores in place of those that it prints.

Founder's system (方正书版), which sets most Chinese standards, journals and textbooks, keeps Latin letters,
digits and punctuation at the codes of Chinese characters: `犌犅` is printed as GB, and `圆园员猿` as 2013.
These are also real characters, so a document is changed only if it uses them as no real text does.
"""

import re
import string


def _row(lead: int, characters: str) -> dict[int, str]:
    """The stand-ins in one row of GBK. Their second byte is the ASCII code with its top bit set."""
    return {ord(bytes([lead, ord(c) | 0x80]).decode("gbk")): c for c in characters}


def _class(table: dict[int, str]) -> str:
    return f"[{''.join(map(chr, table))}]"


_HAN = "[\u3400-\u9fff]"
_LETTERS = _row(0xA0, string.ascii_letters)
_LETTER = _class(_LETTERS)
_LETTER_RUNS = re.compile(f"{_LETTER}+")
# These are in use, in names or in traditional script.
_REAL_LETTERS = frozenset("犇犖犛犠犢犼狀狆狉狌狓")
_REAL_WORDS = re.compile("狀[況態元]|[現形症獎病]狀|牛犢|犛牛|犠牲|犇犇")
_IS_HAN = re.compile(_HAN).match
_SIGNS = {ord("槡"): "√", 0xE010: ".", 0xE011: "-", 0xE012: "*"}

_FIGURES = _row(0xD4, string.digits + string.ascii_letters + "./-") | {ord("郾"): "."}
_DIGIT, _WORD_LETTER = _class(_row(0xD4, string.digits)), _class(_row(0xD4, string.ascii_letters))
# No word has four of these in a row, except one that doubles them.
_LONG_NUMBER = re.compile(f"{_DIGIT}{_DIGIT}{{3,}}")
# They are common characters (公园, 远, 愿), so a short run is a number only where a number is expected.
_FIGURE_RUNS = re.compile(
    f"{_DIGIT}+(?:[郾援原辕] ?{_DIGIT}+)+|{_DIGIT}{{3,}}|(?<!{_HAN}){_DIGIT}+(?:(?!{_HAN})|(?=[年月日]))"
    f"|(?<=[第年月〔〕])(?!源源|源远){_DIGIT}+(?=[^\u3400-\u9fff]|[年月日号期卷页条章节届次])"
    f"|(?!源源|源远|园员){_DIGIT}{{2}}(?=[年月日号时分个名人元万亿%％])|{_WORD_LETTER}{{4,}}"
)

# Newer versions store the GBK code of a punctuation mark as if it were Unicode, where it is a syllable of Yi.
_MARKS = {0xA380 + ord(c): chr(0xFEE0 + ord(c)) for c in "!(),:;?"} | {0xA3AE: "。"}
_MARKS |= {0x1001B0: ".", 0x100170: "·", 0x1001B3: "'", 0x1001BA: "…"}
_YI = re.compile("[\ua000-\ua3a0]")
_ANY_MARK = re.compile(_class(_MARKS))


def without_stand_ins(pages: list[str]) -> list[str]:
    whole = "".join(pages)
    if whole.isascii():
        return pages
    if _ANY_MARK.search(whole) and not _YI.search(whole):
        pages = [page.translate(_MARKS) for page in pages]
    if any(run[0] != run[1] or run[2] != run[3] for run in _LONG_NUMBER.findall(whole)):
        pages = [_FIGURE_RUNS.sub(lambda run: run[0].translate(_FIGURES), page) for page in pages]
    return _with_letters(pages, whole)


def _with_letters(pages: list[str], whole: str) -> list[str]:
    runs = [run for run in _LETTER_RUNS.finditer(whole) if not _is_real_word(run)]
    used = {letter for run in runs for letter in run[0]}
    unreal = used - _REAL_LETTERS
    if not (len(unreal) > 1 or (unreal and len(used) > 2) or any(len(set(run[0])) > 1 for run in runs)):
        return pages
    # A book of mathematics has single letters in the middle of its sentences. Elsewhere 犇 is a given name.
    has_variables = any(_stands_in_sentence(run) and run[0] not in _REAL_LETTERS for run in runs)

    def letters(run: re.Match[str]) -> str:
        is_name = run[0] in _REAL_LETTERS and _stands_in_sentence(run) and not has_variables
        return run[0] if is_name or _is_real_word(run) else run[0].translate(_LETTERS)

    return [_LETTER_RUNS.sub(letters, page).translate(_SIGNS) for page in pages]


def _is_real_word(run: re.Match[str]) -> bool:
    start, end = run.span()
    word = _REAL_WORDS.search(run.string, max(0, start - 1), end + 1)
    return bool(word and word.start() <= start and end <= word.end())


def _stands_in_sentence(run: re.Match[str]) -> bool:
    start, end = run.span()
    return end - start == 1 and start > 0 and bool(_IS_HAN(run.string, start - 1))
