"""The networks of the profiles: a frozen trunk whose output is cached per text, and a top that trains."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench import features
from sstc_bench.features.inputs import Inputs, input_width
from sstc_bench.features.views import sample_texts
from sstc_bench.method import Task
from sstc_bench.models import hardware
from sstc_bench.models.encoder import load_stack
from sstc_bench.models.generic import GenericStack
from sstc_bench.models.output import Output
from sstc_bench.models.pooling import Pooler
from sstc_bench.models.states import States
from sstc_bench.models.tokens import Tokenizer
from sstc_bench.profiles import Profile
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, texts_digest
from sstc_bench.training.head import SolvedHead, solve
from sstc_bench.training.network import Network, drop_tokens

RANK = 32
RADIUS = 6.0  # of the sphere on which vectors lie, whatever the encoder's own scale
CENTRING_TEXTS, TRACKING_TEXTS = 1000, 64
"""How many training texts place the origin: before and after training, and during it."""


class SolvedNetwork(Network):
    """A network whose heads start at the labels' own solution: a logistic regression on its features."""

    solution: tuple[Tensor, Tensor] | None = None
    """That regression's weights and bias."""

    def new_head(self, outputs: int | None = None) -> nn.Module:
        head = SolvedHead(self.width, outputs or self.classes)
        if self.solution and outputs in (None, self.classes):
            head.start_at(*self.solution)
        return head

    def start_at_solution(self, task: Task) -> None:
        vectors = self.predict(task.labeled.texts).features.cpu().numpy()
        self.solution = solve(vectors, task.labeled.labels, self.classes)
        self.head = self.new_head().to(hardware.device())


