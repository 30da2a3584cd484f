"""The four kinds of source that a model is played out on, each with its ways of being down."""

import mimetypes
import os
import re
import shutil
from contextlib import ExitStack, contextmanager
from urllib.parse import quote, unquote

from tests.faults.histories.model import ANYBODY, GROUPS
from tests.servers.file_servers import GID, UID, server_folder, smbd
from tests.servers.ftp import ftp_server
from tests.servers.ports import own_port
from tests.servers.web import Reply, page, redirect, web_server

_LOOPBACK = "127.0.0.1"
_WORK = ("STAT", "MLSD", "LIST", "RETR")
# The commands that fail, and whether they still work on the start folder. With none, the server is stopped.
_FTP_OUTAGES = (((), False), (("RETR",), False), (_WORK, False), (_WORK, True), (_WORK, True))


class Folder:
    depths = (0, 1, 2)
    requests = 0
    has_permissions = True

    def __init__(self, root, random):
        self._root, self._random = root, random
        self.address = str(root)
        root.mkdir()

    def close(self):
        pass

    def shown(self, path):
        """As hits spell it. The start folder is no hit."""
        return path.rstrip("/")

    def depth(self, path):
        return path.count("/") - 1

    def write(self, path, file):
        """All at once, since a crawl may be reading."""
        (draft := self._root.with_suffix(".draft")).write_bytes(file.data(path))
        _set_readers(draft, file.readers)
        os.utime(draft, (file.modified, file.modified))
        self._at(path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self._at(path))

    def restrict(self, path, readers):
        _set_readers(self._at(path), readers)

    def move(self, old, new):
        self._at(old).replace(self._at(new))

    def delete(self, path):
        shutil.rmtree(self._at(path)) if path.endswith("/") else self._at(path).unlink()

    @contextmanager
    def outage(self):
        away = self._root.rename(self._root.with_suffix(".away"))
        yield "unmounted"
        away.rename(self._root)

    def _at(self, path):
        return self._root / path.strip("/")


def sid_of(number):
    return f"S-1-5-21-1-2-3-{number}"


def _set_readers(path, readers):
    """It is closed first, so that it is never open to a third party on the way."""
    usual = 0o755 if path.is_dir() else 0o644
    path.chmod(usual & 0o700)
    os.chown(path, UID, readers if readers in GROUPS else GID)
    path.chmod(usual & (0o777 if readers == ANYBODY else 0o770 if readers in GROUPS else 0o700))


class Share(Folder):
    """Samba shows the modes as Windows permissions."""

    def __init__(self, root, random):
        self._running = ExitStack()
        folder = self._running.enter_context(server_folder())
        super().__init__(folder / "files" / root.name, random)
        self._server = self._running.enter_context(smbd(folder, "rpc start on demand helpers = yes"))
        for group in GROUPS:
            self._server.map_group(group, sid_of(group))
        self._top = f"/files/{root.name}"
        self.address = self._server.address(self._top)

    def close(self):
        self._running.close()

    def shown(self, path):
        return self._top + path.rstrip("/") if path != "/" else ""


class Ftp(Folder):
    has_permissions = False

    def __init__(self, root, random):
        super().__init__(root, random)
        self._without = random.choice([(), ("STAT",), ("STAT", "MLSD", "MLST")])
        self._port, self._running = own_port(_LOOPBACK), ExitStack()
        self._failing, self._start_works = (), True
        self._start()

    def _start(self):
        server = ftp_server(self._root, port=self._port, without=self._without, intercept=self._intercept)
        self.address = self._running.enter_context(server).url

    def close(self):
        self._running.close()

    def _intercept(self, handler, verb, argument):
        self.requests += verb in _WORK
        if verb not in self._failing:
            return False
        if self._start_works and handler.fs.ftpnorm(re.sub(r"^-\w+ ?", "", argument or "")) == "/":
            return False
        handler.respond("451 Local error in processing.")
        return True

    @contextmanager
    def outage(self):
        self._failing, self._start_works = self._random.choice(_FTP_OUTAGES)
        if not self._failing:
            self.close()
        yield f"failing {self._failing}, {self._start_works=}" if self._failing else "stopped"
        if not self._failing:
            self._start()
        self._failing = ()


class Site:
    """Each folder is a page that links to what it holds."""

    has_permissions = False

    def __init__(self, root, random):
        self._disk, self._random = Folder(root, random), random
        self._root = root
        self._moved = {}
        # A redirect is no step, so the depth of what has moved would depend on what was crawled before.
        self._redirects = random.random() < 0.5
        self.depths = () if self._redirects else (1, 2)
        self.write, self.delete = self._disk.write, self._disk.delete
        self.requests = 0
        self._port, self._running, self._failing = own_port(_LOOPBACK), ExitStack(), None
        self._start()

    def _start(self):
        site = self._running.enter_context(web_server({}, port=self._port))
        site.otherwise, self.address = self._answer, site.url

    def close(self):
        self._running.close()

    def shown(self, path):
        """An address that repeats a part four times is taken for a trap."""
        parts = path.strip("/").split("/")
        return path if max(map(parts.count, parts)) < 4 else ""

    def depth(self, path):
        return path.rstrip("/").count("/")

    def move(self, old, new):
        self._disk.move(old, new)
        if self._redirects:
            self._moved.pop(new, None)
            self._moved[old] = new

    @contextmanager
    def outage(self):
        self._failing = self._random.choice([None, 403, 500])
        if not self._failing:
            self.close()
        yield f"answering {self._failing}" if self._failing else "stopped"
        if not self._failing:
            self._start()
        self._failing = None

    def _answer(self, handler):
        self.requests += 1
        path = unquote(handler.path)
        if self._failing and path != "/robots.txt":
            return Reply(status=self._failing)
        try:
            return self._read(path)
        except FileNotFoundError:
            target = self._moved.get(path)
            if target and (self._root / target.strip("/")).exists():
                return redirect(quote(target))
            return Reply(status=404)

    def _read(self, path):
        place = self._root / path.strip("/")
        if path.endswith("/"):
            links = sorted(quote(each.name) + "/" * each.is_dir() for each in place.iterdir())
            return Reply(page("contents", *links, title="index"))
        return Reply(place.read_bytes(), type=mimetypes.guess_type(path)[0])
