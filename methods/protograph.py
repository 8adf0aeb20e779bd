"""Protograph, our own method. docs/methods/protograph.md explains the steps and the guard."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench import Method, Task
from sstc_bench.settings import Count, Positive, Size
from sstc_bench.text import check_encoder, embed
from sstc_methods.cotrain.calibration import best_scale, log_loss

SEARCH_WIDTH, SMOOTH_WIDTH, EMPHASIS = 128, 256, 0.15
WALKS = ((0.9, 4), (0.97, 12))
"""Near and far smoothing: the share that comes from neighbours, and the number of rounds."""
RUNGS = {
    # Weights of a text's own vector, of that in the pool's main directions, and of its near and far smoothings.
    "labelled only": (1.0, 0.0, 0.0, 0.0),
    "light smoothing": (0.0, 0.7, 0.3, 0.0),
    "strong smoothing": (0.0, 0.3, 0.7, 0.0),
    "far smoothing": (0.0, 0.1, 0.2, 0.7),
}
PRIOR = (8.0, 2.0, 1.0, 1.0)
REFINEMENTS, SHRINKAGE = 10, 0.3
DOUBT = 0.1
"""Where the smoothed rungs together earn less than this, the refinement fades with them."""


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)


def nearest(queries: np.ndarray, nodes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's `count` highest cosines, and their nodes.

    They must lie in the `count` groups of nodes with the highest maxima, and a maximum costs far less than a ranking.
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
    """A sparse [queries, nodes] matrix of the nearest nodes, after the first `skip`.

    A link fades to nothing at the next nearest node, so rounding cannot change a prediction by swapping the two.
    """
    from scipy import sparse

    cosines, columns = (found[:, skip:] for found in nearest(queries, nodes, skip + count + 1))
    weights = ((cosines[:, :-1] - cosines[:, -1:]) / 0.01).clip(1e-3, 1)
    starts = np.arange(0, weights.size + 1, count)
    return sparse.csr_matrix((weights.ravel(), columns[:, :-1].ravel(), starts), (len(queries), len(nodes)))


def smooth(graph: Any, own: np.ndarray, neighbours: np.ndarray, share: float) -> np.ndarray:
    return (1 - share) * own + share * (graph @ neighbours) / np.asarray(graph.sum(1))


def fit_prototypes(
    vectors: np.ndarray, labels: np.ndarray, classes: int, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """Class means, refined against each other by ridge regression; and each text's scores were it left out."""
    x, counts = vectors.astype(float), np.bincount(labels, minlength=classes)
    weights, targets = (len(labels) / classes / counts[labels])[:, None], np.eye(classes)[labels] - 1 / classes
    solved = np.linalg.solve(x.T @ (weights * x) + ridge * np.eye(x.shape[1]), (weights * x).T)
    prototypes, leverage = solved @ targets, (x * solved.T).sum(1, keepdims=True)
    return prototypes, (x @ prototypes - leverage * targets) / (1 - leverage)


def trust(losses: np.ndarray, prior: Sequence[float]) -> np.ndarray:
    """The guard: each rung's share is its prior times the likelihood of the left-out labels."""
    odds = np.array(prior) * np.exp(losses.min() - losses)
    return odds / odds.sum()


def skill(scores: np.ndarray, labels: np.ndarray) -> float:
    """Class-balanced accuracy, rescaled so that chance is 0 and no mistake is 1."""
    accuracy = np.average(scores.argmax(1) == labels, weights=1 / np.bincount(labels)[labels])
    chance = 1 / scores.shape[1]
    return max(0.0, float(accuracy - chance) / (1 - chance))


def refine(vectors: np.ndarray, labels: np.ndarray, guesses: np.ndarray, classes: int) -> np.ndarray:
    """EM for Gaussians with one covariance, from guesses for the rows after the labelled ones. The last row is a bias.

    Directions in which a class varies count for little, so a large class that spans several topics holds together.
    """
    from scipy.special import softmax

    x, members = vectors - (mean := vectors.mean(0)), np.eye(classes, dtype=np.float32)[np.append(labels, guesses)]
    total, identity = x.T @ x / len(x), np.eye(x.shape[1], dtype=np.float32)
    for _ in range(REFINEMENTS):
        sizes = members.sum(0).clip(min=1e-6)
        centres = x.T @ members / sizes
        within = total - (centres * sizes / len(x)) @ centres.T
        weights = np.linalg.solve(within + (SHRINKAGE * total.diagonal().mean() + 1e-9) * identity, centres)
        bias = -(centres * weights).sum(0) / 2
        members[len(labels) :] = softmax(x[len(labels) :] @ weights + bias, axis=1)
    return np.vstack([weights, bias - mean @ weights])


def contrast(scores: np.ndarray) -> float:
    return float(np.sqrt(scores.var(1).mean())) + 1e-9


