from collections import deque

import torch
from torch import nn

from sstc_bench import Task
from sstc_bench.settings import Positive, Share, Size, Weight
from sstc_bench.training import NeuralMethod, Step, cross_entropy


class Contrast(NeuralMethod):
    """Pulls each text towards the recent texts of its class, which a memory bank holds."""

    name = "contrast"
    width: Size = 64
    """The length of a projected vector."""
    bank_steps: Size = 8
    """The bank holds the texts of this many earlier steps."""
    temperature: Positive = 0.2
    """Cosines are divided by this before the softmax."""
    threshold: Share = 0.8
    """The least confidence at which an unlabelled text is used."""
    weight: Weight = 1.0
    """The weight of the contrastive loss."""

    def start(self, task: Task) -> None:
        # The projection head. As a module among the attributes, it is trained and saved.
        self.project = nn.Sequential(
            nn.Linear(self.network.width, self.width), nn.ReLU(), nn.Linear(self.width, self.width)
        )
        # The memory bank. Its underscore keeps it out of a saved model.
        self._bank = deque(maxlen=self.bank_steps)

    def loss(self, step: Step):
        labeled = step.forward(step.labeled)
        loss = cross_entropy(labeled.logits, step.labels).mean()
        features, labels = labeled.features, step.labels

        if step.ramp:  # 0 at the first step, and in a run with no unlabelled texts
            confidence, guesses = step.guess(step.unlabeled).probabilities.max(1)
            sure = confidence >= self.threshold
            step.report(guesses, sure)
            features = torch.cat([features, step.forward(step.augmented()).features[sure]])
            labels = torch.cat([labels, guesses[sure]])

        vectors = nn.functional.normalize(self.project(features))
        if self._bank:
            old_vectors, old_labels = (torch.cat(parts) for parts in zip(*self._bank, strict=True))
            same_class = (labels[:, None] == old_labels).float()
            target = same_class / same_class.sum(1, keepdim=True).clamp(min=1)
            loss = loss + self.weight * cross_entropy(vectors @ old_vectors.T / self.temperature, target).mean()
        self._bank.append((vectors.detach(), labels))  # detached, or the next step would backpropagate into this one
        return loss
