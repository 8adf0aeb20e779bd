"""Featurizers turn texts into numbers. To add one, subclass `Featurizer` and put it in `FEATURIZERS`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from sstc_bench.errors import InputError, require, unknown
from sstc_bench.features import doc2vec
from sstc_bench.features.frozen import check_encoder, embed, joined_vectors, token_states
from sstc_bench.features.inputs import Inputs
from sstc_bench.features.words import FEW_TEXTS, WORD
from sstc_bench.method import Task
from sstc_bench.models import pretrained, use
from sstc_bench.models.precision import forcing
from sstc_bench.models.readers import CHARACTERS, Reader, unit
from sstc_bench.models.readout import own_length
from sstc_bench.profiles import MINILM, MULTILINGUAL_MINILM, Profile
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, texts_digest
from sstc_bench.storage.text_cache import cached_vectors


class Featurizer:
    """Turns texts into vectors.

    If a subclass writes only `embed`, they are centred on the labelled texts and scaled to length 1.
    """

    name: ClassVar[str]
    default_model: ClassVar[str] = ""
    has_tokens: ClassVar[bool] = False

    def __init__(self, model: str, profile: Profile) -> None:
        self.model, self.profile = model or self.default_model, profile
        self.state: dict[str, Any] = {}
        """What `fit` learned."""

    def __str__(self) -> str:
        return f"{self.name}:{self.model}" if self.model else self.name

    def check(self) -> None:
        """Stop if it cannot run here."""

    def identity(self) -> str:
        return self.model and pretrained.identity(self.model)

    def pretrained_models(self) -> list[str]:
        """Return the transformers models that it reads."""
        return []

    def fit_to(self, task: Task) -> None:
        self.fit(task.labeled.texts, task.unlabeled.texts)

    def fit(self, labeled: list[str], unlabeled: list[str]) -> None:
        self.state["centre"] = self.embed(labeled).mean(0)

    def vectors(self, texts: Sequence[str]) -> Any:
        return unit(self.embed(texts) - self.state["centre"])

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        raise NotImplementedError

    def tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        raise NotImplementedError


class Tfidf(Featurizer):
    name = "tfidf"

    def identity(self) -> str:
        return digest(WORD)

    def fit(self, labeled: list[str], unlabeled: list[str]) -> None:
        import sklearn

        texts = sorted(labeled + unlabeled)
        self.state["name"] = name = f"tfidf-{digest(texts_digest(texts), WORD, sklearn.__version__)}"
        self.state["vectorizer"] = cache.remember(name, lambda: self._build(texts))

    @staticmethod
    def _build(texts: list[str]) -> Any:
        from sklearn.feature_extraction.text import TfidfVectorizer

        least = 1 if len(texts) < FEW_TEXTS else 2
        try:
            return TfidfVectorizer(sublinear_tf=True, token_pattern=WORD, stop_words="english", min_df=least).fit(texts)
        except ValueError:
            raise InputError("tfidf found no word in the texts but stop words. Check the text column.") from None

    def vectors(self, texts: Sequence[str]) -> Any:
        name = f"{self.state['name']}-{texts_digest(texts)}"
        if len(texts) < FEW_TEXTS:
            return self.state["vectorizer"].transform(texts)
        return cache.remember(name, lambda: self.state["vectorizer"].transform(texts))


class Doc2Vec(Featurizer):
    name = "doc2vec"

    def check(self) -> None:
        require("gensim", "doc2vec", "The featurizer doc2vec")

    def fit(self, labeled: list[str], unlabeled: list[str]) -> None:
        self.state["model"] = doc2vec.train(labeled + unlabeled)
        super().fit(labeled, unlabeled)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return doc2vec.infer(self.state["model"], texts)


class Bert(Featurizer):
    """The profile's encoders, unless another is named.

    Each encoder's vector is centred and scaled by itself. Otherwise a classifier would all but ignore an encoder such
    as E5, whose vectors lie close together.
    """

    name, has_tokens = "bert", True

    def __init__(self, model: str, profile: Profile) -> None:
        readers = (replace(profile.reader, encoder=model),) if model else profile.readers
        super().__init__(model or profile.encoder, replace(profile, readers=readers, trained_index=0))

    def __str__(self) -> str:
        return f"{self.name}:{','.join(self.profile.encoders)}"

    def check(self) -> None:
        check_encoder(self.profile)

    def identity(self) -> str:
        return digest(super().identity(), "scaled apart") if len(self.profile.readers) > 1 else super().identity()

    def pretrained_models(self) -> list[str]:
        return self.profile.encoders

    def fit(self, labeled: list[str], unlabeled: list[str]) -> None:
        super().fit(labeled, unlabeled)
        widths = [joined_vectors(labeled[:1], [reader]).shape[1] for reader in self.profile.readers]
        self.state["starts"] = np.cumsum(widths[:-1], dtype=int).tolist()

    def vectors(self, texts: Sequence[str]) -> Any:
        starts = self.state.get("starts", [])  # a saved model of format 1 or 2 has none, and scales the whole vector
        parts = np.split(self.embed(texts) - self.state["centre"], starts, axis=1)
        return np.hstack([unit(part) for part in parts]) / len(parts) ** 0.5

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return embed(texts, self.profile)

    def tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        return token_states(texts, self.profile)


class SharedInputs(Featurizer):
    """The vectors of `Inputs`, which all methods on a profile share."""

    name = "inputs"

    def check(self) -> None:
        check_encoder(self.profile)

    def pretrained_models(self) -> list[str]:
        return self.profile.encoders

    def fit_to(self, task: Task) -> None:
        self.state["inputs"] = Inputs(task)

    def vectors(self, texts: Sequence[str]) -> Any:
        return self.state["inputs"](texts)


class SentenceBert(Featurizer):
    """A sentence-transformers model with its own pooling, length and further layers, in fp32."""

    name, default_model = "sbert", MINILM

    def __init__(self, model: str, profile: Profile) -> None:
        if not model and self.default_model == MINILM and profile.reader.lexical == CHARACTERS:  # not English
            model = MULTILINGUAL_MINILM
        super().__init__(model, profile)

    def check(self) -> None:
        Reader(self.model).check()

    def pretrained_models(self) -> list[str]:
        return [self.model]

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        with forcing("fp32"):
            return Reader(self.model, own_length(self.model)).vectors(texts)


class DistilledUse(SentenceBert):
    """A DistilBERT that was taught to give the multilingual Universal Sentence Encoder's vectors. It is not USE."""

    name, default_model = "distiluse", "sentence-transformers/distiluse-base-multilingual-cased-v1"

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Encode in the fastest precision of this machine, as the profiles' encoders do."""
        return Reader(self.model, own_length(self.model)).vectors(texts)


