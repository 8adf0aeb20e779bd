"""Permutation tests of whether two sets of texts could be random samples of the same texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy

from sstc_bench.features.graph import nearest
from sstc_bench.features.words import MOST_CHARACTERS, WORD

SHUFFLES, MAIN_DIRECTIONS = 500, 16
LEVEL = 0.02


def _subsets(size: int, total: int) -> np.ndarray:
    """Return [1 + SHUFFLES, size] rows: the first `size` of all, and then random sets of as many."""
    random = np.random.default_rng(0)
    return np.array([np.arange(size), *(random.permutation(total)[:size] for _ in range(SHUFFLES))])


def _sums(subsets: np.ndarray, values: Any) -> Any:
    members = np.zeros((len(subsets), values.shape[0]), np.float32)
    np.put_along_axis(members, subsets, 1, axis=1)
    return members @ values


def _shifts(subsets: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return how far each subset's mean lies from that of all rows, with every column standardised."""
    return np.square(_sums(subsets, (values - values.mean(0)) / (values.std(0) + 1e-6))).sum(1)


def _p_value(statistics: Sequence[np.ndarray]) -> float:
    """Return the share of subsets whose most extreme statistic is as rare as that of the first."""
    rarest = scipy.stats.rankdata(-np.array(statistics), "max", axis=1).min(0)
    return float((rarest <= rarest[0]).mean())


def means_differ(first: np.ndarray, second: np.ndarray) -> bool:
    both = np.vstack([first, second])
    return _p_value([_shifts(_subsets(len(first), len(both)), both)]) < LEVEL


def sample_p_value(texts: Sequence[str], vectors: np.ndarray, size: int) -> float:
    """Test whether the first `size` texts could be a random sample of all. `vectors` are in principal components.

    It looks for two usual biases. Texts that were found by searching share a word, and texts that were picked as easy
    lie in dense regions and near each other.
    """
    subsets, main = _subsets(size, len(texts)), vectors[:, :MAIN_DIRECTIONS]
    crowding = nearest(vectors, vectors, min(len(texts), 20))[0].mean(1)
    alone = (crowding, np.linalg.norm(main, axis=1), np.log1p([len(text) for text in texts]))
    cosines = vectors @ vectors.T - 2 * np.eye(len(texts), dtype=np.float32)
    closeness = np.array([cosines[np.ix_(rows, rows)].max(1).mean() for rows in subsets])
    shifts = [_shifts(subsets, values) for values in (main, *(each[:, None] for each in alone))]
    return _p_value([*shifts, closeness, _word_excess(subsets, texts)])


def _word_excess(subsets: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """Return how surprising each subset's three most over-represented words are."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(token_pattern=WORD, binary=True, max_features=3000, dtype=np.float32)
    present = counter.fit_transform([*(text[:MOST_CHARACTERS] for text in texts), "the"])[:-1]
    found, expected = _sums(subsets, present), np.asarray(present.mean(0)) * subsets.shape[1] + 1e-6
    surprise = scipy.special.kl_div(found, expected) * (found > expected)
    return np.sort(surprise, axis=1)[:, -3:].sum(1)
