"""The shared views of a text, their smoothed copies, and the scores of class names."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sstc_bench.features.class_names import standard_of
from sstc_bench.features.names import name_views
from sstc_bench.features.spaces import Smoother
from sstc_bench.features.views import LSA, Views
from sstc_bench.models.readers import unit
from sstc_bench.profiles import Profile

SMOOTHED = ", smoothed"


class ViewFeatures(NamedTuple):
    views: dict[str, np.ndarray]
    """Each view's vectors, of length 1, by the view's name."""
    names: dict[str, np.ndarray]
    """[texts, classes]: how well each class's description fits, in standard deviations over the training texts."""

    @property
    def size(self) -> int:
        return next(iter(self.views.values())).shape[0]

    def take(self, rows: np.ndarray) -> "ViewFeatures":
        return ViewFeatures(*({name: values[rows] for name, values in part.items()} for part in self))

    def join(self, other: "ViewFeatures") -> "ViewFeatures":
        parts = zip(self, other, strict=True)
        return ViewFeatures(*({name: np.vstack([mine[name], theirs[name]]) for name in mine} for mine, theirs in parts))


class Ensemble:
    """Computes the views, their smoothed copies, and the scores of the class names.

    It is fitted on training texts without their labels. With 0 `neighbours`, nothing is smoothed.
    """

    def __init__(self, views: Views, descriptions: Sequence[str], neighbours: int, lexical: bool) -> None:
        self.views, self.descriptions, self.neighbours, self.lexical = views, list(descriptions), neighbours, lexical
        self.smoothers: dict[str, Smoother] = {}
        self.standards: dict[str, tuple[np.ndarray, float]] = {}

    def fit(self, texts: Sequence[str], profile: Profile) -> ViewFeatures:
        return self._featurize(texts, profile, fitting=True)

    def __call__(self, texts: Sequence[str], profile: Profile) -> ViewFeatures:
        return self._featurize(texts, profile, fitting=False)

    def _featurize(self, texts: Sequence[str], profile: Profile, fitting: bool) -> ViewFeatures:
        views, names = self.views(texts, profile.readers), {}
        scores = name_views(texts, self.descriptions, profile) if self.descriptions else {}
        if not self.lexical:
            views.pop(LSA, None)
        for name, own in list(views.items()):
            if name in scores:
                names[name] = self._standardised(name, scores[name], fitting)
            if not (self.neighbours if fitting else name in self.smoothers):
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
            self.standards[name] = standard_of(scores)
        mean, scale = self.standards[name]
        return (scores - mean) * scale


PARTS = (Ensemble, Smoother)
"""For the `saved_types` of a method that holds an ensemble."""
