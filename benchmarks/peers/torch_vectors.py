"""Prints the CPU seconds in which Sentence Transformers, once loaded, embeds a JSON list of texts."""

import json
import sys
import time
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer

torch.set_num_threads(1)
model = SentenceTransformer(sys.argv[1], device="cpu", model_kwargs={"dtype": torch.float32})
model.encode(["warm"])
started = time.process_time()
model.encode(json.loads(Path(sys.argv[2]).read_bytes()))
print(time.process_time() - started)
