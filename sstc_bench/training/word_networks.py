"""Small networks on word vectors, which train from scratch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.features.words import CHARACTERS_PER_WORD, words_of
from sstc_bench.models.hardware import to_device
from sstc_bench.models.output import Output
from sstc_bench.models.states import States
from sstc_bench.profiles import Profile
from sstc_bench.training.network import Network

Words = Sequence[str]


class WordNetwork(Network):
    """The mean of a text's word vectors. It reads the known words among the first `max_tokens`. Id 0 is padding."""

    from_scratch = True

    def __init__(self, profile: Profile, classes: int, words: Words, vectors: np.ndarray, width: int = 0) -> None:
        super().__init__(profile, classes, width or vectors.shape[1])
        self.numbers = {word: number for number, word in enumerate(words, 1)}
        table = torch.tensor(np.pad(vectors, ((1, 0), (0, 0))), dtype=torch.float32)
        self.embedding = nn.Embedding.from_pretrained(table, freeze=False, padding_idx=0)

    def new_head(self, outputs: int | None = None) -> nn.Module:
        return nn.Sequential(nn.Dropout(0.5), nn.Linear(self.width, outputs or self.classes))

    def read(self, texts: Sequence[str]) -> Sequence[np.ndarray]:
        most = self.profile.reader.max_tokens
        words = (words_of(text[: most * CHARACTERS_PER_WORD])[:most] for text in texts)
        return [np.array([self.numbers[word] for word in each if word in self.numbers] or [0]) for each in words]

    def counts(self, states: States) -> Tensor:
        """Return [texts, words]: the bag of words."""
        owners = to_device(states.places()[0])
        counts = self.embedding.weight.new_zeros(len(states), len(self.embedding.weight))
        return counts.index_put_((owners, states.values), counts.new_ones(()), accumulate=True)[:, 1:]

    def encode(self, states: States) -> Tensor:
        return states.holding(self.embedding(states.values)).pool()

    def forward(self, states: States) -> Output:
        features = self.encode(states)
        return Output(features, self.head(features))


class TextCNN(WordNetwork):
    """Kim's (2014) CNN: filters of several widths, ReLU, and max pooling. The features are ordered by width."""

    def __init__(
        self, profile: Profile, classes: int, words: Words, vectors: np.ndarray, widths: Sequence[int], filters: int
    ) -> None:
        super().__init__(profile, classes, words, vectors, len(widths) * filters)
        self.widths, self.filters = list(widths), filters
        self.convolutions = nn.ModuleList(nn.Linear(width * vectors.shape[1], filters) for width in widths)

    def encode(self, states: States) -> Tensor:
        """Return each filter's maximum over the text. A window starts at each word, and is padded with zeros.

        A window's response is the sum of one term per word, and those terms are computed once for each distinct word.
        Only the best window of each filter is summed with a gradient, since the maximum uses no other.
        """
        words, places = states.values.unique(return_inverse=True)
        vectors = nn.functional.pad(self.embedding(words), (0, 0, 0, 1))
        windows = nn.functional.pad(places, (0, 1), value=len(words))[self._windows(states)]
        starts, features = to_device(states.starts)[:, None], []
        for width, layer in zip(self.widths, self.convolutions, strict=True):
            by_offset = layer.get_parameter("weight").unflatten(1, (width, -1)).transpose(0, 1)
            shares = nn.functional.linear(vectors, by_offset.flatten(0, 1)).view(-1, self.filters)
            parts = windows[:, :width] * width + torch.arange(width, device=windows.device)
            found = states.pad(nn.functional.embedding_bag(parts, shares.detach(), mode="sum"), -torch.inf)
            if shares.requires_grad:
                best = parts[starts + found.max(1).indices].transpose(1, 2)
                top = shares.gather(0, best.flatten(0, 1)).view(best.shape).sum(1)
            else:
                top = found.amax(1)
            features.append(top + layer.get_parameter("bias"))
        return torch.cat(features, 1).relu()

    def _windows(self, states: States) -> Tensor:
        """Return [tokens, widest filter]: the token positions in each window. Padding is the number of tokens."""
        owner, position = states.places()
        offsets = np.arange(max(self.widths))
        inside = position[:, None] + offsets < states.lengths[owner, None]
        return to_device(np.where(inside, np.arange(len(owner))[:, None] + offsets, len(owner)))


class AttentiveLSTM(WordNetwork):
    """A one-way LSTM whose states are averaged by attention. Its word vectors stay as they are."""

    def __init__(self, profile: Profile, classes: int, words: Words, vectors: np.ndarray, width: int) -> None:
        super().__init__(profile, classes, words, vectors, width)
        self.embedding.requires_grad_(False)
        self.lstm, self.query = nn.LSTM(vectors.shape[1], width, batch_first=True), nn.Linear(width, 1, bias=False)
        # Start with the forget gate nearly closed. Otherwise the last states know every word, and attention goes to
        # them.
        nn.init.constant_(self.lstm.get_parameter("bias_hh_l0")[width : 2 * width], -4.0)
        nn.init.zeros_(self.query.weight)

    def attend(self, states: States) -> tuple[Tensor, Tensor]:
        """Return [texts, longest, width] states, and [texts, longest] weights that are 0 at padding."""
        hidden, _ = self.lstm(states.pad(self.embedding(states.values)))
        return hidden, (self.query(hidden)[:, :, 0] + states.presence().log()).softmax(1)

    def encode(self, states: States) -> Tensor:
        hidden, weights = self.attend(states)
        return (weights[:, :, None] * hidden).sum(1).relu()

    @torch.no_grad()
    def by_attention(self, texts: Sequence[str]) -> list[list[str]]:
        """Return each text's words, the most attended first."""
        words, inputs, ranked = ["", *self.numbers], self.read(texts), []
        for start in range(0, len(inputs), 64):
            weights = self.attend(States.of(batch := inputs[start : start + 64]))[1].cpu().numpy()
            for ids, row in zip(batch, weights, strict=True):
                ranked.append([words[number] for number in ids[np.argsort(-row[: len(ids)], kind="stable")] if number])
        return ranked
