"""The batches of a run. They are drawn in advance, so only texts that will be used are encoded or augmented."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np
import torch

from sstc_bench.augment import Augmenter
from sstc_bench.classifiers.batches import balanced_batches, cycle
from sstc_bench.errors import unknown
from sstc_bench.method import Task
from sstc_bench.models.hardware import to_device
from sstc_bench.models.states import States
from sstc_bench.training.network import Network

Inputs = Sequence[np.ndarray]


class NoUnlabeledError(AttributeError):
    """A loss asked for unlabelled texts, and the run has none."""


class Batching(Protocol):
    steps: int
    labeled_batch: int
    labeled_noise: float


class Feed:
    """Every batch can be read by any network. With none named, it is the method's main one."""

    def __init__(self, method: Batching, task: Task, network: Network) -> None:
        self.task, self.network, self.labeled_noise = task, network, method.labeled_noise
        labeled_order, self._unlabeled_order, self.random = np.random.default_rng(task.seed).spawn(3)
        self.labeled_rows = balanced_batches(task.labeled.labels, method.steps, method.labeled_batch, labeled_order)
        self.labels = to_device(torch.tensor(task.labeled.labels, dtype=torch.long))
        self.batch_labels = self.labels[self.labeled_rows.ravel()].view(self.labeled_rows.shape)
        self.augmenter: Augmenter | None = None
        self.others: Mapping[str, Augmenter | None] = {}
        self.noise = 0.0
        self._rows: np.ndarray | None = None
        self._read: WeakKeyDictionary[Network, dict[object, Inputs]] = WeakKeyDictionary()

    def add_unlabeled(self, size: int, augmenter: Augmenter | None, noise: float) -> None:
        texts, steps = self.task.unlabeled.texts, len(self.labeled_rows)
        self.augmenter, self.noise = augmenter, noise
        for each in {augmenter, *self.others.values()}:
            if each:
                each.fit([*self.task.labeled.texts, *texts])
        if texts:
            self._rows = cycle(np.arange(len(texts)), steps * size, self._unlabeled_order).reshape(steps, size)
            used, places = np.unique(self._rows, return_inverse=True)
            self._places, self._used = places.reshape(steps, size), [texts[row] for row in used]
            self._batch_rows = to_device(torch.from_numpy(self._rows))

    def _need_unlabeled(self) -> np.ndarray:
        if self._rows is None:
            raise NoUnlabeledError("There are no unlabelled batches. They need a pool, and a subclass of NeuralMethod")
        return self._rows

    @property
    def unlabeled_rows(self) -> np.ndarray:
        """[steps, size] positions in the pool."""
        return self._need_unlabeled()

    @property
    def batch_rows(self) -> torch.Tensor:
        """The same on the device."""
        self._need_unlabeled()
        return self._batch_rows

    def _inputs(self, network: Network | None, key: object, texts: Callable[[], Sequence[str]]) -> Inputs:
        network = self.network if network is None else network
        known = self._read.setdefault(network, {})
        if key not in known:
            known[key] = network.read(texts())
        return known[key]

    def _batch(self, network: Network | None, inputs: Inputs, rows: np.ndarray, noise: float = 0) -> States:
        network = self.network if network is None else network
        return network.batch([inputs[row] for row in rows.tolist()], noise, self.random)

    def _augmenter(self, by: str | None) -> Augmenter | None:
        if by is not None and by not in self.others:
            raise unknown("augmenter", by, self.others, "Name it in the method's named_augmenters().")
        return self.augmenter if by is None else self.others[by]

    def all_labeled(self, network: Network | None) -> Inputs:
        return self._inputs(network, "labeled", lambda: self.task.labeled.texts)

    def pool(self, network: Network | None) -> Inputs:
        self._need_unlabeled()
        return self._inputs(network, "pool", lambda: self.task.unlabeled.texts)

    def labeled(self, step: int, network: Network | None = None, noise: float | None = None) -> States:
        noise = self.labeled_noise if noise is None else noise
        return self._batch(network, self.all_labeled(network), self.labeled_rows[step], noise)

    def unlabeled(self, step: int, network: Network | None = None, noise: float = 0) -> States:
        self._need_unlabeled()
        return self._batch(network, self._inputs(network, "drawn", lambda: self._used), self._places[step], noise)

    def noisy(self, step: int, network: Network | None = None) -> States:
        return self.unlabeled(step, network, self.noise)

    def augmented(self, step: int, variant: int, by: str | None = None, network: Network | None = None) -> States:
        self._need_unlabeled()
        if (augmenter := self._augmenter(by)) is None:
            return self.noisy(step, network)
        inputs = self._inputs(network, (augmenter, variant), lambda: augmenter(self._used, variant))
        return self._batch(network, inputs, self._places[step])

    def rewritten_labeled(self, step: int, by: str | None = None, network: Network | None = None) -> States | None:
        if (augmenter := self._augmenter(by)) is None:
            return None
        inputs = self._inputs(network, (augmenter, "labeled"), lambda: augmenter(self.task.labeled.texts))
        return self._batch(network, inputs, self.labeled_rows[step])
