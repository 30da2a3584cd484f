"""Listing, describing and reading the files of one share, each with a compound that opens and closes it.

A referral or a link is never followed: the server leaves both to its client, and a junction, which it would
follow itself, is told by its tag. Samba also follows the links of its own file system, and shows them as
what they lead to. A folder among those gives itself away by its entry `..`, which is its real parent.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence

from xunmi.model import reasons
from xunmi.model.descriptors import windows_acl
from xunmi.model.permissions import Acl, unknown_acl
from xunmi.model.reasons import Reason
from xunmi.sources.connections import Refused, quote
from xunmi.sources.remote.connection import (
    MAX_FOLDER_ENTRIES,
    PIECE_BYTES,
    Folder,
    Node,
    Piece,
    Span,
    Start,
    answer_of,
    parent_of,
    paths_above,
)
from xunmi.sources.smb import messages as m
from xunmi.sources.smb.channel import Channel, Compound
from xunmi.sources.smb.messages import Entry, Reply
from xunmi.sources.smb.share_permissions import read_share_acl
from xunmi.sources.tree import Throttle

_NAME_SURROGATE, _DFS_TAG, _DEDUPLICATED_TAG = 0x2000_0000, 0x8000_000A, 0x8000_0013
# Offline, recalled when it is opened, and recalled when it is read.
_OFFLINE_ATTRIBUTES = 0x1000 | 0x4_0000 | 0x40_0000
_UNTOUCHED = m.THE_LINK_ITSELF | m.NO_RECALL
_DOTS_BYTES = 200
_END_OF_LISTING = (m.NO_MORE_FILES, m.NO_SUCH_FILE)


def windows_path(path: bytes) -> str:
    return path[1:].decode("utf-8", "surrogatepass").replace("/", "\\")


def raw_path(path: str) -> bytes:
    return path.replace("\\", "/").encode("utf-8", "surrogatepass")


class SmbConnection(Channel):
    """Paths go from the top of the share."""

    precision = 0

    def __init__(self, throttle: Throttle, patience: float | None, host: str, share: str) -> None:
        super().__init__(throttle, patience)
        self.host, self.share = host, share
        self.is_samba = False

    def find_start(self, path: bytes) -> Start:
        below = path[len(path.split(b"/")[1]) + 1 :]
        *above, start = self._describe([*paths_above(below), below], m.NO_RECALL)
        if not (node := answer_of(start)).is_folder:
            raise Refused(reasons.NOT_A_FOLDER)
        acls = (unknown_acl(each.args[0]) if isinstance(each, Refused) else each.acl for each in above)
        return Start(below, tuple(acls), node)

    def share_acl(self) -> Acl:
        return read_share_acl(self, self.host, self.share, is_samba=self.is_samba)

    def describe(self, paths: Sequence[bytes]) -> list[Node | Refused]:
        nodes = self._describe(paths, _UNTOUCHED)
        self._mark_links([(p, node) for p, node in zip(paths, nodes, strict=True) if isinstance(node, Node)])
        return nodes

    def list_folders(self, paths: Sequence[bytes]) -> Iterator[Folder]:
        query = m.query_directory(m.CREDIT_BYTES)
        first = self._all([_open_folder(path), query, query, m.CLOSE_IT] for path in paths)
        small: list[tuple[bytes, Folder]] = []
        for path, (opened, *parts, _) in zip(paths, first, strict=True):
            failure = next((reply.status for reply in (opened, *parts) if reply.status), None)
            if failure is None:
                yield from self._with_acls(small)
                small = []
                yield from self._with_acls([(path, self._list_large(path))])
            elif opened.status or failure not in _END_OF_LISTING:
                small.append((path, Folder([], m.reason_of(failure))))
            else:
                small.append((path, _folder(() if parts[0].status else m.entries(parts[0].output()))))
        yield from self._with_acls(small)

    def read(self, spans: Sequence[Span]) -> list[Piece | Refused]:
        pieces: list[Piece | Refused] = []
        for opened, read, _ in self._all(
            [m.create(windows_path(path), m.READ_DATA, m.NO_FOLDER), m.read(offset, length), m.CLOSE_IT]
            for path, offset, length in spans
        ):
            if opened.status or read.status not in (m.SUCCESS, m.END_OF_FILE):
                pieces.append(Refused(m.reason_of(opened.status or read.status)))
            else:
                entry = m.entry_of(opened)
                pieces.append(Piece(b"" if read.status else read.data(), entry.size, entry.modified))
        return pieces

    def _each(self, compounds: Iterable[Compound]) -> Iterator[list[Reply]]:
        """Some servers fail the close too when a request before it has failed."""
        left_open = []
        for replies in self.exchange(compounds):
            if replies[-1].status and not replies[0].status:
                left_open.append([m.close(m.handle_of(replies[0]))])
            yield replies
        list(self.exchange(left_open))

    def _all(self, compounds: Iterable[Compound]) -> list[list[Reply]]:
        return list(self._each(compounds))

    def _describe(self, paths: Sequence[bytes], options: int) -> list[Node | Refused]:
        """An account may be allowed to open a file, but not to read its descriptor."""

        def ask(path: bytes, access: int) -> Compound:
            opening = m.create(windows_path(path), access, options, with_identity=True)
            return opening, m.QUERY_SECURITY, m.QUERY_TAG, m.CLOSE_IT

        nodes: list[Node | Refused] = []
        answers = self._all(ask(path, m.READ_ATTRIBUTES | m.READ_CONTROL) for path in paths)
        for path, replies in zip(paths, answers, strict=True):
            if replies[0].status == m.ACCESS_DENIED:
                [replies] = self._all([ask(path, m.READ_ATTRIBUTES)])
            opened, _, tagged, _ = replies
            if opened.status:
                nodes.append(Refused(m.reason_of(opened.status)))
                continue
            entry = m.entry_of(opened)
            if entry.attributes & m.REPARSE_ATTRIBUTE and options & m.THE_LINK_ITSELF:
                tag = _NAME_SURROGATE if tagged.status else struct.unpack("<4xI", tagged.output())[0]
                entry = entry._replace(tag=tag)
            nodes.append(node := _node(entry))
            node.acl = _acl(replies, node)
        return nodes

    def _list_large(self, path: bytes) -> Folder:
        def entries(handle: bytes) -> Iterator[Entry]:
            while True:
                [reply] = self.ask(m.query_directory(min(self.longest_read, PIECE_BYTES), handle))
                if reply.status in _END_OF_LISTING:
                    return
                yield from m.entries(reply.checked().output())

        try:
            handle = m.handle_of(*self.ask(_open_folder(path)))
        except Refused as error:
            return Folder([], error.args[0])
        folder = _folder(entries(handle))
        self.ask(m.close(handle))
        return folder

    def _with_acls(self, folders: Sequence[tuple[bytes, Folder]]) -> Iterator[Folder]:
        asked = [(path + b"/" + node.name, node) for path, folder in folders for node in folder.nodes]
        compounds = (_ask_descriptor(path) for path, node in asked)
        for (_, node), replies in zip(asked, self._each(compounds), strict=True):
            node.acl = _acl(replies, node)
            # Another file may have taken the name since the listing. Its permissions are not the old text's.
            if not (node.is_folder or replies[0].status) and (opened := m.entry_of(replies[0])).modified:
                node.size, node.modified = opened.size, opened.modified
        self._mark_links(asked)
        return (folder for _, folder in folders)

    def _mark_links(self, nodes: Sequence[tuple[bytes, Node]]) -> None:
        folders = {
            path: node for path, node in nodes if self.is_samba and node.is_folder and not node.skipped
        }
        paths = list({*folders, *map(parent_of, folders)})
        query = m.query_directory(_DOTS_BYTES)
        ids: dict[tuple[bytes, str], int] = {}
        for path, (_, first, _) in zip(
            paths, self._each([_open_folder(path), query, m.CLOSE_IT] for path in paths), strict=True
        ):
            for entry in () if first.status else m.entries(first.output()):
                ids[path, entry.name] = entry.identity[0] if entry.identity else 0
        for path, node in folders.items():
            own, real, shown = (
                ids.get(each, 0) for each in ((path, "."), (path, ".."), (parent_of(path), "."))
            )
            # Some releases number a folder by its time, with the top bit set, but `..` by its inode.
            if real and shown and (own == shown or (real != shown and real >> 63 == shown >> 63)):
                node.skipped = reasons.LINK


def _open_folder(path: bytes) -> m.Request:
    return m.create(windows_path(path), m.READ_DATA | m.READ_ATTRIBUTES, m.A_FOLDER)


def _ask_descriptor(path: bytes) -> Compound:
    """An open for that alone conflicts with nobody's, and breaks no lease."""
    return m.create(windows_path(path), m.READ_CONTROL, _UNTOUCHED), m.QUERY_SECURITY, m.CLOSE_IT


