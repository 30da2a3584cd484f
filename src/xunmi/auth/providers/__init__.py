"""A home's sign-in providers, and the one way to ask them. The other modules here are the built-in kinds."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from xunmi.auth.groups import audience_of
from xunmi.catalog import Catalog
from xunmi.errors import Forbidden, HomeError, ProviderError, ProviderRefused, UsageError
from xunmi.hooks import ProviderKind
from xunmi.messages import msg
from xunmi.model.providers import Provider, ProviderSettings, Style
from xunmi.plugins import Plugins

MAX_QUESTIONS_AT_ONCE = 16
"""To one provider, from one process. One that hangs must leave threads for local users to sign in with."""

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class Providers:
    def __init__(self, catalog: Catalog, plugins: Plugins) -> None:
        self._catalog, self._plugins = catalog, plugins
        self.kinds: dict[str, ProviderKind] = {}
        self._plugin_names: dict[str, str] = {}
        for plugin, kind in plugins.collect("xunmi_providers", ProviderKind):
            self.kinds.setdefault(kind.name, kind)
            self._plugin_names.setdefault(kind.name, plugin)
        self._opened: dict[int, tuple[int, Any]] = {}
        self._slots: dict[int, threading.Semaphore] = defaultdict(
            lambda: threading.Semaphore(MAX_QUESTIONS_AT_ONCE)
        )
        self._lock = threading.Lock()

    def style_of(self, settings: ProviderSettings) -> Style | None:
        """None if the plugin for its kind is gone."""
        kind = self.kinds.get(settings.kind)
        return kind.style if kind else None

    def of_style(self, *styles: Style | None) -> list[Provider]:
        return [each for each in self._catalog.providers.all() if self.style_of(each.settings) in styles]

    def secret_of(self, provider: Provider) -> str:
        if (secret := self._catalog.secret_store.unseal(provider.sealed_secret)) is None:
            if not provider.settings.user:
                return ""
            raise ProviderError(
                msg('The stored password of "{name}" cannot be read. Set it again.', name=provider.name)
            )
        return secret

    def open(self, settings: ProviderSettings, secret: str) -> Any:
        if settings.kind not in self.kinds:
            raise ProviderError(
                msg('The plugin for providers of the kind "{kind}" is missing.', kind=settings.kind)
            )
        with self.explained(settings):
            return self.kinds[settings.kind].open(settings, secret)

    @contextmanager
    def explained(self, settings: ProviderSettings) -> Iterator[None]:
        """Whatever else goes wrong in a provider counts as no answer."""
        try:
            yield
        except (ProviderError, UsageError, HomeError):
            raise
        except Exception as error:
            # A built-in kind has met a strange server, which is no failure of a plugin.
            if not (plugin := self._plugin_names[settings.kind]).startswith("xunmi."):
                self._plugins.note_failure(plugin, "xunmi_providers", error)
            raise ProviderError(
                msg(
                    "{address} gave an answer that cannot be used ({cause}).",
                    address=settings.address,
                    cause=f"{type(error).__name__}: {error}"[:200],
                )
            ) from None

    def ask(self, provider: Provider, question: Callable[[Any], _T]) -> _T:
        """Raises `ProviderError`, which is noted for the administrator, or the provider's `Forbidden`."""
        if provider.refused:
            raise ProviderRefused(provider.problem or "")
        with self._lock:
            slots = self._slots[provider.id]
        if not slots.acquire(blocking=False):
            raise ProviderError(msg("{address} is slow to answer.", address=provider.settings.address))
        try:
            with self.explained(provider.settings):
                answer = question(self.opened(provider))
        except Forbidden:
            raise
        except (ProviderError, UsageError) as error:
            if error.message != provider.problem:
                _log.warning("%s", error.message)
                refused = isinstance(error, ProviderRefused)
                self._catalog.providers.note_problem(provider, error.message, refused=refused)
            raise ProviderError(error.message) from None
        finally:
            slots.release()
        if provider.problem:
            self._catalog.providers.note_problem(provider, None)
        return answer

    def opened(self, provider: Provider) -> Any:
        """The same object until the provider is saved again, so that it may remember what it has found."""
        revision, opened = self._opened.get(provider.id, (-1, None))
        if revision < provider.revision:
            fresh = provider.revision, self.open(provider.settings, self.secret_of(provider))
            with self._lock:
                if self._opened.get(provider.id, (-1, None))[0] < provider.revision:
                    self._opened[provider.id] = fresh
                _, opened = self._opened[provider.id]
        return opened

    def list_groups(self, directory: Provider) -> None:
        """For the check on mistyped groups, which does not wait for a directory."""
        names = self.ask(directory, lambda opened: [audience_of(group) for group in opened.groups()])
        self._catalog.providers.note_groups(directory.id, names)
