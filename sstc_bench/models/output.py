"""The output of a network for a batch of texts."""

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor

    from sstc_bench.models.states import States as States
else:
    Tensor = States = Any  # so that a method can annotate with them, and be listed without importing torch


class Output(NamedTuple):
    """A network's output for a batch, as `Step.forward` and `Step.guess` return it.

    Examples:
        >>> import torch
        >>> from sstc_bench.training import Output
        >>> Output(features=torch.ones(1, 8), logits=torch.zeros(1, 2)).probabilities
        tensor([[0.5000, 0.5000]])
    """

    features: Tensor
    """The vectors that the head reads, [texts, width]. The width is `network.width`."""
    logits: Tensor
    """The head's output, [texts, classes]."""

    @property
    def probabilities(self) -> Tensor:
        """The softmax of the logits, without gradient."""
        return self.logits.detach().softmax(1)
