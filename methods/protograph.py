"""Protograph, our own method. docs/methods/protograph.md explains the steps and the guard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from sstc_bench import Method, Task
from sstc_bench.classifiers import best_scale, contrast, log_loss
from sstc_bench.features import Inputs, check_encoder, links, smooth, unit
from sstc_bench.settings import Count, Positive, Range, Size

SEARCH_WIDTH, SMOOTH_WIDTH, EMPHASIS = 128, 256, 0.15
WALKS = ((0.9, 4), (0.97, 12))
"""Near and far smoothing: the share that comes from neighbours, and the number of rounds."""
RUNGS = {
    # The weights of a text's own vector, of its principal components, and of its near and far smoothings.
    "labelled only": (1.0, 0.0, 0.0, 0.0),
    "light smoothing": (0.0, 0.7, 0.3, 0.0),
    "strong smoothing": (0.0, 0.3, 0.7, 0.0),
    "far smoothing": (0.0, 0.1, 0.2, 0.7),
}
"""A rung is one mix of a text's vectors, from no smoothing to much. Prototypes are fitted on each, and then blended."""
PRIOR = (8.0, 2.0, 1.0, 1.0)
REFINEMENTS, SHRINKAGE = 10, 0.3
UNTESTED_CONTRAST = 1.5
DOUBT = 0.1
"""If the smoothed rungs together get less than this share, the EM refinement is scaled down in proportion."""


