"""UDA's TF-IDF word replacement, which swaps uninformative words for other uninformative words."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from sstc_bench.storage.digests import text_key

TOKEN_PROBABILITY = 0.7


class WordReplacer:
    def __init__(self, corpus: Sequence[str], probability: float = TOKEN_PROBABILITY) -> None:
        self.probability = probability
        documents: Counter[str] = Counter()
        frequency: dict[str, float] = {}
        for text in sorted(corpus):
            words = text.lower().split()
            for word, count in Counter(words).items():
                documents[word] += 1
                frequency[word] = frequency.get(word, 0) + count / len(words)
        self.idf = {word: math.log(len(corpus) / count) for word, count in documents.items()}
        self.unseen_idf = math.log(max(1, len(corpus)))
        self.vocabulary = list(self.idf)
        scores = np.array([frequency[word] * self.idf[word] for word in self.vocabulary])
        self.cumulative = np.cumsum(scores.max(initial=0) - scores)

    def probabilities(self, words: list[str]) -> np.ndarray:
        """Return the chance that each word is replaced. Where all words score alike, none is."""
        counts = Counter(words)
        scores = np.array([counts[word] / len(words) * self.idf.get(word, self.unseen_idf) for word in words])
        gaps = scores.max(initial=0) - scores
        return np.minimum(1, self.probability * len(words) * gaps / gaps.sum()) if gaps.sum() > 0 else gaps

    def __call__(self, text: str, seed: int) -> str:
        words = text.split()
        if not self.vocabulary or not self.cumulative[-1]:
            return text
        generator = np.random.default_rng([seed, *text_key(text)])
        replaced = generator.random(len(words)) < self.probabilities([word.lower() for word in words])
        drawn = np.searchsorted(self.cumulative, generator.random(len(words)) * self.cumulative[-1], side="right")
        return " ".join(self.vocabulary[d] if r else word for word, r, d in zip(words, replaced, drawn, strict=True))
