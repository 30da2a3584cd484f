"""How a source's addresses and paths change when its server or its folder has moved."""

from fnmatch import fnmatchcase

from msgspec import Struct

from xunmi.model.urls import INTERNAL_SCHEMES, path_and_name, place_of, quote_path, readable


class Move(Struct, frozen=True):
    """With the prefixes `ftp://a/pub/` and `ftp://b/`, `ftp://a/pub/x.txt` becomes `ftp://b/x.txt`."""

    prefixes: tuple[tuple[str, str], ...] = ()
    """Old and new, each ending in a slash. The first that fits decides."""
    old_path: str = ""
    new_path: str = ""
    """The readable paths of the folder that has moved, without a last slash."""
    starts: tuple[str, str] | None = None
    """The old and the new start page of a web site."""
    to_utf8: bool = False
    """The old server spelled names in another encoding."""

    def url(self, url: str) -> str:
        """An address that lies elsewhere stays as it is."""
        if self.starts and url == self.starts[0]:
            return self.starts[1]
        for old, new in self.prefixes:
            if url.startswith(old):
                rest = url[len(old) :]
                if self.to_utf8:
                    rest = quote_path(readable(rest).encode())
                return new + rest
        return url

    def link(self, url: str) -> str:
        """A link that somebody has typed follows only the folder itself, and only where a browser can."""
        is_inside = path_and_name(url)[0].startswith(f"{self.old_path}/")
        return new if is_inside and not (new := self.url(url)).startswith(INTERNAL_SCHEMES) else url

    def former_urls(self, url: str) -> list[str]:
        return [old + url[len(new) :] for old, new in self.prefixes if url.startswith(new)]

    def path(self, path: str) -> str:
        return self.new_path + path[len(self.old_path) :].rstrip("/") or "/"

    def former_path(self, path: str) -> str:
        return self.old_path + path[len(self.new_path) :].rstrip("/") or "/"

    def hidden_address(self, address: str, *, subtree: bool) -> str | None:
        """For any spelling of an address. What covered the whole old place covers the whole new one."""
        place = place_of(address) + "/"
        for old, new in self.prefixes:
            if place.startswith(top := place_of(old) + "/"):
                return new + "/".join(address.split("/")[top.count("/") :])
        above = (new for old, new in self.prefixes if subtree and f"{place_of(old)}/".startswith(place))
        return next(above, None)

    def rule(self, rule: str) -> str:
        """An include or an exclude that names the old path names the new one."""
        glob = rule.removeprefix("!")
        if self.old_path == self.new_path or (rest := below(self.old_path, glob)) is None:
            return rule
        return rule.removesuffix(glob) + f"{as_glob(self.new_path)}/{rest}"


def below(path: str, glob: str) -> str | None:
    """The rest of a glob that starts at the top, after the part that matches `path`. None if none does."""
    names, steps = path.lower().split("/")[1:], glob.removeprefix("/").split("/")
    if "/" not in glob.rstrip("/") or "**" in steps[: max(1, len(names))]:
        return None
    if not all(fnmatchcase(name, step.lower() or "*") for name, step in zip(names, steps, strict=False)):
        return None
    return "/".join(steps[len(names) :]) or "**"


def as_glob(path: str, signs: str = "[*?") -> str:
    """One in which these signs stand for themselves."""
    return "".join(f"[{sign}]" if sign in signs else sign for sign in path)
