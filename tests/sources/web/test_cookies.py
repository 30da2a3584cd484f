from contextlib import closing

import pytest

from tests.servers.web import Reply, web_server
from tests.sources.web.asking import answers, session_for


def sent_back(set_cookie, to="/file"):
    with (
        web_server({"/": Reply(headers={"Set-Cookie": set_cookie})}) as site,
        closing(session_for(site.url)) as session,
    ):
        for path in ("/", to):
            answers(session, (site.url + path, None))
    return site.requests[-1][2]["Cookie"]


@pytest.mark.parametrize(
    "value",
    ["YWJj/+==", "a@b,c d", '{"user":"li"}', '"YWJj=="', '"plain"', r'"a\054b\"c"', '""', "%E4%B8%AD"],
)
def test_a_value_goes_back_as_it_came(value):
    assert sent_back(f"session={value}; Path=/; HttpOnly") == f"session={value}"


@pytest.mark.parametrize("folder", ["/%E8%AF%BE%E4%BB%B6", "/a/my%20files/b"])
def test_a_path_with_escapes_matches_its_own_folder(folder):
    assert sent_back(f"a=1; Path={folder}; HttpOnly", f"{folder}/file") == "a=1"
