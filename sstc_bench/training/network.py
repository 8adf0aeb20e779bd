"""The networks of the profiles: a frozen trunk whose output is cached per text, and a top that trains."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench import features
from sstc_bench.models import hardware
from sstc_bench.models.encoder import by_length, load_stack
from sstc_bench.models.generic import GenericStack
from sstc_bench.models.output import Output
from sstc_bench.models.pooling import Pooler
from sstc_bench.models.states import States
from sstc_bench.models.tokens import Tokenizer
from sstc_bench.profiles import Profile

HEAD_WIDTH, RANK = 128, 32
RADIUS = 6.0  # of the sphere on which vectors lie, whatever the encoder's own scale


class Network(nn.Module):
    """A head, and prediction in batches. A network of your own writes `read` and `forward`."""

    frozen = depth = 0
    from_scratch = False
    """If so, all of it trains at the head's rate."""
    centre: Tensor

    def __init__(self, profile: Profile, classes: int, width: int) -> None:
        super().__init__()
        self.profile, self.classes, self.width = profile, classes, width
        self.head = self.new_head()
        self.register_buffer("centre", torch.zeros(width))
        self.pretrained: set[str] = set()
        """The weights that never change, which a saved model need not hold."""

    def new_head(self, outputs: int | None = None) -> nn.Module:
        """Make a head: from this network's features to a logit for each class."""
        layers = nn.Linear(self.width, HEAD_WIDTH), nn.Tanh(), nn.Linear(HEAD_WIDTH, outputs or self.classes)
        return nn.Sequential(*layers)

    def read(self, texts: Sequence[str]) -> Sequence[np.ndarray]:
        """Return an array for each text, with a row per token: ids, vectors, or a single row."""
        raise NotImplementedError

    def forward(self, states: States) -> Output:
        raise NotImplementedError

    def batch(self, inputs: Sequence[np.ndarray], noise: float, random: np.random.Generator | None) -> States:
        """Join inputs into a batch. Noise drops that share of each text's tokens."""
        if noise and random:
            inputs = [drop_tokens(text, noise, random) for text in inputs]
        return States.of(inputs)

    def centre_on(self, inputs: Sequence[np.ndarray]) -> None:
        """See the labelled texts before training. The profiles' networks put their origin at these texts' mean."""

    def mixed(self, states: States, partners: np.ndarray, weight: float, layer: int) -> Output:
        """Run the network on each text mixed with its partner, here before the first layer."""
        return self(states.mix(partners, weight))

    def on_sphere(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors - self.centre) * RADIUS

    def layer_vectors(self, states: States) -> list[Tensor]:
        """Return each text's vector after each layer that trains. Without layers, the features."""
        return [self(states).features]

    def predict(self, texts: Sequence[str]) -> Output:
        return self.infer(self.read(texts))

    @torch.no_grad()
    def infer(
        self, inputs: Sequence[np.ndarray], noise: float = 0, random: np.random.Generator | None = None
    ) -> Output:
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
            vectors = vectors * hardware.to_device(kept) / (1 - noise)
        return states.holding(vectors)

    def forward(self, states: States) -> Output:
        vectors = self.adapter(states.values)
        return Output(vectors, self.head(vectors))


class ViewsNetwork(AdapterNetwork):
    """`strong`: the same on the vectors of several encoders side by side, each centred and of equal length.

    A square layer on so wide a vector would be slow, so the adapter scales each feature and adds a change of low rank.
    """

    def __init__(self, profile: Profile, classes: int) -> None:
        self.widths = [reader.views([""])[0].shape[1] for reader in profile.readers]
        Network.__init__(self, profile, classes, width := sum(self.widths))
        self.gain = nn.Parameter(torch.ones(width))
        self.down, self.up = nn.Linear(width, RANK, bias=False), nn.Linear(RANK, width)
        nn.init.zeros_(self.up.weight)
        nn.init.zeros_(self.up.bias)

    def on_sphere(self, vectors: Tensor) -> Tensor:
        views = (vectors - self.centre).split(self.widths, 1)
        return torch.cat([nn.functional.normalize(view) for view in views], 1) * (RADIUS / len(views) ** 0.5)

    def forward(self, states: States) -> Output:
        vectors = self.gain * states.values + self.up(self.down(states.values))
        return Output(vectors, self.head(vectors))


class LayersNetwork(Network):
    """`laptop`: the top layers, on cached token states. `paper`: all layers, on token ids. Noise drops tokens."""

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
        self.whole = profile.trained_layers is None
        self.spherical = not self.whole  # the paper's network reads its vectors as they come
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

    def centre_on(self, inputs: Sequence[np.ndarray]) -> None:
        if self.spherical:
            self.spherical = False
            self.centre.copy_(self.infer(inputs).features.mean(0))
            self.spherical = True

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
            vectors = self.on_sphere(vectors)
        return Output(vectors, self.head(vectors))


def build_network(profile: Profile, classes: int, dropout: float = 0, attention_dropout: float = 0) -> Network:
    if profile.trained_layers == 0:
        kind = AdapterNetwork if len(profile.readers) == 1 else ViewsNetwork
        return kind(profile, classes).to(hardware.device())
    return LayersNetwork(profile, classes, dropout, attention_dropout).to(hardware.device())
