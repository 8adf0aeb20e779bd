"""Load an encoder, and run its frozen layers over many texts."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from sstc_bench.profiles import Profile
from sstc_bench.text import bert, hardware, models
from sstc_bench.text.generic import GenericStack
from sstc_bench.text.states import States
from sstc_bench.text.tokens import Tokenizer

Stack = bert.BertStack | GenericStack


def load_stack(name: str) -> Stack:
    hardware.keep_freed_memory()
    models.revision(name)  # for the run's record
    with torch.random.fork_rng(devices=[]):  # filling in an absent pooler must not move the run's random numbers
        model = models.load("AutoModel", name, dtype=torch.float32)
    return (bert.BertStack(model) if bert.supports(model.config) else GenericStack(model)).eval()


def by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Batches of positions, shortest texts first. On a CPU a batch's activations fit the processor's cache."""
    budget = 1024 if hardware.device().type == "cpu" else 32768
    batch: list[int] = []
    for position in np.argsort(lengths, kind="stable").tolist():
        if batch and (len(batch) + 1) * lengths[position] > budget:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


class FrozenEncoder:
    def __init__(self, profile: Profile, dtype: torch.dtype, weights: dict[str, np.ndarray] | None = None) -> None:
        self.tokenizer = Tokenizer(profile)
        self.stack = load_stack(profile.encoder).to(hardware.device(), dtype).requires_grad_(False)
        if weights:
            self.stack.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})

    @torch.no_grad()
    def encode(self, texts: Sequence[str], depth: int | None = None, pooled: bool = True) -> list[np.ndarray]:
        """Each text after `depth` layers (None: all), as [1, width] float32 or [tokens, width] float16."""
        ids = [np.array(row) for row in self.tokenizer(texts)]
        arrays: dict[int, np.ndarray] = {}
        for batch in by_length([len(row) for row in ids]):
            states = self._run(States.of([ids[i] for i in batch]), depth, pooled)
            if pooled:
                parts = states.pool(self.tokenizer.anchor).cpu().split(1)
            else:
                parts = states.values.half().nan_to_num().cpu().split(states.lengths.tolist())
            arrays.update(zip(batch, (part.numpy() for part in parts), strict=True))
        return [arrays[i] for i in range(len(ids))]

    def _run(self, ids: States, depth: int | None, pooled: bool) -> States:
        if depth is None and isinstance(self.stack, GenericStack):
            return self.stack.whole(ids)
        if depth is None and pooled and isinstance(self.stack, bert.BertStack):
            return self.stack.run(self.stack.embed(ids), 0, len(self.stack.layers), self.tokenizer.anchor)
        return self.stack.run(self.stack.embed(ids), 0, len(self.stack.layers) if depth is None else depth)


def frozen_encoder(profile: Profile) -> FrozenEncoder:
    return _frozen_encoder(profile, hardware.dtype(), models.revision(profile.encoder))


@functools.lru_cache(maxsize=1)
def _frozen_encoder(profile: Profile, dtype: torch.dtype, _revision: str) -> FrozenEncoder:
    return FrozenEncoder(profile, dtype)
