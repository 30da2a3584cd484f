"""The Active Directory domain that XUNMI_TEST_DOMAIN names, which all tests share.

li is in staff; wang is in finance, which is in staff; zhao is in students; crawler is in Domain Admins.
Tests leave those as they are, and give their own users, groups and folders names from `unique`.
"""

import json
import os
import re
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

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

    def address(self, path="", user="crawler", share=share):
        return f"smb://{self.name};{user}:{PASSWORD}@{self.host}/{share}/{path}"

    def new_folder(self, stem="test"):
        """An empty folder of the share. Its name is its path there."""
        (folder := self.files / unique(stem)).mkdir()
        return folder

    def tool(self, *arguments):
        """Runs samba-tool, which takes half a second to start."""
        return self._run("samba-tool", *arguments).stdout

    def smbcacls(self, path, *arguments):
        return self._run("smbcacls", *self._as("Administrator"), path, *arguments).stdout

    def smbclient(self, user, commands, share=share):
        """The finished process, whether or not the commands were allowed."""
        return self._run("smbclient", *self._as(user, share), "-c", commands, check=False)

    def change(self, **order):
        """Adds or removes many users and groups in one process. See `domain_admin`."""
        command = [
            "/usr/bin/python3",
            "-I",
            Path(__file__).with_name("domain_admin.py"),
            self.settings,
            PASSWORD,
        ]
        done = subprocess.run(command, input=json.dumps(order), capture_output=True, text=True, timeout=60)
        assert not done.returncode, done.stdout + done.stderr
        return json.loads(done.stdout)

    def set_descriptors(self, descriptors):
        """The bytes of a security descriptor for each path."""
        self.change(
            descriptors=[(self.host, self.share, path, each.hex()) for path, each in descriptors.items()]
        )

    @contextmanager
    def guarded_share(self):
        """The name of a second share of the same folder, whose own permissions one test may change."""
        if "[guarded]" not in self.settings.read_text():
            pytest.skip("The domain lacks the share that .ci/servers adds")
        with FileLock(self.settings.with_name("guarded.lock")):  # Several runs of pytest share the domain.
            try:
                yield "guarded"
            finally:
                self._run("sharesec", "guarded", "--delete", check=False)

    def set_share_permissions(self, share, sddl):
        self._run("sharesec", share, f"--setsddl={sddl}")

    def _as(self, user, share=share):
        return f"//{self.host}/{share}", "-U", f"{self.name}/{user}%{PASSWORD}", "--use-kerberos=off"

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
