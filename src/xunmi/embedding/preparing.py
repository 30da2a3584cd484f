"""Reads a model in the layout of Sentence Transformers, and writes the folder from which `local` runs it.

Only JSON, safetensors and ONNX are read, so nothing that comes with a model is run as code.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast, get_args

import ml_dtypes  # noqa: F401 (It teaches numpy the type bfloat16.)
import numpy as np
import xxhash
from msgspec.structs import replace
from safetensors import SafetensorError, safe_open

from xunmi.embedding import folder_of, graphs, local, tokenizing
from xunmi.errors import ModelError, disk_full
from xunmi.messages import listed, msg
from xunmi.model.embedding import FOLDER, MAX_TOKENS, Description, Pooling

Files = Callable[[str], Path | None]
"""Gives a file of the model by its name, if there is one."""

_MODULES = ("Transformer", "Pooling", "Normalize")
_POOLING_FLAGS = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
# Checkpoints of whole models put the encoder's name before its weights, and old ones have other endings.
_WRAPPER = re.compile(r"^(?:bert|roberta|model)\.")
_UNFINISHED = "unfinished-"


def prepare(home: Path, name: str) -> Description:
    """`name` is an absolute folder, or a name on the hub."""
    try:
        (home / FOLDER).mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_UNFINISHED, dir=home / FOLDER) as scratch:
            if Path(name).is_absolute():
                files: Files = partial(_in_folder, Path(name))
            else:
                from xunmi.embedding.hub import download

                files = partial(download, name, Path(scratch, "download"))
            (made := Path(scratch, "made")).mkdir()
            description = _convert(name, files, made)
            shutil.rmtree(folder := folder_of(home, description), ignore_errors=True)
            if not folder.exists():  # Windows keeps files that are in use.
                made.rename(folder)
            return description
    except OSError as error:
        raise disk_full(home, error.strerror or error) from None
    except (ValueError, TypeError, AttributeError, IndexError, SafetensorError) as error:
        raise local.unusable(name, error) from None
    except KeyError as error:
        raise local.unusable(name, msg("{part} is missing or not supported", part=error.args[0])) from None


def _in_folder(folder: Path, file: str) -> Path | None:
    return folder / file if (folder / file).is_file() else None


def _read(files: Files, name: str) -> Any:
    return json.loads(file.read_bytes()) if (file := files(name)) else {}


def _convert(name: str, files: Files, made: Path) -> Description:
    if not (config := _read(files, "config.json")):
        raise KeyError("config.json")
    description = _describe(name, files, config)
    is_known = config.get("model_type") in graphs.ARCHITECTURES and "auto_map" not in config
    if is_known and (weights := files("model.safetensors")):
        _build(weights, config, description, made)
    elif weights := files("onnx/model.onnx") or files("model.onnx"):
        shutil.copyfile(weights, made / local.GRAPH)
    elif is_known:
        raise local.unusable(name, msg("it has neither model.safetensors nor model.onnx"))
    else:
        raise ModelError(
            msg(
                'Xunmi cannot run {name}, whose architecture is "{found}". It runs {known}, and other models '
                "as ONNX. Or put it on an embeddings server, and give that address.",
                name=name,
                found=next(iter(config.get("auto_map", {}).values()), config.get("model_type")),
                known=listed(graphs.ARCHITECTURES),
            )
        )
    if not (tokenizer := files("tokenizer.json")):
        raise KeyError("tokenizer.json")
    tokenizing.prepare(tokenizer, made)
    fingerprint = xxhash.xxh3_64(repr(replace(description, name="")).encode())
    for file in (weights, tokenizer):
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                fingerprint.update(block)
    return replace(description, fingerprint=fingerprint.hexdigest())


def _describe(name: str, files: Files, config: graphs.Config) -> Description:
    if any("Classification" in each for each in config.get("architectures") or ()):
        raise local.unusable(name, msg("it classifies or reranks, and makes no embeddings"))
    modules = {each["type"].rpartition(".")[2]: each["path"] for each in _read(files, "modules.json")}
    if others := modules.keys() - _MODULES:
        raise KeyError(min(others))
    folder = modules.get("Pooling", "1_Pooling")
    stated = _read(files, f"{folder}/config.json") if re.fullmatch(r"\w+", folder) else {}
    flags = [key.removeprefix("pooling_mode_") for key, on in stated.items() if "_mode_" in key and on]
    pooling = stated.get("pooling_mode") or "+".join(_POOLING_FLAGS.get(f, f) for f in flags) or "mean"
    if pooling not in get_args(Pooling):
        raise KeyError(f"pooling {pooling}")
    options = _read(files, "sentence_bert_config.json")
    prompts = _read(files, "config_sentence_transformers.json").get("prompts") or {}
    lengths = (
        options.get("max_seq_length") or _read(files, "tokenizer_config.json").get("model_max_length"),
        config.get("max_position_embeddings", 2) - 2,  # RoBERTa counts positions from 2.
    )
    return Description(
        name,
        pooling=cast(Pooling, pooling),
        length=int(min([MAX_TOKENS, *filter(None, lengths)])),
        lower_case=bool(options.get("do_lower_case")),
        query_prefix=prompts.get("query", ""),
        passage_prefix=prompts.get("document") or prompts.get("passage", ""),
    )


def _build(file: Path, config: graphs.Config, description: Description, made: Path) -> None:
    with safe_open(file, "np") as stored:
        names = {
            _WRAPPER.sub("", name).replace(".gamma", ".weight").replace(".beta", ".bias"): name
            for name in list(stored.keys())
        }

        def weights(name: str) -> graphs.Floats:
            return np.asarray(stored.get_tensor(names[name]), np.float32)

        first_only = description.pooling == "cls"
        graph, table = graphs.build(weights, config, description.length, first_only=first_only)
    (made / local.GRAPH).write_bytes(graph)
    np.save(made / local.TABLE, table.astype(np.float16))
