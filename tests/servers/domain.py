"""The Active Directory domain that XUNMI_TEST_DOMAIN names, which all tests share.

li is in staff; wang is in finance, which is in staff; zhao is in students; crawler is in Domain Admins.
Tests leave those as they are, and give their own users, groups and folders names from `unique`.
"""

import os
import re
import secrets
import subprocess
from pathlib import Path

import pytest

PASSWORD = "Test-pass-1"
"""Of every user."""


def unique(stem):
    return f"{stem}-{secrets.token_hex(4)}"


class Domain:
    name, realm, share = "CAMPUS", "campus.test", "files"

    def __init__(self, folder):
        self.folder = folder
        self.settings = folder / "etc/smb.conf"
        self.files = folder / self.share
        """Where the share lies on this machine."""
        self.authority = folder / "private/tls/ca.pem"
        self.host = re.search(r"interfaces = ([\d.]+)", self.settings.read_text())[1]

    def address(self, path="", user="crawler"):
        return f"smb://{self.name};{user}:{PASSWORD}@{self.host}/{self.share}/{path}"

    def new_folder(self, stem="test"):
        """An empty folder of the share. Its name is its path there."""
        (folder := self.files / unique(stem)).mkdir()
        return folder

    def tool(self, *arguments):
        """Runs samba-tool, which takes half a second to start."""
        return self._run("samba-tool", *arguments).stdout

    def smbcacls(self, path, *arguments):
        return self._run("smbcacls", *self._as("Administrator"), path, *arguments).stdout

    def smbclient(self, user, commands):
        """The finished process, whether or not the commands were allowed."""
        return self._run("smbclient", *self._as(user), "-c", commands, check=False)

    def _as(self, user):
        return f"//{self.host}/{self.share}", "-U", f"{self.name}/{user}%{PASSWORD}", "--use-kerberos=off"

    def _run(self, *command, check=True):
        done = subprocess.run(
            [*map(str, command), f"--configfile={self.settings}"], capture_output=True, text=True, timeout=60
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


@pytest.fixture(scope="session")
def domain():
    if "XUNMI_TEST_DOMAIN" not in os.environ:
        pytest.skip("XUNMI_TEST_DOMAIN does not name the folder of a running domain")
    return Domain(Path(os.environ["XUNMI_TEST_DOMAIN"]))
