"""Models run by the sentence-transformers library, an optional extra."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sstc_bench.errors import InputError, first_line, require
from sstc_bench.storage import digest
from sstc_bench.text import models
from sstc_bench.text.store import stored_vectors


def check(name: str, purpose: str) -> None:
    require("sentence_transformers", "sbert", purpose)
    _locate(name)


def _locate(name: str) -> Path:
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file() or not (folder / "modules.json").is_file():  # a transformer is at its root
        folder = models.locate(name)
    if missing := models.missing_module(folder):
        raise InputError(f"{name} is not a whole sentence-transformers model: {missing} is missing. Download it again.")
    return folder


def load(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    models.quieten()
    folder = _locate(name)
    try:
        return SentenceTransformer(str(folder), local_files_only=True)
    except Exception as error:  # a damaged tokenizer raises a bare Exception
        raise InputError(f"Cannot load {name}: {first_line(error)}. Choose another, or download it again.") from error


@functools.lru_cache(maxsize=1)
def _shared(name: str, _revision: str) -> Any:
    return load(name)


def embed(name: str, texts: Sequence[str]) -> np.ndarray:
    def compute(missing: list[str]) -> np.ndarray:
        return _shared(name, revision).encode(missing, show_progress_bar=False)

    revision = models.revision(name)
    return stored_vectors(f"sbert-{digest(revision)}", texts, compute)
