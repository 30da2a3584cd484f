"""Why an entry's pictures have not been read yet. That changes with the source's options and the install."""

import platform
import sys
from functools import cache
from importlib.util import find_spec

from xunmi.catalog import Catalog
from xunmi.crawl.context import CrawlRun
from xunmi.messages import Advice, Message, msg
from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.model.source import Options, Source

_ENTRIES_AT_ONCE = 2000


@cache
def has_ocr() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime", "onnx", "cv2")))


def pending_reason(options: Options) -> Reason:
    return reasons.OCR_OFF if options.no_ocr else reasons.OCR_WAITING if has_ocr() else reasons.OCR_MISSING


def renew_pending_reasons(run: CrawlRun) -> None:
    now = pending_reason(run.source.options).stored
    for old in reasons.OCR_PENDING - {now}:
        while entries := run.entries.with_reason(run.source.id, old, 0, _ENTRIES_AT_ONCE):
            for entry in entries:
                entry.reason = now
            with run.edit() as edit:
                edit.update(entries)
            run.tick()


def ocr_need(catalog: Catalog, source: Source) -> tuple[Message, Advice] | None:
    if has_ocr() or not catalog.entries.with_reason(source.id, reasons.OCR_MISSING.stored, 0, 1):
        return None
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        need = msg("Scans or photos of this source need OCR, which cannot be installed on an Intel Mac.")
        return need, Advice("do_without_ocr", {"name": source.name})
    need = msg('Scans or photos of this source need OCR, but the extra "ocr" is not installed.')
    return need, reasons.diagnose(reasons.OCR_MISSING, source.name)[1]
