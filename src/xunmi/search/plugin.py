"""The built-in result formats, among them CSV that a spreadsheet opens as it is."""

import csv
import io
import re

from xunmi.hooks import ResultFormat, hookimpl
from xunmi.messages import encode_json
from xunmi.model.results import Results, unmarked
from xunmi.model.units import show_local_moment

_HEADER = ("title", "url", "source", "path", "type", "size", "modified", "snippet")
# A spreadsheet would run such a cell as a formula, or turn it into a number or a date.
_NOT_LEFT_AS_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]|[\d\s.,:/eE%-]+$")


def _text(cell: str) -> str:
    return f"'{cell}" if _NOT_LEFT_AS_TEXT.match(cell) else cell


def as_csv(results: Results) -> bytes:
    """With a byte order mark, without which Excel takes it for GBK."""
    file = io.StringIO()
    # Every text is quoted, since a spreadsheet in another locale cuts at semicolons.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_HEADER)
    for hit in results.hits:
        snippet = unmarked(hit.snippet_html)
        texts = map(_text, (hit.title, hit.url, hit.source, hit.path, hit.type))
        modified = hit.modified and show_local_moment(hit.modified)
        writer.writerow((*texts, hit.size, modified, _text(snippet)))
    return file.getvalue().encode("utf-8-sig")


@hookimpl
def xunmi_result_formats() -> list[ResultFormat]:
    return [
        ResultFormat("json", "application/json", encode_json),
        ResultFormat("csv", "text/csv", as_csv),
    ]
