"""Pieces of losses. All but the last three return a value per row, so that a method can weight or mask it."""

import math

from sstc_bench.models.output import Tensor


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """Return the cross-entropy. `target` is a class number per row, or a distribution per row."""
    log_p = logits.log_softmax(1)
    return -(target * log_p).sum(1) if target.dim() == 2 else -log_p.gather(1, target[:, None])[:, 0]


def binary_cross_entropy(logits: Tensor, applies: Tensor) -> Tensor:
    """Return the cross-entropy of several labels, summed over them. `applies` has a 0 or 1 for each logit."""
    return (logits.logaddexp(logits.new_zeros(())) - applies * logits).sum(1)


def kl_divergence(target: Tensor, logits: Tensor) -> Tensor:
    """Return KL(target || softmax(logits))."""
    return target.xlogy(target).sum(1) + cross_entropy(logits, target)


def entropy(logits: Tensor) -> Tensor:
    return cross_entropy(logits, logits.softmax(1))


def sharpen(probabilities: Tensor, temperature: float) -> Tensor:
    """Return p ** (1 / temperature), normalised."""
    return (probabilities.log() / temperature).softmax(1)


def one_hot(labels: Tensor, classes: int) -> Tensor:
    return labels.new_zeros(len(labels), classes).scatter(1, labels[:, None], 1).float()


def bald(passes: Tensor) -> Tensor:
    """Return the entropy of the mean prediction less the mean entropy. `passes` is [passes, texts, classes]."""
    mean = passes.mean(0)
    return passes.xlogy(passes).sum(2).mean(0) - mean.xlogy(mean).sum(1)


def tsa_threshold(schedule: str, progress: float, classes: int) -> float:
    """Return the threshold of UDA's training signal annealing, which rises from 1 / classes to 1."""
    if schedule == "none":
        return math.inf
    share = {"linear": progress, "exp": math.exp(5 * (progress - 1)), "log": 1 - math.exp(-5 * progress)}[schedule]
    return 1 / classes + share * (1 - 1 / classes)


def annealed_loss(logits: Tensor, labels: Tensor, eta: float) -> Tensor:
    """Return the mean cross-entropy of the texts whose true class has a probability of at most `eta`."""
    losses = cross_entropy(logits, labels)
    kept = (-losses).exp() <= eta
    return (losses * kept).sum() / kept.sum().clamp(min=1)


def consistency_loss(guess: Tensor, augmented_logits: Tensor, temperature: float, threshold: float) -> Tensor:
    """Return the mean KL(sharpened guess || augmented). A guess that is not above `threshold` counts as 0."""
    return ((guess.amax(1) > threshold) * kl_divergence(sharpen(guess, temperature), augmented_logits)).mean()
