"""The built-in result formats."""

import msgspec

from xunmi.hooks import ResultFormat, hookimpl
from xunmi.model.results import Results


def _csv(results: Results) -> bytes:
    from xunmi.search.csv_export import as_csv  # Every command loads this plugin, and few need that.

    return as_csv(results)


@hookimpl
def xunmi_result_formats() -> list[ResultFormat]:
    return [
        ResultFormat("json", "application/json", msgspec.json.encode),
        ResultFormat("csv", "text/csv", _csv),
    ]
