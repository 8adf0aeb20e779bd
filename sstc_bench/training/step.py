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
    """What a neural method's `loss` is given: this step's batches, and ways to run the network on them.

    A batch is an opaque object. `forward` and `guess` turn it into an `Output`, which has `features` and `logits`. The
    pool is the task's unlabelled texts.

    Examples:
        >>> from sstc_bench import check_method
        >>> from sstc_bench.training import NeuralMethod, cross_entropy
        >>> class SelfLabel(NeuralMethod):
        ...     name = "self-label"
        ...
        ...     def loss(self, step):
        ...         guesses = step.guess(step.unlabeled).logits.argmax(1)
        ...         step.report(guesses)
        ...         labeled, augmented = step.forward_each(step.labeled, step.augmented())
        ...         supervised = cross_entropy(labeled.logits, step.labels).mean()
        ...         return supervised + step.ramp * cross_entropy(augmented.logits, guesses).mean()
        >>> check_method(SelfLabel)
    """

    number: int
    """The number of this step, from 0."""
    total: int
    """How many steps the run has."""
    ramp: float
    """The weight to multiply the unlabelled loss by. It rises from 0 to 1, and stays 0 if the pool is empty."""
    network: Network
    """The network that `forward` and `guess` run."""
    feed: Feed
    """The source of the batches. A loss need not use it."""
    reported: list[tuple[int, np.ndarray, Tensor, Tensor]]
    """The pseudo-labels that `report` has collected. A loss need not use it."""

    @property
    def progress(self) -> float:
        """The share of the run that is done, from 0 to below 1."""
        return self.number / self.total

    @property
    def classes(self) -> int:
        """The number of classes."""
        return self.network.classes

    @property
    def random(self) -> np.random.Generator:
        """A generator that is seeded by the run, and kept in its checkpoints."""
        return self.feed.random

    def using(self, network: Network) -> Step:
        """Return this step for another network. It has the same texts, with noise of its own.

        Args:
            network: A network from the method's `new_network`.
        """
        return replace(self, network=network)

    @cached_property
    def labeled(self) -> States:
        """The labelled batch, with the method's `labeled_noise`. With one class per text, it is class-balanced."""
        return self.labeled_with(self.feed.labeled_noise)

    def labeled_with(self, noise: float) -> States:
        """Return the labelled batch with another amount of noise.

        Args:
            noise: The share of features or tokens to drop. 0 leaves the texts as they are.
        """
        return self._batch(self._all_labeled(), self.feed.labeled_rows[self.number], noise)

    @property
    def labels(self) -> Tensor:
        """The labels of the labelled batch."""
        return self.feed.batch_labels[self.number]

    @property
    def labeled_rows(self) -> np.ndarray:
        """The positions of the labelled batch's texts in `task.labeled.texts`."""
        return self.feed.labeled_rows[self.number]

    @cached_property
    def unlabeled(self) -> States:
        """The unlabelled batch, without augmentation."""
        return self.noisy(0)

    @property
    def rows(self) -> Tensor:
        """The positions of the unlabelled batch's texts in `task.unlabeled.texts`."""
        return self._drawn().rows_on_device[self.number]

    @property
    def drawn_rows(self) -> np.ndarray:
        """The positions in `task.unlabeled.texts` of every text that some batch of this run uses."""
        return np.unique(self._drawn().rows)

    def augmented(self, view: int = 0, by: str | None = None) -> States:
        """Return the unlabelled batch, augmented.

        Args:
            view: Which rewriting of the texts to take, from 0. Noise is drawn anew at every call.
            by: A role in the method's `named_augmenters()`. The default is the first.
        """
        drawn, augmenter = self._drawn(), self._augmenter(by)
        if augmenter is None:
            return self.noisy()
        if augmenter.turns > 1:
            view = (view + self.number) % augmenter.turns
        inputs = self.feed.read(self.network, (augmenter, view), lambda: augmenter(drawn.texts, view))
        return self._batch(inputs, drawn.places[self.number])

    def noisy(self, noise: float | None = None) -> States:
        """Return the unlabelled batch with fresh noise, whatever the method's augmenter is.

        Args:
            noise: The share of features or tokens to drop. The default is the method's setting `noise`.
        """
        inputs = self.feed.read(self.network, "drawn", lambda: self._drawn().texts)
        return self._batch(inputs, self._drawn().places[self.number], self.feed.noise if noise is None else noise)

    def augmented_labeled(self, by: str | None = None) -> States:
        """Return the labelled batch, rewritten by an augmenter. If that is noise, return `labeled` itself.

        Args:
            by: A role in the method's `named_augmenters()`. The default is the first.
        """
        if (augmenter := self._augmenter(by)) is None:
            return self.labeled
        texts, view = self.feed.task.labeled.texts, self.number % augmenter.turns
        inputs = self.feed.read(self.network, (augmenter, "labeled", view), lambda: augmenter(texts, view))
        return self._batch(inputs, self.feed.labeled_rows[self.number])

    def forward(self, *batches: States) -> Output:
        """Run the network, with gradient.

        Args:
            *batches: One batch, or several whose texts follow each other in the output.
        """
        return self.network(batches[0].join(batches))

    def forward_each(self, *batches: States) -> list[Output]:
        """Run the network on several batches in one pass, which is faster, and return an output for each.

        Args:
            *batches: The batches.
        """
        features, logits = (part.split([len(batch) for batch in batches]) for part in self.forward(*batches))
        return list(map(Output, features, logits))

    def guess(self, batch: States) -> Output:
        """Run the network without gradient, as for a pseudo-label.

        Args:
            batch: The batch, such as `step.unlabeled`.
        """
        import torch

        with torch.no_grad():
            return self.network(batch)

    def mixed(self, batches: list[States], partners: np.ndarray, weight: float, layer: int) -> Output:
        """Run the network on each text interpolated with a partner at a hidden layer (mixup).

        Args:
            batches: The batches, which are joined into one.
            partners: For each text, the position of the text to mix it with.
            weight: Each text's own share of its mix.
            layer: The layer after which to mix: one of `mix_layers`.
        """
        return self.network.mixed(batches[0].join(batches), partners, weight, layer)

    @property
    def mix_layers(self) -> list[int]:
        """The layers that train, counted from 1. If none does, it is [0], which mixes the texts' frozen vectors."""
        return list(range(self.network.frozen + 1, self.network.depth + 1)) or [0]

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return an array as a tensor on the device that trains.

        Args:
            array: A NumPy array.
        """
        from sstc_bench.models.hardware import to_device

        return to_device(array)

    def all_labeled(self, gradient: bool = False) -> tuple[Tensor, Tensor]:
        """Return the features of every labelled text, without noise, and their labels.

        Args:
            gradient: Whether to keep the gradient and dropout. The pass then costs as much as a batch of that size.
        """
        if gradient:
            return self.forward(self.network.batch(self._all_labeled(), 0, None)).features, self.feed.labels
        return self.network.infer(self._all_labeled()).features, self.feed.labels

    def all_unlabeled(self, noise: float = 0, rows: np.ndarray | None = None) -> Output:
        """Run the network on the whole pool, without dropout or gradient.

        Args:
            noise: The share of features or tokens to drop.
            rows: Positions in `task.unlabeled.texts`, to run on those texts alone and in that order.
        """
        inputs = self._whole_pool()
        return self.network.infer(inputs if rows is None else [inputs[row] for row in rows], noise, self.random)

    def chosen(self, rows: np.ndarray | Tensor, noise: float = 0) -> States:
        """Return a batch of any texts of the pool.

        Args:
            rows: Their positions in `task.unlabeled.texts`.
            noise: The share of features or tokens to drop.
        """
        return self._batch(self._whole_pool(), rows, noise)

    def report(self, labels: Tensor, weights: Tensor | None = None, rows: np.ndarray | Tensor | None = None) -> None:
        """Report this step's pseudo-labels, so that the benchmark can say how many were wrong.

        Args:
            labels: The class that was guessed for each text.
            weights: Each text's weight in the loss, or a mask. A text of weight 0 is not counted.
            rows: The texts' positions in `task.unlabeled.texts`. The default is the unlabelled batch.
        """
        texts = self._drawn().rows[self.number] if rows is None else np.array(rows.tolist(), int)
        kept = labels >= 0 if weights is None else weights > 0
        device = self.feed.labels.device  # the loop joins the reports of many steps
        self.reported.append((self.number, texts, labels.detach().to(device), kept.to(device)))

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
