"""Gaussian classes with one covariance, fitted to labelled and unlabelled vectors by expectation-maximisation."""

import numpy as np
import scipy


def discriminant(x: np.ndarray, members: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit linear discriminant analysis. Return the weights and the bias of each class's log odds.

    `x` is centred, `members` holds each row's share in each class, and `total` is the inverse of x's covariance. The
    covariance within the classes differs from that by a term of low rank, so nothing large is inverted again.
    """
    sizes = members.sum(0) + 1e-6
    centres, shares = x.T @ members.astype(x.dtype) / sizes, sizes / len(x)
    solved = total @ centres
    weights = solved @ np.linalg.inv(np.eye(len(sizes)) - shares[:, None] * (centres.T @ solved))
    return weights.astype(x.dtype), np.log((sizes + 1) / len(x)) - (centres * weights).sum(0) / 2


def refine(
    x: np.ndarray, labels: np.ndarray, guesses: np.ndarray, anchor: float, shrinkage: float, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the classes by EM. The labelled rows come first in `x`, and class sizes are estimated.

    `guesses` are the other rows' log odds from another model. Each round adds `anchor` times them to its own.
    """
    mean, classes = x.mean(0), guesses.shape[1]
    x = x - mean
    covariance = (x.T @ x / len(x)).astype(float)
    total = np.linalg.inv(covariance + (shrinkage * covariance.diagonal().mean() + 1e-9) * np.eye(x.shape[1]))
    members = np.eye(classes)[np.append(labels, guesses.argmax(1))]
    for _ in range(rounds):
        weights, bias = discriminant(x, members, total)
        members[len(labels) :] = scipy.special.softmax(x[len(labels) :] @ weights + bias + anchor * guesses, axis=1)
    return weights, bias - mean @ weights
