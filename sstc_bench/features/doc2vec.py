"""Paragraph vectors (Le and Mikolov, 2014) with gensim, the same in every process.

gensim's own `infer_vector` starts from Python's string hash and shares one generator between calls, so the
inference loop is here instead, seeded by the text.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from sstc_bench.errors import InputError
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, text_key, texts_digest
from sstc_bench.storage.text_cache import cached_vectors

SETTINGS = {"dm": 0, "vector_size": 200, "negative": 5, "sample": 1e-4, "epochs": 20, "workers": 1, "seed": 0}
FEW_TEXTS = 1000  # below this, rare and frequent words are all kept


def train(texts: Sequence[str]) -> dict[str, Any]:
    """Train a model on these texts, whatever their order. Return what inference needs of it."""
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument
    from gensim.utils import simple_preprocess

    texts = sorted(texts)
    settings = SETTINGS | ({"min_count": 1, "sample": 0} if len(texts) < FEW_TEXTS else {"min_count": 3})
    name = f"doc2vec-{digest(texts_digest(texts), settings)}"

    def build() -> dict[str, Any]:
        documents = [TaggedDocument(simple_preprocess(texts[row]), [i]) for i, row in enumerate(order)]
        model = Doc2Vec(**settings)
        model.build_vocab(documents)
        if len(model.wv) < 2:
            raise InputError("doc2vec found no usable words in the texts. Use bert in its place.")
        model.train(documents, total_examples=len(documents), epochs=model.epochs)
        words = list(model.wv.index_to_key)
        counts = np.array([model.wv.get_vecattr(word, "count") for word in words])
        return {"name": name, "settings": settings, "words": " ".join(words), "counts": counts, "output": model.syn1neg}

    order = np.random.default_rng(0).permutation(len(texts))
    return cache.remember(name, build)


def _restore(state: dict[str, Any]) -> Any:
    from gensim.models.doc2vec import Doc2Vec

    model, row = Doc2Vec(**state["settings"]), {word: i for i, word in enumerate(state["words"].split())}
    model.build_vocab_from_freq(dict(zip(row, state["counts"].tolist(), strict=True)))
    model.syn1neg = state["output"][[row[word] for word in model.wv.index_to_key]]
    return model


def infer(state: dict[str, Any], texts: Sequence[str]) -> np.ndarray:
    model = functools.cache(lambda: _restore(state))  # only if some text is not cached
    return cached_vectors(state["name"], texts, lambda new: np.concatenate([_infer_one(model(), t) for t in new]))


def _infer_one(model: Any, text: str) -> np.ndarray:
    from gensim.models.doc2vec_inner import train_document_dbow
    from gensim.utils import simple_preprocess

    words, vector = simple_preprocess(text), np.zeros((1, model.vector_size), np.float32)
    model.random = np.random.RandomState(int.from_bytes(text_key(text)[:4]))
    frozen = {"learn_words": False, "learn_hidden": False, "doctags_lockf": np.ones(1, np.float32)}
    for rate in np.linspace(model.alpha, model.min_alpha, model.epochs):
        train_document_dbow(model, words, [0], rate, doctag_vectors=vector, **frozen)
    return vector
