"""Tells each channel when a trouble starts and when it ends.

No event is queued. Each look compares the present troubles with what a channel has been told, and the
difference is its next message. So nothing is repeated after a restart, and nothing piles up while a channel
is down. Three rules keep messages few:

- Changes that come close together are gathered into one message.
- A trouble ends only once it has stayed away for a while, and that while grows each time it comes back.
- The more messages a channel has had lately, the longer it waits for the next.
"""

import logging
import math
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.catalog.database import CLOCK_SKEW
from xunmi.errors import DiskFull, HomeError
from xunmi.messages import Message, msg, plural, sentences, translate
from xunmi.model.alerts import Channel, Delivery, Episode, Trouble
from xunmi.services import sending, troubles
from xunmi.services.components import Components

QUIET_SECONDS, MAX_GATHERING_SECONDS = 15, 45
"""A message goes once nothing has changed for the first, or its oldest news has waited for the second."""
SECONDS_TO_END = (20, 900, 12 * 3600)
"""For how long a trouble must be gone, by how often it has come back."""
SECONDS_TO_FORGET = 86_400
FIRST_PAUSE, MAX_PAUSE, SECONDS_OF_COUNTING = 30, 3600, 6 * 3600
"""The pause doubles with each message that was sent lately, or with each failure in a row."""
MAX_RETRY_PAUSE = 1800
# WeCom takes 2,048 bytes.
_BYTES_FOR_STARTS, _BYTES_FOR_ENDS, _MAX_LINE_LENGTH = 1000, 450, 240
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
# Chat programs find tags, mentions and links even in plain text.
_SIGNS = str.maketrans("<>`*", "‹›'∗")
_MENTION = re.compile(r"(?<![A-Za-z0-9])@")

_log = logging.getLogger(__name__)


def _age(moment: float, now: float) -> float:
    """What lies far in the future was before the clock was set back."""
    return now - moment if moment < now + CLOCK_SKEW else math.inf


def _since_end(episode: Episode, now: float) -> float:
    """Negative while it has not ended."""
    if episode.gone is None:
        return -math.inf
    return _age(episode.gone, now) - SECONDS_TO_END[min(episode.relapses, len(SECONDS_TO_END) - 1)]


def _advanced(episodes: Mapping[str, Episode], keys: Iterable[str], now: float) -> dict[str, Episode]:
    later = {
        key: Episode(each.since, now if each.gone is None else each.gone, each.relapses)
        for key, each in episodes.items()
        if _since_end(each, now) < SECONDS_TO_FORGET
    }
    for key in keys:
        if not (old := later.get(key)):
            later[key] = Episode(now)
        elif _since_end(old, now) < 0:
            later[key] = Episode(old.since, None, old.relapses)
        else:
            later[key] = Episode(now, None, old.relapses + 1)
    return later


def _is_pausing(delivery: Delivery, now: float) -> bool:
    if delivery.failures:
        return _age(delivery.tried, now) < _doubled(delivery.failures, MAX_RETRY_PAUSE)
    lately = _lately(delivery, now)
    return bool(lately) and now - lately[-1] < _doubled(len(lately), MAX_PAUSE)


def _lately(delivery: Delivery, now: float) -> list[float]:
    return [moment for moment in delivery.sent if _age(moment, now) < SECONDS_OF_COUNTING]


def _doubled(count: int, most: float) -> float:
    return min(FIRST_PAUSE << min(count - 1, 20), most)


def _news(
    channel: Channel, present: Sequence[Trouble], episodes: Mapping[str, Episode], now: float
) -> tuple[list[Trouble], list[str]]:
    """The troubles that have started and the keys of those that have ended, if it is time to tell."""
    told, own = channel.delivery.told, troubles.channel_key(channel.id)
    new = [each for each in present if each.key not in told and each.key != own]
    starts = [(_age(episodes[each.key].since, now) - each.patience, each) for each in new]
    ends = [(_since_end(episodes[key], now) if key in episodes else math.inf, key) for key in told]
    ages = [age for age, _ in (*starts, *ends) if age >= 0]
    if not ages or (min(ages) < QUIET_SECONDS and max(ages) < MAX_GATHERING_SECONDS):
        return [], []
    return [each for age, each in starts if age >= 0], [key for age, key in ends if age >= 0]


