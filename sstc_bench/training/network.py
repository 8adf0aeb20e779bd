"""The one network: a frozen trunk whose output is cached per text, and a top that trains."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.profiles import Profile
from sstc_bench.text import features, hardware
from sstc_bench.text.encoder import by_length, load_stack
from sstc_bench.text.generic import GenericStack
from sstc_bench.text.states import States
from sstc_bench.text.tokens import Tokenizer
from sstc_bench.training.step import Output

HEAD_WIDTH = 128
RADIUS = 6.0  # of the sphere on which vectors lie, whatever the encoder's own scale


class Network(nn.Module):
    """What all profiles share: the head, and prediction. `read` turns texts into the inputs of the top."""

    frozen = depth = 0
    centre: Tensor

    def __init__(self, profile: Profile, classes: int, width: int) -> None:
        super().__init__()
        self.profile, self.classes = profile, classes
        self.head = nn.Sequential(nn.Linear(width, HEAD_WIDTH), nn.Tanh(), nn.Linear(HEAD_WIDTH, classes))
        self.register_buffer("centre", torch.zeros(width))

    def read(self, texts: Sequence[str]) -> Sequence[np.ndarray]:
        raise NotImplementedError

    def batch(self, inputs: Sequence[np.ndarray], noise: float, random: np.random.Generator | None) -> States:
        raise NotImplementedError

    def centre_on(self, inputs: Sequence[np.ndarray]) -> None:
        """Put the origin at the mean of these texts' vectors."""
        raise NotImplementedError

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Output:
        raise NotImplementedError

    def on_sphere(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors - self.centre) * RADIUS

    @torch.no_grad()
    def infer(self, inputs: Sequence[np.ndarray]) -> Output:
        """Every text, with dropout off, in batches of similar length."""
        was_training = self.training
        self.eval()
        batches = list(by_length([len(text) for text in inputs]))
        outputs = [self(self.batch([inputs[i] for i in batch], 0, None)) for batch in batches]
        self.train(was_training)
        order = hardware.to_device(torch.from_numpy(np.argsort(np.concatenate(batches))))
        return Output(*(torch.cat(parts)[order] for parts in zip(*outputs, strict=True)))


class AdapterNetwork(Network):
    """`quick`: a linear layer, started at the identity, on pooled vectors. Noise is feature dropout."""

    def __init__(self, profile: Profile, classes: int) -> None:
        width = features.embed([""], profile).shape[1]
        super().__init__(profile, classes, width)
        self.adapter = nn.Linear(width, width)
        nn.init.eye_(self.adapter.weight)
        nn.init.zeros_(self.adapter.bias)

    def read(self, texts: Sequence[str]) -> Sequence[np.ndarray]:
        return list(features.embed(texts, self.profile)[:, None])

    def centre_on(self, inputs: Sequence[np.ndarray]) -> None:
        self.centre.copy_(States.of(inputs).values.mean(0))

    def batch(self, inputs: Sequence[np.ndarray], noise: float, random: np.random.Generator | None) -> States:
        states = States.of(inputs)
        vectors = self.on_sphere(states.values)
        if noise and random:
            kept = random.random(vectors.shape, dtype=np.float32) >= noise
            vectors = vectors * hardware.to_device(torch.from_numpy(kept)) / (1 - noise)
        return states.holding(vectors)

    def forward(self, states: States) -> Output:
        vectors = self.adapter(states.values)
        return Output(vectors, self.head(vectors))

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Output:
        return self(states.mix(partners, weight))


class LayersNetwork(Network):
    """`laptop`: the top layers, on cached token states. `paper`: all layers, on token ids. Noise drops tokens."""

    def __init__(self, profile: Profile, classes: int, dropout: float, attention_dropout: float) -> None:
        stack, tokenizer = load_stack(profile.encoder), Tokenizer(profile)
        probe = States.of([np.array(ids) for ids in tokenizer(["a short text", "and one that is a little longer"])])
        stack.to(hardware.device())
        depth = len(stack.layers)
        frozen = max(0, depth - (profile.trained_layers or depth))
        if isinstance(stack, GenericStack):
            stack.check_splits(probe, frozen, profile.encoder)
        super().__init__(profile, classes, stack.embed(probe).values.shape[1])
        self.stack, self.tokenizer, self.frozen, self.depth = stack, tokenizer, frozen, depth
        self.whole = profile.trained_layers is None
        self.spherical = not self.whole  # the paper's network reads its vectors as they come
        stack.dropout, stack.attention_dropout = dropout, attention_dropout
        stack.requires_grad_(self.whole)
        for layer in list(stack.layers)[frozen:]:
            layer.requires_grad_(True)

    def read(self, texts: Sequence[str]) -> Sequence[np.ndarray]:
        if self.whole:
            return [np.array(ids) for ids in self.tokenizer(texts)]
        return features.token_states(texts, self.profile, self.frozen)

    def centre_on(self, inputs: Sequence[np.ndarray]) -> None:
        if self.spherical:
            self.spherical = False
            self.centre.copy_(self.infer(inputs).features.mean(0))
            self.spherical = True

    def batch(self, inputs: Sequence[np.ndarray], noise: float, random: np.random.Generator | None) -> States:
        if noise and random:
            inputs = [self._drop_tokens(text, noise, random) for text in inputs]
        states = States.of(inputs)
        return states if self.whole else states.holding(states.values.to(hardware.dtype()))

    def _drop_tokens(self, text: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
        """Special tokens and the template stay."""
        body = np.arange(len(self.tokenizer.before), len(text) - len(self.tokenizer.after))
        return np.delete(text, random.permutation(body)[: int(share * len(body))], axis=0)

    def forward(self, states: States) -> Output:
        with hardware.autocast():
            states = self.stack.run(self._enter(states), self.frozen, self.depth)
        return self._leave(states)

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Output:
        with hardware.autocast():
            states = self.stack.run(self._enter(states), self.frozen, layer)
            states = states.mix(partners, weight, align_ends=(self.tokenizer.anchor or 0) < 0)
            states = self.stack.run(states, layer, self.depth)
        return self._leave(states)

    def _enter(self, states: States) -> States:
        return self.stack.embed(states) if self.whole else states

    def _leave(self, states: States) -> Output:
        vectors = states.pool(self.tokenizer.anchor)
        if self.spherical:
            vectors = self.on_sphere(vectors)
        return Output(vectors, self.head(vectors))


def build_network(profile: Profile, classes: int, dropout: float = 0, attention_dropout: float = 0) -> Network:
    if profile.trained_layers == 0:
        return AdapterNetwork(profile, classes).to(hardware.device())
    return LayersNetwork(profile, classes, dropout, attention_dropout).to(hardware.device())
