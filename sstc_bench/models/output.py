"""What a network makes of a batch."""

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor
else:
    Tensor = Any  # so that a method can annotate with it, and be listed without importing torch


class Output(NamedTuple):
    features: Tensor
    """[texts, width]: the vectors that the head reads."""
    logits: Tensor

    @property
    def probabilities(self) -> Tensor:
        """Without gradient."""
        return self.logits.detach().softmax(1)
