"""The graph of each text's nearest neighbours."""

from typing import Any

import numpy as np
import scipy


def nearest(queries: np.ndarray, nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each query's `count` highest cosines, and the positions of those nodes.

    For speed, nodes are split into groups, and only the `count` groups with the highest maxima are ranked. The result
    is exact, since the best nodes must lie in those groups.
    """
    import torch

    size = max(1, int(np.sqrt(len(nodes) / count)))
    groups, targets, found = -(-len(nodes) // size), torch.from_numpy(np.ascontiguousarray(nodes.T)), []
    padded = torch.full((256, size * groups), -torch.inf, dtype=targets.dtype)
    for part in torch.from_numpy(queries).split(len(padded)):
        torch.mm(part, targets, out=padded[: len(part), : len(nodes)])
        best = padded[: len(part)].view(-1, size, groups).amax(1).topk(count).indices
        columns = (best[:, :, None] + groups * torch.arange(size)).flatten(1)
        cosines, places = padded.gather(1, columns).topk(count)
        found.append((cosines, columns.gather(1, places)))
    cosines, columns = (torch.cat(parts) for parts in zip(*found, strict=True))
    return cosines.numpy(), columns.numpy()


def links(queries: np.ndarray, nodes: np.ndarray, count: int, skip: int = 0) -> Any:
    """Return a sparse matrix [queries, nodes] that links each query to its nearest nodes, after the first `skip`.

    A link's weight falls towards zero as its cosine nears that of the first node left out. So if rounding swaps the
    two, the prediction hardly changes.
    """
    cosines, columns = (found[:, skip:] for found in nearest(queries, nodes, skip + count + 1))
    weights = ((cosines[:, :-1] - cosines[:, -1:]) / 0.01).clip(1e-3, 1)
    starts = np.arange(0, weights.size + 1, count)
    return scipy.sparse.csr_matrix((weights.ravel(), columns[:, :-1].ravel(), starts), (len(queries), len(nodes)))


def smooth(graph: Any, own: np.ndarray, neighbours: np.ndarray, share: float) -> np.ndarray:
    return (1 - share) * own + share * (graph @ neighbours) / np.asarray(graph.sum(1))
