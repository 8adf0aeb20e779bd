"""Static models, as model2vec makes them: a text's vector is the mean of its tokens' rows in a table."""

import functools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sstc_bench.errors import InputError, first_line
from sstc_bench.models import pretrained
from sstc_bench.models.readout import EncoderSettings, prefix_of, static_readout

CHARACTERS_PER_TOKEN = 32


@functools.lru_cache(maxsize=2)
def _load(folder: Path, _revision: str) -> tuple[Any, np.ndarray, bool]:
    """Return the tokenizer, a row for each token, and whether vectors get unit length."""
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    place = pretrained.static_folder(folder) or folder
    try:
        tokenizer, weights = Tokenizer.from_file(str(place / "tokenizer.json")), load_file(place / "model.safetensors")
        table = weights["embeddings" if "embeddings" in weights else "embedding.weight"].astype(np.float32)
        table = table[weights["mapping"]] if "mapping" in weights else table
        table = table * weights["weights"][:, None].astype(np.float32) if "weights" in weights else table
        config = pretrained.optional_json(folder / "config.json")
    except Exception as error:  # a damaged tokenizer raises a bare Exception
        raise InputError(
            f"Cannot load the static model in {folder} ({first_line(error)}). Download it again."
        ) from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    model = json.loads(tokenizer.to_str())["model"]
    unknown = tokenizer.token_to_id(model["unk_token"]) if model.get("unk_token") else model.get("unk_id")
    modules = [each["type"] for each in pretrained.optional_json(folder / "modules.json")]
    return (tokenizer, unknown), table, config.get("normalize", any(kind.endswith("Normalize") for kind in modules))


def token_ids(reader: EncoderSettings, texts: Sequence[str]) -> list[list[int]]:
    """Return the ids of each text's known tokens."""
    (tokenizer, unknown), _, _ = _load(pretrained.locate(reader.encoder), pretrained.revision(reader.encoder))
    most, prefix = reader.max_tokens * CHARACTERS_PER_TOKEN, prefix_of(reader)
    short = [prefix + (text if len(text) <= 2 * most else f"{text[:most]} {text[-most:]}") for text in texts]
    return [[i for i in each.ids if i != unknown] for each in tokenizer.encode_batch(short, add_special_tokens=False)]


def vectors(reader: EncoderSettings, texts: Sequence[str]) -> np.ndarray:
    _, table, has_unit_length = _load(pretrained.locate(reader.encoder), pretrained.revision(reader.encoder))
    most, found = reader.max_tokens, np.zeros((len(texts), table.shape[1]), np.float32)
    first = {"start": most, "end": 0, "ends": most // 4}[reader.keep]
    for row, ids in enumerate(token_ids(reader, texts)):
        if ids:
            found[row] = table[ids if len(ids) <= most else ids[:first] + ids[len(ids) - most + first :]].mean(0)
    if (own := static_readout(reader)).after_pooling:
        import torch

        from sstc_bench.models.pooling import after_pooling

        return after_pooling(own)(torch.from_numpy(found)).numpy()
    if has_unit_length:
        found /= np.linalg.norm(found, axis=1, keepdims=True).clip(min=1e-12)
    return found[:, : own.width]
