"""The way from the start folder down to a path. It decides whether the path is used, and who sees it."""

from collections.abc import Iterable, Sequence

from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.sources.connections import Refused, explain
from xunmi.sources.remote.connection import FileConnection, Node, Start, parent_of


class Chains:
    """The nodes from the start folder down to other paths. Each is asked for once in a call of the tree."""

    def __init__(self, top: bytes, start: Start) -> None:
        self.start = start
        self._top = top
        self._known: dict[bytes, tuple[Node, ...] | Reason] = {start.path: (start.node,)}

    def on_server(self, path: bytes) -> bytes:
        return self.start.path + path.removeprefix(self._top)

    def learn(self, connection: FileConnection, paths: Iterable[bytes]) -> None:
        wanted = set()
        for path in paths:
            while len(path) > len(self.start.path) and path not in self._known and path not in wanted:
                wanted.add(path)
                path = parent_of(path)
        ordered = sorted(wanted, key=len)
        for path, node in zip(ordered, connection.describe(ordered), strict=True):
            above = self._known[parent_of(path)]
            if isinstance(above, Reason):
                self._known[path] = above
            elif isinstance(node, Refused):
                self._known[path] = explain(node)
            else:
                self._known[path] = why_not_entered(node, above) or (*above, node)

    def down_to(self, path: bytes) -> tuple[Node, ...] | Reason:
        """Or why the path is not to be used, such as a link on the way."""
        return self._known.get(path, reasons.OUTSIDE)


def why_not_entered(node: Node, above: Sequence[Node]) -> Reason | None:
    """Some servers follow the links of their own file system, and show them as folders."""
    is_loop = node.identity is not None and any(node.identity == each.identity for each in above)
    return node.skipped or (reasons.FOLDER_LOOP if is_loop else None)
