"""Every view of a text at once: the profile's, the lexical ones, their smoothed copies, and scores of class names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from sstc_bench.features.frozen import embed_views
from sstc_bench.features.names import name_views
from sstc_bench.features.spaces import Principal, Smoother
from sstc_bench.features.words import Lexicon
from sstc_bench.models.readers import unit
from sstc_bench.profiles import Profile

TFIDF, LSA, SMOOTHED = "TF-IDF", "LSA", ", smoothed"


class ViewFeatures(NamedTuple):
    views: dict[str, Any]
    """Rows of unit length. Those of TF-IDF are sparse."""
    names: dict[str, np.ndarray]
    """[texts, classes]: how well each class's description fits, in standard deviations over the training texts."""

    @property
    def size(self) -> int:
        return next(iter(self.views.values())).shape[0]

    def take(self, rows: np.ndarray) -> "ViewFeatures":
        return ViewFeatures(*({name: values[rows] for name, values in part.items()} for part in self))

    def join(self, other: "ViewFeatures") -> "ViewFeatures":
        def stacked(*pair: Any) -> Any:
            return scipy.sparse.vstack(pair, "csr") if scipy.sparse.issparse(pair[0]) else np.vstack(pair)

        parts = zip(self, other, strict=True)
        return ViewFeatures(*({name: stacked(mine[name], theirs[name]) for name in mine} for mine, theirs in parts))


class Ensemble:
    """Computes the views, fitted on training texts without their labels. `neighbours` adds smoothed copies."""

    def __init__(self, descriptions: Sequence[str], neighbours: int, lexical: bool) -> None:
        self.descriptions, self.neighbours = list(descriptions), neighbours
        self.lexicon = Lexicon() if lexical else None
        self.spaces: dict[str, Principal] = {}
        self.smoothers: dict[str, Smoother] = {}
        self.standards: dict[str, tuple[np.ndarray, float]] = {}

    def fit(self, texts: Sequence[str], profile: Profile) -> ViewFeatures:
        return self._featurize(texts, profile, fitting=True)

    def __call__(self, texts: Sequence[str], profile: Profile) -> ViewFeatures:
        return self._featurize(texts, profile, fitting=False)

    def _featurize(self, texts: Sequence[str], profile: Profile, fitting: bool) -> ViewFeatures:
        dense, views, names = embed_views(texts, profile), {}, {}
        scores = name_views(texts, self.descriptions, profile) if self.descriptions else {}
        if self.lexicon:
            views[TFIDF], dense[LSA] = self.lexicon.fit(texts) if fitting else self.lexicon(texts)
        for name, vectors in dense.items():
            if fitting:
                self.spaces[name] = Principal(vectors, standardise=name != LSA)
            views[name] = own = self.spaces[name](vectors)
            if name in scores:
                names[name] = self._standardised(name, scores[name], fitting)
            if not self.neighbours:
                continue
            values = np.hstack([own, names[name]]) if name in scores else own
            if fitting:
                self.smoothers[name] = Smoother(own, values, self.neighbours)
            smoothed = self.smoothers[name].smoothed if fitting else self.smoothers[name](own, values)
            views[name + SMOOTHED] = unit(smoothed[:, : own.shape[1]])
            if name in scores:
                names[name + SMOOTHED] = self._standardised(name + SMOOTHED, smoothed[:, own.shape[1] :], fitting)
        return ViewFeatures(views, names)

    def _standardised(self, name: str, scores: np.ndarray, fitting: bool) -> np.ndarray:
        scores = scores - scores.mean(1, keepdims=True)
        if fitting:
            spread = float((scores - scores.mean(0)).std())  # mere rounding if the encoder reads all names alike
            self.standards[name] = scores.mean(0), 1 / spread if spread > 1e-4 else 0.0
        mean, scale = self.standards[name]
        return (scores - mean) * scale


PARTS = (Ensemble, Lexicon, Principal, Smoother)
"""For the `saved_types` of a method that holds an ensemble."""
