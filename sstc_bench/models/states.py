"""A batch of texts as token vectors laid end to end, so that no arithmetic is spent on padding."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from sstc_bench.models.hardware import to_device


@dataclass(frozen=True, eq=False)
class States:
    values: Tensor
    """The tokens' vectors, [tokens, width], or their ids, [tokens]. A pooled vector counts as a text of one token."""
    lengths: np.ndarray
    """How many tokens each text has."""
    weights: Tensor | None = None
    """Each token's weight, from 0 to 1. Only a mix of two texts has tokens with a weight below 1."""
    vectors: Tensor | None = None
    """The texts' frozen vectors from `Inputs`, [texts, width], where a network reads them beside the tokens."""

    def __len__(self) -> int:
        return len(self.lengths)

    @classmethod
    def of(cls, arrays: Sequence[np.ndarray]) -> States:
        return cls(to_device(np.concatenate(arrays)), np.array([len(array) for array in arrays]))

    @classmethod
    def join(cls, batches: Sequence[States]) -> States:
        if len(batches) == 1:
            return batches[0]
        vectors = [batch.vectors for batch in batches if batch.vectors is not None]
        values, lengths = torch.cat([b.values for b in batches]), np.concatenate([b.lengths for b in batches])
        return cls(values, lengths, vectors=torch.cat(vectors) if vectors else None)

    def holding(self, values: Tensor) -> States:
        """Return the same batch with other values for its tokens, such as their embeddings."""
        return replace(self, values=values)

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each token's text, and its position in that text."""
        owner = np.repeat(np.arange(len(self)), self.lengths)
        return owner, np.arange(len(owner)) - self.starts[owner]

    def reordered(self, order: np.ndarray) -> States:
        """Return the tokens of the texts in this order."""
        owner, position = States(self.values, lengths := self.lengths[order]).places()
        tokens = self.starts[order][owner] + position
        return States(
            _take(self.values, tokens), lengths, None if self.weights is None else _take(self.weights, tokens)
        )

    def _slots(self) -> Tensor:
        owner, position = self.places()
        return to_device(owner * self.lengths.max() + position)

    def pad(self, values: Tensor, fill: float = 0) -> Tensor:
        """Pad [tokens, ...] to [texts, longest, ...]."""
        flat = values.new_full((len(self) * self.lengths.max(), *values.shape[1:]), fill)
        return flat.index_copy(0, self._slots(), values).unflatten(0, (len(self), -1))

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._slots())

    def presence(self) -> Tensor:
        """Return [texts, longest]: 1 at a token, 0 at padding."""
        ones = torch.ones(len(self.values), device=self.values.device)
        return self.pad(ones if self.weights is None else self.weights)

    def at(self, place: int, *more: int) -> Tensor:
        """Return the tokens at these places, text after text. A negative place counts from the end."""
        return _take(self.values, (self.starts[:, None] + np.array([place, *more]) % self.lengths[:, None]).ravel())

    def pool(self, anchor: int | None = None) -> Tensor:
        """Return one float32 vector per text: the mean of its tokens, or the token at `anchor`."""
        if len(self.values) == len(self):
            return self.values.float()
        if anchor is not None:
            return self.at(anchor).float()
        if self.weights is None and self.values.device.type == "cpu":
            return torch.stack([text.mean(0) for text in self.values.float().split(self.lengths.tolist())])
        presence = self.presence().unsqueeze(2)
        return (self.pad(self.values) * presence).sum(1) / presence.sum(1)

    def mix(self, partners: np.ndarray, weight: float, align_ends: bool = False) -> States:
        """Mix each text, token by token, with text `partners[i]` of this batch.

        Past the shorter text's end, a token keeps the longer text's vector and is present only by that text's
        share. So padding never enters a mix, and a weight of 1 gives the text itself.
        """
        sources = [(rows, share) for rows, share in ((np.arange(len(self)), weight), (partners, 1 - weight)) if share]
        mixed = States(self.values, np.max([self.lengths[rows] for rows, _ in sources], axis=0))
        owner, position = mixed.places()
        parts, shares = [], []
        for rows, share in sources:
            length = self.lengths[rows][owner]
            own = position - (mixed.lengths[owner] - length) * align_ends
            parts.append(_take(self.values, self.starts[rows][owner] + own.clip(0, length - 1)))
            shares.append(share * ((own >= 0) & (own < length)))
        present = to_device(torch.tensor(np.array(shares), dtype=torch.float32))
        values = (torch.stack(parts) * (present / present.sum(0)).unsqueeze(2)).sum(0)
        return States(values.to(self.values.dtype), mixed.lengths, present.sum(0), self.mixed_vectors(partners, weight))

    def mixed_vectors(self, partners: np.ndarray, weight: float) -> Tensor | None:
        """Return each text's `vectors` mixed with those of text `partners[i]`."""
        return None if self.vectors is None else weight * self.vectors + (1 - weight) * _take(self.vectors, partners)


def _take(values: Tensor, rows: np.ndarray) -> Tensor:
    return values.index_select(0, to_device(rows))
