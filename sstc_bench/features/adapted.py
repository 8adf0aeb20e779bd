"""Adapt a profile's encoders to some texts by masked language modelling. Each is cached as a model folder."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from sstc_bench.models import pretrained
from sstc_bench.models.readers import Reader
from sstc_bench.profiles import Profile
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, texts_digest

VERSION = 1
Weights = dict[str, np.ndarray]


def adapted(profile: Profile, texts: Sequence[str], steps: int, rate: float) -> Profile:
    """Return the profile with its encoders adapted to `texts`. These must not be test texts, which would leak."""
    from sstc_bench.models import hardware
    from sstc_bench.models.masked_words import pretrain

    texts = sorted(set(texts))
    how = VERSION, texts_digest(texts), steps, rate, hardware.device().type, hardware.torch_precision()

    def adapt(reader: Reader) -> Reader:
        name = digest(how, pretrained.revision(reader.encoder), reader.one_pass.max_tokens)
        return _cached(reader, name, lambda: pretrain(reader.encoder, texts, reader.one_pass.max_tokens, steps, rate))

    return replace(profile, readers=tuple(adapt(reader) for reader in profile.readers))


def weights_of(profile: Profile) -> list[Weights]:
    """Return the adapted encoders' weights, for a saved model, which must outlive the cache."""
    models = (pretrained.load("AutoModel", reader.encoder) for reader in profile.readers)
    return [{name: weight.numpy() for name, weight in model.state_dict().items()} for model in models]


def with_weights(profile: Profile, weights: Sequence[Weights]) -> Profile:
    import torch
    from dask.base import tokenize

    def restore(reader: Reader, own: Weights) -> Reader:
        def build() -> Any:
            model = pretrained.load("AutoModel", reader.encoder)
            model.load_state_dict({name: torch.tensor(weight) for name, weight in own.items()})
            return model

        return _cached(reader, digest(pretrained.revision(reader.encoder), tokenize(own)), build)

    return replace(profile, readers=tuple(restore(*pair) for pair in zip(profile.readers, weights, strict=True)))


def _cached(reader: Reader, name: str, build: Callable[[], Any]) -> Reader:
    """Cache a model folder with new weights, and the original's tokenizer and pooling.

    A `.seal` file holds the folder's hash, which shows whether pruning the cache has removed a part of it.
    """
    folder = cache.root() / "features" / f"adapted-{name}"
    seal = folder.with_suffix(".seal")
    folder.mkdir(parents=True, exist_ok=True)
    with cache.filling.running(), FileLock(folder.with_suffix(".lock")):
        if not seal.is_file() or seal.read_text() != pretrained.identity(str(folder)):
            model, source = build(), pretrained.locate(reader.encoder)

            def old_weights(place: str, names: list[str]) -> list[str]:
                weights = [name for name in names if name.startswith(("model", "pytorch_model", ".git"))]
                return weights if Path(place) == source else []

            shutil.rmtree(folder)
            shutil.copytree(source, folder, ignore=old_weights, copy_function=shutil.copyfile)
            model.save_pretrained(folder)
            seal.write_text(pretrained.identity(str(folder)))
    return replace(reader, encoder=str(folder))
