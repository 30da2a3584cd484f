"""The built-in result formats."""

from xunmi.hooks import ResultFormat, hookimpl
from xunmi.messages import encode_json
from xunmi.model.results import Results


def _csv(results: Results) -> bytes:
    from xunmi.search.csv_export import as_csv  # Every command loads this plugin, and few need that.

    return as_csv(results)


@hookimpl
def xunmi_result_formats() -> list[ResultFormat]:
    return [
        ResultFormat("json", "application/json", encode_json),
        ResultFormat("csv", "text/csv", _csv),
    ]
