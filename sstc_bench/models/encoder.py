"""Load an encoder, and run its frozen layers over many texts."""

import functools
import json
from collections.abc import Iterator, Sequence
from types import SimpleNamespace

import numpy as np
import torch

from sstc_bench.models import bert, hardware, pretrained, usage
from sstc_bench.models.generic import GenericStack
from sstc_bench.models.pooling import Pooler
from sstc_bench.models.readout import PROBE, EncoderSettings
from sstc_bench.models.states import States
from sstc_bench.models.tokens import Tokenizer

Stack = bert.BertStack | GenericStack
LATER_WINDOWS = 0.5
"""The weight of a token after the first window; one in the first has 1. A text tends to open with its subject."""
TOP_LAYERS = 2
"""In int8, states are rounded to float16 before they enter this many top layers. Saved models were trained that way."""


def load_stack(name: str) -> Stack:
    hardware.keep_freed_memory()
    revision, model = pretrained.revision(name), pretrained.load("AutoModel", name)
    usage.note_precision(precision_of(name))
    if not bert.supports(model.config):
        return GenericStack(model).eval()
    stack = bert.BertStack(model).eval()
    if hardware.precision() == "int8":
        stack.calibrate(States.of(_probe_ids(name, revision)))
    return stack


@functools.cache
def _probe_ids(name: str, _revision: str) -> list[np.ndarray]:
    return [np.array(ids) for ids in Tokenizer(EncoderSettings(name, 32, pooling="mean", prefix=""))(PROBE)]


def precision_of(name: str) -> str:
    """Return the precision that this model runs in here. Only BERT-like models can run in int8."""
    return hardware.precision() if _is_bert(name) else hardware.torch_precision()


def state_type(name: str) -> type[np.floating]:
    """Return the type of cached token states. Those of BERT's family fit float16; Gemma's, for one, do not."""
    return np.float16 if _is_bert(name) else np.float32


def _is_bert(name: str) -> bool:
    return bert.supports(SimpleNamespace(**json.loads((pretrained.locate(name) / "config.json").read_bytes())))


def by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Yield batches of positions, shortest texts first. On a CPU a batch's activations fit the processor's cache."""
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
    def __init__(self, reader: EncoderSettings, weights: dict[str, np.ndarray] | None = None) -> None:
        self.tokenizer, dtype = Tokenizer(reader), hardware.PRECISIONS[precision_of(reader.encoder)]
        self.stack = load_stack(reader.encoder).to(hardware.device()).requires_grad_(False)
        # Buffers keep their type: rotary position frequencies would be too coarse in bf16.
        for weight in self.stack.parameters():
            weight.data = weight.data.to(dtype)
        self.pooler = Pooler(self.tokenizer).to(hardware.device())
        if weights:
            self.stack.load_state_dict({name: torch.tensor(weight) for name, weight in weights.items()})
        self.trunk_depth = 0
        """The layer after which states are rounded, or 0."""
        if isinstance(self.stack, bert.BertStack) and self.stack.engine.spreads:
            self.trunk_depth = max(0, len(self.stack.layers) - TOP_LAYERS)

    def encode(self, texts: Sequence[str], depth: int | None = None, pooled: bool = True) -> list[np.ndarray]:
        """Return each text after `depth` layers (None: all), as [1, width] float32 or as [tokens, width] states."""
        if not pooled:
            return self._in_batches([np.array(row) for row in self.tokenizer(texts)], depth, pooled)
        windows = self.tokenizer.windows(texts)
        vectors = iter(self._in_batches([np.array(row) for rows in windows for row in rows], depth, pooled))
        frame = self.tokenizer.opening + len(self.tokenizer.after)
        return [_averaged([next(vectors) for _ in rows], [len(row) - frame for row in rows]) for rows in windows]

    @torch.no_grad()
    def masks_and_mean(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Return each text's mask states, joined to the mean of its tokens at two thirds of the model's depth."""
        stack, rows, found = self.stack, self.tokenizer(texts), dict[int, np.ndarray]()
        for batch in by_length([len(row) for row in rows]):
            ids = States.of([np.array(rows[i]) for i in batch])
            if isinstance(stack, GenericStack):  # it may not support stopping at a middle layer
                middle = top = stack.whole(ids)
            else:
                depth = max(0, min(2 * len(stack.layers) // 3, len(stack.layers) - TOP_LAYERS))
                middle = stack.run(stack.embed(ids), 0, depth)
                top = self._run(stack.run(middle, depth, max(depth, self.trunk_depth)), None, True, start=depth)
            found.update(zip(batch, torch.cat([self.pooler(top), middle.pool()], 1).cpu().numpy(), strict=True))
        return [found[i] for i in range(len(rows))]

    @torch.no_grad()
    def _in_batches(self, inputs: Sequence[np.ndarray], depth: int | None, pooled: bool) -> list[np.ndarray]:
        arrays: dict[int, np.ndarray] = {}
        for batch in by_length([len(row) for row in inputs]):
            states = self._run(States.of([inputs[i] for i in batch]), depth, pooled)
            if pooled:
                parts = self.pooler(states).cpu().split(1)
            else:
                parts = self._as_cached(states).values.cpu().split(states.lengths.tolist())
            arrays.update(zip(batch, (part.numpy() for part in parts), strict=True))
        return [arrays[i] for i in range(len(inputs))]

    def _run(self, states: States, depth: int | None, pooled: bool, start: int = 0) -> States:
        stack, are_ids = self.stack, not states.values.is_floating_point()
        if depth is not None:
            return stack.run(stack.embed(states), 0, depth)
        if isinstance(stack, GenericStack):
            return stack.whole(states)
        if are_ids:
            states = stack.run(stack.embed(states), 0, self.trunk_depth)
        if self.trunk_depth:
            states = self._as_cached(states)
        places = self.pooler.places if pooled else ()
        return stack.run(states, max(start, self.trunk_depth), len(stack.layers), places)

    def _as_cached(self, states: States) -> States:
        values = states.values
        return states.holding(values.float() if isinstance(self.stack, GenericStack) else values.half().nan_to_num())


def _averaged(vectors: list[np.ndarray], tokens: list[int]) -> np.ndarray:
    """Average the vectors of a text's windows, weighted by their tokens. The result keeps their mean length."""
    if len(vectors) == 1:
        return vectors[0]
    stacked, weights = np.concatenate(vectors), [tokens[0], *(LATER_WINDOWS * count for count in tokens[1:])]
    mean, length = np.average(stacked, 0, weights), np.average(np.linalg.norm(stacked, axis=1), 0, weights)
    return (mean * length / max(np.linalg.norm(mean), 1e-9)).astype(np.float32)[None]


def frozen_encoder(reader: EncoderSettings) -> FrozenEncoder:
    precision = precision_of(reader.encoder)
    return _frozen_encoder(reader, precision, hardware.device(), pretrained.revision(reader.encoder))


@functools.lru_cache(maxsize=2)
def _frozen_encoder(reader: EncoderSettings, _precision: str, _device: torch.device, _revision: str) -> FrozenEncoder:
    return FrozenEncoder(reader)
