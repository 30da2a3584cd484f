"""Gets the picture of a page for a visitor: from the cache, or by fetching the file and rendering it.

Each request opens a `Download` first, also one that the cache answers. So who may have a picture is decided
in that one place, and the picture is of the file as it is now.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
import xxhash
from msgspec.structs import replace

from xunmi.errors import NotFound, SourceBusy, SourceError, SourceStalled
from xunmi.extract.previews import Order, load_libraries, render
from xunmi.messages import msg
from xunmi.model.entry import Entry, Role
from xunmi.model.previews import MAX_PREVIEW_BYTES, MAX_THUMBNAIL_BYTES, Rendered
from xunmi.model.source import Source
from xunmi.services import Context
from xunmi.services.downloads import NO_SUCH_FILE, Download, Urgency, turn_at
from xunmi.services.preview_cache import PreviewCache
from xunmi.settings import networks
from xunmi.workers import Failure
from xunmi.workers.local import LocalWorkers

#: For each serving process. Thumbnails use only one of the workers, so they never hold up a page.
WORKERS, SECONDS_FOR_A_PAGE, MEMORY_LIMIT = 2, 10.0, 1 << 30
SECONDS_OF_SILENCE = 4.0
_SECONDS_TO_SPARE_A_STALLED_SOURCE = 10.0
# A page may have been too slow only because the machine was busy.
_SECONDS_TO_REMEMBER_A_FLAW = 600.0
_PAGES_AT_ONCE, _THUMBNAILS_AT_ONCE = 16, 4
_PAGE = Urgency(0.75, 1, 2.0, SECONDS_OF_SILENCE)
_THUMBNAIL = Urgency(0.5, 0, 10.0, SECONDS_OF_SILENCE)

_log = logging.getLogger(__name__)
_T = TypeVar("_T")
_Fetch = Callable[[], Iterable[bytes]]
_decode = msgspec.msgpack.Decoder(Rendered).decode


class StillWorking(SourceBusy):
    """The answer has not come in time. Work that has begun goes on, and the cache gets its result."""


class _TooLarge(Exception):
    pass


class Renderer:
    """One for a process. It is safe to share between threads."""

    def __init__(self, home: Path) -> None:
        self._cache = PreviewCache(home)
        self._workers = LocalWorkers(WORKERS, SECONDS_FOR_A_PAGE, MEMORY_LIMIT)
        self._one_thumbnail = threading.Lock()
        self._pages = ThreadPoolExecutor(_PAGES_AT_ONCE, "preview")
        self._thumbnails = ThreadPoolExecutor(_THUMBNAILS_AT_ONCE, "thumbnail")
        self._stalled_until: dict[int, float] = {}

    def start_a_worker(self) -> None:
        self._workers.submit(load_libraries, [None])

    def page(self, context: Context, entry_id: int, page: int, seconds: float) -> Rendered:
        return _within(seconds, self._pages, partial(self._rendered, context, entry_id, page, False))

    def thumbnail(self, context: Context, entry_id: int, seconds: float) -> Rendered:
        return _within(seconds, self._thumbnails, partial(self._rendered, context, entry_id, 1, True))

    def check(self, context: Context, entry: Entry, seconds: float) -> None:
        """Raises what a download would."""

        def open_and_close() -> None:
            with self._sparing(entry):
                Download(context, entry.id, _PAGE).close()

        _within(seconds, self._pages, open_and_close)

    def close(self) -> None:
        self._workers.close()
        for threads in (self._pages, self._thumbnails):
            threads.shutdown(cancel_futures=True)

    def _rendered(self, context: Context, entry_id: int, page: int, is_thumbnail: bool) -> Rendered:
        scope = context.scope()
        entry = scope.load_entries([entry_id]).get(entry_id)
        if not entry or not scope.has_pictures(entry):
            raise NotFound(NO_SUCH_FILE)
        limit, urgency = (MAX_THUMBNAIL_BYTES, _THUMBNAIL) if is_thumbnail else (MAX_PREVIEW_BYTES, _PAGE)
        original = _in_tree if scope.download(entry) else _on_site
        try:
            with self._sparing(entry), original(context, entry, urgency, limit) as (version, fetch):
                key = xxhash.xxh3_128_hexdigest(f"{entry.url} {version}".encode(errors="replace"))
                name = f"{key}.thumbnail" if is_thumbnail else f"{key}.{page}"
                if cached := self._cached(name):
                    return cached
                context.components.disk_space.check()
                file = self._cache.find(key) or self._cache.write(key, _limited(fetch(), limit))
            with self._one_thumbnail if is_thumbnail else nullcontext():
                rendered = self._cached(name) or self._render(Order(file, page, is_thumbnail))
            if (rendered.flaw and file.exists()) or rendered.page == page:
                self._cache.write(name, [msgspec.msgpack.encode(rendered)])
            if rendered.flaw == "damaged":  # It may be only our copy, after a loss of power.
                file.unlink(missing_ok=True)
        except _TooLarge:
            return Rendered(flaw="too large")
        except OSError as error:
            _log.warning("A preview of %s could not be stored: %s", entry.url, error)
            raise SourceBusy(msg("Try again in a moment.")) from None
        finally:
            # Hiding or removing it may have erased the cache before this wrote to it.
            if not any(each.searchable for each in context.catalog.entries.by_id([entry_id])):
                self._cache.erase()
        return rendered

    def _cached(self, name: str) -> Rendered | None:
        with suppress(msgspec.DecodeError):
            found = _decode(self._cache.read(name) or b"")
            if not found.flaw or 0 <= time.time() - found.made < _SECONDS_TO_REMEMBER_A_FLAW:
                return found
        return None

    def _render(self, order: Order) -> Rendered:
        [result] = self._workers.submit(render, [order]).result()
        return replace(Rendered(flaw="too slow") if isinstance(result, Failure) else result, made=time.time())

    @contextmanager
    def _sparing(self, entry: Entry) -> Iterator[None]:
        """Once a source has kept one request waiting, the next ones are refused at once."""
        if time.monotonic() < self._stalled_until.get(entry.source_id, 0):
            raise SourceStalled(msg("Its server has stopped answering."))
        try:
            yield
        except SourceStalled:
            self._stalled_until[entry.source_id] = time.monotonic() + _SECONDS_TO_SPARE_A_STALLED_SOURCE
            raise


def _within(seconds: float, threads: ThreadPoolExecutor, work: Callable[[], _T]) -> _T:
    """This also covers what cannot time out by itself, such as a folder on a share that hangs."""
    future = threads.submit(work)
    try:
        return future.result(seconds)
    except TimeoutError:
        future.cancel()
        raise StillWorking(msg("It takes long to fetch or to draw. Try again in a moment.")) from None


def _limited(chunks: Iterable[bytes], limit: int) -> Iterator[bytes]:
    for chunk in chunks:
        if (limit := limit - len(chunk)) < 0:
            raise _TooLarge
        yield chunk


@contextmanager
def _in_tree(context: Context, entry: Entry, urgency: Urgency, limit: int) -> Iterator[tuple[str, _Fetch]]:
    """The file's version, and the way to its bytes."""
    with closing(Download(context, entry.id, urgency)) as download:
        if (download.size or 0) > limit:
            raise _TooLarge
        # A crawl can notice an edit that left the size and the time as they were.
        yield f"{download.version} {entry.content_id}", partial(download.stream, 0)


