"""A source's tree, from an address as it would be typed."""

from contextlib import closing
from pathlib import Path

from xunmi.model.source import Login, Options, Source
from xunmi.plugins import Plugins
from xunmi.services.source_addresses import parse_source
from xunmi.sources.plugin import open_source
from xunmi.sources.tree import FolderRequest


def opened(address, *, key=None, **options):
    plugins = Plugins(Path("none"))
    typed = parse_source(address, plugins)
    source = Source(1, "it", typed.kind, typed.address, typed.user, options=Options(**options))
    login = typed.user and Login(typed.user, typed.password or "", key)
    return closing(open_source(plugins, source, login, Path("none")))


def items(tree, path=None):
    """Of one folder, by name."""
    [listing] = tree.list([FolderRequest(tree.open() if path is None else path)])
    assert listing.problem is None
    return {item.name.decode(): item for item in listing.items}