class Protograph(Method):
    """Class prototypes on vectors smoothed over a neighbour graph, as far as the labels bear that out (ours)."""

    name = "protograph"

    neighbors: Size = 15
    ridge: Positive = 1.0
    most_texts: Count = 40_000
    """Unlabelled texts in the graph. A larger pile is sampled, which bounds time and memory."""

    def prepare(self) -> None:
        check_encoder(self.profile)

    def describe(self) -> dict[str, str]:
        return {"trains": "no layer, whatever the profile"}

    def fit(self, task: Task) -> None:
        self.adopt(task.profile)
        labels, classes = task.labeled.labels, len(task.classes)
        rows = np.sort(np.random.default_rng(task.seed).permutation(len(task.unlabeled))[: self.most_texts])
        vectors = unit(embed(task.labeled.texts + [task.unlabeled.texts[row] for row in rows], self.profile))
        self.count = min(self.neighbors, max(3, len(vectors) // classes // 8), len(vectors) - 2) if len(rows) else 0
        parts = [vectors, *(self._build_graph(vectors) if self.count else [])]
        balance = 1 / np.bincount(labels)[labels]
        self.centres = [np.average(part[: len(labels)], 0, balance).astype(np.float32) for part in parts]
        joined = self._joined(parts)

        shares, left_out = self._climb(joined[: len(labels)], labels, classes)
        refined = self._refine(joined, labels, left_out, 1 - shares[0]) if self.count else 0.0

        chosen = dict(zip(RUNGS, shares.round(3).tolist(), strict=False))
        summary = ", ".join(f"{share:.0%} {name}" for name, share in chosen.items() if share >= 0.005)
        task.note(chose=f"{summary}; prototypes refined by {refined:.0%}", shares=chosen, refined=round(refined, 3))
        task.note(trust=round(1 - shares[0], 3), graph_texts=len(vectors) * bool(self.count))

    def _climb(self, labeled: np.ndarray, labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
        """Fit prototypes on each rung and blend them. Returns the rungs' shares and the blend's left-out scores."""
        fits = []
        for weights in list(RUNGS.values())[: len(RUNGS) if self.count else 1]:
            emphasis = np.sqrt(np.repeat([*weights[: len(self.centres)], 1], [*map(len, self.centres), 1]))
            used, model = emphasis > 0, np.zeros((len(emphasis), classes))
            model[used], left_out = fit_prototypes((labeled * emphasis)[:, used], labels, classes, self.ridge)
            scale = best_scale(left_out, labels)
            fits.append((model * emphasis[:, None], left_out, scale, log_loss(scale * left_out, labels)))
        models, left_outs, scales, losses = map(np.array, zip(*fits, strict=True))
        shares = trust(losses, PRIOR[: len(losses)])
        self.prototypes = (shares @ scales * np.tensordot(shares, models, 1)).astype(np.float32)
        return shares, np.tensordot(shares, left_outs, 1)

    def _refine(self, joined: np.ndarray, labels: np.ndarray, left_out: np.ndarray, trusted: float) -> float:
        """Let the unlabelled texts move the prototypes. Returns the share of the model that the guard gives to that."""
        width, scores, moved = len(self.centres[0]), joined @ self.prototypes, np.zeros_like(self.prototypes)
        guesses = scores[len(labels) :].argmax(1)
        moved[[*range(width), -1]] = refine(joined[:, :width], labels, guesses, scores.shape[1])
        refined = joined @ moved
        share = min(skill(left_out, labels), skill(refined[: len(labels)], labels)) ** 2 * min(1, trusted / DOUBT)
        self.prototypes = (1 - share) * self.prototypes + share * moved * contrast(scores) / contrast(refined)
        return float(share)

    def _build_graph(self, vectors: np.ndarray) -> list[np.ndarray]:
        """The training texts in the pool's main directions, and their smoothings."""
        self.mean = vectors.mean(0)
        variances, directions = np.linalg.eigh(np.cov(vectors.T, dtype=np.float32))
        self.directions = directions[:, ::-1][:, :SMOOTH_WIDTH].copy()
        self.emphasis = variances[::-1][:SMOOTH_WIDTH].clip(min=1e-12) ** EMPHASIS
        projected, self.nodes = self._project(vectors)
        graph = links(self.nodes, self.nodes, self.count, skip=1)
        graph, self.smoothed = graph.maximum(graph.T), []
        for share, rounds in WALKS:
            spread = projected
            for _ in range(rounds):
                spread = smooth(graph, projected, spread, share)
            self.smoothed.append(spread)
        return [projected * self.emphasis, *self.smoothed]

    def _project(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        projected = (vectors - self.mean) @ self.directions
        return projected, unit(projected[:, :SEARCH_WIDTH])

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        """Each part is centred on the labelled classes, not on the pool, where a large class would sit at zero."""
        centred = [unit(part - centre) for part, centre in zip(parts, self.centres, strict=True)]
        return np.hstack([*centred, np.ones((len(parts[0]), 1), np.float32)])

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        from scipy.special import softmax

        scores = [self._scores(texts[start : start + 8192]) for start in range(0, len(texts), 8192)]
        return softmax(np.concatenate([np.zeros((0, self.prototypes.shape[1])), *scores]), axis=1)

    def _scores(self, texts: Sequence[str]) -> np.ndarray:
        """A new text borrows from its nearest training texts, never from other new ones."""
        parts = [unit(embed(texts, self.profile))]
        if self.count:
            projected, queries = self._project(parts[0])
            graph = links(queries, self.nodes, self.count)
            walks = zip(self.smoothed, WALKS, strict=True)
            parts += [
                projected * self.emphasis,
                *(smooth(graph, projected, spread, share) for spread, (share, _) in walks),
            ]
        return self._joined(parts) @ self.prototypes
