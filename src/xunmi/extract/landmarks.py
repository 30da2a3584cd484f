"""The few elements that say something about a whole page, found in one walk instead of one each."""

from collections import defaultdict

import turbohtml

UNSEEN = ("script", "style", "template", "iframe", "noembed", "datalist", "rt", "rp")
_TAGS = (*UNSEEN, "meta", "base", "time")

Landmarks = defaultdict[str, list[turbohtml.Element]]
"""By tag."""


def landmarks_of(page: turbohtml.Document) -> Landmarks:
    found: Landmarks = defaultdict(list)
    for element in page.iter_elements(_TAGS):
        found[element.tag].append(element)
    return found
