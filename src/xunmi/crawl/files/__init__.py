"""Keeping the catalog in step with a tree of files, on a server or in a folder."""
