"""How the models that were saved in format 1 read texts. Only their migration makes these objects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench.features.frozen import joined_vectors, numbered
from sstc_bench.features.spaces import Principal
from sstc_bench.features.views import LSA
from sstc_bench.features.words import Lexicon
from sstc_bench.models.readers import Reader, unit


class CentredVectors:
    """Format 1's equivalent of `Inputs`: the readers' vectors joined, each centred and of equal length."""

    readers: Sequence[Reader]
    centre: np.ndarray

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        ends = np.cumsum([reader.views([""])[0].shape[1] for reader in self.readers])
        parts = np.split(joined_vectors(texts, self.readers) - self.centre, ends[:-1], axis=1)
        return np.hstack([unit(part) for part in parts]) / len(parts) ** 0.5


class ViewsWithTfidf:
    """Format 1's equivalent of `Views`: each reader's own views and, with a lexicon, LSA and sparse TF-IDF."""

    lexicon: Lexicon | None
    spaces: dict[str, Principal]

    def __call__(self, texts: Sequence[str], readers: Sequence[Reader]) -> dict[str, Any]:
        names = numbered([name for reader in readers for name in reader.view_names])
        dense, sparse = dict(zip(names, (view for each in readers for view in each.views(texts)), strict=True)), {}
        if self.lexicon:
            sparse["TF-IDF"], dense[LSA] = self.lexicon(texts)
        return sparse | {name: self.spaces[name](vectors) for name, vectors in dense.items()}
