"""The terms of the TAGS field: exact facts about an entry."""

from functools import lru_cache

import xxhash

from xunmi.index import fields as f
from xunmi.index.folders import steps_of
from xunmi.index.plan import Among, Fixed, Plan, Term
from xunmi.model.entry import Entry
from xunmi.model.permissions import Visibility

RESTRICTED = "restricted"
WITHHELD = "withheld"
UNREAD = "unread"
ORDINARY = "ordinary"
"""Neither a date, nor links, nor a plugin move its score, which has ORDINARY_FACTOR."""
ORDINARY_FACTOR = 1.36


def visibility_tags(entry: Entry) -> str:
    """The tags that keep an entry from some viewers, each after a blank."""
    tags = f" {RESTRICTED}" if entry.permission_set else ""
    if entry.nested_in:
        tags += "".join(f" {nested_tag(id)}" for id in entry.inner_sources)
    return f"{tags} {WITHHELD}" if entry.withheld else tags


def excluded_by(visibility: Visibility) -> list[Plan]:
    """`Visibility.allows` as a filter: it allows what matches none of these, and all of `required_by`."""
    tags = [nested_tag(id) for id in visibility.forbidden_inner_sources]
    tags += [RESTRICTED] * (not visibility.restricted and not _passes_some(visibility))
    tags += [WITHHELD] * (not visibility.unreviewed)
    plans: list[Plan] = [Term(f.TAGS, tag) for tag in tags]
    if visibility.forbidden_sources:
        plans.append(Among(f.SOURCE, visibility.forbidden_sources))
    return plans


def required_by(visibility: Visibility) -> list[Plan]:
    return [_in_sets(visibility.permission_sets)] if _passes_some(visibility) else []


def _passes_some(visibility: Visibility) -> bool:
    return not visibility.restricted and len(visibility.permission_sets) > 1


@lru_cache(maxsize=256)
def _in_sets(ids: frozenset[int]) -> Plan:
    return Fixed(Among(f.PERMISSIONS, tuple(sorted(ids))))


def nested_tag(source_id: int) -> str:
    """For the entries of other sources that lie inside this one."""
    return f"n{source_id}"


def site_tag(host: str) -> str:
    return f"s{host}"


def title_tag(folded_title: str) -> str:
    return "t" + xxhash.xxh3_64_hexdigest(" ".join(folded_title.split()).encode())


def folder_tag(path: str) -> str:
    return "f" + xxhash.xxh3_64_hexdigest(path.strip("/").encode("utf-8", "replace"))


@lru_cache(maxsize=10_000)
def place_tags(host: str, folder: str) -> str:
    """A tag for the host and each domain above it, and for the folder and each one above it."""
    labels = host.split(".")
    domains = [host] if labels[-1].isdigit() else [".".join(labels[at:]) for at in range(len(labels))]
    parts = steps_of(folder)
    folders = ["/".join(parts[: at + 1]) for at in range(len(parts))]
    return " ".join([*map(site_tag, filter(None, domains)), *map(folder_tag, folders)])
