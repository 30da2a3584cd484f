"""Lists folders over a `FileConnection`, with the permissions of each item."""

from collections.abc import Callable, Iterator, Sequence

from xunmi.model import reasons
from xunmi.model.permissions import Acl, PermissionSet
from xunmi.model.reasons import Reason
from xunmi.sources.batch import FolderJob
from xunmi.sources.connections import quote
from xunmi.sources.remote.chains import Chains, why_not_entered
from xunmi.sources.remote.connection import FileConnection, Folder, Node
from xunmi.sources.tree import FolderRequest, Item, Listing, listing_of

#: What one connection takes at a time. A few folders are not worth a login of their own.
MIN_FOLDERS_AT_ONCE, MAX_FOLDERS_AT_ONCE = 16, 64


class Lister(FolderJob):
    def __init__(
        self, chains: Chains, restrict: Callable[[tuple[Acl, ...]], PermissionSet | None], share: int
    ) -> None:
        self.share = min(MAX_FOLDERS_AT_ONCE, max(MIN_FOLDERS_AT_ONCE, share))
        self._chains = chains
        self._restrict = restrict

    def work(
        self, connection: FileConnection, requests: Sequence[FolderRequest]
    ) -> Iterator[tuple[int, Listing]]:
        paths = [self._chains.on_server(request.path) for request in requests]
        self._chains.learn(connection, paths)
        chains = {}
        for position, path in enumerate(paths):
            if isinstance(chain := self._chains.down_to(path), Reason):
                yield position, self.give_up(requests[position], chain)
            else:
                chains[position] = chain
        folders = connection.list_folders([paths[position] for position in chains])
        for (position, chain), folder in zip(chains.items(), folders, strict=True):
            yield position, self._listing(requests[position], chain, folder, connection.precision)

    def _listing(
        self, request: FolderRequest, chain: tuple[Node, ...], folder: Folder, precision: int
    ) -> Listing:
        above, items, problem = tuple(node.acl for node in chain), [], folder.problem
        sets = {acl: self._restrict((*above, acl)) for acl in {node.acl for node in folder.nodes}}
        for node in folder.nodes:
            if not node.name or b"/" in node.name or b"\0" in node.name:
                problem = reasons.BAD_LISTING(line=quote(node.name))
                continue
            skipped = why_not_entered(node, chain) if node.is_folder else node.skipped
            items.append(
                Item(
                    node.name,
                    node.is_folder,
                    None if node.is_folder else node.size,
                    node.modified,
                    precision,
                    permissions=sets[node.acl],
                    skipped=skipped.stored if skipped else None,
                    offline=node.offline,
                )
            )
        return listing_of(request, items, problem)
