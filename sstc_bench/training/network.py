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
    """The base of every network that a neural method trains. It has a head, and predicts in batches.

    For a network of your own, write `read` and `forward`, and return it from the method's `make_network`.

    Args:
        profile: The run's profile.
        classes: The number of classes.
        width: The length of the feature vector that the head reads.

    Examples:
        >>> import numpy as np, torch
        >>> from sstc_bench.profiles import get_profile
        >>> from sstc_bench.training import Output
        >>> from sstc_bench.training.network import Network
        >>> class MeanOfBytes(Network):
        ...     from_scratch = True
        ...
        ...     def __init__(self, profile, classes):
        ...         super().__init__(profile, classes, width=16)
        ...         self.table = torch.nn.Embedding(256, 16)
        ...
        ...     def read(self, texts):
        ...         return [np.array(list(text.encode()) or [0]) for text in texts]
        ...
        ...     def forward(self, states):
        ...         features = states.holding(self.table(states.values)).pool()
        ...         return Output(features, self.head(features))
        >>> MeanOfBytes(get_profile("quick"), classes=3).predict(["one text", "another"]).logits.shape
        torch.Size([2, 3])
    """

    frozen = depth = 0
    """How many of the encoder's lower layers are frozen, and how many layers it has in all."""
    from_scratch = False
    """Set it to True if no weight is pretrained. All of them then train at `head_rate`."""
    several_labels = False
    """Whether a text has several labels. Each logit is then the log odds of one label."""

    def __init__(self, profile: Profile, classes: int, width: int) -> None:
        super().__init__()
        self.profile, self.classes, self.width = profile, classes, width
        self.layer_width = width
        """The width of `layer_vectors`."""
        self.head = self.new_head()
        self.pretrained: set[str] = set()
        """The names of the weights that never change, which a saved model need not hold."""

    def rate_of(self, weight: str) -> str:
        """Return the name of the setting that holds a weight's learning rate.

        Args:
            weight: The weight's name, as in `named_parameters()`.
        """
        return "head_rate" if self.from_scratch or weight.startswith("head") else "learning_rate"

    def depths(self) -> dict[nn.Parameter, int]:
        """Return how many layers below the head each pretrained weight lies, for layer-wise decay."""
        return {}

    def new_head(self, outputs: int | None = None) -> nn.Module:
        """Make a classification head that reads this network's features.

        Args:
            outputs: The number of logits. The default is one for each class.
        """
        layers = nn.Linear(self.width, HEAD_WIDTH), nn.Tanh(), nn.Linear(HEAD_WIDTH, outputs or self.classes)
        return nn.Sequential(*layers)

    def read(self, texts: Sequence[str]) -> Sequence[Any]:
        """Turn texts into the network's inputs. Training calls it once for a text, not at every step.

        Args:
            texts: The texts to read.

        Returns:
            An array for each text, with a row per token: its id or its vector. A whole text may be a single row.
        """
        raise NotImplementedError

    def forward(self, states: States) -> Output:
        """Return the features and the logits of a batch.

        Args:
            states: The batch. `values` has the texts' rows end to end, and `lengths` says how many each text has.
        """
        raise NotImplementedError

    def batch(self, inputs: Sequence[Any], noise: float, random: np.random.Generator | None) -> States:
        """Join the inputs of some texts into a batch.

        Args:
            inputs: What `read` returned for those texts.
            noise: The share of each text's tokens to drop.
            random: The generator that picks them. With None, none is dropped.
        """
        if noise and random:
            inputs = [drop_tokens(text, noise, random) for text in inputs]
        return States.of(inputs)

    def fit_to(self, task: Task) -> None:
        """Fit whatever the network needs before its first step, such as the mean of its inputs.

        Args:
            task: The run's task.
        """

    def recentre(self, last: bool) -> None:
        """Update any statistics of the features for the current weights. It is called 10 times in a run.

        Args:
            last: Whether training has ended.
        """

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Output:
        """Run the network on each text interpolated with a partner (mixup). This default mixes the inputs.

        Args:
            states: The batch.
            partners: For each text, the position in the batch of the text to mix it with.
            weight: Each text's own share of its mix.
            layer: The layer after which to mix, for a network that has layers.
        """
        return self(states.mix(partners, weight))

    def layer_vectors(self, states: States) -> list[Tensor]:
        """Return the texts' vectors after each layer that trains. A network without layers returns its features.

        Args:
            states: The batch.
        """
        return [self(states).features]

    def predict(self, texts: Sequence[str]) -> Output:
        """Return the features and the logits of some texts, without dropout or gradient.

        Args:
            texts: The texts, of any number but at least one.
        """
        return self.infer(self.read(texts))

    @torch.no_grad()
    def infer(self, inputs: Sequence[Any], noise: float = 0, random: np.random.Generator | None = None) -> Output:
        """Do as `predict`, for texts that have been read already.

        Args:
            inputs: What `read` returned.
            noise: The share of each text's tokens to drop.
            random: The generator that picks them.
        """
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
