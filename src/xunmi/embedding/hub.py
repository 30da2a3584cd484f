"""Downloads single files of a model from the Hugging Face hub, or from the mirror that HF_ENDPOINT names."""

import os
from pathlib import Path

from xunmi.errors import ModelError
from xunmi.messages import msg

# The library reads these as it is imported. Its Xet client would go round a mirror, to servers of its own.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_XET"] = "1"
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
from huggingface_hub import errors, hf_hub_download


def download(name: str, folder: Path, file: str) -> Path | None:
    """None if the model has no such file."""
    endpoint = os.environ.get("HF_ENDPOINT", "").rstrip("/") or "https://huggingface.co"
    try:
        return Path(hf_hub_download(name, file, local_dir=folder, cache_dir=folder, endpoint=endpoint))
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise ModelError(
            msg('"{name}" is neither a folder nor an open model at {hub}.', name=name, hub=endpoint)
        ) from None
    except Exception as error:  # It passes on those of its HTTP client too.
        cause, status = error.__cause__ or error, None
        if (response := getattr(cause, "response", None)) is not None:
            status = f"HTTP {response.status_code}"
            if response.status_code == 404:  # Unlike the hub, a mirror may not say what it is that it lacks.
                return None
        raise ModelError(
            msg(
                "Cannot download {name} from {hub}: {cause}. Name a mirror in HF_ENDPOINT, or give a folder "
                "that has the model.",
                name=name,
                hub=endpoint,
                cause=status or " ".join(str(cause).split())[:200].rstrip("."),
            )
        ) from None
