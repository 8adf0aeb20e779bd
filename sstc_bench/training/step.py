"""What a method's loss is given at each step."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sstc_bench.augment.augmenters import Augmenter
from sstc_bench.errors import unknown
from sstc_bench.models.output import Output, Tensor

if TYPE_CHECKING:
    from sstc_bench.models.states import States
    from sstc_bench.training.feed import Feed, Inputs, PoolBatches
    from sstc_bench.training.network import Network


class NoUnlabeledError(AttributeError):
    """A loss asked for unlabelled texts, and the run has none."""


@dataclass
class Step:
    number: int
    """From 0."""
    total: int
    ramp: float
    """Rises from 0 to 1; multiply unlabelled terms by it."""
    network: Network
    feed: Feed
    reported: list[tuple[int, np.ndarray, Tensor, Tensor]]

    @property
    def progress(self) -> float:
        return self.number / self.total

    @property
    def classes(self) -> int:
        return self.network.classes

    @property
    def random(self) -> np.random.Generator:
        return self.feed.random

    def using(self, network: Network) -> Step:
        """Return this step for another network: the same texts, as that network reads them, with its own noise."""
        return replace(self, network=network)

    @cached_property
    def labeled(self) -> States:
        """A batch of labelled texts. With one class per text, it is class-balanced."""
        return self.labeled_with(self.feed.labeled_noise)

    def labeled_with(self, noise: float) -> States:
        """Return the labelled batch with another share of noise, or none."""
        return self._batch(self._all_labeled(), self.feed.labeled_rows[self.number], noise)

    @property
    def labels(self) -> Tensor:
        return self.feed.batch_labels[self.number]

    @property
    def labeled_rows(self) -> np.ndarray:
        """Where the labelled batch is in `task.labeled.texts`."""
        return self.feed.labeled_rows[self.number]

    @cached_property
    def unlabeled(self) -> States:
        """A batch of unlabelled texts, unchanged."""
        return self.noisy(0)

    @property
    def rows(self) -> Tensor:
        """Where the unlabelled batch is in `task.unlabeled.texts`."""
        return self._drawn().rows_on_device[self.number]

    @property
    def drawn_rows(self) -> np.ndarray:
        """Where the texts of all the run's unlabelled batches are in `task.unlabeled.texts`."""
        return np.unique(self._drawn().rows)

    def augmented(self, view: int = 0, by: str | None = None) -> States:
        """Return the unlabelled batch, augmented. `view` numbers the variant; `by` is one of `named_augmenters()`."""
        drawn, augmenter = self._drawn(), self._augmenter(by)
        if augmenter is None:
            return self.noisy()
        if augmenter.turns > 1:
            view = (view + self.number) % augmenter.turns
        inputs = self.feed.read(self.network, (augmenter, view), lambda: augmenter(drawn.texts, view))
        return self._batch(inputs, drawn.places[self.number])

    def noisy(self, noise: float | None = None) -> States:
        """Return the unlabelled batch with fresh noise, whatever the augmenter. The default share is the method's."""
        inputs = self.feed.read(self.network, "drawn", lambda: self._drawn().texts)
        return self._batch(inputs, self._drawn().places[self.number], self.feed.noise if noise is None else noise)

    def augmented_labeled(self, by: str | None = None) -> States:
        """Return the labelled batch, rewritten by a text augmenter. With noise it is `labeled` itself."""
        if (augmenter := self._augmenter(by)) is None:
            return self.labeled
        texts, view = self.feed.task.labeled.texts, self.number % augmenter.turns
        inputs = self.feed.read(self.network, (augmenter, "labeled", view), lambda: augmenter(texts, view))
        return self._batch(inputs, self.feed.labeled_rows[self.number])

    def forward(self, *batches: States) -> Output:
        """Run the network on one batch, or on several end to end."""
        return self.network(batches[0].join(batches))

    def forward_each(self, *batches: States) -> list[Output]:
        """Return each batch's output. They go through the network in one pass, which is faster than one each."""
        features, logits = (part.split([len(batch) for batch in batches]) for part in self.forward(*batches))
        return list(map(Output, features, logits))

    def guess(self, batch: States) -> Output:
        """Run the network on a batch, without gradient."""
        import torch

        with torch.no_grad():
            return self.network(batch)

    def mixed(self, batches: list[States], partners: np.ndarray, weight: float, layer: int) -> Output:
        """Run the network with text i and text `partners[i]` mixed after `layer`, one of `mix_layers`."""
        return self.network.mixed(batches[0].join(batches), partners, weight, layer)

    @property
    def mix_layers(self) -> list[int]:
        """The layers that train, counted from 1. [0] stands for the pooled vector."""
        return list(range(self.network.frozen + 1, self.network.depth + 1)) or [0]

    def tensor(self, array: np.ndarray) -> Tensor:
        """Move an array to the device that trains."""
        from sstc_bench.models.hardware import to_device

        return to_device(array)

    def all_labeled(self, gradient: bool = False) -> tuple[Tensor, Tensor]:
        """Return the features of every labelled text, and their labels. There is no noise, nor dropout by default.

        With `gradient`, the pass trains like any other, so it costs as much as a batch of all those texts.
        """
        if gradient:
            return self.forward(self.network.batch(self._all_labeled(), 0, None)).features, self.feed.labels
        return self.network.infer(self._all_labeled()).features, self.feed.labels

    def all_unlabeled(self, noise: float = 0, rows: np.ndarray | None = None) -> Output:
        """Run the network on the whole pool, or these rows of it, in their order, without dropout or gradient."""
        inputs = self._whole_pool()
        return self.network.infer(inputs if rows is None else [inputs[row] for row in rows], noise, self.random)

    def chosen(self, rows: np.ndarray | Tensor, noise: float = 0) -> States:
        """Return these texts of the pool as a batch."""
        return self._batch(self._whole_pool(), rows, noise)

    def report(self, labels: Tensor, weights: Tensor | None = None, rows: np.ndarray | Tensor | None = None) -> None:
        """Say which pseudo-labels the unlabelled batch, or `rows`, got. Those of weight 0 were not trained on."""
        texts = self._drawn().rows[self.number] if rows is None else np.array(rows.tolist(), int)
        kept = labels >= 0 if weights is None else weights > 0
        self.reported.append((self.number, texts, labels.detach(), kept))

    def _batch(self, inputs: Inputs, rows: np.ndarray | Tensor, noise: float = 0) -> States:
        return self.network.batch([inputs[row] for row in rows.tolist()], noise, self.random)

    def _all_labeled(self) -> Inputs:
        return self.feed.read(self.network, "labeled", lambda: self.feed.task.labeled.texts)

    def _whole_pool(self) -> Inputs:
        self._drawn()
        return self.feed.read(self.network, "pool", lambda: self.feed.task.unlabeled.texts)

    def _drawn(self) -> PoolBatches:
        if self.feed.unlabeled is None:
            raise NoUnlabeledError("There are no unlabelled batches. They need a pool, and a subclass of NeuralMethod")
        return self.feed.unlabeled

    def _augmenter(self, by: str | None) -> Augmenter | None:
        if by is not None and by not in self.feed.augmenters:
            raise unknown("augmenter", by, self.feed.augmenters, "Name it in the method's named_augmenters().")
        return next(iter(self.feed.augmenters.values()), None) if by is None else self.feed.augmenters[by]
