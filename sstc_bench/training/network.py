"""The base of every network that the loop trains."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.method import Task
from sstc_bench.models import hardware
from sstc_bench.models.encoder import by_length
from sstc_bench.models.output import Output
from sstc_bench.models.states import States
from sstc_bench.profiles import Profile

HEAD_WIDTH = 128


class Network(nn.Module):
    """A head, and prediction in batches. A network of your own writes `read` and `forward`."""

    frozen = depth = 0
    from_scratch = False
    """If so, all of it trains at the head's rate."""
    several_labels = False
    """If so, each logit is the log odds of one label."""

    def __init__(self, profile: Profile, classes: int, width: int) -> None:
        super().__init__()
        self.profile, self.classes, self.width = profile, classes, width
        self.layer_width = width
        """The width of `layer_vectors`."""
        self.head = self.new_head()
        self.pretrained: set[str] = set()
        """The weights that never change, which a saved model need not hold."""

    def rate_of(self, weight: str) -> str:
        """Return the name of the setting that holds the learning rate of the weight with this name."""
        return "head_rate" if self.from_scratch or weight.startswith("head") else "learning_rate"

    def depths(self) -> dict[nn.Parameter, int]:
        """Return how many layers below the head each pretrained weight lies, for layer-wise decay."""
        return {}

    def new_head(self, outputs: int | None = None) -> nn.Module:
        """Make a head: from this network's features to a logit for each class."""
        layers = nn.Linear(self.width, HEAD_WIDTH), nn.Tanh(), nn.Linear(HEAD_WIDTH, outputs or self.classes)
        return nn.Sequential(*layers)

    def read(self, texts: Sequence[str]) -> Sequence[Any]:
        """Return an array for each text, with a row per token: ids, vectors, or a single row."""
        raise NotImplementedError

    def forward(self, states: States) -> Output:
        raise NotImplementedError

    def batch(self, inputs: Sequence[Any], noise: float, random: np.random.Generator | None) -> States:
        """Join inputs into a batch. Noise drops that share of each text's tokens."""
        if noise and random:
            inputs = [drop_tokens(text, noise, random) for text in inputs]
        return States.of(inputs)

    def fit_to(self, task: Task) -> None:
        """Learn from the task what is needed before the first step."""

    def recentre(self, last: bool) -> None:
        """Bring any statistics of the features up to date with the weights. The loop calls it 10 times in a run."""

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Output:
        """Run the network on each text mixed with its partner, here before the first layer."""
        return self(states.mix(partners, weight))

    def layer_vectors(self, states: States) -> list[Tensor]:
        """Return each text's vector after each layer that trains. Without layers, the features."""
        return [self(states).features]

    def predict(self, texts: Sequence[str]) -> Output:
        return self.infer(self.read(texts))

    @torch.no_grad()
    def infer(self, inputs: Sequence[Any], noise: float = 0, random: np.random.Generator | None = None) -> Output:
        """Run the network on every text, with dropout off, in batches of similar length."""
        was_training = self.training
        self.eval()
        batches = list(by_length([len(text) for text in inputs]))
        outputs = [self(self.batch([inputs[i] for i in batch], noise, random)) for batch in batches]
        self.train(was_training)
        order = hardware.to_device(np.argsort(np.concatenate(batches)))
        return Output(*(torch.cat(parts)[order] for parts in zip(*outputs, strict=True)))


def drop_tokens(
    text: np.ndarray, share: float, random: np.random.Generator, first: int = 0, last: int = 0
) -> np.ndarray:
    """Drop a share of a text's tokens, but none of the `first` and `last`."""
    body = np.arange(first, len(text) - last)
    return np.delete(text, random.permutation(body)[: int(share * len(body))], axis=0)
