"""What a person should look at: the rows to label next, groups of unfamiliar rows, and labels that look wrong."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

CLUSTERED_WIDTH, MOST_CANDIDATES = 64, 10_000
MOST_GROUPS = 5
SUSPECT_ODDS = 0.3
"""A label is suspect if its probability is below this share of the likeliest class's."""
UNLIKELY, LIKELY = 0.01, 0.9
"""With several labels: a given label is suspect below the first probability, and a missing one above the second."""


def _clusters(places: np.ndarray, weights: np.ndarray, count: int, seed: int) -> list[np.ndarray]:
    """Cluster by weighted k-means. The heaviest cluster comes first, and in each its most typical rows."""
    points = places[:, :CLUSTERED_WIDTH]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct points than clusters
        found = KMeans(count, max_iter=20, random_state=seed).fit(points, sample_weight=weights)
    fit = weights * np.exp(-4 * np.square(points - found.cluster_centers_[found.labels_]).sum(1))
    order = np.argsort(-fit, kind="stable")
    clusters = [order[found.labels_[order] == number] for number in np.unique(found.labels_)]
    return sorted(clusters, key=lambda rows: -weights[rows].sum())


def doubt(found: np.ndarray) -> np.ndarray:
    """Return how close the two likeliest classes are, from 0 to 1."""
    second, best = np.sort(found, axis=1)[:, -2:].T
    return 1 - (best - second)


def worth_labelling(places: np.ndarray, doubts: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Pick up to `count` rows to label: one from each of that many k-means clusters, weighted towards doubtful rows."""
    candidates = np.sort(np.random.default_rng(seed).permutation(len(places))[: max(MOST_CANDIDATES, count)])
    if not (count := min(count, len(candidates))):
        return candidates[:0]
    clusters = _clusters(places[candidates], doubts[candidates] ** 2 + 1e-4, count, seed)
    firsts, others = [rows[0] for rows in clusters], [row for rows in clusters for row in rows[1:]]
    return candidates[(firsts + others)[:count]]


def groups(places: np.ndarray, seed: int) -> list[np.ndarray]:
    """Return positions in a few groups of like texts."""
    return _clusters(places, np.ones(len(places)), min(MOST_GROUPS, 1 + len(places) // 15), seed) if len(places) else []


def suspects(found: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return whether a model that did not see a text's label finds another class far likelier."""
    return found[np.arange(len(labels)), labels] < SUSPECT_ODDS * found.max(1)


def doubted_labels(found: np.ndarray, applies: np.ndarray) -> np.ndarray:
    """With several labels per text, mark those that look wrongly given or wrongly left out.

    A label's only text is never marked.
    """
    return np.where(applies, (found < UNLIKELY) & (applies.sum(0) > 1), found > LIKELY)
