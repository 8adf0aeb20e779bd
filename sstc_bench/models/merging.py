"""Shorten a long text's token states by merging neighbours, so that later layers see all of it at a bounded cost."""

import numpy as np


def merge_tokens(states: np.ndarray, most: int, first: int, last: int) -> np.ndarray:
    """Return about `most` vectors for a text's [tokens, width] states. A shorter text stays as it is.

    The `first` and `last` tokens, such as special ones and a template's, are kept. The others are divided into runs of
    nearly equal length, and each run becomes its mean. A mean is shorter than the vectors that the next layer is used
    to, so it is scaled to its tokens' mean norm.
    """
    body = states[first : len(states) - last].astype(np.float32)
    runs = max(most - first - last, most // 2)  # a long template still leaves room for the text
    if len(body) <= runs:
        return states
    edges = np.arange(runs + 1) * len(body) // runs
    sums = np.add.reduceat(body, edges[:-1])
    norms = np.add.reduceat(np.linalg.norm(body, axis=1), edges[:-1]) / np.diff(edges)
    merged = sums * (norms / np.linalg.norm(sums, axis=1).clip(min=1e-9))[:, None]
    return np.concatenate([states[:first], merged.astype(states.dtype), states[len(states) - last :]])
