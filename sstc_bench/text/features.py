"""Frozen features of texts, computed once per machine and shared by all methods and seeds."""

from collections.abc import Sequence

import numpy as np

from sstc_bench.profiles import Profile
from sstc_bench.storage import digest
from sstc_bench.text import models
from sstc_bench.text.store import as_matrix, open_store

VERSION = 1


def embed(texts: Sequence[str], profile: Profile) -> np.ndarray:
    """One vector per text, [len(texts), width]: the mean of its tokens, or the state at the template's mask."""
    return as_matrix(_stored(texts, profile, None, pooled=True))


def token_states(texts: Sequence[str], profile: Profile, depth: int | None = None) -> list[np.ndarray]:
    """Each text's memory-mapped [tokens, width] states after `depth` layers (None: all)."""
    width = models.load("AutoConfig", profile.encoder).hidden_size
    return [np.frombuffer(row, np.float16).reshape(-1, width) for row in _stored(texts, profile, depth, pooled=False)]


def _stored(texts: Sequence[str], profile: Profile, depth: int | None, pooled: bool) -> list[memoryview]:
    from sstc_bench.text import encoder, hardware

    def compute(missing: list[str]) -> list[bytes]:
        return [array.tobytes() for array in encoder.frozen_encoder(profile).encode(missing, depth, pooled)]

    reading = (profile.max_tokens, profile.template, profile.keep, depth, pooled)
    name = digest(VERSION, models.revision(profile.encoder), reading, hardware.device().type, hardware.precision())
    return open_store(f"encoder-{name}").get(texts, compute, "Encoding texts")


def check_encoder(profile: Profile) -> None:
    """Download the profile's encoder if need be, and stop if it cannot serve the profile."""
    models.locate(profile.encoder)
    if profile.template:
        from sstc_bench.text.tokens import Tokenizer

        Tokenizer(profile)
