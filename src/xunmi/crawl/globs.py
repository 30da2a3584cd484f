"""Globs as in `.gitignore`, matched without the backtracking that a long name could make endless."""

import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from xunmi.errors import UsageError
from xunmi.messages import msg

#: Each `**` between two names multiplies the time by the depth of the path.
MAX_DOUBLE_STARS = 3

# The parts of the library's regular expressions.
_STAR = "[^/]*"
_SET = r"\[\^?+\]?+[^\]]*\]"
_SET_OR_ESCAPE = re.compile(rf"\\.|({_SET})", re.DOTALL)
_STAR_TO_STAR = re.compile(
    rf"\[\^/\]\*((?:\\.|{_SET}(?![*+])|[^/(\[\\])*+)(?=\[\^/\]\*)|\\.|{_SET}", re.DOTALL
)


def compile_globs(globs: Iterable[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(globs, _pattern, backend="simple")


def _pattern(glob: str) -> GitIgnoreSpecPattern:
    if glob.split("/").count("**") > MAX_DOUBLE_STARS:
        raise UsageError(
            msg('The glob "{glob}" has more than {limit} **.', glob=glob, limit=MAX_DOUBLE_STARS)
        )
    try:
        regex, include = GitIgnoreSpecPattern.pattern_to_regex(glob)
        if regex is None:
            return GitIgnoreSpecPattern(glob)
        regex = _STAR_TO_STAR.sub(_committed, _SET_OR_ESCAPE.sub(_plain_set, regex))
        # A folder's name may hold a line break.
        return GitIgnoreSpecPattern(re.compile(regex, re.DOTALL), include)
    except (ValueError, re.error) as error:
        raise UsageError(
            msg("A glob cannot be understood: {glob} ({cause})", glob=glob, cause=error)
        ) from None


def _plain_set(match: re.Match[str]) -> str:
    """Python warns of `[[]`, which is how a glob spells a bracket."""
    return "[" + re.sub(r"[\[&~|]|(?<=-)-", r"\\\g<0>", match[1][1:]) if match[1] else match[0]


def _committed(match: re.Match[str]) -> str:
    """What stands between two stars can be taken where it first occurs, and need never be moved."""
    return match[0] if match[1] is None else f"(?>{_STAR}?{match[1]})"
