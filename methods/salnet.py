"""SALNet (Lee, Ko and Han, AAAI 2021)."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from sstc_bench import Task
from sstc_bench.features.words import words_of
from sstc_bench.settings import Range, Rate, Share, Size, Weight
from sstc_bench.training import RoundsMethod, Step, Tensor, WordMethod, cross_entropy

if TYPE_CHECKING:
    from sstc_bench.training.network import Network

ATTENDED, DISTINCT, WORD_NOISE = 4, 3, 0.2
Lexicon = list[frozenset[str]]


def lexicons(texts: Iterable[tuple[Sequence[str], int, float]], classes: int, size: int) -> list[Lexicon]:
    """Build the lexicons from each text's attended words, class and score. An entry goes to its better class."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    scores: dict[tuple[frozenset[str], int], float] = defaultdict(float)
    for words, label, score in texts:
        if len(entry := frozenset([word for word in words if word not in ENGLISH_STOP_WORDS][:ATTENDED])) >= DISTINCT:
            scores[entry, label] += score
    owners: dict[frozenset[str], int] = {}
    for entry, label in sorted(scores, key=lambda key: -scores[key]):
        owners.setdefault(entry, label)
    return [[entry for entry, owner in owners.items() if owner == c][:size] for c in range(classes)]


def label_of(words: set[str], lexicon: list[Lexicon], first: np.ndarray, second: np.ndarray, threshold: float) -> int:
    """Label a text by the first of the three rules that fits, from the two classifiers' probabilities; or -1."""
    overlaps = [Counter(len(entry & words) for entry in entries) for entries in lexicon]

    def sole_leader(matching: int) -> int | None:
        counts = [overlap[matching] for overlap in overlaps]
        return counts.index(max(counts)) if max(counts) and counts.count(max(counts)) == 1 else None

    if (k := sole_leader(3)) is not None and max(first[k], second[k]) >= threshold:
        return k
    if (k := sole_leader(4)) is not None:
        return k
    both = np.minimum(first, second)
    return int(both.argmax()) if both.max() >= threshold else -1


def balanced(labels: np.ndarray) -> np.ndarray:
    """Return equally many positions of each class, the first ones: as many as the smallest class present has."""
    present, counts = np.unique(labels[labels >= 0], return_counts=True)
    return np.array([row for c in present for row in np.flatnonzero(labels == c)[: counts.min()]], int)


class SALNet(WordMethod, RoundsMethod):
    """An LSTM's attention gives each class a lexicon, which helps two classifiers label texts (Lee et al., 2021)."""

    name = "salnet"
    version = 2
    citation = """@inproceedings{lee2021salnet,
  author = {Ju-Hyoung Lee and Sang-Ki Ko and Yo-Sub Han},
  title = {{SALNet}: Semi-supervised Few-Shot Text Classification with Attention-based Lexicon Construction},
  booktitle = {Proceedings of AAAI},
  year = {2021}
}"""

    classifier: Literal["encoder", "cnn"] = "encoder"
    """The second classifier, which is the one that predicts: the profile's network or a TextCNN."""
    lstm_width: Size = 64
    """Units of the LSTM."""
    lexicon_size: Size = 50
    """Entries in each class's lexicon."""
    threshold: Share = 0.9
    """The least confidence that a classifier needs in the rules for pseudo-labelling."""
    weight: Weight = 1.0
    """The weight of the pseudo-labelled texts."""
    drawn: Size = 1500
    ramp_start: Share = 0.25
    unlabeled_batch: Size = 32
    noise: Rate = 0.5

    search_space = {"threshold": Range(0.5, 0.99), "weight": Range(0.25, 8.0, log=True)}

    def make_network(self, task: Task) -> Network:
        from sstc_bench.training.word_networks import TextCNN

        if self.classifier == "encoder":
            return super().make_network(task)
        return TextCNN(task.profile, len(task.classes), *self.word_table(task), (3, 4, 5), 100)

    def start(self, task: Task) -> None:
        from sstc_bench.training.word_networks import AttentiveLSTM

        super().start(task)
        self.lstm = AttentiveLSTM(task.profile, len(task.classes), *self.word_table(task), self.lstm_width)
        self._pool = task.unlabeled.texts

    def choose(self, step: Step, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        texts, attentive = [self._pool[row] for row in rows], step.using(self.lstm).all_unlabeled(0, rows)
        first, second = (each.probabilities.cpu().numpy() for each in (attentive, step.all_unlabeled(0, rows)))
        agreed = np.flatnonzero(first.argmax(1) == second.argmax(1))
        attended = self.lstm.by_attention([texts[row] for row in agreed])
        scores = attentive.logits.amax(1).cpu().numpy()[agreed].tolist()
        entries = zip(attended, first.argmax(1)[agreed].tolist(), scores, strict=True)
        lexicon = lexicons(entries, step.classes, self.lexicon_size)
        guesses = zip(texts, first, second, strict=True)
        labels = np.array([label_of(set(words_of(text)), lexicon, a, b, self.threshold) for text, a, b in guesses])
        return rows[picked := balanced(labels)], labels[picked]

    def loss(self, step: Step) -> Tensor:
        taught, attentive = self.taught(step), step.using(self.lstm)
        loss = cross_entropy(step.forward(step.labeled).logits, step.labels).mean()
        loss = loss + cross_entropy(attentive.forward(attentive.labeled_with(WORD_NOISE)).logits, step.labels).mean()
        if taught is not None:
            for each, noise in ((step, self.noise), (attentive, WORD_NOISE)):
                logits = each.forward(each.chosen(taught[0], noise)).logits
                loss = loss + self.weight * cross_entropy(logits, taught[1]).mean()
        return loss
