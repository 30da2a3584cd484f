from hypothesis import given
from hypothesis import strategies as st

from xunmi.model.urls import quote_path, readable, resolve

PARTS = ["/", ".", "..", "%", "%2e", "%2F", "%41", "4", "1", "a", "?", "#", " ", "课", "\\", "@", ":", "%c4"]


@given(st.lists(st.sampled_from(PARTS), max_size=10).map("".join))
def test_the_normal_form_is_its_own(reference):
    url = resolve("http://h.test/a/b", reference)
    assert url is None or resolve(url, url) == url


NAMES = ["通知", "学校", "课件", "a·b", "café", "Привет", "x"]


@given(st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(["utf-8", "gbk"])), max_size=4))
def test_each_segment_is_read_in_its_own_encoding(segments):
    path = b"/".join(name.encode(encoding) for name, encoding in segments)
    assert readable(quote_path(path)) == "/".join(name for name, _ in segments)
