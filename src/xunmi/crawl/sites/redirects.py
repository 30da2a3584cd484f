"""Chains of redirects and of sitemaps, and where a site's start really is."""

from xunmi.catalog.edits import Edit
from xunmi.crawl.run import Run
from xunmi.crawl.sites.frontier import Frontier

LONGEST_CHAIN = 10
ENDLESS = "it redirects without end"


class Chains:
    """What led to each address that waits to be fetched, within one pass."""

    def __init__(self) -> None:
        self._before: dict[str, tuple[str, ...]] = {}
        self._given_another_go: set[str] = set()

    def ending_at(self, url: str) -> tuple[str, ...]:
        return (*self._before.pop(url, ()), url)

    def extend(self, chain: tuple[str, ...], target: str) -> None:
        self._before[target] = chain

    def may_go_round(self, target: str) -> bool:
        """Once: a site may send a visitor back to where they came from, with the cookie that it wants."""
        fresh = target not in self._given_another_go
        self._given_another_go.add(target)
        return fresh


def follow_start(
    run: Run, edit: Edit, frontier: Frontier, url: str, target: str | None, *, for_good: bool
) -> None:
    """The administrator meant the crawl to go where the start leads. `target` is None if it answered."""
    chain = (run.source.address, *run.memory.roots)
    if url not in chain or target in chain:
        return
    roots = chain[1 : chain.index(url) + 1]
    if roots != run.memory.roots:
        # The old way is given up only if it led to nothing, such as a sign-in page: all goes with it.
        end = run.entries.by_url(run.source.id, [chain[-1]]).get(chain[-1])
        if end and end.searchable:
            roots = run.memory.roots
    # Once a site has been read, a passing redirect of its start does not widen it.
    if (
        target
        and len(roots) < LONGEST_CHAIN
        and (for_good or not run.entries.count_searchable(run.source.id))
    ):
        roots = (*roots, target)
    if roots != run.memory.roots:
        run.remember(edit, roots=roots)
        run.around.catalog.nesting.refresh()
        frontier.judge_all(edit, forget_validators=False)