class UniversalEncoder(Featurizer):
    name, default_model = "use", use.DEFAULT_HANDLE

    def check(self) -> None:
        use.check(self.model)
        self.embed(["A sentence that proves that the model loads."])

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return cached_vectors(f"use-{digest(self.identity())}", texts, lambda missing: use.embed(self.model, missing))


class Elmo(Featurizer):
    """The mean of ELMo's three layers. The model is a size (small, medium, original) or a folder."""

    name, default_model, has_tokens = "elmo", "original", True

    def check(self) -> None:
        require("h5py", "elmo", "The featurizer elmo")
        self._encoder()

    def _encoder(self) -> Any:
        from sstc_bench.models.elmo_files import encoder

        return encoder(self.model, self.identity(), self.profile.max_tokens)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._encoder().pooled(texts)

    def tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        return self._encoder().tokens(texts)


class Transformer(Featurizer):
    """A user's scikit-learn transformer of raw texts."""

    name = "transformer"

    def __init__(self, transformer: Any, profile: Profile) -> None:
        if not (hasattr(transformer, "fit") and hasattr(transformer, "transform")):
            raise InputError(f"{transformer!r} is no featurizer. Give a name, or an object with fit and transform.")
        super().__init__("", profile)
        self.transformer = transformer

    def __str__(self) -> str:
        return type(self.transformer).__name__

    def fit(self, labeled: list[str], unlabeled: list[str]) -> None:
        from sklearn.base import clone

        self.state["transformer"] = clone(self.transformer, safe=False).fit(labeled + unlabeled)

    def vectors(self, texts: Sequence[str]) -> Any:
        vectors = self.state["transformer"].transform(list(texts))
        return vectors.tocsr() if hasattr(vectors, "tocsr") else np.asarray(vectors)


_KINDS = (SharedInputs, Tfidf, Doc2Vec, Bert, SentenceBert, DistilledUse, UniversalEncoder, Elmo)
FEATURIZERS: dict[str, type[Featurizer]] = {kind.name: kind for kind in _KINDS}


def make_view(spec: Any, profile: Profile) -> Featurizer:
    """Make a featurizer from `NAME`, `NAME:MODEL` or a transformer."""
    if not isinstance(spec, str):
        return Transformer(spec, profile)
    name, _, model = spec.strip().partition(":")
    if name.lower() not in FEATURIZERS:
        raise unknown("featurizer", name, FEATURIZERS)
    if model and name.lower() in (SharedInputs.name, Tfidf.name, Doc2Vec.name):
        raise InputError(f"{name} is fitted on the training texts and takes no model. Leave {model!r} out.")
    return FEATURIZERS[name.lower()](model, profile)
