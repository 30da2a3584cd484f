"""Keeps time limits out of the tests that are not about them, since a busy machine can stall for seconds.

The limits are lengthened in every forked process, and in a test's own by the fixture `patient`.
A test that is about a limit shortens it only for the one thing that never ends.
"""

import pkgutil

from msgspec.structs import replace

PATIENT = 120
"""In seconds. A wait for a condition costs nothing once that is true."""

_LIMITS = (
    "xunmi.auth.providers.http:TIMEOUT_SECONDS",
    "xunmi.services.page_rendering:SECONDS_FOR_A_PAGE",
    "xunmi.services.previews:SECONDS_FOR_A_PREVIEW",
    "xunmi.sources.web.exchange:SECONDS_TO_ANSWER",
    "xunmi.web.downloads:SECONDS_TO_BEGIN",
)
_URGENCIES = ("xunmi.services.page_rendering:_PAGE", "xunmi.services.page_rendering:_THUMBNAIL")


def lengthen_limits(assign=setattr):
    for name in (*_LIMITS, *_URGENCIES):
        module, _, attribute = name.partition(":")
        usual = pkgutil.resolve_name(name)  # This fails if there is no such limit any more.
        longer = PATIENT if name in _LIMITS else replace(usual, seconds_of_silence=PATIENT)
        assign(pkgutil.resolve_name(module), attribute, longer)
