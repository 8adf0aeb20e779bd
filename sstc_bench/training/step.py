"""What a method's loss is given at each step."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sstc_bench.models.output import Output, Tensor

if TYPE_CHECKING:
    from sstc_bench.models.states import States
    from sstc_bench.training.feed import Feed
    from sstc_bench.training.network import Network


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
        """The same step for another network: the same texts, as that network reads them, with noise of its own."""
        return replace(self, network=network)

    @cached_property
    def labeled(self) -> States:
        """A class-balanced batch of labelled texts."""
        return self.feed.labeled(self.number, self.network)

    def labeled_with(self, noise: float) -> States:
        """The same texts with another share of noise, or none."""
        return self.feed.labeled(self.number, self.network, noise)

    @property
    def labels(self) -> Tensor:
        return self.feed.batch_labels[self.number]

    @cached_property
    def unlabeled(self) -> States:
        """A batch of unlabelled texts, unchanged."""
        return self.feed.unlabeled(self.number, self.network)

    @property
    def rows(self) -> Tensor:
        """Where the unlabelled batch is in `task.unlabeled.texts`."""
        return self.feed.batch_rows[self.number]

    def augmented(self, view: int = 0, by: str | None = None) -> States:
        """The unlabelled batch, augmented. `by` picks one of `named_augmenters()`; the default is the first."""
        return self.feed.augmented(self.number, view, by, self.network)

    def noisy(self, noise: float | None = None) -> States:
        """The unlabelled batch with fresh noise, whatever the augmenter. The default share is the method's."""
        return self.feed.unlabeled(self.number, self.network, self.feed.noise if noise is None else noise)

    def augmented_labeled(self, by: str | None = None) -> States:
        """The labelled batch, rewritten by a text augmenter. With noise it is `labeled` itself, which has some."""
        return self.feed.rewritten_labeled(self.number, by, self.network) or self.labeled

    def forward(self, *batches: States) -> Output:
        """Run the network on one batch, or on several end to end."""
        return self.network(batches[0].join(batches))

    def guess(self, batch: States) -> Output:
        """The same without gradient."""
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
        """An array, on the device that trains."""
        import torch

        from sstc_bench.models.hardware import to_device

        return to_device(torch.from_numpy(array))

    def all_labeled(self) -> tuple[Tensor, Tensor]:
        """The features of every labelled text, without noise, dropout or gradient, and their labels."""
        return self.network.infer(self.feed.all_labeled(self.network)).features, self.feed.labels

    def all_unlabeled(self, noise: float = 0, rows: np.ndarray | None = None) -> Output:
        """A pass over the whole pool, or these rows of it, in their order, without dropout or gradient."""
        inputs = self.feed.pool(self.network)
        return self.network.infer(inputs if rows is None else [inputs[row] for row in rows], noise, self.random)

    def chosen(self, rows: np.ndarray | Tensor, noise: float = 0) -> States:
        """These texts of the pool as a batch."""
        inputs = self.feed.pool(self.network)
        return self.network.batch([inputs[row] for row in rows.tolist()], noise, self.random)

    def report(self, labels: Tensor, weights: Tensor | None = None, rows: np.ndarray | Tensor | None = None) -> None:
        """Say which pseudo-labels the unlabelled batch, or `rows`, got. Those of weight 0 were not trained on."""
        texts = self.feed.unlabeled_rows[self.number] if rows is None else np.array(rows.tolist(), int)
        kept = labels >= 0 if weights is None else weights > 0
        self.reported.append((self.number, texts, labels.detach(), kept))
