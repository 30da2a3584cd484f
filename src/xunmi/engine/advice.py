"""For each reason that an entry can have: the stage that gives it, and what would change it."""

import shlex

from xunmi.catalog.hidden import TAKEN_DOWN
from xunmi.crawl.files.hidden_moves import MAY_BE_HIDDEN
from xunmi.crawl.files.selection import HIDDEN, TO_BE_READ
from xunmi.crawl.reading import NAMES_ONLY, UNREADABLE
from xunmi.crawl.rules import NOT_INCLUDED
from xunmi.crawl.web.answers import NOINDEX, SOFT_ERROR
from xunmi.crawl.web.duplicates import COPY_OF
from xunmi.crawl.web.frontier import REDIRECTS, TOO_MANY
from xunmi.crawl.web.scope import OUTSIDE, SIGNS_OUT, TOO_DEEP
from xunmi.crawl.web.traps import TRAP
from xunmi.extract.document import NOT_READ, UNKNOWN_ENCODING
from xunmi.model.source import Source
from xunmi.sources.web.messages import PRIVATE, ROBOTS

STAGES = ("scope", "rules", "robots", "fetch", "parsing", "index")
_CRAWL = "Crawl it now: xunmi crawl {}"
_SEED = "Link to it, put it in the sitemap, or name it in a file for: xunmi add {} --seeds FILE"
_TRIED_AGAIN = "Later crawls try it again. To try now: xunmi crawl {}"
_LOGIN = "If it needs a login, give one in the address, or with: xunmi add {} --cookie …"
# The first whose words are in the reason applies.
_ADVICE = (
    (TAKEN_DOWN, "rules", "Let it in again on the admin pages, or with: xunmi hide --undo ADDRESS"),
    (MAY_BE_HIDDEN, "rules", _CRAWL),
    (OUTSIDE, "scope", "Add it as a source, or for a web site widen this one: xunmi add {} --scope DOMAIN"),
    (PRIVATE, "scope", "Add it as a source of its own, or name it in: xunmi add {} --seeds FILE"),
    (TOO_DEEP, "scope", "Allow more: xunmi add {} --depth N"),
    ("it lies deeper", "scope", "Allow more: xunmi add {} --depth N"),
    (TOO_MANY, "scope", "Allow more: xunmi add {} --max-pages N"),
    ("--exclude", "rules", 'Give the excludes again without it, or clear them: xunmi add {} --exclude ""'),
    (NOT_INCLUDED, "rules", "Give the includes again, with one for it: xunmi add {} --include GLOB"),
    ("--url-filter", "rules", "Edit the file, and give it again: xunmi add {} --url-filter FILE"),
    (HIDDEN, "rules", "Take such files too: xunmi add {} --hidden-files"),
    ("a plugin skips", "rules", "See: xunmi plugins"),
    (TRAP, "rules", _SEED),
    (SIGNS_OUT, "rules", _SEED),
    (ROBOTS, "robots", 'Allow it in the site\'s robots.txt, under "User-agent: Xunmi".'),
    ("robots.txt", "robots", "Until robots.txt can be read or is missing, nothing may be fetched."),
    (NOINDEX, "index", "Take noindex out of the page's robots tag and X-Robots-Tag header."),
    (COPY_OF, "index", "It is found under that address."),
    ("waiting to be indexed", "index", _CRAWL),
    ("removal is held", "index", "If it is really gone: xunmi crawl {} --accept-removals"),
    ("start folder", "index", "List it: xunmi ls {}"),
    (REDIRECTS, "fetch", ""),
    (SOFT_ERROR, "fetch", _LOGIN),
    ("answered 401", "fetch", _LOGIN),
    ("answered 403", "fetch", _LOGIN),
    ("--old-tls", "fetch", "Allow its old TLS: xunmi add {} --old-tls"),
    ("certificate", "fetch", "Trust its authority: xunmi add {} --authority FILE"),
    ("links to it", "fetch", _SEED),
    (NAMES_ONLY, "fetch", "Read contents too: xunmi add {} --no-names-only"),
    (TO_BE_READ, "fetch", _CRAWL),
    (NOT_READ.reason, "parsing", "It is found by its name. A plugin can add a parser for its format."),
    (UNKNOWN_ENCODING.reason, "parsing", "Name the encoding of such files: xunmi add {} --encoding gbk"),
    ("it took more than", "parsing", _TRIED_AGAIN),
    ("crashed the worker", "parsing", _TRIED_AGAIN),
    (UNREADABLE, "parsing", "It is found by its name, and is read again when it changes."),
    ("it is larger", "parsing", "It is found by its name."),
    ("only the first part", "parsing", "Split the file to make all of it searchable."),
    ("sitemap", "parsing", "It is read for its links only."),
    ("", "fetch", "Once that is mended at the source: xunmi crawl {}"),
)


def stopped_by(reason: str, source: Source) -> tuple[str, str]:
    # A reason may end in an address, whose words say nothing.
    said = next((opening for opening in (REDIRECTS, COPY_OF) if reason.startswith(opening)), reason)
    return next(
        (stage, advice.format(shlex.quote(source.name))) for words, stage, advice in _ADVICE if words in said
    )
