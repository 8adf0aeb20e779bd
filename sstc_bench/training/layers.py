"""The trained part of a profile's network: an encoder's top layers, or all of it."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.features.views import sample_texts
from sstc_bench.models import hardware
from sstc_bench.models.encoder import by_length, load_stack
from sstc_bench.models.generic import GenericStack
from sstc_bench.models.pooling import Pooler
from sstc_bench.models.readers import Reader
from sstc_bench.models.states import States
from sstc_bench.models.tokens import Tokenizer
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, texts_digest
from sstc_bench.training.network import drop_tokens

CENTRING_TEXTS, TRACKING_TEXTS, SETTLING_TEXTS = 1000, 16, 256
"""How many training texts estimate the mean vector: before training, during it, and after it."""


class Layers(nn.Module):
    """Turns a batch of texts into a vector each.

    With a `count`, that many top layers train, on the cached token states of the layers below, which are merged into
    about `tokens` vectors. The text's vector is then centred on the training texts and has length 1. With None,
    the whole encoder trains on token ids, and its vectors stay as they come.
    """

    centre: Tensor

    def __init__(
        self, reader: Reader, count: int | None, tokens: int, dropout: float, attention_dropout: float
    ) -> None:
        super().__init__()
        self._tokens = tokens
        self.reader, self.whole, self.tokenizer = reader, count is None, Tokenizer(reader)
        self.stack = load_stack(reader.encoder).to(hardware.device())
        self.depth = len(self.stack.layers)
        self.frozen = max(0, self.depth - (count or self.depth))
        probe = States.of(
            [np.array(ids) for ids in self.tokenizer(["a short text", "and one that is a little longer"])]
        )
        if isinstance(self.stack, GenericStack):
            self.stack.check_splits(probe, self.frozen, reader.encoder)
        self.pooler = Pooler(self.tokenizer, normalize=False).to(hardware.device())
        self.width = self.pooler(self.stack.embed(probe)).shape[1]
        self.register_buffer("centre", torch.zeros(self.width))
        self.stack.dropout, self.stack.attention_dropout = dropout, attention_dropout
        self.stack.requires_grad_(self.whole)
        for layer in list(self.stack.layers)[self.frozen :]:
            layer.requires_grad_(True)
        self._centring: tuple[list[str], np.ndarray] | None = None
        """While it trains: a sample of the training texts, and their vectors before the first step."""

    def read(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Return each text's token ids, or its states below the layers that train."""
        if self.whole:
            return [np.array(ids) for ids in self.tokenizer(texts)]
        return self.reader.merged_states(texts, self.frozen, self._tokens)

    def batch(self, texts: Sequence[np.ndarray], noise: float, random: np.random.Generator | None) -> States:
        """Join what `read` gave into a batch, without the share `noise` of each text's tokens."""
        if noise and random:
            kept = self.tokenizer.opening, len(self.tokenizer.after)  # special tokens, the prefix and the template
            texts = [drop_tokens(text, noise, random, *kept) for text in texts]
        states = States.of(texts)
        return states if self.whole else states.holding(states.values.to(hardware.dtype()))

    def forward(self, states: States) -> Tensor:
        return self._placed(self._pooled(states))

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Tensor:
        """Return the vectors of each text mixed with its partner after `layer`."""
        with hardware.autocast():
            states = self.stack.run(self._enter(states), self.frozen, layer)
            states = states.mix(partners, weight, align_ends=(self.pooler.anchor or 0) < 0)
            states = self.stack.run(states, layer, self.depth)
        return self._placed(self.pooler(states))

    def after_each(self, states: States) -> list[Tensor]:
        """Return each text's vector after each layer that trains."""
        states, vectors = self._enter(states), []
        for layer in range(self.frozen, self.depth):
            with hardware.autocast():
                states = self.stack.run(states, layer, layer + 1)
            vectors.append(self.pooler(states))
        return vectors

    def depths(self) -> dict[nn.Parameter, int]:
        """Return 1 for the top layer's weights, 2 for the next and so on. The embeddings lie one below the lowest."""
        depths = {weight: self.depth - i for i, layer in enumerate(self.stack.layers) for weight in layer.parameters()}
        below = itertools.takewhile(lambda weight: weight not in depths, self.stack.parameters())
        return dict.fromkeys(below, self.depth + 1) | depths

    def centre_on(self, texts: Sequence[str]) -> None:
        """Set the centre to the mean vector of the training texts. It is cached for all methods and seeds."""
        sample = sample_texts(texts, CENTRING_TEXTS)
        name = digest(self.reader.cache_name(self.frozen, False), self._tokens, texts_digest(sample))
        self._centring = sample, cache.remember(f"untrained-{name}", lambda: self._uncentred(sample))
        self.centre.copy_(torch.tensor(self._centring[1].mean(0)))

    def recentre(self, last: bool) -> None:
        """Update the centre by how far training has moved the mean vector of some training texts.

        Training shifts all vectors in one direction, by up to half of their length. With a fixed centre that favours
        one class, and pseudo-labelling then gives it the whole pool.
        """
        if self._centring:
            (texts, before), count = self._centring, SETTLING_TEXTS if last else TRACKING_TEXTS
            shift = (self._uncentred(texts[:count]) - before[:count]).mean(0)
            self.centre.copy_(torch.tensor(before.mean(0) + shift))
        if last:  # a trained network must not carry users' texts into a pickle
            self._centring = None

    @torch.no_grad()
    def _uncentred(self, texts: Sequence[str]) -> np.ndarray:
        was_training, inputs = self.training, self.read(texts)
        self.eval()
        vectors = np.zeros((len(texts), self.width), np.float32)
        for rows in by_length([len(text) for text in inputs]):
            vectors[rows] = self._pooled(self.batch([inputs[row] for row in rows], 0, None)).cpu().numpy()
        self.train(was_training)
        return vectors

    def _enter(self, states: States) -> States:
        return self.stack.embed(states) if self.whole else states

    def _pooled(self, states: States) -> Tensor:
        order = np.argsort(states.lengths, kind="stable")  # neighbours of equal length share a call of attention
        with hardware.autocast():
            states = self.stack.run(self._enter(states.reordered(order)), self.frozen, self.depth)
        return self.pooler(states).index_select(0, hardware.to_device(np.argsort(order)))

    def _placed(self, vectors: Tensor) -> Tensor:
        return vectors if self.whole else nn.functional.normalize(vectors - self.centre)
