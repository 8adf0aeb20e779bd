"""Embed a file's texts, and mark as unfamiliar those that resemble no labelled class."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sstc_bench.features.frozen import embed
from sstc_bench.features.graph import nearest
from sstc_bench.features.spaces import Principal, Smoother
from sstc_bench.features.words import Lexicon
from sstc_bench.labeling.drift.new_topics import find_new_topics
from sstc_bench.models.readers import unit
from sstc_bench.profiles import Profile
from sstc_bench.storage.digests import text_key

MOST_TEXTS, NEIGHBOURS, CHUNK = 10_000, 15, 4096
MOST_LATER_TEXTS = 2000
"""At most this many of a later file's texts join the neighbour graph, whose cost grows with the square of its size."""
FALSE_ALARMS, LATER_FALSE_ALARMS = 0.08, 0.02
"""The share of ordinary texts that may be marked as unfamiliar: in the training file, and in a later one."""
SAME_TEXT = 0.999
"""Two vectors with a higher cosine are taken to be of the same text."""
FEWEST_LEFT_OUT = 10


class Survey(NamedTuple):
    """The vectors of a file's texts, and which of the texts are unfamiliar."""

    places: np.ndarray
    """A vector of length 1 for each text, smoothed over its nearest neighbours."""
    vectors: np.ndarray
    """The same, not smoothed."""
    unfamiliar: np.ndarray
    new_topics: np.ndarray
    """The unfamiliar texts of a later file that lie where training had hardly any."""
    unfamiliar_labeled: np.ndarray
    """Whether each of the detector's labelled texts would be unfamiliar, were it left out."""


class NoveltyDetector:
    """Marks texts that are unlike the labelled ones.

    It uses the profile's vectors, or LSA if the method has no encoder.
    """

    def __init__(self, texts: Sequence[str], profile: Profile, uses_encoder: bool) -> None:
        texts = sorted(set(texts), key=text_key)[:MOST_TEXTS]
        self.lexicon = None if uses_encoder else Lexicon()
        vectors = self.lexicon.fit(texts)[1] if self.lexicon else unit(embed(texts, profile))
        self.space = Principal(vectors, standardise=False)
        self.nodes, self.keys = self.space(vectors), _keys(texts)
        self.labeled, self.labels, self.testable = self.nodes[:0], np.zeros(0, int), np.zeros(0, bool)

    def learn(self, texts: Sequence[str], labels: np.ndarray, fair: np.ndarray, profile: Profile) -> None:
        """Remember the labelled texts. Those marked `fair` are a random sample, and set how similar is usual.

        Texts past the end of `fair` have predicted labels. They stand in for a class that has no labelled text.
        """
        self.labeled, self.labels = self.vectors(texts, profile), np.unique(labels, return_inverse=True)[1]
        has_company = (np.bincount(self.labels)[self.labels] > 1) & (np.arange(len(labels)) < len(fair))
        fair = np.pad(fair, (0, len(labels) - len(fair)))
        self.testable = has_company & fair if (has_company & fair).sum() >= FEWEST_LEFT_OUT else has_company

    @property
    def can_judge(self) -> bool:
        return bool(self.testable.sum() >= FEWEST_LEFT_OUT)

    def has_learned(self, vectors: np.ndarray) -> np.ndarray:
        """Return whether each vector is that of one of the labelled texts."""
        if not len(self.labeled):
            return np.zeros(len(vectors), bool)
        return nearest(vectors, self.labeled, 1)[0][:, 0] > SAME_TEXT

    def survey(self, texts: Sequence[str], profile: Profile, is_later: bool = False) -> Survey:
        """Embed the texts, and mark the unfamiliar ones.

        New texts join the graph, so a new class shows as a cluster.
        """
        own = self.vectors(texts, profile)
        keys, firsts = np.unique(_keys(texts), return_index=True)
        new = own[firsts[~np.isin(keys, self.keys)][: MOST_LATER_TEXTS if is_later else MOST_TEXTS]]
        nodes = np.vstack([self.nodes, new])
        places = both = np.vstack([self.labeled, own])
        if neighbours := min(NEIGHBOURS, len(nodes) // 20):
            smoother = Smoother(nodes, nodes, neighbours)
            places, nodes = unit(smoother(both, both)), unit(smoother.smoothed)
        unfamiliar = np.zeros(len(both), bool)
        if self.can_judge:
            # Subtract the local density, since a missing class is a dense cluster far from every label. A hard text of
            # a known class is far from the labels too, but lies in a sparse region.
            density = nearest(places, nodes, min(len(nodes), 2 * max(1, neighbours) + 1))[0].mean(1)
            familiarity, alone = self._nearness(places) - density, self._nearness(both)
            usual, alarms = np.flatnonzero(self.testable), LATER_FALSE_ALARMS if is_later else FALSE_ALARMS
            unfamiliar = familiarity < np.quantile(familiarity[usual], alarms - 0.01, method="weibull")
            unfamiliar |= alone < np.quantile(alone[usual], 0.01, method="weibull")
        first, centres = len(self.labeled), unit(self._sums(self.labeled))
        new_topics = find_new_topics(own, self.nodes, new if is_later else new[:0], centres)
        return Survey(places[first:], own, unfamiliar[first:] | new_topics, new_topics, unfamiliar[:first])

    def vectors(self, texts: Sequence[str], profile: Profile) -> np.ndarray:
        chunks = (texts[start : start + CHUNK] for start in range(0, len(texts), CHUNK))
        parts = (self.lexicon(chunk)[1] if self.lexicon else unit(embed(chunk, profile)) for chunk in chunks)
        return np.concatenate([self.nodes[:0], *map(self.space, parts)])

    def _sums(self, labeled: np.ndarray) -> np.ndarray:
        return np.eye(self.labels.max(initial=0) + 1, dtype=np.float32)[self.labels].T @ labeled

    def _nearness(self, places: np.ndarray) -> np.ndarray:
        """Return the mean of each text's cosine to its nearest class centre and to its two nearest labelled texts.

        The labelled texts are the first rows of `places`. Each is compared with the others, and not with itself.
        """
        labeled, rows = places[: len(self.labels)], np.arange(len(self.labels))
        sums = self._sums(labeled)
        to_classes = places @ unit(sums).T
        to_classes[rows, self.labels] = (labeled * unit(sums[self.labels] - labeled)).sum(1)
        cosines = nearest(places, labeled, 3)[0]
        return (to_classes.max(1) + np.concatenate([cosines[rows, 1:], cosines[len(rows) :, :2]]).mean(1)) / 2


def _keys(texts: Sequence[str]) -> np.ndarray:
    return np.array([int.from_bytes(text_key(text)[:7]) for text in texts], np.int64)


PARTS = (NoveltyDetector, Lexicon, Principal)
