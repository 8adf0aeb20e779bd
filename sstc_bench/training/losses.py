"""Loss functions. Most return a value per text, so that a method can weight or mask it before averaging."""

import math

from sstc_bench.models.output import Tensor


def cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """Return each text's cross-entropy, in nats.

    Args:
        logits: The network's logits, [texts, classes].
        target: A class number for each text, or a distribution over the classes for each.

    Examples:
        >>> import torch
        >>> from sstc_bench.training import cross_entropy
        >>> cross_entropy(torch.zeros(1, 2), torch.tensor([0]))  # log 2
        tensor([0.6931])
    """
    log_p = logits.log_softmax(1)
    return -(target * log_p).sum(1) if target.dim() == 2 else -log_p.gather(1, target[:, None])[:, 0]


def binary_cross_entropy(logits: Tensor, applies: Tensor) -> Tensor:
    """Return the cross-entropy of several labels, summed over them. `applies` has a 0 or 1 for each logit."""
    return (logits.logaddexp(logits.new_zeros(())) - applies * logits).sum(1)


def kl_divergence(target: Tensor, logits: Tensor) -> Tensor:
    """Return each text's KL(target || softmax(logits)), in nats.

    Args:
        target: The distributions to match, [texts, classes].
        logits: The network's logits, of the same shape.

    Examples:
        >>> import torch
        >>> from sstc_bench.training import kl_divergence
        >>> kl_divergence(torch.tensor([[1.0, 0.0], [0.5, 0.5]]), torch.zeros(2, 2))
        tensor([0.6931, 0.0000])
    """
    return target.xlogy(target).sum(1) + cross_entropy(logits, target)


def entropy(logits: Tensor) -> Tensor:
    """Return the entropy of each text's predicted distribution, in nats.

    Args:
        logits: The network's logits, [texts, classes].

    Examples:
        >>> import torch
        >>> from sstc_bench.training import entropy
        >>> entropy(torch.zeros(1, 4))  # log 4
        tensor([1.3863])
    """
    return cross_entropy(logits, logits.softmax(1))


def sharpen(probabilities: Tensor, temperature: float) -> Tensor:
    """Raise probabilities to the power 1 / temperature, and normalise each row.

    Args:
        probabilities: A distribution for each text, [texts, classes].
        temperature: Below 1, it makes the likeliest class likelier still.

    Examples:
        >>> import torch
        >>> from sstc_bench.training import sharpen
        >>> sharpen(torch.tensor([[0.75, 0.25]]), 0.5)
        tensor([[0.9000, 0.1000]])
    """
    return (probabilities.log() / temperature).softmax(1)


def one_hot(labels: Tensor, classes: int) -> Tensor:
    """Turn class numbers into distributions, [texts, classes].

    Args:
        labels: A class number for each text.
        classes: The number of classes.

    Examples:
        >>> import torch
        >>> from sstc_bench.training import one_hot
        >>> one_hot(torch.tensor([2]), 3)
        tensor([[0., 0., 1.]])
    """
    return labels.new_zeros(len(labels), classes).scatter(1, labels[:, None], 1).float()


def bald(passes: Tensor) -> Tensor:
    """Return how much several predictions of each text disagree, in nats (BALD).

    It is the entropy of the mean prediction, less the mean of the predictions' entropies.

    Args:
        passes: Probabilities from several passes with dropout or noise, [passes, texts, classes].

    Examples:
        >>> import torch
        >>> from sstc_bench.training import bald
        >>> bald(torch.tensor([[[1.0, 0.0]], [[0.0, 1.0]]]))  # two sure passes that disagree
        tensor([0.6931])
    """
    mean = passes.mean(0)
    return passes.xlogy(passes).sum(2).mean(0) - mean.xlogy(mean).sum(1)


def tsa_threshold(schedule: str, progress: float, classes: int) -> float:
    """Return the threshold of UDA's training signal annealing, which rises from 1 / classes to 1.

    Args:
        schedule: "linear", "exp" (rises late), "log" (rises early), or "none" for an infinite threshold.
        progress: The share of the run that is done, as in `step.progress`.
        classes: The number of classes.

    Examples:
        >>> from sstc_bench.training import tsa_threshold
        >>> tsa_threshold("linear", 0.5, 2)
        0.75
    """
    if schedule == "none":
        return math.inf
    share = {"linear": progress, "exp": math.exp(5 * (progress - 1)), "log": 1 - math.exp(-5 * progress)}[schedule]
    return 1 / classes + share * (1 - 1 / classes)


def annealed_loss(logits: Tensor, labels: Tensor, eta: float) -> Tensor:
    """Return the mean cross-entropy of the texts that the network has not learned yet, as one number.

    Args:
        logits: The network's logits, [texts, classes].
        labels: Each text's true class.
        eta: A text is left out if its true class has a higher probability. `tsa_threshold` gives UDA's.

    Examples:
        >>> import torch
        >>> from sstc_bench.training import annealed_loss
        >>> annealed_loss(torch.tensor([[9.0, 0.0], [0.0, 0.0]]), torch.tensor([0, 0]), 0.9)  # the second text alone
        tensor(0.6931)
    """
    losses = cross_entropy(logits, labels)
    kept = (-losses).exp() <= eta
    return (losses * kept).sum() / kept.sum().clamp(min=1)


def consistency_loss(guess: Tensor, augmented_logits: Tensor, temperature: float, threshold: float) -> Tensor:
    """Return UDA's consistency loss, the mean KL(sharpened guess || prediction), as one number.

    Args:
        guess: The probabilities of the original texts, [texts, classes].
        augmented_logits: The logits of their augmented versions.
        temperature: The temperature that sharpens the guesses.
        threshold: A text adds 0 to the mean unless its highest probability is above this.

    Examples:
        >>> import torch
        >>> from sstc_bench.training import consistency_loss
        >>> consistency_loss(torch.tensor([[1.0, 0.0], [0.6, 0.4]]), torch.zeros(2, 2), 1.0, 0.8)  # (log 2 + 0) / 2
        tensor(0.3466)
    """
    return ((guess.amax(1) > threshold) * kl_divergence(sharpen(guess, temperature), augmented_logits)).mean()
