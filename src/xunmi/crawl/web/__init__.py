"""Keeping the catalog in step with a web site."""
