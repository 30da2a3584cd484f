"""The values in docs/limits.md are those of the code."""

import re
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
UNITS = {"GB": 1 << 30, "MB": 1 << 20, "KB": 1 << 10, "days": 86_400, "hours": 3600, "min": 60, "s": 1}
# For each row, the constants in the order of its figures. A number stands for one that has no name in
# the code, and that tests/limits/quick.py tries on both sides.
CONSTANTS = {
    "Length of a query": "search.syntax.parser.LONGEST_QUERY",
    "Brackets and NOT": "search.syntax.parser.DEEPEST_NESTING",
    "Wildcard patterns in a query": "search.planner.MOST_WILDCARDS search.planner.MOST_SCANS",
    "One wildcard pattern": "search.patterns.MOST_STARS 100 3",
    "Words of a fuzzy query": "search.planner.MOST_FUZZY_WORDS",
    "Words that earn bonuses in ranking": "search.planner._MOST_RANKED_WORDS",
    "Work of a query, built-in index": "index.embedded.queries.MOST_WORK",
    "Work of a query, OpenSearch": "index.opensearch.queries.MOST_WORK",
    "Clauses that rank, OpenSearch": "index.opensearch.queries._ROOM",
    "Hits at once": "search.request.MOST_HITS",
    "Paging": "search.request.DEEPEST_HIT",
    "Further copies listed on one page": "search.paging._MOST_COPIES",
    "Values of a facet": "index.MOST_FACET_VALUES",
    "Completions": "search.completion.MOST_COMPLETIONS search.completion._LONGEST_QUERY",
    "Entries of a folder at once, in the API": "web.api.MOST_CHILDREN",
    "Entries of a folder that are sorted by pinyin and by the value of numbers": (
        "engine.browsing.MOST_SORTED_BY_SOUND"
    ),
    "Text of one entry": "model.content.TEXT_LIMIT",
    "Title, author, artist, album": "extract.reading.TITLE_LIMIT",
    "PDF, Office, OpenDocument, RTF, EPUB, OFD": (
        "extract.parsers.DOCUMENT_LIMIT extract.members.EXPANSION_LIMIT"
    ),
    "E-mail": "extract.parsers.DOCUMENT_LIMIT extract.mail.LONGEST_HEADER",
    "HTML, text, tar, ZIP": "extract.parsers.BYTE_LIMIT",
    "Source code": "extract.parsers._CODE_BYTES",
    "RAR, 7z": "extract.parsers._LISTING_BYTES",
    "Audio": "extract.parsers._TAG_BYTES",
    "Further ranges of one file, such as a ZIP's directory": (
        "extract.formats.MOST_ROUNDS extract.ranges.RANGE_LIMIT"
    ),
    "Archives and attachments": (
        "extract.members.NESTING_LIMIT extract.members.MEMBER_LIMIT extract.members.EXPANSION_LIMIT "
        "extract.members.SECONDS_FOR_MEMBERS"
    ),
    "Pages of a PDF or OFD": "extract.pages.SECONDS_FOR_PAGES",
    "One file in a worker": "workers.local.SECONDS_FOR_AN_ITEM workers.local.MEMORY_LIMIT",
    "Name of a source": "80",
    "`--every`": "model.schedule.SHORTEST_INTERVAL model.schedule.LONGEST_INTERVAL",
    "`--connections`": "engine.options._MOST_CONNECTIONS",
    "`**` in a glob": "crawl.globs.MOST_DOUBLE_STARS",
    "A seed list": "crawl.nutch.MOST_SEEDS",
    "A file of settings, seeds, rules, words or users": "model.decoding.LARGEST_LIST",
    "Repeats that a `--url-filter` rule asks for, as in `(a{100}){200}`": "crawl.nutch.MAX_REPEATS",
    "Sources crawled at once on one machine": (
        "engine.crawling._CRAWLS_ON_ONE_MACHINE engine.crawling.MAX_WITH_STALLED"
    ),
    "Folders in folders": "crawl.trees.selection.DEEPEST_FOLDER",
    "Removals within a day": "crawl.brake.BRAKE_FROM",
    "Rows of a CSV export": "search.request.DEEPEST_HIT",
    "Changed folders that wait": "sources.folder.watch._MOST_FOLDERS catalog.hints._MOST_WAITING",
    "An agent's message": (
        "model.agent.MOST_BYTES model.agent.MOST_FOLDERS model.agent.LONGEST_PATH model.agent.LONGEST_PROBLEM"
    ),
    "Links from the start page": "crawl.sites.scope.DEFAULT_DEPTH",
    "Addresses of a source": "crawl.sites.frontier.DEFAULT_MOST_PAGES",
    "The address in a link": "extract.links._ADDRESS_LIMIT",
    "Texts of links to one entry": "crawl.sites.linkgraph.MOST_ANCHORS extract.links._ANCHOR_LIMIT",
    "Redirects in a row": "crawl.sites.redirects.LONGEST_CHAIN sources.web.host._MOST_REDIRECTS",
    "A sitemap": "extract.guides.MOST_BYTES crawl.sites.answers._DEEPEST_SITEMAPS",
    "robots.txt": "sources.web.robots.MOST_BYTES",
    "Headers of an answer": "sources.web.session._MOST_HEADERS sources.web.session._LONGEST_HEADER",
    "An answer": "sources.web.exchange.SECONDS_TO_ANSWER sources.web.exchange.SLOWEST_RATE",
    "Retries after a broken connection, 429, 500, 502, 503 or 504": "sources.web.host._PAUSES_BEFORE_RETRIES",
    "Addresses in a row without an answer": "sources.web.host._SILENCES_TO_GIVE_UP",
    "`Retry-After` and `Crawl-delay`": "sources.web.host.LONGEST_WAIT",
    "Connections to a server": "sources.ftp.tree.DEFAULT_CONNECTIONS",
    "After a server refuses a connection": "sources.ftp.sharing.LIMIT_SECONDS",
    "Connecting": "sources.ftp.connection.CONNECT_SECONDS",
    "Retries": "sources.ftp.pool.BUSY_PAUSES sources.ftp.pool.RECONNECT_PAUSES",
    "Tries of a folder or file that breaks the connection": "sources.ftp.pool.ATTEMPTS",
    "One reply": "sources.ftp.connection.REPLY_SECONDS sources.ftp.connection.REPLY_BYTES",
    "Silence in a transfer": "sources.ftp.pace.PATIENCE sources.ftp.pace.SLOWEST_RATE",
    "One listing": (
        "sources.ftp.ways.LISTING_BYTES sources.ftp.ways.LISTING_LINES sources.ftp.ways.LISTING_SECONDS"
    ),
    "Fetching one file": "sources.ftp.download.FETCH_SECONDS",
    "A line or row of an import": "engine.transfer.lines.LONGEST_LINE",
    "Its address": "crawl.records.LONGEST_URL",
    "Its link texts, and each of its details": "engine.transfer.checks.LONGEST_DETAIL",
    "Sources that one file names": "engine.transfer.importing.MOST_SOURCES",
    "Refused lines that are named": "engine.transfer.importing.MOST_NOTES",
    "The header of a table": "model.tables.LINES_TO_THE_HEADER",
    "A word or synonym": "engine.wordlists.LONGEST_WORD",
    "Synonyms in a group": "engine.wordlists.MOST_SYNONYMS",
    "Name of a user": "access.users.LONGEST_NAME",
    "A password": "access.passwords.SHORTEST access.passwords.LONGEST",
    "Failed sign-ins": (
        "access.sessions._ATTEMPT_SECONDS access.sessions._MOST_ATTEMPTS:0 "
        "access.sessions._MOST_ATTEMPTS:1 access.sessions._MOST_ATTEMPTS:2"
    ),
    "A session": "access.sessions.SESSION_SECONDS",
    "Tokens of a user": "access.sessions._MOST_TOKENS access.sessions._TOKEN_SECONDS",
    "The link that makes the first administrator": "engine._SETUP_SECONDS",
    "A form": "web.forms._MOST_BYTES web.forms._MOST_BYTES_FROM_ADMINISTRATORS",
    "Name, footer and logo of the site": (
        "engine.desk.LONGEST_NAME engine.desk.LONGEST_FOOTER engine.desk.LARGEST_LOGO"
    ),
    "Downloads from one FTP server at once": (
        "engine.downloads.MOST_CONNECTIONS engine.downloads.SECONDS_TO_WAIT_FOR_A_CONNECTION"
    ),
    "Downloads that wait for their source to answer, in one serving process": "web.downloads.MAX_OPENING",
    "The request line": "web.connections.MAX_REQUEST_LINE",
    "Headers of a request": "web.connections.MAX_HEADERS web.connections.MAX_HEADER_BYTES",
    "Time for a TLS handshake, and then until each request's headers are complete": (
        "web.connections.MAX_HEAD_SECONDS"
    ),
    "Time for a request's body": "web.asgi.MAX_BODY_SECONDS",
    "Connections of one serving process": "web.connections.MAX_CONNECTIONS",
    "A download that its reader takes nothing of": "web.asgi.MAX_WRITE_SECONDS",
    "Counts of queries; the audit log": "engine.chores.QUERY_DAYS engine.chores.AUDIT_DAYS",
    "`workers`, `shards`, `replicas`": "settings.MOST_WORKERS settings.MOST_SHARDS settings.MOST_REPLICAS",
    "`search_deadline`": "settings.LONGEST_DEADLINE",
    "Requests of one outsider": "settings.MOST_RATE",
    "Free disk": "engine.room._FLOOR",
    "Retrying a write to OpenSearch": "index.opensearch.persistence.SECONDS_OF_RETRIES",
}


def stated(cell):
    figures = re.findall(rf"(\d+(?:,\d{{3}})*)(?: ({'|'.join(UNITS)})\b)?", cell)
    return [int(number.replace(",", "")) * UNITS.get(unit, 1) for number, unit in figures]


def coded(name):
    """Of a row of pauses, how many there are; of a mapping, the value whose place follows a colon."""
    if name.isdigit():
        return int(name)
    path, _, place = name.partition(":")
    module, _, constant = path.rpartition(".")
    value = getattr(import_module(f"xunmi.{module}"), constant)
    if place:
        return list(value.values())[int(place)]
    return len(value) if isinstance(value, tuple) else value * (UNITS["days"] if "_DAYS" in name else 1)


def test_every_stated_limit_is_that_of_the_code():
    table = PAGE.read_text("utf-8").partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (.+?) \| (.+?) \| .+ \|$", table)[1:]
    assert {name: stated(cell) for name, cell in rows} == {
        name: [coded(each) for each in constants.split()] for name, constants in CONSTANTS.items()
    }
