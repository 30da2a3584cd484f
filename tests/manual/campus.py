"""The servers, folders and files that the manual's examples speak of, on loopback and in a scratch folder."""

import re
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath

import psycopg

import xunmi
from tests.driving import PASSWORD, write
from tests.manual.pages import ROOT
from tests.servers.file_servers import new_key, server_folder, smbd, sshd
from tests.servers.ftp import ftp_server
from tests.servers.ftp_certificate import make_certificate
from tests.servers.postgres import database
from tests.servers.web import Reply, page, web_server

_FILES = dict.fromkeys(
    ["share/a.txt", "share/课件/b.txt", "ftp/pub/c.txt", "ftp/课件/d.txt", "ftp/人事/e.txt"], "图书馆 library"
)
_FILE_SERVER = re.compile(r"(?:\\\\|smb://\w+@|sftp://\w+@)\w+\.example[/\\]")
_PAGES = {
    "/": page("home", "news/", "list.xlsx"),
    "/news/": page("news", "2026/1.html"),
    "/news/2026/1.html": page("图书馆"),
    "/list.xlsx": Reply("names", type="text/plain"),
}


class Campus:
    def __init__(self, root, stack):
        self._root = root
        write(root / "srv", _FILES)
        self.certificate = make_certificate(root)
        self._site = stack.enter_context(web_server(_PAGES)).url
        wiki = stack.enter_context(web_server({"/": page("wiki")}))
        proxy = stack.enter_context(web_server({f"{wiki.url}/": page("wiki")}))
        ftp = stack.enter_context(ftp_server(root / "srv/ftp")).url
        login = {"user": "li", "password": PASSWORD, "certificate": self.certificate}
        ftps = stack.enter_context(ftp_server(root / "srv/ftp", **login))
        self._stand_ins = {
            "https://www.example.edu": self._site,
            "https://li@wiki.example": wiki.url.replace("//", "//li@"),
            "wiki.example": wiki.url.replace("//", "//li@") + "/",
            "http://proxy.example:3128": proxy.url,
            "ftp://files.example.edu/": ftp,
            "ftp://files.example/": ftp,
            "ftps://li@files.example/": f"ftps://li@127.0.0.1:{ftps.port}/",
            "example.edu": "127.0.0.1",
            "0.0.0.0:8420": "127.0.0.1:0",
        }
        with xunmi.Engine(root / "home") as engine:
            engine.add(ftp, name="files")
            engine.add(root / "srv/share")
            engine.add(self._site, name="www")
            assert all(report.ok for report in engine.crawl())

    @contextmanager
    def desk(self, folder, request):
        """A reader's folder, with a home that has crawled the campus."""
        shutil.copytree(self._root / "home", folder / "data")
        shutil.copytree(ROOT / "docs", folder / "docs")
        pem = self.certificate.file.read_text()
        files = {
            "users.csv": "name,groups\nwang,staff\n",
            "groups.txt": "手机,移动电话\n",
            "seeds.txt": f"{self._site}/news/2026/1.html\n",
            "regex-urlfilter.txt": "-\\.xlsx$\n+.\n",
        }
        write(
            folder,
            files | dict.fromkeys(["campus-ca.pem", "data/fullchain.pem", "data/privkey.pem"], pem),
        )
        with ExitStack() as stack:
            yield Desk(folder, self._root, self._stand_ins, stack, request)


class Desk:
    def __init__(self, folder, root, stand_ins, stack, request):
        self.folder, self.home, self.stand_ins = folder, folder / "data", dict(stand_ins)
        self._root, self._stack, self._request = root, stack, request

    def localize(self, word):
        """Fails for a word that names a host or a path for which nothing here stands in."""
        assert ".." not in PurePosixPath(word).parts and not word.startswith("~"), f"{word} leads outside"
        if word.startswith("postgresql"):
            return self._database().replace("postgresql", word.partition(":")[0], 1)
        if word.startswith("opensearch://"):
            return self._request.getfixturevalue("opensearch").address()
        if example := _FILE_SERVER.match(word):
            return self._file_server(word[example.end() :], over_sftp=word.startswith("sftp"))
        if word.startswith("/"):
            path = (self._root if word.startswith("/srv/") else self.folder) / word[1:]
            path.parent.mkdir(parents=True, exist_ok=True)
            return str(path)
        for example, stand_in in self.stand_ins.items():
            if word.startswith(example):
                return stand_in + word.removeprefix(example)
        assert not re.search(r"://|example|\d+\.\d+\.\d+\.\d+", word), f"nothing stands in for {word}"
        return word

    def _file_server(self, path, *, over_sftp):
        folder = self._stack.enter_context(server_folder())
        write(
            folder / "files",
            dict.fromkeys(["课件/a.txt", "人事/b.txt", "papers/c.txt", "srv/data/d.txt"], "a"),
        )
        if not over_sftp:
            return self._stack.enter_context(smbd(folder)).address(path)
        new_key(self.folder / "id_ed25519")
        shutil.copy(self.folder / "id_ed25519.pub", folder / "authorized_keys")
        return self._stack.enter_context(sshd(folder)).address(f"~/{path.removeprefix('~/')}")

    def _database(self):
        address = self._stack.enter_context(database())
        with psycopg.connect(address) as connection:
            columns = "1 id, '通知' title, '停电' body, now() modified, true published"
            connection.execute(f"CREATE TABLE news AS SELECT {columns}")
        return address
