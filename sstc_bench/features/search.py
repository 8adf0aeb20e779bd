"""Approximate nearest neighbours, in time that grows with the number of texts and not with its square."""

from typing import Any

import numpy as np

CELL_SIZE, PROBES = 512, 8
ROUNDS, SAMPLE_PER_CELL = 4, 32
CHUNK = 32_768


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)


def _closeness(queries: Any, points: Any) -> np.ndarray:
    """Return [queries, points] scores that fall as the Euclidean distance rises. They compare within a row."""
    from sklearn.utils.extmath import row_norms

    return _dense(queries @ points.T) - row_norms(points, squared=True) / 2


def _top(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    import torch

    values, places = torch.from_numpy(scores).topk(min(count, scores.shape[1]))
    return values.numpy(), places.numpy()


def _nearest_centres(points: Any, centres: np.ndarray, count: int) -> np.ndarray:
    starts = range(0, points.shape[0], CHUNK)
    return np.concatenate([_top(_closeness(points[i : i + CHUNK], centres), count)[1] for i in starts])


def _k_means(points: Any, cells: int) -> np.ndarray:
    """Run a few of Lloyd's rounds on a sample. The cells need only be rough."""
    sample = points[np.random.default_rng(0).permutation(points.shape[0])[: cells * SAMPLE_PER_CELL]]
    centres = _dense(sample[:cells]).copy()
    for _ in range(ROUNDS):
        owners = _nearest_centres(sample, centres, 1)[:, 0]
        for cell in np.unique(owners):
            centres[cell] = np.asarray(sample[owners == cell].mean(0)).ravel()
    return centres


class NeighbourIndex:
    """An inverted-file index: dense or sparse points, in k-means cells of about CELL_SIZE points.

    A query searches its PROBES nearest cells. With up to CELL_SIZE * PROBES points that is all of them, and the search
    is exact.
    """

    def __init__(self, points: Any) -> None:
        self.points = points.astype(np.float32)
        self.centres = _k_means(self.points, -(-points.shape[0] // CELL_SIZE))
        self.cells = _nearest_centres(self.points, self.centres, 1)[:, 0]

    def search(self, queries: Any, count: int) -> np.ndarray:
        """Return [queries, count] rows of the points, the nearest first."""
        queries, count = queries.astype(np.float32), min(count, len(self.cells))
        found = [self._search(queries[i : i + CHUNK], count) for i in range(0, queries.shape[0], CHUNK)]
        return np.concatenate([np.zeros((0, count), int), *found])

    def _search(self, queries: Any, count: int) -> np.ndarray:
        probed = _nearest_centres(queries, self.centres, PROBES)
        scores = np.full((*probed.shape, count), -np.inf, np.float32)
        rows = np.zeros(scores.shape, np.int32)
        for cell in np.intersect1d(probed, self.cells):
            members, (askers, probe) = np.flatnonzero(self.cells == cell), np.nonzero(probed == cell)
            best, places = _top(_closeness(queries[askers], self.points[members]), count)
            scores[askers, probe, : best.shape[1]], rows[askers, probe, : best.shape[1]] = best, members[places]
        best, places = _top(scores.reshape(len(scores), -1), count)
        found = np.take_along_axis(rows.reshape(len(rows), -1), places, 1)
        for query in np.flatnonzero(np.isinf(best[:, -1])):  # its cells hold too few points
            found[query] = _top(_closeness(queries[[query]], self.points), count)[1][0]
        return found