class AdapterNetwork(SolvedNetwork):
    """`quick` and `strong`: on the shared inputs, an adapter that scales each feature and adds a change of low rank.

    Noise is feature dropout.
    """

    inputs: Inputs

    def __init__(self, profile: Profile, classes: int) -> None:
        super().__init__(profile, classes, width := input_width(profile.readers))
        self.gain = nn.Parameter(torch.ones(width))
        self.down, self.up = nn.Linear(width, RANK, bias=False), nn.Linear(RANK, width)
        nn.init.zeros_(self.up.weight)
        nn.init.zeros_(self.up.bias)

    def fit_to(self, task: Task) -> None:
        self.inputs = Inputs(replace(task, profile=self.profile))
        self.start_at_solution(task)

    def read(self, texts: Sequence[str]) -> Sequence[np.ndarray]:
        return list(RADIUS * self.inputs(texts)[:, None])

    def batch(self, inputs: Sequence[np.ndarray], noise: float, random: np.random.Generator | None) -> States:
        vectors = np.concatenate(inputs)
        if noise and random:
            dropped = min(255, round(256 * noise))  # a random byte for each feature costs far less than a float
            kept = random.bit_generator.random_raw(-(-vectors.size // 8)).view(np.uint8)[: vectors.size] >= dropped
            vectors *= kept.reshape(vectors.shape)
            vectors *= 256 / (256 - dropped)
        return States(hardware.to_device(vectors), np.ones(len(vectors), int))

    def forward(self, states: States) -> Output:
        vectors = torch.addcmul(self.up(self.down(states.values)), self.gain, states.values)
        return Output(vectors, self.head(vectors))


class LayersNetwork(SolvedNetwork):
    """`laptop`: the top layers, on cached token states. `paper`: all layers, on token ids. Noise drops tokens."""

    centre: Tensor

    def __init__(self, profile: Profile, classes: int, dropout: float, attention_dropout: float) -> None:
        stack, tokenizer = load_stack(profile.encoder), Tokenizer(profile.reader)
        probe = States.of([np.array(ids) for ids in tokenizer(["a short text", "and one that is a little longer"])])
        stack.to(hardware.device())
        depth = len(stack.layers)
        frozen = max(0, depth - (profile.trained_layers or depth))
        if isinstance(stack, GenericStack):
            stack.check_splits(probe, frozen, profile.encoder)
        pooler = Pooler(tokenizer, normalize=False).to(hardware.device())
        super().__init__(profile, classes, pooler(stack.embed(probe)).shape[1])
        self.stack, self.tokenizer, self.pooler, self.frozen, self.depth = stack, tokenizer, pooler, frozen, depth
        self.register_buffer("centre", torch.zeros(self.width))
        self.whole = profile.trained_layers is None
        self.spherical = not self.whole  # the paper's network reads its vectors as they come
        self.centring_texts: list[str] = []
        stack.dropout, stack.attention_dropout = dropout, attention_dropout
        stack.requires_grad_(self.whole)
        for layer in list(stack.layers)[frozen:]:
            layer.requires_grad_(True)
        self.pretrained = {name for name, weight in self.named_parameters() if not weight.requires_grad}
        self.pretrained |= {name for name, _ in stack.named_buffers("stack")}

    def read(self, texts: Sequence[str]) -> Sequence[np.ndarray]:
        if self.whole:
            return [np.array(ids) for ids in self.tokenizer(texts)]
        return features.token_states(texts, self.profile, self.frozen)

    def new_head(self, outputs: int | None = None) -> nn.Module:
        is_papers = self.profile.trained_layers is None
        return Network.new_head(self, outputs) if is_papers else super().new_head(outputs)

    def fit_to(self, task: Task) -> None:
        """Put the origin at the mean of the training texts, and solve the labels. The paper's network does neither."""
        if self.spherical:
            texts = self.centring_texts = sample_texts([*task.labeled.texts, *task.unlabeled.texts], CENTRING_TEXTS)
            name = digest(self.profile.reader.cache_name(self.frozen, False), texts_digest(texts))
            self.centre.copy_(torch.tensor(cache.remember(f"centre-{name}", lambda: self._mean(texts))))
            self.start_at_solution(task)

    def recentre(self, last: bool) -> None:
        """Put the origin back at the mean of the training texts.

        Training shifts all vectors alike, by up to half of their length. About a fixed origin that favours one
        class, and pseudo-labels then hand it the whole pool.
        """
        if texts := self.centring_texts[: None if last else TRACKING_TEXTS]:
            self.centre.copy_(torch.tensor(self._mean(texts)))
        if last:  # a trained network must not carry users' texts into a pickle
            self.centring_texts = []

    def _mean(self, texts: Sequence[str]) -> np.ndarray:
        self.spherical = False
        mean = self.predict(texts).features.mean(0)
        self.spherical = True
        return mean.cpu().numpy()

    def batch(self, inputs: Sequence[np.ndarray], noise: float, random: np.random.Generator | None) -> States:
        if noise and random:
            kept = self.tokenizer.opening, len(self.tokenizer.after)  # special tokens, the prefix and the template
            inputs = [drop_tokens(text, noise, random, *kept) for text in inputs]
        states = States.of(inputs)
        return states if self.whole else states.holding(states.values.to(hardware.dtype()))

    def forward(self, states: States) -> Output:
        with hardware.autocast():
            states = self.stack.run(self._enter(states), self.frozen, self.depth)
        return self._leave(states)

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Output:
        with hardware.autocast():
            states = self.stack.run(self._enter(states), self.frozen, layer)
            states = states.mix(partners, weight, align_ends=(self.pooler.anchor or 0) < 0)
            states = self.stack.run(states, layer, self.depth)
        return self._leave(states)

    def layer_vectors(self, states: States) -> list[Tensor]:
        states, vectors = self._enter(states), []
        for layer in range(self.frozen, self.depth):
            with hardware.autocast():
                states = self.stack.run(states, layer, layer + 1)
            vectors.append(self.pooler(states))
        return vectors

    def _enter(self, states: States) -> States:
        return self.stack.embed(states) if self.whole else states

    def _leave(self, states: States) -> Output:
        vectors = self.pooler(states)
        if self.spherical:
            vectors = nn.functional.normalize(vectors - self.centre) * RADIUS
        return Output(vectors, self.head(vectors))


def build_network(profile: Profile, classes: int, dropout: float = 0, attention_dropout: float = 0) -> Network:
    if profile.trained_layers == 0:
        return AdapterNetwork(profile, classes).to(hardware.device())
    return LayersNetwork(profile, classes, dropout, attention_dropout).to(hardware.device())
