"""What a network makes of a batch."""

from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor

    from sstc_bench.models.states import States as States
else:
    Tensor = States = Any  # so that a method can annotate with them, and be listed without importing torch


class Output(NamedTuple):
    features: Tensor
    """[texts, width]: the vectors that the head reads."""
    logits: Tensor

    @property
    def probabilities(self) -> Tensor:
        """Without gradient."""
        return self.logits.detach().softmax(1)
