"""What a source says when its pages wait for a browser to be installed."""

from xunmi.catalog import Catalog
from xunmi.messages import Advice, Message, msg
from xunmi.model import reasons
from xunmi.model.source import Kind, Source
from xunmi.settings import Settings

AWAITING_A_BROWSER = {
    reasons.NOT_RENDERED(cause=cause).stored: cause
    for cause in (reasons.NO_BROWSER_EXTRA, reasons.NO_BROWSER, reasons.NO_SANDBOX)
}


def browser_need(catalog: Catalog, source: Source, settings: Settings) -> tuple[Message, Advice] | None:
    if source.kind != Kind.WEB:
        return None
    for stored, cause in AWAITING_A_BROWSER.items():
        if catalog.entries.with_reason(source.id, stored, 0, 1):
            need = (
                msg(
                    "Pages of this source need JavaScript, but on the worker that crawled it {cause}.",
                    cause=cause,
                )
                if settings.cluster
                else msg("Pages of this source need JavaScript, but {cause}.", cause=cause)
            )
            return need, reasons.diagnose(cause, source.name)[1]
    return None
