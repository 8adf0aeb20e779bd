"""The network of every profile: an adapter on the shared inputs, layers that train, or both side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.features.inputs import Inputs, input_width
from sstc_bench.method import Task
from sstc_bench.models import hardware
from sstc_bench.models.output import Output
from sstc_bench.models.states import States
from sstc_bench.profiles import Profile
from sstc_bench.training.adapter import Adapter, drop_features
from sstc_bench.training.head import SolvedHead, solve
from sstc_bench.training.layers import Layers
from sstc_bench.training.network import Network

RADIUS = 6.0  # the length of a feature vector, whatever the encoder's own scale
TOKEN_NOISE = 0.25
"""In a network with both parts, noise drops tokens at this fraction of its rate for features.

A token holds far more information than a feature.
"""


@dataclass(slots=True)
class TextInput:
    """One text as the two parts read it. A part that the network lacks has an empty array."""

    vector: np.ndarray
    tokens: np.ndarray

    def __len__(self) -> int:
        return max(1, len(self.tokens))


class ProfileNetwork(Network):
    """Its features are the adapter's output joined to the layers' vector.

    `quick` has no layers, and `paper` has no adapter. Except in `paper`, every head starts as a logistic regression of
    the labelled texts on those features.
    """

    inputs: Inputs
    solution: tuple[Tensor, Tensor] | None = None
    """That regression's weights and bias."""

    def __init__(self, profile: Profile, classes: int, dropout: float, attention_dropout: float) -> None:
        adapter = Adapter(input_width(profile.readers)) if profile.layer_share < 1 else None
        layers = None
        if profile.trained_layers != 0:
            layers = Layers(
                profile.trained_reader, profile.trained_layers, profile.trained_tokens, dropout, attention_dropout
            )
        super().__init__(profile, classes, sum(part.width for part in (adapter, layers) if part))
        self.adapter, self.layers = adapter, layers
        if layers:
            self.frozen, self.depth, self.layer_width = layers.frozen, layers.depth, layers.width
            self.pretrained = {name for name, weight in self.named_parameters() if not weight.requires_grad}
            self.pretrained |= {name for name, _ in layers.stack.named_buffers("layers.stack")}

    def rate_of(self, weight: str) -> str:
        return "adapter_rate" if self.layers and weight.startswith("adapter.") else super().rate_of(weight)

    def depths(self) -> dict[nn.Parameter, int]:
        return self.layers.depths() if self.layers else {}

    def new_head(self, outputs: int | None = None) -> nn.Module:
        if self.profile.trained_layers is None:
            return super().new_head(outputs)
        head = SolvedHead(self.width, outputs or self.classes)
        if self.solution and outputs in (None, self.classes):
            head.start_at(*self.solution)
        return head

    def fit_to(self, task: Task) -> None:
        """Fit the inputs and the centre, and start the head as a logistic regression. `paper` does none of this."""
        if self.profile.trained_layers is None:
            return
        if self.adapter:
            self.inputs = Inputs(replace(task, profile=self.profile))
        if self.layers:
            self.layers.centre_on([*task.labeled.texts, *task.unlabeled.texts])
        vectors = self.predict(task.labeled.texts).features.cpu().numpy()
        self.solution = solve(vectors, task.labeled.labels, self.classes)
        self.head = self.new_head().to(hardware.device())

    def recentre(self, last: bool) -> None:
        if self.layers:
            self.layers.recentre(last)

    def read(self, texts: Sequence[str]) -> Sequence[TextInput]:
        nothing = [np.zeros(0)] * len(texts)
        vectors = RADIUS * (1 - self.profile.layer_share) ** 0.5 * self.inputs(texts) if self.adapter else nothing
        return list(map(TextInput, vectors, self.layers.read(texts) if self.layers else nothing))

    def batch(self, inputs: Sequence[TextInput], noise: float, random: np.random.Generator | None) -> States:
        """Join inputs into a batch. Noise drops that share of the shared inputs' features, and some tokens."""
        tokens = [text.tokens for text in inputs]
        if self.layers and not self.adapter:
            return self.layers.batch(tokens, noise, random)
        vectors = np.array([text.vector for text in inputs])
        if noise and random:
            drop_features(vectors, noise, random)
        if not self.layers:
            return States(hardware.to_device(vectors), np.ones(len(vectors), int))
        return replace(self.layers.batch(tokens, TOKEN_NOISE * noise, random), vectors=hardware.to_device(vectors))

    def forward(self, states: States) -> Output:
        return self._output(states.vectors, self.layers(states)) if self.layers else self._output(states.values, None)

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Output:
        """Mix the tokens after `layer`, and the shared inputs before the adapter, with the same partners and weight."""
        if not self.layers:
            return super().mixed(states, partners, weight, layer)
        return self._output(states.mixed_vectors(partners, weight), self.layers.mixed(states, partners, weight, layer))

    def layer_vectors(self, states: States) -> list[Tensor]:
        return self.layers.after_each(states) if self.layers else super().layer_vectors(states)

    def _output(self, shared: Tensor | None, trained: Tensor | None) -> Output:
        parts = [self.adapter(shared)] if self.adapter else []
        if trained is not None:
            length = 1.0 if self.profile.trained_layers is None else RADIUS * self.profile.layer_share**0.5
            parts.append(length * trained)
        features = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        return Output(features, self.head(features))


def build_network(profile: Profile, classes: int, dropout: float = 0, attention_dropout: float = 0) -> Network:
    """Make the profile's network on this machine's device. Call its `fit_to` before training it."""
    return ProfileNetwork(profile, classes, dropout, attention_dropout).to(hardware.device())
