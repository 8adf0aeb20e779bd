"""What counts as a word, and the views made from words: TF-IDF and its truncated SVD (LSA)."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench.models.readers import WORDS, unit

_ALONE = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff\u2600-\u27bf\U0001f300-\U0001faff"  # Han and emoji
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"  # Thai, Lao, Burmese, Khmer and kana
_LETTER = rf"[^\W{_ALONE}{_UNSPACED}]"
WORD = rf"(?=((?<!{_LETTER}){_LETTER}{{2,}}|[{_ALONE}]|[{_UNSPACED}]{{1,2}}))"
"""Two or more letters or digits; one Han character or emoji; or overlapping pairs of a script without spaces."""
MOST_WORDS, MOST_CHARACTERS, TOPICS = 50_000, 4000, 200
CHARACTERS_PER_WORD = 16  # characters read for each word wanted, which bounds the work on a huge text
NGRAMS = (1, 4)
# N-grams are collected from at most this many characters. In Chinese most are new, and would fill the memory.
VOCABULARY_CHARACTERS = 1_000_000
FEW_TEXTS = 1000  # with fewer texts than this, a word that occurs once is kept


def words_of(text: str) -> list[str]:
    return re.findall(WORD, text.lower())


class Lexicon:
    """TF-IDF of the start of each text, and its latent semantic analysis (LSA).

    It counts words, or else n-grams of characters, which also serve languages that inflect or have no spaces.
    """

    def fit(self, texts: Sequence[str], unit_counted: str = WORDS) -> tuple[Any, np.ndarray]:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.utils.extmath import randomized_svd

        limits = {"min_df": 1 if len(texts) < FEW_TEXTS else 2, "max_features": MOST_WORDS}
        terms = {"token_pattern": WORD} if unit_counted == WORDS else {"analyzer": "char_wb", "ngram_range": NGRAMS}
        self.vectorizer = TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **terms, **limits)
        starts, filler = [text[:MOST_CHARACTERS] for text in texts], ["the", "the"]  # so that there is a vocabulary
        if unit_counted == WORDS:
            counts = self.vectorizer.fit_transform(starts + filler)[:-2]
        else:
            step = 1 + sum(map(len, starts)) // VOCABULARY_CHARACTERS
            counts = self.vectorizer.fit(starts[::step] + filler).transform(starts)
        self.topics = randomized_svd(counts, min(TOPICS, *counts.shape), n_iter=2, random_state=0)[2].T.copy()
        return counts, unit(counts @ self.topics)

    def __call__(self, texts: Sequence[str]) -> tuple[Any, np.ndarray]:
        """Return the sparse TF-IDF rows, and the LSA vectors."""
        counts = self.vectorizer.transform([text[:MOST_CHARACTERS] for text in texts])
        return counts, unit(counts @ self.topics)