class Alerter:
    """Of all servers on one catalog, the one with the lease looks and sends. One thread drives it."""

    def __init__(self, components: Components) -> None:
        self._components, self._catalog = components, components.catalog
        self._lease = self._catalog.database.lease("alerts")
        self._sending: dict[int, threading.Thread] = {}
        # What a full disk has not taken yet. That trouble must be told too, and only once.
        self._unsaved_episodes: dict[str, Episode] | None = None
        self._unsaved_notes: dict[int, dict[str, object]] = {}

    def look(self, now: float) -> list[threading.Thread]:
        """Returns the threads that it has started. Each channel has its own, so none waits for another."""
        # Before the channels are read: one that ends later has stored what this look does not see.
        self._sending = {id: thread for id, thread in self._sending.items() if thread.is_alive()}
        try:
            if not self._catalog.channels.all():
                self._lease.release()
            elif self._lease.take():
                return list(self._start_sending(now))
        except HomeError:
            self._lease.release()
            raise
        return []

    def close(self) -> None:
        self._lease.release()

    def _start_sending(self, now: float) -> Iterator[threading.Thread]:
        catalog, present = self._catalog, troubles.present(self._components, now)
        before = self._unsaved_episodes or catalog.home_state.get("episodes", dict[str, Episode]) or {}
        episodes = self._unsaved_episodes = _advanced(before, (each.key for each in present), now)
        with suppress(DiskFull):
            catalog.home_state.put("episodes", episodes)
            self._unsaved_episodes = None
        for channel in catalog.channels.all():
            if channel.id in self._sending:
                continue
            if unsaved := self._unsaved_notes.get(channel.id):
                channel = replace(channel, delivery=replace(channel.delivery, **unsaved))
                self._note(channel)
            if not _is_pausing(channel.delivery, now) and any(news := _news(channel, present, episodes, now)):
                # First, so that a process that is killed does not send it again and again.
                self._note(channel, tried=now, failures=channel.delivery.failures + 1)
                thread = threading.Thread(target=self._tell, args=(channel, *news, now), daemon=True)
                self._sending[channel.id] = thread
                thread.start()
                yield thread

    def _note(self, channel: Channel, **changes: object) -> None:
        changes = self._unsaved_notes.pop(channel.id, {}) | changes
        try:
            self._catalog.channels.note(channel.id, **changes)
        except DiskFull:
            self._unsaved_notes[channel.id] = changes

    def _tell(self, channel: Channel, started: list[Trouble], ended: list[str], now: float) -> None:
        delivery, channels = channel.delivery, self._catalog.channels
        told = {key: summary for key, summary in delivery.told.items() if key not in ended}
        told |= {each.key: each.summary for each in started}
        try:
            notice = _notice(
                self._catalog, channel, started, [delivery.told[key] for key in ended], len(told)
            )
            result = sending.send(channel.settings, channels.secrets(channel), notice)
            if result.delivered:
                sent = (*_lately(delivery, now), now)
                self._note(channel, told=told, sent=sent, failures=0, problem=result.problem)
            elif result.login_refused:  # Trying it often could get the account locked.
                self._note(channel, failures=delivery.failures + 10, problem=result.problem)
            else:
                self._note(channel, problem=result.problem)
            if result.problem and result.problem != delivery.problem:
                _log.warning('An alert through "%s" failed. %s', channel.name, result.problem)
        except HomeError as error:
            _log.warning("%s", error)


def _notice(
    catalog: Catalog, channel: Channel, started: list[Trouble], ended: list[Message], lasting: int
) -> sending.Notice:
    language = channel.settings.language
    lines: list[str] = []
    if started:
        # With many, their names say more than the causes of a few.
        brief = len(started) > 3
        said = [sentences(each.summary, "" if brief else each.detail or "") for each in started]
        lines += [msg("New:"), *_listed(said, language, _BYTES_FOR_STARTS)]
    if ended:
        lines += [msg("Over:"), *_listed(ended, language, _BYTES_FOR_ENDS)]
    if earlier := lasting - len(started):
        lines.append(
            plural(earlier, "{count:,} earlier problem goes on.", "{count:,} earlier problems go on.")
        )
    if started:
        headline = plural(len(started), "{count:,} new problem", "{count:,} new problems")
    else:
        headline = plural(len(ended), "{count:,} problem is over", "{count:,} problems are over")
    return notice(catalog, channel, headline, lines, "warning" if started else "success")


def notice(
    catalog: Catalog, channel: Channel, headline: Message, lines: Sequence[str], tone: sending.Tone
) -> sending.Notice:
    """Every title starts with Xunmi, which a robot that asks for a keyword can be given."""
    settings, site = channel.settings, catalog.appearance.get().name
    sender = f"Xunmi ({_inert(site)})" if site else "Xunmi"
    title = translate(msg("{name}: {text}", name=sender, text=headline), settings.language)
    link = [f"{settings.site}admin/"] if settings.site else []
    return sending.Notice(
        title, "\n".join(translate(line, settings.language) for line in (*lines, *link)), tone
    )


def _listed(items: Sequence[str], language: str, room: int) -> Iterator[str]:
    for number, item in enumerate(items):
        line = _inert(translate(item, language))
        line = "- " + (line if len(line) <= _MAX_LINE_LENGTH else line[:_MAX_LINE_LENGTH] + "…")
        if (room := room - len(line.encode()) - 1) < 0 and number:
            yield msg("and {count:,} more", count=len(items) - number)
            return
        yield line


def _inert(text: str) -> str:
    """One line, in which nothing is markup."""
    return _MENTION.sub("＠", _UNPRINTABLE.sub(" ", text).translate(_SIGNS).replace("](", "] ("))