def _acl(replies: Sequence[Reply], node: Node) -> Acl:
    if status := replies[0].status or replies[1].status:
        return unknown_acl(m.reason_of(status))
    return windows_acl(replies[1].output(), "folder" if node.is_folder else "file")


def _folder(entries: Iterable[Entry]) -> Folder:
    nodes: list[Node] = []
    problem: Reason | None = None
    try:
        for count, entry in enumerate(entries):
            if count >= MAX_FOLDER_ENTRIES:
                return Folder(nodes, reasons.TOO_MANY_LINES(limit=f"{MAX_FOLDER_ENTRIES:,}"))
            if "\\" in entry.name:
                problem = reasons.BAD_LISTING(line=quote(raw_path(entry.name)))
            elif entry.name not in (".", ".."):
                nodes.append(_node(entry))
    except Refused as error:
        problem = error.args[0]
    return Folder(nodes, problem)


def _node(entry: Entry) -> Node:
    name, attributes, size, modified, identity, tag = entry
    node = Node(raw_path(name), bool(attributes & m.FOLDER_ATTRIBUTE), size, modified, identity=identity)
    if tag == _DFS_TAG:
        node.skipped = reasons.DFS_LINK
    elif tag & _NAME_SURROGATE:
        node.skipped = reasons.LINK
    node.offline = bool(attributes & _OFFLINE_ATTRIBUTES) and not node.is_folder and tag != _DEDUPLICATED_TAG
    return node