@contextmanager
def _on_site(context: Context, entry: Entry, urgency: Urgency, limit: int) -> Iterator[tuple[str, _Fetch]]:
    """The same for a file of a web site. Like stored text, its copy lasts until a crawl finds it changed."""
    if not (source := context.catalog.sources.get(entry.source_id)):
        raise NotFound(NO_SUCH_FILE)

    def fetch() -> list[bytes]:
        with turn_at(context.catalog, source, urgency):
            return [_fetch_from_site(context, source, entry, limit)]

    yield f"{entry.id} {entry.version} {entry.size} {entry.content_id}", fetch


def _fetch_from_site(context: Context, source: Source, entry: Entry, limit: int) -> bytes:
    from xunmi.crawl.web.scope import SiteScope
    from xunmi.sources.web.messages import Request
    from xunmi.sources.web.session import WebSession

    scope = SiteScope(source, source.state.roots, context.plugins)

    def may_follow(target: str) -> bool:
        return not scope.refusal(target, 0, Role.ATTACHMENT, admitted=True)

    inside = networks(context.components.settings.inside_networks)
    with closing(WebSession(source, context.catalog.sources.secrets(source), inside)) as session:
        session.start(Request(entry.url, lambda *_: limit, None, entry.referrer, None, may_follow))
        while not (arrived := session.collect(SECONDS_OF_SILENCE)):
            pass
    [response] = arrived
    if response.cut:
        raise _TooLarge
    if not response.body or response.problem or response.body.lstrip().startswith(b"<"):
        cause = response.forbidden or response.problem or response.media_type
        raise SourceError(msg("{address} cannot be read: {cause}.", address=entry.url, cause=cause))
    return response.body
