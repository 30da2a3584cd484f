import pickle
import re

import pytest

from xunmi.catalog.packing import pack_message, unpack_message
from xunmi.messages import Advice, msg, translate, translations
from xunmi.model import reasons
from xunmi.model.advice import ADVICE, at_terminal, on_page
from xunmi.services.upgrading import reason_of

STORED = [code for code in reasons.CODES.values() if code is not reasons.SOURCE_FAILED]
NOT_FOUND = reasons.HTTP_STATUS(status=404)


def example(code):
    samples = {"cause": NOT_FOUND, "status": 500}
    return code(**{name: samples.get(name, f"a {name} of 100%25 {{北京}}") for name in code.fields})


def test_every_code_and_its_advice_have_chinese_with_the_same_placeholders():
    templates = [code.template for code in reasons.CODES.values()]
    templates += [text for each in ADVICE.values() for text in (each.terminal, each.page) if text]
    for template in templates:
        english, chinese = (sorted(re.findall("{.*?}", t)) for t in (template, translations("zh")[template]))
        assert english == chinese, template


def test_every_reason_survives_the_catalog_a_worker_and_an_upgrade():
    for reason in map(example, STORED):
        for again in (
            reasons.load(reason.stored),
            pickle.loads(pickle.dumps(reason)),
            reason_of(str(reason)),
        ):
            assert (again, again.stored) == (reason, reason.stored)
            assert translate(again, "zh") == translate(reason, "zh")


def test_every_reason_has_a_stage_and_advice_without_a_command_for_pages():
    for reason in map(example, STORED):
        stage, advice = reasons.diagnose(reason, "docs")
        assert stage in reasons.STAGES and at_terminal(advice) and "xunmi " not in on_page(advice)[0]


def test_a_cause_is_stored_after_its_code():
    reason = reasons.NOT_FETCHED(cause=NOT_FOUND)
    assert reason == "it could not be fetched: the server answered 404"
    assert (reason.stored, translate(reason, "zh")) == (
        "not-fetched http-status 404",
        "无法获取：服务器返回 404",
    )


def test_the_words_of_a_plugin_decide_nothing():
    reason = reasons.UNREADABLE(cause="its certificate forbids robots.txt")
    assert reason.stored == "unreadable other its certificate forbids robots.txt"
    assert reasons.diagnose(reason, "docs") == ("parsing", Advice("read_when_changed", {"name": "docs"}))


@pytest.mark.parametrize("typed", ["", "nonsense", "redirect", "junk more", "parser-failed one"])
def test_what_is_no_stored_reason_is_plain_words(typed):
    assert (reasons.load(typed), reasons.load(typed).code) == (typed, "other")


def test_endless_causes_are_cut_off():
    assert reasons.load("trap " * 5000).root_cause.code == "other"


def test_a_stored_message_keeps_its_template_and_plain_words_never_get_one():
    problem = msg("{address} cannot be read: {cause}.", address="ftp://files", cause=NOT_FOUND)
    assert translate(unpack_message(pack_message(problem)), "zh") == "无法读取 ftp://files：服务器返回 404。"
    assert unpack_message(pack_message(words := pack_message(problem))) == words
