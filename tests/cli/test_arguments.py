import json
import subprocess
import sys

from tests.driving import load, write

# typer asks `os.name` whether to expand arguments.
AS_ON_WINDOWS = """
import os, types, typer.core, xunmi.cli
typer.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
xunmi.cli.main()
"""


def test_a_star_stays_a_star_on_windows(engine, home, docs):
    load(engine, {"report.pdf": "text"})
    write(docs, {"here.pdf": ""})
    command = [sys.executable, "-c", AS_ON_WINDOWS, "--home", home, "search", "*.pdf", "--json"]
    done = subprocess.run(command, cwd=docs, capture_output=True, check=True)
    assert json.loads(done.stdout)["total"] == 1
