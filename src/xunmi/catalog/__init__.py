"""The catalog is the truth: sources, entries and their text. All SQL is in this package.

`open_database` opens a home's SQLite file or PostgreSQL database, and `Catalog` has a store for each subject.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from xunmi.catalog.accounts import Accounts, Submissions
from xunmi.catalog.browsing import Browsing
from xunmi.catalog.censuses import Censuses
from xunmi.catalog.channels import Channels
from xunmi.catalog.crawl_control import Agents, ChangeEvents, CrawlControl, HostLocks
from xunmi.catalog.database import Database, Facts
from xunmi.catalog.entries import Entries
from xunmi.catalog.follows import Follows
from xunmi.catalog.hidden import Hidden
from xunmi.catalog.home_state import HomeState
from xunmi.catalog.jobs import Jobs
from xunmi.catalog.migrations import FIRST_FORMAT
from xunmi.catalog.nesting import Nesting
from xunmi.catalog.permission_sets import PermissionSets
from xunmi.catalog.pins import Pins
from xunmi.catalog.providers import ExternalUsers, Providers
from xunmi.catalog.queue import Queue
from xunmi.catalog.reviews import Reviews
from xunmi.catalog.secrets import SecretStore
from xunmi.catalog.site_data import AppearanceStore, Audit, Origins, Words
from xunmi.catalog.sources import Sources
from xunmi.catalog.sqlite import FILE, Sqlite
from xunmi.catalog.statistics import Statistics
from xunmi.catalog.tasks import Tasks
from xunmi.catalog.vectors import Models, Vectors
from xunmi.errors import HomeError, require
from xunmi.messages import Advice, msg
from xunmi.settings import EMBEDDED

if TYPE_CHECKING:
    from xunmi.catalog.postgresql import Postgresql


class Catalog:
    def __init__(self, database: Database, secret_store: SecretStore) -> None:
        self.database = database
        self.secret_store = secret_store
        self.facts = Facts(self.database)
        self.sources = Sources(self.database, secret_store)
        self.nesting = Nesting(self.database, self.sources)
        self.permission_sets = PermissionSets(self.database)
        self.host_locks = HostLocks(self.database, self.sources)
        self.entries = Entries(self.database)
        self.censuses = Censuses(self.database)
        self.queue = Queue(self.database)
        self.tasks = Tasks(self.database)
        self.models = Models(self.database, secret_store)
        self.vectors = Vectors(self.database)
        self.home_state = HomeState(self.database)
        self.channels = Channels(self.database, secret_store)
        self.jobs = Jobs(self.database)
        self.browsing = Browsing(self.database)
        self.agents = Agents(self.database)
        self.change_events = ChangeEvents(self.database)
        self.words = Words(self.database)
        self.crawl_control = CrawlControl(self.database)
        self.accounts = Accounts(self.database)
        self.providers = Providers(self.database, secret_store)
        self.external_users = ExternalUsers(self.database)
        self.audit = Audit(self.database)
        self.hidden = Hidden(self.database)
        self.reviews = Reviews(self.database)
        self.statistics = Statistics(self.database)
        self.pins = Pins(self.database)
        self.follows = Follows(self.database)
        self.submissions = Submissions(self.database)
        self.origins = Origins(self.database)
        self.appearance = AppearanceStore(self.database)

    def close(self) -> None:
        self.database.close()


def open_database(home: Path, address: str) -> Database:
    def refuse_to_leave_behind(_: Database) -> None:
        if has_embedded_catalog(home):
            raise HomeError(
                msg("The database has no catalog yet, and {file} has sources or users.", file=home / FILE),
                Advice("move_catalog"),
            )

    return Sqlite(home) if address == EMBEDDED else open_postgresql(address, refuse_to_leave_behind)


def has_embedded_catalog(home: Path) -> bool:
    """An empty one, which any command may have made, does not count."""
    if not (home / FILE).exists():
        return False
    with closing(Sqlite(home)) as embedded:
        return not is_empty(embedded)


def is_empty(database: Database) -> bool:
    """Whether it holds nothing that an administrator has made or chosen. It may not be upgraded yet."""
    tables = ["sources", "users", "hidden", "vocabulary"]
    if Facts(database)["format"] > FIRST_FORMAT:
        tables += "providers", "pins", "channels", "origins", "embedding_models"
        tables.append("home_state WHERE subject IN ('settings', 'backup plan') AND value != '{}'")
    return not database.rows(" UNION ALL ".join(f"SELECT 1 FROM {table}" for table in tables) + " LIMIT 1")


def open_postgresql(address: str, on_creating: Callable[["Postgresql"], None]) -> "Postgresql":
    require("psycopg", "postgresql")
    from xunmi.catalog.postgresql import Postgresql

    return Postgresql(address, on_creating)
