"""What programs read: OpenAPI, RSS, CSV and OpenSearch."""

import csv
import io
import subprocess
import sys
from xml.etree import ElementTree

from tests.driving import library
from xunmi.services.search import result_format
from xunmi.web.app import RULES


def test_the_api_keeps_to_its_openapi_document(served, tmp_path):
    documented = served.get("api/openapi.json").json()["paths"].keys()
    assert {rule.path for rule in RULES if rule.path.startswith("/api/")} - documented == {
        "/api/openapi.json",
        "/api/box/search",
        "/api/box/suggest",
    }
    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{served.urls[0]}api/openapi.json"),
            *(
                "--url",
                served.urls[0],
                "--seed",
                "1",
                "--max-examples",
                "10",
                "--generation-database",
                "none",
            ),
            # No schema can say which texts are queries, so a 400 for a string is no fault.
            *("--checks", "all", "--exclude-checks", "positive_data_acceptance"),
        ],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(documented)}" in done.stdout


def test_rss_links_work_and_markup_stays_text(served):
    items = ElementTree.fromstring(served.get("api/search?q=markup&format=rss").content).findall(
        "channel/item"
    )
    links = {item.findtext("title"): item.findtext("link") for item in items}
    assert all(link.startswith(served.urls[0]) for link in links.values())
    assert served.get(links['<img src=x onerror="alert(1)">.txt']).text == "markup"


def test_the_browsers_address_bar_can_search_and_complete(served):
    description = ElementTree.fromstring(served.get("opensearch.xml").content)
    answers = {
        url.get("type"): served.get(url.get("template").replace("{searchTerms}", "北京"))
        for url in description.findall("{*}Url")
    }
    assert all(answer.headers["content-type"].startswith(kind) for kind, answer in answers.items())
    assert answers["application/x-suggestions+json"].json() == ["北京", ["北京大学"]]
    assert f'action="{served.urls[0]}"' in served.get("help").text


def test_csv_cells_stay_text_in_a_spreadsheet():
    titles = ["=1+1", "+86 10", "@SUM(A1)", "-2", "007", '通知; "a", b']
    with library({f"{n}": {"title": title, "text": "cell"} for n, title in enumerate(titles)}) as engine:
        data = result_format(engine.context(), "csv").render(engine.search("cell"))
    assert data.startswith(b"\xef\xbb\xbf")
    cells = {row["title"] for row in csv.DictReader(io.StringIO(data.decode("utf-8-sig")))}
    assert cells == {*(f"'{title}" for title in titles[:-1]), titles[-1]}
