"""Why a hit has its score: the share of each part of the plan, in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from xunmi.index import fields as f
from xunmi.index.plan import Bool, Fixed, Phrase, Plan, Prefix, Term
from xunmi.messages import msg
from xunmi.model.results import Explanation, Reason, Sort
from xunmi.search.paging import Fillers, Page
from xunmi.search.planner import Planner
from xunmi.search.scope import Scope
from xunmi.search.targets import Target
from xunmi.search.whole_words import Straddling, share_lost
from xunmi.text.stream import spell

_PLACES = {
    f.TEXT: msg("in the text"),
    f.TERMS: msg("anywhere"),
    f.PATH: msg("in the address"),
    **dict.fromkeys((f.BOILERPLATE, f.BOILERPLATE_TERMS), msg("in the navigation or footer")),
    **dict.fromkeys((f.TITLE, f.TITLE_TERMS), msg("in the title")),
    **dict.fromkeys((f.ANCHORS, f.ANCHOR_TERMS), msg("in links to it")),
}
_FACTS = {
    f.GRAMS: msg("a piece of the name"),
    f.PINYIN: msg("pinyin"),
    f.NAME: msg("the whole name or title"),
    f.FORMS: msg("written in the form typed"),
    f.KEYS: msg("another spelling or an abbreviation"),
}


def explain_page(
    page: Page, plan: Plan, fillers: Fillers, planner: Planner, scope: Scope
) -> dict[int, Explanation]:
    """An entry that meaning has added is explained by the strictest partial plan that it matches."""
    added = [(looser, page.added) for looser in planner.partials()] if page.added and planner.is_plain else []
    explanations: dict[int, Explanation] = {}
    for each, ids in [(plan, page.ids), *reversed(added), *fillers]:
        explanations |= _explain(each, ids, scope, page.straddling, planner.targets)
    return explanations


def _explain(
    plan: Plan, ids: Sequence[int], scope: Scope, straddling: Straddling, targets: Sequence[Target]
) -> dict[int, Explanation]:
    def scores(part: Plan, among: Sequence[int], sort: Sort | None = None) -> dict[int, float]:
        matches = scope.search_among(part, among, sort)
        return dict(zip(matches.ids, matches.scores, strict=True))

    def shares(part: Plan, among: Sequence[int]) -> Iterator[tuple[int, str, float]]:
        found = scores(part, among)
        if not isinstance(part, Bool):
            yield from ((id, _describe(part), score) for id, score in found.items() if score)
        elif found:
            for child in (*part.must, *part.should):
                for id, label, score in shares(child, list(found)):
                    yield id, label, score * part.boost

    if not ids:
        return {}
    parts: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for id, label, score in shares(plan, ids):
        parts[id][label] += score
    explanations = {}
    for id, score in scores(plan, ids, "relevance").items():
        static_factor = score / ((in_all := sum(parts[id].values())) or 1)
        for word in straddling.get(id, ()):
            lost = in_all * share_lost(targets)
            parts[id][msg("{word} only across other words", word=word)] -= lost
            score -= lost * static_factor
        reasons = [Reason(label, round(share, 4)) for label, share in parts[id].items()]
        reasons.sort(key=lambda reason: -reason.score)
        explanations[id] = Explanation(round(score, 4), round(static_factor, 4), reasons)
    return explanations


def _describe(plan: Plan) -> str:
    match plan:
        case Term() if plan.field in _PLACES:
            return msg("{words} {place}", words=spell(plan.text), place=_PLACES[plan.field])
        case Phrase() if plan.field in _PLACES:
            words = (" near " if plan.slop else " ").join(spell(term) for _, term in plan.terms)
            return msg("{words} {place}", words=words, place=_PLACES[plan.field])
        case Term() | Phrase() | Prefix():
            return _FACTS.get(plan.field, msg("a filter"))
        case Fixed() if isinstance(inner := plan.plan, Bool):
            children = (*inner.must, *inner.should, *inner.must_not)
            return _describe(Fixed(children[0])) if children else msg("a filter")
        case Fixed() if isinstance(plan.plan, Term | Phrase | Prefix):
            otherwise = msg("a spelling or a similar word") if plan.plan.field in _PLACES else msg("a filter")
            return _FACTS.get(plan.plan.field, otherwise)
    return msg("a filter or a similar word")
