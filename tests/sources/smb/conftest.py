import os

import pytest

from tests.servers.domain import unique
from tests.servers.file_servers import GID, UID, server_folder, smbd


@pytest.fixture(scope="package")
def server():
    with server_folder() as folder:
        (folder / "dfs").mkdir()
        shares = f"""
            [dfs]\npath = {folder}/dfs\nmsdfs root = yes\nguest ok = yes
            [open]\npath = {folder}/files\nguest ok = yes
            [closed]\npath = {folder}/files\nvalid users = root
            [sealed]\npath = {folder}/files\nserver smb encrypt = required
        """
        settings = "map to guest = bad user\nrpc start on demand helpers = yes\nwide links = yes"
        with smbd(folder, f"{settings}\nunix extensions = no", shares) as server:
            yield server


@pytest.fixture
def folder(server):
    """An empty one in the share "files"."""
    (folder := server.files / unique("Test")).mkdir()
    os.chown(folder, UID, GID)
    return folder
