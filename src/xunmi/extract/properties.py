"""The titles and authors that files state, without those that a program or a template left there."""

import re
import unicodedata
from collections.abc import Mapping

from xunmi.extract.document import Document
from xunmi.model.content import Details

_OPENING_CHARACTERS = 300
_MIN_TITLE_LENGTH = 4
_JUNK_TITLE = re.compile(
    r"""microsoft\ (?:office\ )?(?:word|powerpoint|excel) .*
      | .* \. (?: docx?|xlsx?|pptx?|wps|et|dps|rtf|txt|pdf|odt|dvi|tex|ps|eps|indd|qxd|cdr|ai|psd|fm
                | s[0-9]{1,2}|fbd|tmp|tiff?|jpe?g|png|html?|dwg )
      | (?: [a-z]:[\\/] | \\\\ | file:/ | https?:// | ~?/[^/\s]+/ ) .*
      | <[0-9a-f]{8,}>? | .*\ufffd.* | powerpoint\ ?(?:presentation|演示文稿|簡報|模板)
      | (?: untitled(?:\ document)? | no\ (?:slide\ )?title | unknown | title | document | presentation
          | slide | sheet | book | normal | print | layout | default | template | \(?anonymous\)?
          | (?:wps\ ?)?演示(?:文稿)? | 幻灯片 | 投影片 | 工作簿 | 文档 | 文字文稿 | 无标题 | 無標題
          | 未命名(?:文档|文件)? | 无标题文档 | 无幻灯片标题 | 扫描文[档件]
          | 未标题 | 标题 | 正文 | 封面 | 目\ *录 | 前\ *言 | 附\ *[件表录]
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

# Chinese is compared by pairs of characters, and other scripts by words.
_TITLE_TERMS = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W_\u3400-\u9fff]{2,})")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# A document names its subject early, while a long one holds most common words somewhere.
_TITLE_SEARCH_CHARACTERS = 10_000


def real_title(stated: str | None) -> str:
    title = " ".join((stated or "").replace("\0", " ").split())
    return "" if _JUNK_TITLE.fullmatch(title) else title


def own_title(stated: str | None, text: str, name: str) -> str:
    """Nothing for a title that came with the file from which this one was copied.

    Such a title shares less than half of its terms with the text and the name, or has a year that they lack.
    """
    title = real_title(stated)
    if not title:
        return ""
    known = "".join(_comparable(f"{name}/{text[:_TITLE_SEARCH_CHARACTERS]}").split())
    terms = [pair or word for pair, word in _TITLE_TERMS.findall(_comparable(title))] or [_comparable(title)]
    has_other_year = _YEAR.search(known) and not all(year in known for year in _YEAR.findall(title))
    return title if 2 * sum(term in known for term in terms) >= len(terms) and not has_other_year else ""


def _comparable(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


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
