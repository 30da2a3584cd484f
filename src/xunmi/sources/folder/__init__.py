"""A folder on this machine, or mounted on it, as a tree."""

from xunmi.sources.folder.tree import FolderTree, read_root

__all__ = ["FolderTree", "read_root"]
