"""The values in docs/limits.md are those of the code."""

import re
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
UNITS = {"GB": 1 << 30, "MB": 1 << 20, "KB": 1 << 10, "days": 86_400, "hours": 3600, "min": 60, "s": 1}
# For each row, the constants in the order of its figures. A number stands for one that has no name in
# the code, and that tests/limits/quick.py tries on both sides.
CONSTANTS = {
    "Length of a query": "search.syntax.MAX_QUERY_LENGTH",
    "Brackets and NOT": "search.syntax.MAX_NESTING",
    "Wildcard patterns in a query": "search.planner.MAX_WILDCARDS search.planner.MAX_SCANS",
    "One wildcard pattern": "search.filters.MAX_STARS 100 3",
    "Words of a fuzzy query": "search.planner.MAX_FUZZY_WORDS",
    "Words that earn bonuses in ranking": "search.planner._MAX_RANKED_WORDS",
    "Work of a query, built-in index": "index.embedded.queries.MAX_WORK",
    "Work of a query, OpenSearch": "index.opensearch.reader.MAX_WORK",
    "Clauses that rank, OpenSearch": "index.opensearch.reader._ROOM",
    "Hits at once": "search.request.MAX_HITS",
    "Paging": "search.request.MAX_RESULT_WINDOW",
    "Further copies listed on one page": "search.paging._MAX_COPIES",
    "Values of a facet": "index.MAX_FACET_VALUES",
    "Levels of folders that the folder facet counts": "index.folders.MAX_LEVELS",
    "Completions": "search.suggestions.MAX_COMPLETIONS search.suggestions._MAX_QUERY_LENGTH",
    "Entries of a folder at once, in the API": "web.api.MAX_CHILDREN",
    "Entries of a folder that are sorted by pinyin and by the value of numbers": (
        "services.browsing.MAX_SORTED_BY_SOUND"
    ),
    "Text of one entry": "model.content.TEXT_LIMIT",
    "Title, author, artist, album": "extract.reading.TITLE_LIMIT",
    "PDF, Office, OpenDocument, RTF, EPUB, OFD": (
        "extract.formats.DOCUMENT_LIMIT extract.members.EXPANSION_LIMIT"
    ),
    "E-mail": "extract.formats.DOCUMENT_LIMIT extract.mail.MAX_HEADER_LENGTH",
    "HTML, text, tar": "extract.formats.BYTE_LIMIT",
    "Markdown that is rendered": "extract.markdown.MAX_RENDERED_CHARACTERS",
    "Source code": "extract.formats._CODE_BYTES",
    "ZIP, RAR, 7z": "extract.formats.DOCUMENT_LIMIT",
    "Audio": "extract.formats._TAG_BYTES",
    "Further ranges of one file, such as a ZIP's directory": (
        "extract.formats.MAX_ROUNDS extract.ranges.RANGE_LIMIT"
    ),
    "Archives and attachments": (
        "extract.members.NESTING_LIMIT extract.members.MEMBER_LIMIT extract.members.EXPANSION_LIMIT "
        "extract.members.SECONDS_FOR_MEMBERS"
    ),
    "Pages of a PDF or OFD": "extract.pages.SECONDS_FOR_PAGES",
    "A picture": (
        "extract.formats.DOCUMENT_LIMIT extract.pictures.PIXEL_LIMIT extract.pictures.JPEG_PIXEL_LIMIT"
    ),
    "An icon, which is not read": "model.scans.ICON_SIDE",
    "Pictures of one file that go to OCR": "model.scans.PICTURE_LIMIT",
    "A web page that is read by its pictures": (
        "extract.page_pictures.MAX_PICTURES extract.page_pictures.MAX_TEXT_BYTES "
        "extract.page_pictures.MAX_SENTENCES"
    ),
    "Passages of one entry that get a vector": (
        "embedding.passages.MAX_PASSAGES model.embedding.PASSAGE_BYTES"
    ),
    "Characters of a query that the model reads": "search.nearness.MAX_QUERY_CHARACTERS",
    "Hits that meaning adds, and similar documents": "search.meaning.MAX_ADDED",
    "OCR of one part of a file": "services.ocr.PICTURES_A_PART services.task_runner.SECONDS_FOR_A_PART",
    "One file in a worker": "workers.local.SECONDS_FOR_AN_ITEM workers.local.MEMORY_LIMIT",
    "Name of a source": "80",
    "`--every`": "model.units.MIN_INTERVAL model.units.MAX_INTERVAL",
    "`--connections`": "services.source_options._MAX_CONNECTIONS",
    "`--weight`": "services.source_options.MAX_WEIGHT",
    "Entries of a source that are counted when its page is opened": ("services.census.MAX_COUNTED_AT_ONCE"),
    "Former names of a source that still work": ("services.registration.MAX_FORMER_NAMES"),
    "Seeds that the edit page shows": ("web.admin.source_form.MAX_SEEDS_SHOWN"),
    "Entries of one name that `why` compares, and lists": (
        "services.name_lookup.MAX_CANDIDATES services.tracing.MAX_MATCHES"
    ),
    "`**` in a glob": "crawl.rules.MAX_DOUBLE_STARS",
    "A seed list": "crawl.url_filter.MAX_SEEDS",
    "A file of settings, seeds, rules, words or users": "model.decoding.MAX_LIST_BYTES",
    "Repeats that a `--url-filter` rule asks for, as in `(a{100}){200}`": "crawl.url_filter.MAX_REPEATS",
    "Sources crawled at once on one machine": (
        "services.crawling._CRAWLS_ON_ONE_MACHINE services.crawling.MAX_WITH_STALLED"
    ),
    "Folders in folders": "crawl.rules.MAX_FOLDER_DEPTH",
    "Removals within a day": "crawl.brake.BRAKE_FROM",
    "Rows of a CSV export": "search.request.MAX_RESULT_WINDOW",
    "Changed folders that wait": "sources.changes._MAX_FOLDERS catalog.crawl_control._MAX_WAITING",
    "An agent's message": (
        "model.source.MAX_BYTES model.source.MAX_FOLDERS "
        "model.source.MAX_PATH_LENGTH model.source.MAX_PROBLEM_LENGTH"
    ),
    "Links from the start page": "crawl.web.scope.DEFAULT_DEPTH",
    "Addresses of a source": "crawl.web.frontier.DEFAULT_MAX_PAGES",
    "The address in a link": "extract.links._ADDRESS_LIMIT",
    "Texts of links to one entry": "crawl.web.link_graph.MAX_ANCHORS extract.links._ANCHOR_LIMIT",
    "Addresses guessed on one page": (
        "extract.guesses.MAX_GUESSES extract.guesses.MAX_PAGER_PAGES extract.guesses.MAX_LOOSE_STRINGS"
    ),
    "Scripts of one page that are searched for links": "extract.scripts.MAX_CHARACTERS",
    "Rendering a page": "sources.web.tab.SECONDS_TO_RENDER sources.web.tab.SECONDS_IN_ALL",
    "What a rendered page loads": (
        "sources.web.tab.MAX_REQUESTS sources.web.resources.MAX_RESOURCE_BYTES sources.web.tab.MAX_PAGE_BYTES"
    ),
    "Memory of a rendered page's scripts": "sources.web.browser.MEMORY_FOR_SCRIPTS",
    "Pages of a source that are rendered at once": "sources.web.browser.MAX_TABS",
    "Redirects in a row": "crawl.web.frontier.MAX_CHAIN sources.web.host._MAX_REDIRECTS",
    "A sitemap": "extract.sitemaps.MAX_BYTES crawl.web.answers._MAX_SITEMAP_DEPTH",
    "robots.txt": "sources.web.robots.MAX_BYTES",
    "Headers of an answer": "sources.web.session._MAX_HEADERS sources.web.session._MAX_HEADER_LENGTH",
    "An answer": "sources.web.exchange.SECONDS_TO_ANSWER sources.web.exchange.SLOWEST_RATE",
    "Retries after a broken connection, 429, 500, 502, 503 or 504": "sources.web.host._PAUSES_BEFORE_RETRIES",
    "Addresses in a row without an answer": "sources.web.host._SILENCES_TO_GIVE_UP",
    "`Retry-After` and `Crawl-delay`": "sources.web.host.MAX_WAIT",
    "Connections to a server": "sources.pool.DEFAULT_CONNECTIONS",
    "After a server refuses a connection": "sources.pool.LIMIT_SECONDS",
    "Connecting": "sources.connections.CONNECT_SECONDS",
    "Retries": "sources.pool.BUSY_PAUSES sources.pool.RECONNECT_PAUSES",
    "Tries of a folder or file that breaks the connection": "sources.pool.ATTEMPTS",
    "One FTP reply": "sources.ftp.connection.REPLY_SECONDS sources.ftp.connection.REPLY_BYTES",
    "Silence in a transfer": "sources.connections.PATIENCE sources.connections.SLOWEST_RATE",
    "One FTP listing": (
        "sources.ftp.listing.LISTING_BYTES sources.ftp.listing.LISTING_LINES "
        "sources.ftp.listing.LISTING_SECONDS"
    ),
    "Fetching one file over FTP": "sources.ftp.download.FETCH_SECONDS",
    "Entries of one folder over SMB or SFTP": "sources.remote.connection.MAX_FOLDER_ENTRIES",
    "A line or row of an import": "services.record_files.MAX_LINE_LENGTH",
    "Its address": "crawl.records.MAX_URL_LENGTH",
    "Its link texts, and each of its details": "services.transfer.MAX_DETAIL_LENGTH",
    "Sources that one file names": "services.transfer.MAX_SOURCES",
    "Refused lines that are named": "services.transfer.MAX_NOTES",
    "The header of a table": "model.decoding.LINES_TO_THE_HEADER",
    "A word or synonym": "services.words.MAX_WORD_LENGTH",
    "Synonyms in a group": "services.words.MAX_SYNONYMS",
    "Name of a user": "auth.users.MAX_NAME_LENGTH",
    "A display name": "model.users.MAX_DISPLAY_NAME_LENGTH",
    "A workbook of users": "extract.office.sheets.MAX_CELLS extract.office.sheets.MAX_COLUMNS",
    "Users listed on the page that asks before an import or a removal": "web.admin.users.MAX_USERS_PREVIEWED",
    "A file of users between its preview and its import": "web.forms._SECONDS_TO_KEEP_ASIDE",
    "A password": "auth.users.MIN_PASSWORD_LENGTH auth.users.MAX_PASSWORD_LENGTH",
    "Failed sign-ins": (
        "services.accounts._ATTEMPT_SECONDS services.accounts._MAX_ATTEMPTS:0 "
        "services.accounts._MAX_ATTEMPTS:1 services.accounts._MAX_ATTEMPTS:2"
    ),
    "A session": "services.accounts.SESSION_SECONDS",
    "What a sign-in provider has said of a user": (
        "model.providers.MAX_UNCONFIRMED_SECONDS model.providers.RECHECK_SECONDS "
        "auth.rechecking.KEPT_FRESH_SECONDS"
    ),
    "Waiting for a sign-in provider": "model.providers.TIMEOUT_SECONDS auth.providers.MAX_QUESTIONS_AT_ONCE",
    "A sign-in provider's answer": (
        "auth.providers.http.MAX_ANSWER_BYTES auth.providers.ldap_connection.MAX_ENTRIES"
    ),
    "Name of a provider's user": "auth.external.MAX_NAME_LENGTH",
    "Addresses of a proxy that names users": "auth.providers.proxy.MAX_ADDRESSES",
    "Tokens of a user": "services.accounts._MAX_TOKENS services.accounts._TOKEN_SECONDS",
    "The link that makes the first administrator": "services.accounts._SETUP_SECONDS",
    "A form": "web.forms._MAX_BYTES web.forms._MAX_BYTES_FROM_ADMINISTRATORS",
    "Name, footer and logo of the site": (
        "services.appearance.MAX_NAME_LENGTH services.appearance.MAX_FOOTER_LENGTH "
        "services.appearance.MAX_LOGO_BYTES"
    ),
    "Downloads from one FTP server at once": (
        "services.downloads.MAX_CONNECTIONS services.downloads.SECONDS_TO_WAIT_FOR_A_CONNECTION"
    ),
    "Downloads that wait for their source to answer, in one serving process": "web.downloads.MAX_OPENING",
    "The request line": "web.connections.MAX_REQUEST_LINE",
    "Headers of a request": "web.connections.MAX_HEADERS web.connections.MAX_HEADER_BYTES",
    "Time for a TLS handshake, and then until each request's headers are complete": (
        "web.connections.MAX_HEAD_SECONDS"
    ),
    "Time for a request's body": "web.connections.MAX_BODY_SECONDS",
    "A part of a stored text": "search.stored_text.PART_LENGTH",
    "An assistant's results, and entries of a folder": "mcp.tools.MAX_RESULTS mcp.tools.MAX_ENTRIES",
    "Text in one `fetch`": "mcp.tools.MAX_FETCHED",
    "A message to `/mcp`": "mcp.MAX_MESSAGE_BYTES",
    "Sites that may show the search box": "services.origins.MAX_ORIGINS",
    "Connections of one serving process": "web.connections.MAX_CONNECTIONS",
    "A file whose pages are drawn": ("model.previews.MAX_PREVIEW_BYTES model.previews.MAX_THUMBNAIL_BYTES"),
    "Drawing one page": (
        "services.page_rendering.SECONDS_FOR_A_PAGE "
        "services.page_rendering.MEMORY_LIMIT "
        "services.page_rendering.WORKERS"
    ),
    "The wait for a preview": (
        "services.previews.SECONDS_FOR_A_PREVIEW services.page_rendering.SECONDS_OF_SILENCE"
    ),
    "Marks on the picture of a page": ("search.marks.MAX_MARKS extract.previews.MAX_CHARACTERS"),
    "Stored text in a preview at once": ("search.stored_text.PART_LENGTH"),
    "The cache of previews": ("services.preview_cache.MAX_BYTES"),
    "Silence of a file server during a download": "services.downloads.SECONDS_OF_SILENCE",
    "The wait for a download to begin": "web.downloads.SECONDS_TO_BEGIN",
    "A mounted folder that hangs during a download": "web.downloads.SECONDS_FOR_A_READ",
    "A download that its reader takes nothing of": "web.connections.MAX_WRITE_SECONDS",
    "Counts of queries; the audit log": "services.housekeeping.QUERY_DAYS services.housekeeping.AUDIT_DAYS",
    "Different queries, and different opened results, that are counted in a day": (
        "catalog.statistics.MAX_ROWS_A_DAY"
    ),
    "A query in the statistics": "search.query_statistics.MAX_QUERY_LENGTH",
    "Pinned answers": "services.pins.MAX_PINS",
    "Pinned answers that one search shows": "search.pins.MAX_SHOWN",
    "The words of a pinned answer": "services.pins.MAX_ALTERNATIVES services.pins.MAX_WORDS_LENGTH",
    "Its title, description and link": (
        "services.pins.MAX_TITLE_LENGTH services.pins.MAX_DESCRIPTION_LENGTH services.pins.MAX_ADDRESS_LENGTH"
    ),
    "Branches of a query with OR that can trigger a pinned answer": "search.triggers._MAX_BRANCHES",
    "Queries that one user follows": "services.following.MAX_FOLLOWS",
    "Results of a followed query": "search.request.MAX_RESULT_WINDOW",
    "`workers`, `shards`, `replicas`": "settings.MAX_WORKERS settings.MAX_SHARDS settings.MAX_REPLICAS",
    "Channels, and recipients of one": "services.channels.MAX_CHANNELS services.channels.MAX_RECIPIENTS",
    "Wait for a channel's server": "services.sending.TIMEOUT_SECONDS",
    "Scheduled backups that are kept": "services.scheduled_backups.MAX_KEPT",
    "Time between scheduled backups": "services.scheduled_backups.MIN_SECONDS_BETWEEN",
    "A file uploaded for import": "services.jobs.MAX_UPLOAD_BYTES",
    "Imports that wait": "services.jobs.MAX_WAITING_IMPORTS",
    "Starts of one job": "services.jobs.MAX_STARTS",
    "Outcomes that are kept, of each kind of job": "catalog.jobs.JOBS_KEPT",
    "`search_deadline`": "settings.MAX_DEADLINE",
    "Requests of one outsider": "settings.MAX_RATE",
    "Free disk": "services.disk_space._FLOOR",
    "Retrying a write to OpenSearch": "index.opensearch.client.SECONDS_OF_RETRIES",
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
