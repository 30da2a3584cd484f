"""An OpenAI-compatible embeddings server whose model is known: a text is the sum of its words' vectors."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

SAME = {
    "automobile": "car",
    "motorcar": "car",
    "physician": "doctor",
    "medic": "doctor",
    "ordinary": "common",
}
DIMENSIONS = 256


@cache
def _of_word(word, seed):
    return np.random.default_rng([zlib.crc32(SAME.get(word, word).encode()), seed]).normal(size=DIMENSIONS)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(200, {"data": [{"id": "words"}]})

    def do_POST(self):
        server = self.server
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        server.awake.wait()
        if server.key and self.headers["Authorization"] != f"Bearer {server.key}":
            return self._answer(401, {})
        if server.status != 200 or any("poison" in text for text in texts):
            return self._answer(400 if server.status == 200 else server.status, {})
        server.requests.append(texts)
        words = [re.findall(r"[a-z0-9]+|\S", text.lower()) for text in texts]
        vectors = [sum(_of_word(word, server.seed) for word in each).round(3).tolist() for each in words]
        return self._answer(
            200, {"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)][::-1]}
        )

    def _answer(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def embeddings_server(seed=0, key=None):
    """Another `seed` is another model. Clear `awake` to make it hang, and set `status` to make it fail."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.seed, server.key, server.status, server.requests = seed, key, 200, []
        server.url, server.awake = f"http://127.0.0.1:{server.server_port}/v1", threading.Event()
        server.awake.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.awake.set()
            server.shutdown()
