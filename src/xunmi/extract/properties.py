"""Makes the `Document` of an office file or of pages, without the properties that a template left there."""

import re
from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise

from xunmi.extract.document import NO_TEXT_LAYER, Document, Unreadable
from xunmi.model.content import Details

_OPENING_CHARACTERS = 300
_MIN_TITLE_LENGTH = 4
_JUNK_TITLE = re.compile(
    r"""microsoft\ (?:office\ )?(?:word|powerpoint|excel) .*
      | .* \. (?: docx?|xlsx?|pptx?|wps|et|dps|rtf|txt|pdf|odt|dvi|tex|ps|eps|indd|qxd|cdr|ai|psd|fm
                | s[0-9]{1,2}|fbd|tmp|tiff?|jpe?g|png|html?|dwg )
      | [a-z]:\\.* | <[0-9a-f]{8,}>? | .*\ufffd.* | powerpoint\ ?(?:presentation|演示文稿|簡報|模板)
      | (?: untitled(?:\ document)? | no\ (?:slide\ )?title | unknown | title | document | presentation
          | slide | sheet | book | normal | print | layout | default | template | \(?anonymous\)?
          | (?:wps\ ?)?演示(?:文稿)? | 幻灯片 | 投影片 | 工作簿 | 文档 | 文字文稿 | 无标题 | 無標題
          | 未命名 | 未标题 | 标题 | 正文 | 封面 | 目\ *录 | 前\ *言 | 附\ *[件表录]
          | 新建\ ?(?:microsoft|docx?|xlsx?|pptx?|wps).*
        )? [\W\d_一二三四五六七八九十]*""",
    re.VERBOSE | re.IGNORECASE,
)
# Word takes a title from the first line, which in an official paper is its letterhead or number.
_LETTERHEAD = re.compile(r".*(?:文件|[〕\]］】)）]\s*\d+\s*号)")
_JUNK_AUTHOR = re.compile(
    r"""(?: admin(?:istrator)? | user | owner | author | unknown | default | \(?anonymous | 作者 | 用户 | 未知
          | (?:microsoft(?:\ office)?|windows|wps|微软)[\ _]?(?:user|用户|使用者|中国)?
          | pc | dell | hp | lenovo | asus | acer | python-docx | openpyxl | apache\ poi
        )? [\W\d_]*""",
    re.VERBOSE | re.IGNORECASE,
)

#: Pages that are not reached in this time are left out, which is better than a killed worker.
SECONDS_FOR_PAGES = 15.0
_HAN = "[\u3400-\u9fff]"
_IS_HAN = re.compile(_HAN).match
# Headings and justified lines are set with room between all characters.
_SPACED_OUT = re.compile(f"(?<!{_HAN}){_HAN}(?: {_HAN}(?!{_HAN}))+")
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")


def real_title(stated: str | None) -> str:
    title = " ".join((stated or "").replace("\0", " ").split())
    return "" if _JUNK_TITLE.fullmatch(title) else title


def real_author(stated: str | None) -> str | None:
    author = " ".join((stated or "").replace("\0", " ").split())
    return None if _JUNK_AUTHOR.fullmatch(author) else author


def office_document(text: str, stated: Mapping[str, str], *, cut: bool = False) -> Document:
    """`stated` holds properties by their names in lower case.

    Files are copied from one another with their properties, so a stated title is shown only if the text
    opens with it as a line of its own. Otherwise it can be found, like the subject and the keywords.
    """
    title = real_title(stated.get("title"))
    opening = {"".join(line.split()) for line in text[:_OPENING_CHARACTERS].split("\n\n")}
    shown = (
        len(title) >= _MIN_TITLE_LENGTH
        and "".join(title.split()) in opening
        and not _LETTERHEAD.fullmatch(title)
    )
    keywords = stated.get("keywords") or stated.get("keyword")
    labels = [
        label for label in (title, real_title(stated.get("subject")), keywords) if label and label not in text
    ]
    author = real_author(stated.get("initial-creator") or stated.get("creator") or stated.get("author"))
    return Document(
        "\n\n".join([text, *labels]), title if shown else "", details=Details(author=author), cut=cut
    )


def paged_document(pages: Iterable[str], title: str, author: str, *, cut: bool) -> Document | Unreadable:
    texts = [_tidy(page) for page in pages]
    if not any(texts):
        return NO_TEXT_LAYER
    # A Chinese sentence may run on to the next page in the middle of a word.
    texts = [
        page + ("\n" if _IS_HAN(page[-1:]) and _IS_HAN(following) else "\n\n" if page else "")
        for page, following in pairwise([*texts, ""])
    ]
    starts = tuple(accumulate(map(len, texts[:-1]), initial=0))
    details = Details(author=real_author(author), page_starts=starts)
    return Document("".join(texts), real_title(title), details=details, cut=cut)


def _tidy(page: str) -> str:
    page = "\n".join(
        line.strip()
        for line in _UNPRINTABLE.sub("", page.replace("\r\n", "\n").replace("\r", "\n")).split("\n")
    ).strip()
    return page if page.isascii() else _SPACED_OUT.sub(lambda match: match[0].replace(" ", ""), page)
