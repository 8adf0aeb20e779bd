"""The order in which training sees its rows."""

import numpy as np


def cycle(items: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Return `count` items from passes over `items`, each in a new order."""
    if not count:
        return items[:0]
    return np.concatenate([random.permutation(items) for _ in range(-(-count // len(items)))])[:count]


def balanced_batches(labels: np.ndarray, steps: int, size: int, random: np.random.Generator) -> np.ndarray:
    """Return [steps, size] rows in which every class comes up equally often. Size 0 is one text per class."""
    present = np.unique(labels)
    classes = cycle(present, steps * (size or len(present)), random)
    rows = np.empty_like(classes)
    for c in present:
        rows[classes == c] = cycle(np.flatnonzero(labels == c), int((classes == c).sum()), random)
    return rows.reshape(steps, -1)
