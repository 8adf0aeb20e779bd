"""A Gaussian process on one-hot labels, whose kernel is a weighted sum of the views' inner products.

    Y ~ N(sum_j b_j M_j, sum_v w_v X_v X_v' + w_bias + w_noise I), for each class's column

The M_j are guesses that need no label, such as the scores of class names. The weights maximise the likelihood of the
labels, and the prediction is kernel ridge regression.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

WEIGHING_LABELS, DUAL_LABELS = 600, 3000
BIAS = NOISE = 0.3
"""The prior medians of the bias's and the noise's weights, on a scale where the views' weights sum to 1."""
GUESS_TOTAL, GUESS_SPREAD = 0.25, 0.1
ROUNDING = 1e-3
"""Added to a Gram matrix's diagonal, so that float32 leaves it positive definite."""
Fit = tuple[list[Any], np.ndarray, np.ndarray]


class Weights(NamedTuple):
    views: np.ndarray
    bias: float
    noise: float
    guesses: np.ndarray


def centred_labels(labels: np.ndarray, classes: int) -> np.ndarray:
    """Return one-hot rows that sum to 0. With balanced classes, each of `classes - 1` free columns has variance 1.

    Several labels per text give columns with a mean of 0, and a variance of 1 over them all.
    """
    if labels.ndim == 2:
        centred = labels - labels.mean(0)
        return centred / (centred.std() or 1)
    return (np.eye(classes)[labels] - 1 / classes) * np.sqrt(classes)


def _gram(view: np.ndarray) -> np.ndarray:
    return view @ view.T + ROUNDING * np.eye(len(view))


def _inverse(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the inverse of a positive definite matrix, and the log of its determinant."""
    factor = scipy.linalg.cho_factor(matrix, check_finite=False)
    inverse = scipy.linalg.cho_solve(factor, np.eye(len(matrix)), check_finite=False)
    return inverse, 2 * np.log(factor[0].diagonal()).sum()


def guess_weights(inverse: np.ndarray, guesses: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit the guesses' weights, none below 0, by generalised least squares. Also return their prior's penalty."""
    if not len(guesses):
        return np.zeros(0), 0.0
    flat, solved = guesses.reshape(len(guesses), -1), (inverse @ guesses).reshape(len(guesses), -1)
    expected = GUESS_TOTAL / len(guesses)
    root = np.linalg.cholesky(flat @ solved.T + np.eye(len(guesses)) / GUESS_SPREAD**2)
    target = np.linalg.solve(root, solved @ targets.ravel() + expected / GUESS_SPREAD**2)
    weights, _ = scipy.optimize.nnls(root.T, target)
    return weights, float((((weights - expected) / GUESS_SPREAD) ** 2).sum() / 2)


def surprise(kernels: np.ndarray, weights: np.ndarray, guesses: np.ndarray, targets: np.ndarray) -> tuple[Any, ...]:
    """Return the labels' negative log likelihood up to a constant, its gradient in the log weights, and the best b."""
    inverse, log_determinant = _inverse(np.tensordot(weights, kernels, 1))
    best, penalty = guess_weights(inverse, guesses, targets)
    residuals, free = targets - np.tensordot(best, guesses, 1), targets.shape[1] - 1
    solved = inverse @ residuals
    value = (residuals * solved).sum() / 2 + free * log_determinant / 2 + penalty
    return value, weights * np.tensordot(kernels, free * inverse - solved @ solved.T, 2) / 2, best


def weigh(
    views: Sequence[np.ndarray],
    guesses: np.ndarray,
    targets: np.ndarray,
    spread: float,
    prior: np.ndarray | None = None,
) -> Weights:
    """Return the most probable weights. Each view's log weight has a normal prior with standard deviation `spread`.

    The priors' medians are `prior`, or else equal. `guesses` is [guesses, labelled texts, classes]. The cost is cubic
    in the labelled texts, so at most WEIGHING_LABELS of them are used.
    """
    rows = np.random.default_rng(0).permutation(len(targets))[:WEIGHING_LABELS]
    kernels = np.stack([*(_gram(view[rows]) for view in views), np.ones((len(rows),) * 2), np.eye(len(rows))])
    sample = guesses[:, rows].astype(float), targets[rows]
    centre = np.log([*([1 / len(views)] * len(views) if prior is None else prior), BIAS, NOISE])
    spreads = np.array([*[spread] * len(views), 1, 1])

    def cost(z: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope, _ = surprise(kernels, np.exp(centre + spreads * z), *sample)
        return value + z @ z / 2, spreads * slope + z

    options = {"method": "L-BFGS-B", "bounds": [(-5, 5)] * len(centre), "options": {"maxiter": 40, "ftol": 1e-6}}
    found = scipy.optimize.minimize(cost, np.zeros(len(centre)), jac=True, **options)
    weights = np.exp(centre + spreads * found.x)
    return Weights(weights[:-2], weights[-2], weights[-1], surprise(kernels, weights, *sample)[2])


def regress(views: Sequence[np.ndarray], weights: Weights, residuals: np.ndarray, counts: np.ndarray) -> Fit:
    """Return each view's coefficients, the intercept, and each row's leave-one-out error.

    `counts` are the rows' weights.
    """
    if len(residuals) > DUAL_LABELS:
        return _regress_primal(views, weights, residuals, counts)
    kernel = sum(weight * _gram(view) for weight, view in zip(weights.views, views, strict=True))
    inverse, _ = _inverse(kernel + weights.bias + np.diag(weights.noise / counts))
    solved = inverse @ residuals
    coefficients = [np.float32(weight * (view.T @ solved)) for weight, view in zip(weights.views, views, strict=True)]
    return coefficients, weights.bias * solved.sum(0), solved / inverse.diagonal()[:, None]


def _regress_primal(views: Sequence[np.ndarray], weights: Weights, residuals: np.ndarray, counts: np.ndarray) -> Fit:
    """Do `regress` in time that is linear in the labels."""
    roots = np.sqrt(weights.views).astype(np.float32)
    ones = np.full((len(residuals), 1), np.sqrt(weights.bias), np.float32)
    x = np.hstack([*(root * view for root, view in zip(roots, views, strict=True)), ones])
    x *= (scale := np.sqrt(counts, dtype=np.float32)[:, None])
    residuals = scale * residuals
    inverse, _ = _inverse(_gram(x.T) + weights.noise * np.eye(x.shape[1]))
    solved = (inverse @ (x.T @ residuals.astype(np.float32))).astype(np.float32)
    leverage = ((x @ inverse.astype(np.float32)) * x).sum(1, keepdims=True)
    *parts, bias = np.split(solved, np.cumsum([view.shape[1] for view in views]))
    coefficients = [root * part for root, part in zip(roots, parts, strict=True)]
    return (
        coefficients,
        np.sqrt(weights.bias) * bias[0],
        (residuals - x @ solved) / scale / (1 - leverage).clip(min=1e-3),
    )
