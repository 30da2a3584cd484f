"""RapidOCR with its defaults, on one thread. It writes the text of each picture that is named beside it."""

import sys
from pathlib import Path

from rapidocr import RapidOCR

if __name__ == "__main__":
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    engine = RapidOCR(params=threads)
    for file in map(Path, sys.argv[1:]):
        file.with_suffix(".txt").write_text("\n".join(engine(file).txts or ()), "utf-8")
