"""The built-in parsers."""

from xunmi.extract.formats import BUILT_IN, Parser
from xunmi.hooks import hookimpl


@hookimpl
def xunmi_parsers() -> tuple[Parser, ...]:
    return BUILT_IN
