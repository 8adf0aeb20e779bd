"""The batches of a run. They are drawn in advance, so only texts that will be used are encoded or augmented."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from sstc_bench.augment import Augmenter, Given
from sstc_bench.classifiers.batches import balanced_batches, cycle
from sstc_bench.method import Task
from sstc_bench.models.hardware import to_device
from sstc_bench.training.network import Network

Inputs = Sequence[Any]
"""The texts as a network has read them: what `Network.read` returns."""
FEWEST_OF_SEVERAL = 32
"""The least size of a labelled batch, in texts, where a text has several labels."""


class PoolBatches:
    """The unlabelled batches of all steps.

    `texts` are the pool's texts that any batch uses. `rows` are each batch's positions in the pool, and `places` its
    positions in `texts`.
    """

    def __init__(self, pool: Sequence[str], steps: int, size: int, random: np.random.Generator) -> None:
        self.rows = cycle(np.arange(len(pool)), steps * size, random).reshape(steps, size)
        used, places = np.unique(self.rows, return_inverse=True)
        self.places, self.texts = places.reshape(steps, size), [pool[row] for row in used]
        self.rows_on_device = to_device(self.rows)


class Feed:
    """The texts of every step's batches, and their inputs for each network."""

    def __init__(self, task: Task, steps: int, labeled_batch: int, labeled_noise: float) -> None:
        self.task, self.labeled_noise, self.noise = task, labeled_noise, 0.0
        labeled_order, self._unlabeled_order, self.random = np.random.default_rng(task.seed).spawn(3)
        if task.several_labels:  # no batch can hold every label equally often, so texts come up in turn
            groups, size = np.zeros(len(task.labeled), int), max(labeled_batch, FEWEST_OF_SEVERAL)
        else:
            groups, size = task.labeled.labels, max(labeled_batch, len(np.unique(task.labeled.labels)))
        self.labeled_rows = balanced_batches(groups, steps, size, labeled_order)
        self.labels = to_device(torch.tensor(task.labeled.labels, dtype=torch.long))
        self.batch_labels = self.labels[self.labeled_rows.ravel()].unflatten(0, self.labeled_rows.shape)
        self.augmenters: Mapping[str, Augmenter | None] = {}
        self.unlabeled: PoolBatches | None = None
        self._read: WeakKeyDictionary[Network, dict[object, Inputs]] = WeakKeyDictionary()

    def add_unlabeled(self, size: int, augmenters: Mapping[str, Augmenter | None], noise: float) -> None:
        self.augmenters, self.noise, pool = augmenters, noise, self.task.unlabeled.texts
        for each in filter(None, augmenters.values()):
            if isinstance(each, Given):
                each.take(self.task.paraphrases)
            each.fit([*self.task.labeled.texts, *pool])
        if pool:
            self.unlabeled = PoolBatches(pool, len(self.labeled_rows), size, self._unlabeled_order)

    def read(self, network: Network, key: object, texts: Callable[[], Sequence[str]]) -> Inputs:
        """Return the network's inputs for these texts. They are computed once for each key."""
        known = self._read.setdefault(network, {})
        if key not in known:
            known[key] = network.read(texts())
        return known[key]
