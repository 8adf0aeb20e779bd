"""The batches of a run. They are drawn in advance, so only texts that will be used are encoded or augmented."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch

from sstc_bench.method import Task
from sstc_bench.text.augment import Augmenter
from sstc_bench.text.hardware import to_device
from sstc_bench.text.states import States
from sstc_bench.training.network import Network

if TYPE_CHECKING:
    from sstc_bench.training.method import NeuralBase


def cycle(items: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` items from passes over `items`, each in a new order."""
    if not count:
        return items[:0]
    return np.concatenate([random.permutation(items) for _ in range(-(-count // len(items)))])[:count]


def balanced_batches(labels: np.ndarray, steps: int, size: int, random: np.random.Generator) -> np.ndarray:
    """[steps, size] rows in which every class comes up equally often. Size 0 is one text per class."""
    present = np.unique(labels)
    classes = cycle(present, steps * (size or len(present)), random)
    rows = np.empty_like(classes)
    for c in present:
        rows[classes == c] = cycle(np.flatnonzero(labels == c), int((classes == c).sum()), random)
    return rows.reshape(steps, -1)


class Feed:
    def __init__(self, method: NeuralBase, task: Task, network: Network) -> None:
        self.task, self.network, self.labeled_noise = task, network, method.labeled_noise
        labeled_order, self._unlabeled_order, self.random = np.random.default_rng(task.seed).spawn(3)
        self.labeled_rows = balanced_batches(task.labeled.labels, method.steps, method.labeled_batch, labeled_order)
        self.labeled_inputs = network.read(task.labeled.texts)
        self.labels = to_device(torch.tensor(task.labeled.labels, dtype=torch.long))
        self.batch_labels = self.labels[self.labeled_rows.ravel()].view(self.labeled_rows.shape)
        self.augmenter: Augmenter | None = None

    def add_unlabeled(self, size: int, augmenter: Augmenter | None, noise: float) -> None:
        texts, steps = self.task.unlabeled.texts, len(self.labeled_rows)
        self.augmenter, self.noise = augmenter, noise
        self.unlabeled_rows = cycle(np.arange(len(texts)), steps * size, self._unlabeled_order).reshape(steps, size)
        self.batch_rows = to_device(torch.from_numpy(self.unlabeled_rows))
        used, slots = np.unique(self.unlabeled_rows, return_inverse=True)
        self._slots, self._used = slots.reshape(steps, size), [texts[row] for row in used]
        self._clean = self.network.read(self._used)
        self._views: dict[int, Sequence[np.ndarray]] = {}
        self._rewritten_labeled: Sequence[np.ndarray] = []
        if augmenter:
            augmenter.fit([*self.task.labeled.texts, *texts])

    def _batch(self, inputs: Sequence[np.ndarray], rows: np.ndarray, noise: float = 0) -> States:
        return self.network.batch([inputs[row] for row in rows.tolist()], noise, self.random)

    def labeled(self, step: int) -> States:
        return self._batch(self.labeled_inputs, self.labeled_rows[step], self.labeled_noise)

    def unlabeled(self, step: int) -> States:
        return self._batch(self._clean, self._slots[step])

    def noisy(self, step: int) -> States:
        return self._batch(self._clean, self._slots[step], self.noise)

    def augmented(self, step: int, view: int) -> States:
        if self.augmenter is None:
            return self.noisy(step)
        if view not in self._views:
            self._views[view] = self.network.read(self.augmenter(self._used, view))
        return self._batch(self._views[view], self._slots[step])

    def rewritten_labeled(self, step: int) -> States | None:
        if self.augmenter is None:
            return None
        self._rewritten_labeled = self._rewritten_labeled or self.network.read(self.augmenter(self.task.labeled.texts))
        return self._batch(self._rewritten_labeled, self.labeled_rows[step])
