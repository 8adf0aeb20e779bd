"""The base of methods whose networks read word vectors."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sstc_bench.features import word_vectors
from sstc_bench.features.words import CHARACTERS_PER_WORD, words_of
from sstc_bench.method import Task
from sstc_bench.settings import Size
from sstc_bench.training.neural import NeuralMethod


def vocabulary(task: Task, most: int, keep: Callable[[str], bool] = bool) -> list[str]:
    """Return the words that occur in the most training texts."""
    texts, most_read = (
        [*task.labeled.texts, *task.unlabeled.texts],
        CHARACTERS_PER_WORD * task.profile.reader.max_tokens,
    )
    counts = Counter(word for text in texts for word in set(words_of(text[:most_read])))
    return sorted(filter(keep, counts), key=lambda word: (-counts[word], word))[:most] or ["the"]


class WordMethod(NeuralMethod):
    """A neural method whose network reads word vectors, and no transformer.

    A subclass passes the result of `word_table` to the network that its `make_network` returns.

    Examples:
        >>> from sstc_bench import check_method
        >>> from sstc_bench.training import WordMethod
        >>> from sstc_bench.training.word_networks import WordNetwork
        >>> class MeanOfWords(WordMethod):
        ...     name = "mean-of-words"
        ...
        ...     def make_network(self, task):
        ...         return WordNetwork(task.profile, len(task.classes), *self.word_table(task))
        >>> check_method(MeanOfWords)
    """

    vectors: str = ""
    """A GloVe file, or glove to download one. By default the encoder's own token embeddings stand in for GloVe."""
    dimensions: Size = 100
    """The width of the word vectors. Wider ones are reduced to their principal components."""
    most_words: Size = 15_000
    """The size of the vocabulary."""

    profile_defaults = {"paper": {"dimensions": 300, "most_words": 50_000}}

    _opening = False

    def word_table(self, task: Task) -> tuple[Sequence[str], np.ndarray]:
        """Return the commonest words of the training texts, and an array [words, dimensions] of their vectors.

        Args:
            task: The task whose labelled and unlabelled texts give the words.
        """
        words = vocabulary(task, self.most_words)
        if self._opening:  # a saved model holds its vectors, and needs no file
            return words, np.zeros((len(words), self.dimensions))
        return words, word_vectors.word_vectors(words, self.vectors, task.profile, self.dimensions)

    def prepare(self) -> None:
        if self.vectors:
            word_vectors.locate(self.vectors)
        super().prepare()

    def describe(self) -> dict[str, str]:
        return super().describe() | {"vectors": word_vectors.describe(self.vectors, self.profile)}

    def resources(self) -> dict[str, str]:
        return super().resources() | ({"vectors": word_vectors.identity(self.vectors)} if self.vectors else {})

    def set_state(self, state: dict[str, Any]) -> None:
        self._opening = True
        super().set_state(state)
        self._opening = False
