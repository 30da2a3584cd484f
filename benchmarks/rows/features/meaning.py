"""Search by meaning through each interface, with one derived vector for each entry of the home."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import cycle, islice, product

from benchmarks.harness.client import Client
from benchmarks.inputs.vectors import enable_with_derived
from benchmarks.rows.features.asking import call_tool
from benchmarks.rows.features.stage import Case, Stage
from xunmi import Engine

SEARCH, SIMILAR, STATUS = FEATURES = "search by meaning", "similar documents", "semantic status"
_REAL, _CHARACTERS = 100, 190
_SUBJECTS = ("差旅费", "宿舍水电", "实验设备", "劳动合同", "食品安全", "道路交通", "环境污染", "个人信息")
_QUESTIONS = ("出了问题找谁", "有什么新规定", "怎么申请补贴", "违反规定的后果", "由哪个部门检查")


def cases(stage: Stage, model: str) -> Iterator[Case]:
    """Each search has another query, since the vectors of recent ones are kept."""
    home, asked = stage.home, cycle(map("".join, product(_SUBJECTS, _QUESTIONS)))
    with Engine(home.path) as engine:
        records = islice(engine.export(stage.source), _REAL)
        [id, *_] = enable_with_derived(engine, model, [(r.text or r.path)[:_CHARACTERS] for r in records], 1)
        token = engine.users.token(engine.users.add("bench-meaning", None, ("admins",)).name)
        yield Case(SEARCH, "Python", lambda: engine.search(next(asked)))
        yield Case(SIMILAR, "Python", partial(engine.similar, id))
        yield Case(STATUS, "Python", engine.semantic.status)
    yield Case(SEARCH, "command", lambda: home.run("search", next(asked), keep=False))
    yield Case(STATUS, "command", partial(home.run, "semantic", "status"))
    with home.serving() as server, closing(Client(server.client.origin, token)) as client:
        yield Case(SEARCH, "HTTP", lambda: client.get("/api/search", q=next(asked)))
        yield Case(SIMILAR, "HTTP", partial(client.get, f"/api/similar/{id}"))
        yield Case(SEARCH, "MCP", lambda: call_tool(client, "search", query=next(asked)))
