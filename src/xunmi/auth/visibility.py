"""The one policy that says who sees what.

It yields one `Visibility` for a viewer. Every route asks that value and nothing else: the index filter
(in `index.tags`) and the SQL (in `catalog.browsing`) are both derived from it.
"""

from collections.abc import Iterable

from xunmi.auth.rights import Rights
from xunmi.model.permissions import Visibility
from xunmi.model.users import INTRANET, Viewer


def visibility_of(
    viewer: Viewer, audiences: Iterable[tuple[int, str]], rights: Rights, *, has_nesting: bool
) -> Visibility:
    """`audiences` pairs the id of every source with its audience: one name, or groups with commas between."""
    is_insider = viewer.is_admin or INTRANET in viewer.audiences
    visible, forbidden = set(), []
    for id, audience in audiences:
        is_theirs = id == viewer.previewing or not viewer.audiences.isdisjoint(audience.split(","))
        if viewer.is_admin or (is_theirs and id not in rights.closed_sources):
            visible.add(id)
        else:
            forbidden.append(id)
    return Visibility(
        sources=frozenset(visible),
        forbidden_sources=tuple(forbidden),
        forbidden_inner_sources=tuple(forbidden) if has_nesting else (),
        restricted=viewer.is_admin,
        permission_sets=rights.permission_sets,
        identity=viewer.identity,
        unreviewed=is_insider,
        # A page that was taken down would otherwise stay readable to all the world until the next crawl.
        stored_text=is_insider or viewer.copies,
        server_paths=is_insider,
    )
