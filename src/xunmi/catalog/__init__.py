"""The catalog is the truth: sources, entries and their text. All SQL is in this package."""

from xunmi.catalog.accounts import Accounts, Submissions
from xunmi.catalog.browsing import Browsing
from xunmi.catalog.change_events import Agents, ChangeEvents
from xunmi.catalog.crawl_control import CrawlControl, HostLocks
from xunmi.catalog.database import Database, Facts
from xunmi.catalog.entries import Entries
from xunmi.catalog.hidden import Hidden
from xunmi.catalog.logs import Audit, Statistics
from xunmi.catalog.queue import Queue
from xunmi.catalog.reviews import Reviews
from xunmi.catalog.secrets import SecretStore
from xunmi.catalog.site_data import AppearanceStore, Words
from xunmi.catalog.sources import Sources
from xunmi.catalog.tasks import Tasks
from xunmi.catalog.visibility import Nesting, PermissionSets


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
        self.queue = Queue(self.database)
        self.tasks = Tasks(self.database)
        self.browsing = Browsing(self.database)
        self.agents = Agents(self.database)
        self.change_events = ChangeEvents(self.database)
        self.words = Words(self.database)
        self.crawl_control = CrawlControl(self.database)
        self.accounts = Accounts(self.database)
        self.audit = Audit(self.database)
        self.hidden = Hidden(self.database)
        self.reviews = Reviews(self.database)
        self.statistics = Statistics(self.database)
        self.submissions = Submissions(self.database)
        self.appearance = AppearanceStore(self.database)

    def close(self) -> None:
        self.database.close()
