"""The views that all methods on a profile share. They are fitted without labels.

A view is one vector per text: from an encoder, or from the text's words (latent semantic analysis, LSA).
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sstc_bench.features.frozen import numbered
from sstc_bench.features.spaces import Principal
from sstc_bench.features.words import Lexicon
from sstc_bench.models.readers import CHARACTERS, WORDS, Reader
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, text_key, texts_digest
from sstc_bench.storage.text_cache import cached_vectors

VERSION = 1
MOST_TEXTS = 10_000
LSA = "LSA"


class View(NamedTuple):
    name: str
    width: int
    """The most principal components that it keeps."""
    emphasis: float
    """Each component is multiplied by its variance to this power, since few labels can only fit the large ones."""
    weight: float
    """The view's prior weight, before it is adjusted to the labels."""
    standardise: bool = False


SENTENCE = View("", 256, 0.25, 1.0)
MASKS = View("", 288, 0.15, 1.0, standardise=True)
"""The masks of a template share this width and weight."""
TOKENS = View("", 64, 0.0, 0.5, standardise=True)
LEXICAL = {WORDS: View(LSA, 192, 0.25, 0.25), CHARACTERS: View(LSA, 192, 0.25, 0.6)}
"""The view of character n-grams has the higher weight, since the encoder may hardly know the language."""


def list_views(readers: Sequence[Reader]) -> list[View]:
    """List each reader's own views; then the mean of the tokens of each masked model; then LSA."""
    views = []
    for reader in readers:
        kind, parts = MASKS if reader.masks else SENTENCE, len(reader.view_names)
        shared = kind._replace(width=kind.width // parts, weight=kind.weight / parts)
        views += [shared._replace(name=name) for name in reader.view_names]
    views += [TOKENS._replace(name=f"{Path(reader.encoder).name} tokens") for reader in readers if reader.masks]
    names = numbered([view.name for view in views])
    return [*(view._replace(name=name) for view, name in zip(views, names, strict=True)), LEXICAL[readers[0].lexical]]


def encoder_vectors(texts: Sequence[str], readers: Sequence[Reader]) -> list[np.ndarray]:
    """Return the encoders' vectors of the texts, in the order of `list_views`."""
    own = [view for reader in readers for view in reader.views(texts)]
    return own + [reader.token_mean(texts) for reader in readers if reader.masks]


class Views:
    """Gives each view of a text as a vector of length 1, in the principal components of the training texts."""

    def __init__(self, texts: Sequence[str], readers: Sequence[Reader]) -> None:
        self.lexicon = Lexicon()
        vectors = [*encoder_vectors(texts, readers), self.lexicon.fit(texts, readers[0].lexical)[1]]
        self.spaces = [
            Principal(own, view.standardise, view.width, view.emphasis)
            for own, view in zip(vectors, list_views(readers), strict=True)
        ]
        self.cache_name = f"lsa-{digest(texts_digest(texts), self.lexicon.topics[:100].tolist())}"

    def __call__(self, texts: Sequence[str], readers: Sequence[Reader]) -> dict[str, np.ndarray]:
        topics = cached_vectors(self.cache_name, texts, lambda missing: self.lexicon(missing)[1])
        parts = zip(list_views(readers), self.spaces, [*encoder_vectors(texts, readers), topics], strict=True)
        return {view.name: space(vectors) for view, space, vectors in parts}


def sample_texts(texts: Sequence[str], most: int) -> list[str]:
    """Return up to `most` different texts: a random sample that does not depend on their order."""
    return sorted(set(texts), key=text_key)[:most]


def fit_views(texts: Sequence[str], readers: Sequence[Reader]) -> Views:
    """Fit the views to training texts, once for all methods and seeds that have the same ones."""
    import sklearn

    texts, encoders = sample_texts(texts, MOST_TEXTS), [reader.cache_name() for reader in readers]
    name = digest(VERSION, list_views(readers), texts_digest(texts), encoders, sklearn.__version__)
    encoder_vectors(texts, readers)  # workers share the encoding here, whereas `remember` lets only one of them work
    return cache.remember(f"views-{name}", lambda: Views(texts, readers))