def fit_prototypes(
    vectors: np.ndarray, labels: np.ndarray, classes: int, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """Fit class prototypes by class-balanced ridge regression. Also return each text's leave-one-out scores."""
    x, counts = vectors.astype(float), np.bincount(labels, minlength=classes)
    weights, targets = (len(labels) / classes / counts[labels])[:, None], np.eye(classes)[labels] - 1 / classes
    solved = np.linalg.solve(x.T @ (weights * x) + ridge * np.eye(x.shape[1]), (weights * x).T)
    prototypes, leverage = solved @ targets, (x * solved.T).sum(1, keepdims=True)
    return prototypes, (x @ prototypes - leverage * targets) / (1 - leverage)


def trust(losses: np.ndarray, prior: Sequence[float]) -> np.ndarray:
    """Return each rung's share of the blend: its prior times the leave-one-out likelihood of the labels.

    This is the guard that keeps smoothing from being used where it does harm.
    """
    odds = np.array(prior) * np.exp(losses.min() - losses)
    return odds / odds.sum()


def skill(scores: np.ndarray, labels: np.ndarray) -> float:
    """Return class-balanced accuracy, rescaled so that chance is 0 and no mistake is 1."""
    accuracy = np.average(scores.argmax(1) == labels, weights=1 / np.bincount(labels)[labels])
    chance = 1 / scores.shape[1]
    return max(0.0, float(accuracy - chance) / (1 - chance))


def refine(vectors: np.ndarray, labels: np.ndarray, guesses: np.ndarray, classes: int) -> np.ndarray:
    """Fit Gaussians with one covariance by EM, from guesses for the unlabelled rows. The last row is a bias.

    Directions in which a class varies count for little, so a large class that spans several topics holds together.
    """
    x, members = vectors - (mean := vectors.mean(0)), np.eye(classes, dtype=np.float32)[np.append(labels, guesses)]
    total, identity = x.T @ x / len(x), np.eye(x.shape[1], dtype=np.float32)
    for _ in range(REFINEMENTS):
        sizes = members.sum(0).clip(min=1e-6)
        centres = x.T @ members / sizes
        within = total - (centres * sizes / len(x)) @ centres.T
        weights = np.linalg.solve(within + (SHRINKAGE * total.diagonal().mean() + 1e-9) * identity, centres)
        bias = -(centres * weights).sum(0) / 2
        members[len(labels) :] = scipy.special.softmax(x[len(labels) :] @ weights + bias, axis=1)
    return np.vstack([weights, bias - mean @ weights])


class Rung(NamedTuple):
    """Prototypes fitted on one mix of the vectors, and how they do on labelled texts that are left out."""

    prototypes: np.ndarray
    left_out: np.ndarray
    scale: float
    loss: float


def fit_rung(labeled: np.ndarray, emphasis: np.ndarray, labels: np.ndarray, classes: int, ridge: float) -> Rung:
    """Fit one rung. `emphasis` scales each column; the prototypes apply to vectors that are not scaled."""
    used = emphasis > 0
    prototypes = np.zeros((len(emphasis), classes))
    prototypes[used], left_out = fit_prototypes((labeled * emphasis)[:, used], labels, classes, ridge)
    scale = best_scale(left_out, labels)
    return Rung(prototypes * emphasis[:, None], left_out, scale, log_loss(scale * left_out, labels))


class Protograph(Method):
    """Class prototypes on vectors smoothed over a neighbour graph, as far as the labels show that it helps (ours)."""

    name = "protograph"
    version = 2

    neighbors: Size = 15
    """Neighbours of each text in the graph."""
    ridge: Positive = 1.0
    """The penalty of the ridge regression."""
    most_texts: Count = 40_000
    """The most unlabelled texts in the graph. A larger pool is sampled, which bounds time and memory."""

    search_space = {"neighbors": Range(5, 50, log=True), "ridge": Range(0.1, 10.0, log=True)}

    profile_defaults = {"quick": {"neighbors": 13, "ridge": 1.96}, "strong": {"neighbors": 19, "ridge": 1.23}}

    def prepare(self) -> None:
        check_encoder(self.profile)

    def describe(self) -> dict[str, str]:
        return {"trains": "no layer, whatever the profile"}

    def fit(self, task: Task) -> None:
        self.adopt(task.profile)
        labels, classes = task.labeled.labels, len(task.classes)
        rows = np.sort(np.random.default_rng(task.seed).permutation(len(task.unlabeled))[: self.most_texts])
        self.inputs = Inputs(task)
        vectors = self.inputs(task.labeled.texts + [task.unlabeled.texts[row] for row in rows])
        self.count = min(self.neighbors, max(3, len(vectors) // classes // 8), len(vectors) - 2) if len(rows) else 0
        parts = [vectors, *(self._build_graph(vectors) if self.count else [])]
        balance = 1 / np.bincount(labels)[labels]
        self.centres = [np.average(part[: len(labels)], 0, balance).astype(np.float32) for part in parts]
        joined = self._joined(parts)

        shares, left_out = self._climb(joined[: len(labels)], labels, classes)
        refined = self._refine(joined, labels, left_out, 1 - shares[0]) if self.count else 0.0

        if np.bincount(labels).max() == 1:  # no text can be left out, so the labels say nothing of the scale
            self.prototypes *= UNTESTED_CONTRAST / contrast(joined @ self.prototypes)

        chosen = dict(zip(RUNGS, shares.round(3).tolist(), strict=False))
        summary = ", ".join(f"{share:.0%} {name}" for name, share in chosen.items() if share >= 0.005)
        task.note(chose=f"{summary}; prototypes refined by {refined:.0%}", shares=chosen, refined=round(refined, 3))
        task.note(trust=round(1 - shares[0], 3), graph_texts=len(vectors) if self.count else 0)

    def _climb(self, labeled: np.ndarray, labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
        """Fit prototypes on each rung and blend them. Return the rungs' shares and the blend's leave-one-out scores."""
        ladder = list(RUNGS.values()) if self.count else [RUNGS["labelled only"]]
        rungs = [fit_rung(labeled, self._column_weights(mix), labels, classes, self.ridge) for mix in ladder]
        shares = trust(np.array([rung.loss for rung in rungs]), PRIOR[: len(rungs)])

        def blend(values: list[np.ndarray] | list[float]) -> np.ndarray:
            return np.tensordot(shares, values, 1)

        scale = blend([rung.scale for rung in rungs])
        self.prototypes = (scale * blend([rung.prototypes for rung in rungs])).astype(np.float32)
        return shares, blend([rung.left_out for rung in rungs])

    def _column_weights(self, mix: Sequence[float]) -> np.ndarray:
        """Return a scale for each column: the square root of its part's weight in `mix`.

        The last column is the bias.
        """
        by_part = [np.full(len(centre), np.sqrt(weight)) for centre, weight in zip(self.centres, mix, strict=False)]
        return np.concatenate([*by_part, [1.0]])

    def _refine(self, joined: np.ndarray, labels: np.ndarray, left_out: np.ndarray, trusted: float) -> float:
        """Refine the prototypes by EM on the unlabelled texts. Return the refined prototypes' share of the blend."""
        scores, width = joined @ self.prototypes, len(self.centres[0])
        guesses = scores[len(labels) :].argmax(1)
        discriminant = refine(joined[:, :width], labels, guesses, scores.shape[1])
        moved = np.zeros_like(self.prototypes)  # it reads a text's own vector and the bias, and no smoothing
        moved[:width], moved[-1] = discriminant[:-1], discriminant[-1]
        refined = joined @ moved

        weaker_skill = min(skill(left_out, labels), skill(refined[: len(labels)], labels))
        share = weaker_skill**2 * min(1, trusted / DOUBT)
        moved *= contrast(scores) / contrast(refined)
        self.prototypes = (1 - share) * self.prototypes + share * moved
        return float(share)

    def _build_graph(self, vectors: np.ndarray) -> list[np.ndarray]:
        """Build the neighbour graph. Return the training texts' principal components, and their two smoothings."""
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
        """Join the parts, each centred on the labelled classes' mean.

        Centred on the pool, a large class would lie at zero.
        """
        centred = [unit(part - centre) for part, centre in zip(parts, self.centres, strict=True)]
        return np.hstack([*centred, np.ones((len(parts[0]), 1), np.float32)])

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        scores = [self._scores(texts[start : start + 8192]) for start in range(0, len(texts), 8192)]
        return scipy.special.softmax(np.concatenate([np.zeros((0, self.prototypes.shape[1])), *scores]), axis=1)

    def _scores(self, texts: Sequence[str]) -> np.ndarray:
        """Score new texts. Each is smoothed with its nearest training texts, never with other new ones."""
        parts = [self.inputs(texts)]
        if self.count:
            projected, queries = self._project(parts[0])
            graph = links(queries, self.nodes, self.count)
            walks = zip(self.smoothed, WALKS, strict=True)
            smoothed = [smooth(graph, projected, spread, share) for spread, (share, _) in walks]
            parts += [projected * self.emphasis, *smoothed]
        return self._joined(parts) @ self.prototypes
