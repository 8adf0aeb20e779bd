"""Kim's CNN (EMNLP 2014) on frozen token vectors: parallel widths, the maximum over time, dropout."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from sstc_bench.classifiers.batches import balanced_batches
from sstc_bench.models import hardware

WIDTHS, FILTERS, DROPOUT = (3, 4, 5), 64, 0.5
BATCH, RATE, EPOCHS = 32, 2e-3, 6
FEWEST_STEPS, MOST_STEPS, WARM_STEPS = 60, 700, 4
LENGTH_MULTIPLE = 32  # few shapes, few compiled kernels
Weights = dict[str, np.ndarray]


class TextCnn(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.taps = nn.Linear(width, sum(WIDTHS) * FILTERS, bias=False)
        self.bias = nn.Parameter(torch.zeros(len(WIDTHS) * FILTERS))
        self.head = nn.Linear(len(WIDTHS) * FILTERS, classes)
        with torch.no_grad():
            self.taps.weight /= 2  # a filter sums about four taps

    def forward(self, texts: Sequence[np.ndarray]) -> Tensor:
        """Return the logits. A window may run off its text's end, so the rest of the batch does not matter."""
        lengths = np.array([len(text) for text in texts])
        longest = -(-lengths.max() // LENGTH_MULTIPLE) * LENGTH_MULTIPLE
        padded = np.zeros((len(texts), longest + max(WIDTHS), texts[0].shape[1]), np.float16)
        for row, text in zip(padded, texts, strict=True):
            row[: len(text)] = text
        absent = hardware.to_device(np.arange(longest) >= lengths[:, None])
        with hardware.autocast():
            taps = iter(self.taps(hardware.to_device(padded).to(hardware.dtype())).split(FILTERS, 2))
        windows = torch.cat([torch.stack([next(taps)[:, k : k + longest] for k in range(w)]).sum(0) for w in WIDTHS], 2)
        peaks = windows.masked_fill(absent[:, :, None], -torch.inf).max(1).values.float()
        return self.head(nn.functional.dropout((peaks + self.bias).relu(), DROPOUT, self.training))


class Trainer:
    def __init__(self, width: int, classes: int, seed: int) -> None:
        torch.manual_seed(seed)
        hardware.keep_freed_memory()
        self.network, self.random = TextCnn(width, classes).to(hardware.device()), np.random.default_rng(seed)
        self.optimizer = torch.optim.AdamW(self.network.parameters(), RATE, fused=True)

    def train(self, texts: np.ndarray, labels: np.ndarray) -> Weights:
        steps = int(np.clip(EPOCHS * len(labels) / BATCH, FEWEST_STEPS, MOST_STEPS))
        batches = balanced_batches(labels, steps, BATCH, self.random)
        return self._run(texts, labels, batches, np.linspace(RATE, 0, steps))

    def go_on(self, texts: np.ndarray, labels: np.ndarray) -> Weights:
        """Continue training for a few steps at a low rate, on batches that include the newly added rows."""
        batches = balanced_batches(labels, WARM_STEPS, BATCH, self.random)
        new = np.arange(self.seen, len(labels))[:BATCH]
        batches[:, : len(new)] = new
        return self._run(texts, labels, batches, np.full(WARM_STEPS, RATE / 10))

    def _run(self, texts: np.ndarray, labels: np.ndarray, batches: np.ndarray, rates: np.ndarray) -> Weights:
        for rows, rate in zip(batches, rates.tolist(), strict=True):
            self.optimizer.param_groups[0]["lr"] = rate
            self.optimizer.zero_grad()
            targets = hardware.to_device(labels[rows])
            nn.functional.cross_entropy(self.network(texts[rows]), targets).backward()
            self.optimizer.step()
        self.seen = len(labels)
        return {name: weight.cpu().numpy().copy() for name, weight in self.network.state_dict().items()}


@torch.no_grad()
def predict(weights: Weights, texts: np.ndarray) -> np.ndarray:
    with torch.device("meta"):
        network = TextCnn(weights["taps.weight"].shape[1], len(weights["head.bias"])).eval()
    network.load_state_dict({name: hardware.to_device(torch.tensor(w)) for name, w in weights.items()}, assign=True)
    order = np.argsort([len(text) for text in texts], kind="stable")
    logits = torch.cat([network(texts[order[i : i + 16]]) for i in range(0, len(order), 16)])
    return logits.cpu().double().softmax(1).numpy()[np.argsort(order)]
