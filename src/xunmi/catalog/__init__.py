"""The catalog is the truth: sources, entries and their text. All SQL is in this package."""

from xunmi.catalog.accounts import Accounts
from xunmi.catalog.agents import Agents
from xunmi.catalog.appearance import Looks
from xunmi.catalog.audit import Audit
from xunmi.catalog.browsing import Browsing
from xunmi.catalog.database import Database
from xunmi.catalog.entries import Entries
from xunmi.catalog.facts import Facts
from xunmi.catalog.hidden import Hidden
from xunmi.catalog.hints import Hints
from xunmi.catalog.nesting import Nesting
from xunmi.catalog.permission_sets import PermissionSets
from xunmi.catalog.queue import Queue
from xunmi.catalog.reviews import Reviews
from xunmi.catalog.secrets import Safe
from xunmi.catalog.sources import Sources
from xunmi.catalog.statistics import Statistics
from xunmi.catalog.steering import Helm
from xunmi.catalog.submissions import Submissions
from xunmi.catalog.turns import Turns
from xunmi.catalog.vocabulary import Words


class Catalog:
    def __init__(self, database: Database, safe: Safe) -> None:
        self.database = database
        self.safe = safe
        self.facts = Facts(self.database)
        self.sources = Sources(self.database, safe)
        self.nesting = Nesting(self.database, self.sources)
        self.permission_sets = PermissionSets(self.database)
        self.turns = Turns(self.database, self.sources)
        self.entries = Entries(self.database)
        self.queue = Queue(self.database)
        self.browsing = Browsing(self.database)
        self.agents = Agents(self.database)
        self.hints = Hints(self.database)
        self.words = Words(self.database)
        self.helm = Helm(self.database)
        self.accounts = Accounts(self.database)
        self.audit = Audit(self.database)
        self.hidden = Hidden(self.database)
        self.reviews = Reviews(self.database)
        self.statistics = Statistics(self.database)
        self.submissions = Submissions(self.database)
        self.looks = Looks(self.database)

    def close(self) -> None:
        self.database.close()
