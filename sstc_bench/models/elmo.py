"""ELMo (Peters et al., NAACL 2018), computed from the published options and weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, FILLER = range(256, 261)
Memory = dict[tuple[int, int], tuple[Tensor, Tensor]]


class Elmo:
    def __init__(self, options: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        self.characters, self.lstm, self.weights = options["char_cnn"], options["lstm"], weights
        self.device = weights["char_embed"].device
        self.width: int = 2 * self.lstm["projection_dim"]

    @torch.no_grad()
    def layers(self, sentences: Sequence[Sequence[str]], memory: Memory | None = None) -> list[Tensor]:
        """Return each sentence's [layers, tokens, width], the token vectors first.

        Every sentence starts from zeros, so none depends on another. The reference code instead carries each
        row's state into the next batch; passing the same `memory` to each call does that.
        """
        spelled = [[(SENTENCE_START,), *(tuple(w.encode()) for w in words), (SENTENCE_END,)] for words in sentences]
        number = {word: i for i, word in enumerate(dict.fromkeys(word for words in spelled for word in words))}
        table = self._words(list(number))
        tokens = [table[[number[word] for word in words]] for words in spelled]
        memory = {} if memory is None else memory
        forward = self._stack(0, tokens, memory)
        backward = self._stack(1, [each.flip(0) for each in tokens], memory)
        return [torch.cat([f, b.flip(1)], 2)[:, 1:-1] for f, b in zip(forward, backward, strict=True)]

    def _words(self, words: list[tuple[int, ...]]) -> Tensor:
        weights, slots = self.weights, self.characters["max_characters_per_token"]
        ids = np.full((len(words), slots), FILLER)
        for row, word in zip(ids, words, strict=True):
            row[: min(len(word) + 2, slots)] = (WORD_START, *word[: slots - 2], WORD_END)
        letters = weights["char_embed"][torch.from_numpy(ids)].transpose(1, 2)
        found = [
            functional.conv1d(letters, weights[f"CNN/W_cnn_{i}"][0].permute(2, 1, 0), weights[f"CNN/b_cnn_{i}"]).amax(2)
            for i in range(len(self.characters["filters"]))
        ]
        x = {"relu": torch.relu, "tanh": torch.tanh}[self.characters["activation"]](torch.cat(found, 1))
        for k in range(self.characters["n_highway"]):
            gate = self._affine(x, f"CNN_high_{k}", "carry").sigmoid()  # despite its name, it gates the transform
            x = gate * self._affine(x, f"CNN_high_{k}", "transform").relu() + (1 - gate) * x
        return self._affine(x, "CNN_proj", "proj")

    def _affine(self, x: Tensor, group: str, name: str) -> Tensor:
        return x @ self.weights[f"{group}/W_{name}"] + self.weights[f"{group}/b_{name}"]

    def _stack(self, direction: int, tokens: list[Tensor], memory: Memory) -> list[Tensor]:
        lengths = [len(each) for each in tokens]
        outputs = [pad_sequence(tokens)]
        for layer in range(self.lstm["n_layers"]):
            states = self._lstm(direction, layer, outputs[-1], torch.tensor(lengths, device=self.device), memory)
            outputs.append(states + outputs[-1] if layer and self.lstm["use_skip_connections"] else states)
        stacked = torch.stack(outputs)
        return [stacked[:, :length, row] for row, length in enumerate(lengths)]

    def _lstm(self, direction: int, layer: int, inputs: Tensor, lengths: Tensor, memory: Memory) -> Tensor:
        cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        from_input, from_state = self.weights[f"{cell}/W_0"].chunk(2)
        projection = self.weights[f"{cell}/W_P_0"]
        cell_clip, projection_clip = (self.lstm.get(key) or torch.inf for key in ("cell_clip", "proj_clip"))
        zeros = inputs.new_zeros(inputs.shape[1:]), inputs.new_zeros(len(lengths), len(projection))
        (h, c), outputs = memory.get((direction, layer), zeros), []
        for time, x in enumerate(inputs):
            i, j, f, o = (x @ from_input + h @ from_state + self.weights[f"{cell}/B"]).chunk(4, 1)
            new_c = ((f + 1).sigmoid() * c + i.sigmoid() * j.tanh()).clamp(-cell_clip, cell_clip)
            new_h = ((o.sigmoid() * new_c.tanh()) @ projection).clamp(-projection_clip, projection_clip)
            going = (time < lengths)[:, None]
            h, c = torch.where(going, new_h, h), torch.where(going, new_c, c)
            outputs.append(h)
        memory[direction, layer] = h, c
        return torch.stack(outputs)
