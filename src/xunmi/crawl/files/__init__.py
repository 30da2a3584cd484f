"""Keeping the catalog in step with an FTP server or a folder."""
