"""Finding a home's plugins, and calling them so that one that fails harms nothing else."""

import contextlib
import importlib.util
import sys
import zlib
from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy
from msgspec import Struct

from xunmi import hooks
from xunmi.messages import msg

GROUP = "xunmi"
_BUILT_IN = (
    "xunmi.sources.plugin",
    "xunmi.extract.plugin",
    "xunmi.index.plugin",
    "xunmi.search.plugin",
    "xunmi.auth.plugin",
)


class PluginSummary(Struct, frozen=True):
    name: str
    origin: str
    hooks: list[str]
    problem: str | None
    """Its last failure, in any process, since it was last edited or `xunmi plugins --clear` was run."""


@cache
def plugins_of(home: Path) -> "Plugins":
    """Loaded once in each process."""
    return Plugins(home)


class Plugins:
    def __init__(self, home: Path) -> None:
        from importlib.metadata import entry_points

        self.home = home
        self._failures = home / "plugin-failures"
        self._origins: dict[str, str] = {}
        self._versions: dict[str, object] = {}
        self._noted: set[tuple[str, str]] = set()
        self._manager = pluggy.PluginManager(GROUP)
        self._manager.add_hookspecs(hooks)
        for name in _BUILT_IN:
            self._load(name.removesuffix(".plugin"), msg("built in"), partial(import_module, name))
        for point in entry_points(group=GROUP):
            self._versions[point.name] = point.dist and point.dist.version
            origin = msg("package {value}", value=point.dist.name if point.dist else "")
            self._load(point.name, origin, point.load)
        for file in sorted((home / "plugins").glob("[!._]*.py")):
            with contextlib.suppress(OSError):  # Loading it says what is wrong.
                self._versions[file.stem] = zlib.crc32(file.read_bytes())
            self._load(file.stem, str(file), partial(_import_file, file))
        # The plugin that was loaded last goes first, so that ours can be overridden.
        self._calls = {name: hook.get_hookimpls()[::-1] for name, hook in vars(self._manager.hook).items()}

    def __reduce__(self) -> tuple[object, tuple[Path]]:
        return plugins_of, (self.home,)

    def fingerprint(self, *hooks: str) -> str:
        """Differs once the plugins behind these hooks do, so that what they decided can be decided again."""
        names = sorted({call.plugin_name for hook in hooks for call in self._calls[hook]})
        return " ".join(f"{name}@{self._versions.get(name, '')}" for name in names)

    def has(self, hook: str) -> bool:
        return bool(self._calls[hook])

    def collect(self, hook: str, kind: type, **arguments: object) -> list[tuple[str, Any]]:
        """All that the plugins offer, each with its plugin's name."""
        offers = []
        for call in self._calls[hook]:
            with self.guard(call.plugin_name, hook):
                found = _ask(call, arguments) or ()
                offers += [(call.plugin_name, _checked(each, kind)) for each in found]
        return offers

    def answers(self, hook: str, kind: Any, **arguments: object) -> Iterator[Any]:
        """Each answer that is not None."""
        for call in self._calls[hook]:
            answer = None
            with self.guard(call.plugin_name, hook):
                given = _ask(call, arguments)
                answer = None if given is None else _checked(given, kind)
            if answer is not None:
                yield answer

    def change(self, hook: str, kind: Any, **arguments: Any) -> Any:
        """The first argument, after each plugin has had its turn on it."""
        name = next(iter(arguments))
        for call in self._calls[hook]:
            with self.guard(call.plugin_name, hook):
                if (given := _ask(call, arguments)) is not None:
                    arguments[name] = _checked(given, kind)
        return arguments[name]

    @contextlib.contextmanager
    def guard(self, plugin: str, doing: str) -> Iterator[None]:
        """Swallows what the plugin raises, and leaves word of it where every process can read it."""
        try:
            yield
        except (Exception, SystemExit) as error:
            self.note_failure(plugin, doing, error)

    def note_failure(self, plugin: str, doing: str, error: BaseException) -> None:
        if (plugin, doing) not in self._noted or not (self._failures / plugin).exists():
            self._noted.add((plugin, doing))
            self.adopt_problems({plugin: f"{doing}: {type(error).__name__}: {error}"[:300]})

    def adopt_problems(self, problems: dict[str, str]) -> None:
        for plugin, problem in problems.items():
            with contextlib.suppress(OSError):
                self._failures.mkdir(exist_ok=True)
                (self._failures / plugin).write_text(problem, "utf-8")

    def take_problems(self) -> dict[str, str]:
        """For a home on another machine to adopt."""
        if problems := self.problems():
            self.clear_problems()
        return problems

    def problems(self) -> dict[str, str]:
        found = {}
        for name, origin in self._origins.items():
            with contextlib.suppress(OSError):
                file = self._failures / name
                if not origin.endswith(".py") or file.stat().st_mtime >= Path(origin).stat().st_mtime:
                    found[name] = file.read_text("utf-8")
        return found

    def clear_problems(self) -> None:
        for name in self._origins:
            if self._manager.has_plugin(name):
                (self._failures / name).unlink(missing_ok=True)

    def summaries(self) -> list[PluginSummary]:
        problems = self.problems()
        return [
            PluginSummary(name, origin, self._hooks_of(name), problems.get(name))
            for name, origin in self._origins.items()
        ]

    def _hooks_of(self, plugin: str) -> list[str]:
        return sorted({hook for hook, calls in self._calls.items() for c in calls if c.plugin_name == plugin})

    def _load(self, name: str, origin: str, load: Any) -> None:
        self._origins[name] = origin
        with self.guard(name, "loading"):
            try:
                self._manager.register(load(), name)
                self._manager.check_pending()  # A misspelt hook would otherwise never be called.
            except pluggy.PluginValidationError:
                self._manager.unregister(name=name)
                raise


def _ask(call: pluggy.HookImpl, arguments: dict[str, Any]) -> Any:
    """As pluggy would call it. Its own loop is not used, since that ends at the first plugin that fails."""
    optional = {name: arguments[name] for name in call.kwargnames if name in arguments}
    return call.function(*(arguments[name] for name in call.argnames), **optional)


def _checked(value: object, kind: Any) -> object:
    if not isinstance(value, kind):
        raise TypeError(f"it returned {type(value).__name__}, not {getattr(kind, '__name__', kind)}")
    return value


def _import_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"xunmi_plugin_{file.stem}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
