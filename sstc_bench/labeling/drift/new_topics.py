"""Find the texts of a later file that are on topics which the training file hardly had."""

import numpy as np

from sstc_bench.features.graph import nearest

FEWEST_NEW, AROUND, NEAREST_OLD = 30, 20, 5
NEWNESS = 0.08
"""A text is on a new topic only if the share of new texts around it exceeds the overall share by this much."""
FAR, FARTHER_THAN_ITS_NEIGHBOURS = 0.3, 0.15
"""A text is far from the old texts if its similarity to them is below the first quantile of theirs to each other.

So is one whose similarity, less that of its old neighbours, is below the second.
"""


def find_new_topics(vectors: np.ndarray, old: np.ndarray, new: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Mark the vectors that are surrounded by `new` texts and far from `old` ones. Both are in a random order.

    A class that has merely grown is surrounded by new texts too. But it lies near old ones, and it has grown all
    around its centre, which raises the bar there.
    """
    if (size := min(len(old), len(new))) < FEWEST_NEW:
        return np.zeros(len(vectors), bool)
    old, new = old[: 2 * size], new[: 2 * size]
    both, count = np.vstack([old, new]), min(AROUND, size // 4)
    is_new = np.arange(len(both)) >= len(old)
    around, linked = nearest(vectors, both, count + 1)[1], nearest(both, both, count + 1)[1]

    classes = (both @ centres.T).argmax(1)
    in_class = np.bincount(classes, is_new, len(centres)) / np.bincount(classes, None, len(centres)).clip(min=1)
    bar = NEWNESS + (is_new.mean() + in_class.clip(min=is_new.mean())) / 2
    is_surrounded = is_new[linked[:, 1:]].mean(1)[around].mean(1) > bar[(vectors @ centres.T).argmax(1)]

    def is_low(values: np.ndarray, quantile: float) -> np.ndarray:
        return values[around].mean(1) < np.quantile(values[linked[~is_new]].mean(1), quantile)

    found = nearest(both, old, NEAREST_OLD + 1)  # an old text's nearest is itself
    cosines, neighbours = (np.where(is_new[:, None], each[:, :-1], each[:, 1:]) for each in found)
    nearness = cosines.mean(1)
    is_far = is_low(nearness, FAR) | is_low(nearness - nearness[neighbours].mean(1), FARTHER_THAN_ITS_NEIGHBOURS)
    return is_surrounded & is_far
