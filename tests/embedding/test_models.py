"""Models that run on this machine: the default one from a mirror of the hub, and tiny ones from folders."""

import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import psutil
import pytest
from safetensors.numpy import save_file

import xunmi
from tests.driving import load
from tests.homes import configure, hashes
from tests.servers.dask import own_cluster
from tests.servers.postgres import database
from xunmi.embedding import open_embedder
from xunmi.embedding.preparing import prepare
from xunmi.model.embedding import DEFAULT_MODEL
from xunmi.model.users import OUTSIDER
from xunmi.workers import cluster


class Mirror(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        self.server.asked.append(path)
        return super().translate_path("/" + "/".join(path.split("/")[5:]))

    def end_headers(self):
        self.send_header("ETag", f'"{abs(hash(self.path))}"')
        self.send_header("X-Repo-Commit", "0" * 40)
        super().end_headers()

    def log_message(self, *_):
        pass


def test_the_default_model_is_downloaded_once_and_knows_both_languages(engine, docs, monkeypatch):
    if "XUNMI_TEST_MODEL" not in os.environ:
        pytest.skip("XUNMI_TEST_MODEL does not name a folder with the default model")
    (docs / "出差费用管理办法.txt").write_text("员工因公外出的交通和住宿开支，凭票据到财务处办理。", "utf-8")
    (docs / "通知.txt").write_text("因管道检修，本周六学生公寓暂停供水。", "utf-8")
    (docs / "1.txt").write_text("jjjj kkkk xxxx qq")
    engine.crawl(docs)
    handler = partial(Mirror, directory=os.environ["XUNMI_TEST_MODEL"])
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as mirror:
        mirror.asked = []
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{mirror.server_port}")
        try:
            assert engine.semantic.enable().entries == 3
            assert all(path.startswith(f"/{DEFAULT_MODEL}/resolve/") for path in mirror.asked)
            mirror.asked.clear()
            engine.semantic.disable()
            assert engine.semantic.enable(DEFAULT_MODEL).enabled and not mirror.asked
        finally:
            mirror.shutdown()
    for query, name in (
        ("怎么报销差旅费", "出差费用管理办法.txt"),
        ("water outage in the dormitory", "通知.txt"),
    ):
        hit = engine.search(query).hits[0]
        assert (hit.title, hit.via) == (name, ["meaning"])
    for query in ("火龙果", "姐夫", "战场"):  # To the model, short Chinese texts all look alike.
        assert not engine.search(query).hits, query
    for query in ("asdfgh", "zzzz 9981", "fjdksla", "淼犇焱垚", "吗了呢", "烫烫烫", "锟斤拷"):
        assert not engine.search(query).hits, query
    model = engine.context().catalog.models.all()["current"].description
    embedder, texts = (
        open_embedder(engine.home, model, None),
        ["GB/T 7714 的 {格式}?", "Ｅｘｃｅｌ　表格～ ①"],
    )
    assert np.array_equal(embedder.queries(texts, 1), embedder.passages(texts))
    assert list((engine.home / "models").glob("*/skeleton.json"))
    engine.semantic.disable(delete=True)
    assert not list((engine.home / "models").iterdir())


def tiny_model(folder: Path, **files):
    """A ModernBERT of two layers with random weights. A file's name has _ for its dot and __ for a slash."""
    rng, words = np.random.default_rng(0), ["[UNK]", "a", "b", "c", "ask"]
    shapes = {"embeddings.tok_embeddings": (5, 32), "embeddings.norm": (32,), "final_norm": (32,)}
    for layer in ("layers.0", "layers.1"):
        parts = {"attn.Wqkv": (96, 32), "attn.Wo": (32, 32), "mlp.Wi": (64, 32), "mlp.Wo": (32, 32)}
        shapes |= {f"{layer}.{n}": s for n, s in (parts | {"attn_norm": (32,), "mlp_norm": (32,)}).items()}
    (folder / "1_Pooling").mkdir(parents=True)
    weights = {f"{name}.weight": rng.normal(0, 0.5, shape).astype("f") for name, shape in shapes.items()}
    save_file(weights, folder / "model.safetensors")
    config = {"model_type": "modernbert", "hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    config |= {"global_rope_theta": 1e4, "local_rope_theta": 1e4, "local_attention": 2}
    vocabulary = {"type": "WordLevel", "vocab": {w: n for n, w in enumerate(words)}, "unk_token": "[UNK]"}
    usual = {
        "config_json": config | {"hidden_activation": "gelu"},
        "tokenizer_json": {"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": vocabulary},
    }
    for name, content in (usual | files).items():
        (folder / name.replace("__", "/").replace("_json", ".json")).write_text(json.dumps(content))
    return str(folder)


def test_pooling_prefixes_and_length_come_from_the_files(tmp_path):
    stated = {
        "1_Pooling__config_json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
        "sentence_bert_config_json": {"max_seq_length": 4},
        "config_sentence_transformers_json": {"prompts": {"query": "ask "}},
    }
    model = open_embedder(tmp_path, prepare(tmp_path, tiny_model(tmp_path / "stated", **stated)), None)
    plain = open_embedder(tmp_path, prepare(tmp_path, tiny_model(tmp_path / "plain")), None)
    assert np.array_equal(model.queries(["a b"], 1), model.passages(["ask a b"]))
    assert np.array_equal(*model.passages(["a b c a b", "a b c a c"]))
    assert not np.allclose(*plain.passages(["a b c a b", "a b c a c"]))
    assert np.allclose(model.passages(["a"]), plain.passages(["a"]), atol=0.01)
    assert not np.allclose(model.passages(["a b"]), plain.passages(["a b"]), atol=0.01)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"config_json": {"model_type": "mamba"}}, 'architecture is "mamba"'),
        ({"config_json": {"model_type": "bert", "auto_map": {"AutoModel": "own.Code"}}}, "own.Code"),
        ({"config_json": {"model_type": "bert"}}, "missing or not supported"),
        ({"config_json": [1]}, "cannot be used"),
        ({"modules_json": [{"type": "models.Dense", "path": "2_Dense"}]}, "Dense"),
        ({"model.safetensors": "no weights"}, "cannot be used"),
        ({"tokenizer_json": {"model": {}}}, "cannot be used"),
    ],
)
def test_what_cannot_be_run_is_refused(engine, tmp_path, files, said):
    with pytest.raises(xunmi.XunmiError, match=said):
        engine.semantic.enable(tiny_model(tmp_path / "model", **files))
    assert not engine.semantic.status().enabled


def test_a_cluster_gets_the_model_once_and_makes_the_vectors(tmp_path, opensearch, monkeypatch):
    """With every part on its server."""
    monkeypatch.setattr(cluster, "_PIECE_BYTES", 20_000)
    with own_cluster() as dask, database() as catalog:
        _, *workers = dask.start(workers=2)
        settings = {"catalog": catalog, "index": opensearch.address(), "cluster": dask.address}
        with xunmi.Engine(configure(tmp_path / "home", **settings)) as engine:
            load(engine, {"1": "a b c ask", "2": "a b c ask ask", "3": "ask c b a a"}, audience="everyone")
            assert engine.semantic.enable(tiny_model(tmp_path / "model")).entries == 3
            [own] = (engine.home / "models").iterdir()
            assert (sent := list(dask.folder.glob(f"**/{own.name}")))
            assert all(hashes(folder) == hashes(own) for folder in sent)
            assert any(psutil.Process(worker.pid).children() for worker in workers)
            load(engine, {"4": "b b ask"}, name="later", audience="admins")
            status = engine.semantic.status()
            assert (status.entries, status.waiting, status.problem) == (4, 0, None)
            results = engine.search("ask", viewer=OUTSIDER)
            assert (len(results.hits), results.incomplete) == (3, False)
