"""Find and load an ELMo model, and cache its vectors of texts."""

import functools
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from sstc_bench.errors import InputError, UnavailableError, first_line
from sstc_bench.models import hardware
from sstc_bench.models.elmo import Elmo
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest
from sstc_bench.storage.download import fetch
from sstc_bench.storage.text_cache import cached_vectors, open_cache

ADDRESS = "https://s3-us-west-2.amazonaws.com/allennlp/models/elmo"
SIZES = {
    "small": "2x1024_128_2048cnn_1xhighway",
    "medium": "2x2048_256_2048cnn_1xhighway",
    "original": "2x4096_512_2048cnn_2xhighway",
}
BATCH = 32


def locate(model: str) -> tuple[Path, Path]:
    """Return the options and weights files of a published size, or of a folder."""
    if name := SIZES.get(model):
        address = os.environ.get("SSTC_BENCH_URL_ELMO", ADDRESS)
        files = [f"elmo_{name}_{part}" for part in ("weights.hdf5", "options.json")]
        weights, options = (fetch(f"{address}/{name}/{file}", f"elmo/{file}") for file in files)
        return options, weights
    folder = Path(model).expanduser()
    if not folder.is_dir():
        raise UnavailableError(f"There is no ELMo folder {model}. Give a folder, or one of {', '.join(SIZES)}.")
    found = [sorted(folder.glob(pattern)) for pattern in ("*options.json", "*weights.hdf5")]
    if [len(files) for files in found] != [1, 1]:
        raise InputError(f"{model} is not an ELMo folder. It needs one *options.json and one *weights.hdf5 file.")
    return found[0][0], found[1][0]


def read(options: Path, weights: Path) -> Elmo:
    """Load a model. Its files have no published digest, so a download that fails to load is deleted here."""
    import h5py

    try:
        with h5py.File(weights) as file:
            names: list[str] = []
            file.visit(names.append)
            arrays = {name: file[name][...] for name in names if isinstance(file[name], h5py.Dataset)}
        tensors = {name: torch.from_numpy(array).float().to(hardware.device()) for name, array in arrays.items()}
        model = Elmo(json.loads(options.read_bytes()), tensors)
        model.layers([["probe"]])
    except (OSError, ValueError, LookupError, TypeError, RuntimeError) as error:
        if weights.is_relative_to(cache.root() / "downloads"):
            for path in (options, weights):
                path.unlink(missing_ok=True)
            raise UnavailableError(
                f"The download of {weights.name} is not a whole ELMo model ({first_line(error)}), so it was deleted. "
                "Repeat the command to fetch it again."
            ) from error
        raise InputError(
            f"{weights} and {options.name} are not a whole ELMo model ({first_line(error)}). Download both again."
        ) from error
    return model


class CachedElmo:
    def __init__(self, model: str, identity: str, max_tokens: int) -> None:
        self.model, self.max_tokens = read(*locate(model)), max_tokens
        self.name = f"elmo-{digest(identity, max_tokens)}"

    def _compute(self, texts: list[str]) -> list[np.ndarray]:
        words = [re.findall(r"\w+|[^\w\s]", text)[: self.max_tokens] or [""] for text in texts]
        batches = (self.model.layers(words[i : i + BATCH]) for i in range(0, len(words), BATCH))
        return [layers.mean(0).cpu().numpy() for batch in batches for layers in batch]

    def pooled(self, texts: Sequence[str]) -> np.ndarray:
        return cached_vectors(self.name, texts, lambda new: np.stack([each.mean(0) for each in self._compute(new)]))

    def tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        def compute(missing: list[str]) -> list[bytes]:
            return [each.astype(np.float16).tobytes() for each in self._compute(missing)]

        rows = open_cache(f"{self.name}-tokens").get(texts, compute, "Encoding texts")
        return [np.frombuffer(row, np.float16).reshape(-1, self.model.width) for row in rows]


encoder = functools.lru_cache(maxsize=1)(CachedElmo)
