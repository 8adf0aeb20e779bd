"""Any method as a scikit-learn estimator."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files.cells import cell_text
from sstc_bench.errors import InputError
from sstc_bench.labeling.preparation import DEFAULT_METHOD, chosen_method, corpus_of, profile_for
from sstc_bench.labeling.rows import Pile
from sstc_bench.labeling.saved.model import as_texts
from sstc_bench.labeling.training import train
from sstc_bench.plugins import registry
from sstc_bench.profiles import LABELING_PROFILE, Reading

PARAMETERS = {
    r"--classes FILE or --review 30": "descriptions",
    r"--no-label=(\S+)\.": r"unlabeled=\1.",
    r"--set\b": "settings",
    r"--plugin\b": "plugins",
    r"--random-labels": "random_labels",
    r"--(profile|encoder|views|language) (\S*[^\s.,])(?=[.,]?$)": r'\1="\2"',
    r"--(?=[a-z])": "",
}
"""How the messages of the command line read in Python."""
logger = logging.getLogger(__name__)


class TextClassifier(ClassifierMixin, BaseEstimator):
    """`fit(texts, y)` takes None, NaN and `unlabeled` in `y` as no label. With `unlabeled=None`, -1 is a class.

    `settings` are the method's own, as in {"neighbors": 10}. `descriptions` maps a class to plain words; with them,
    `y` need have no label. `folds` above 1 calibrates the probabilities, and sets `model_.estimate` if
    `random_labels` says that the labelled texts were drawn at random. `language` is a code such as "de"; without it,
    the texts' language is detected.
    """

    def __init__(
        self,
        method: registry.MethodLike = DEFAULT_METHOD,
        *,
        profile: str = LABELING_PROFILE,
        encoder: str | None = None,
        views: str | None = None,
        language: str | None = None,
        settings: Mapping[str, Any] | None = None,
        descriptions: Mapping[Any, str] | None = None,
        plugins: Iterable[str | Path] = (),
        folds: int = 0,
        seed: int = 0,
        unlabeled: Any = -1,
        random_labels: bool = False,
    ) -> None:
        self.method, self.profile = method, profile
        self.encoder, self.views, self.language = encoder, views, language
        self.settings, self.descriptions, self.plugins = settings, descriptions, plugins
        self.folds, self.seed, self.unlabeled, self.random_labels = folds, seed, unlabeled, random_labels

    def fit(self, texts: Any, y: Any) -> Self:
        try:
            return self._fit(texts, y)
        except InputError as error:
            raise type(error)(_in_python(str(error))) from None

    def _fit(self, texts: Any, y: Any) -> Self:
        texts, given = as_texts(texts), self._as_labels(y)
        if len(texts) != len(given):
            raise InputError(f"There are {len(texts):,} texts and {len(given):,} labels. Give None where one has none.")
        values = {_name(value): value for value in (*(self.descriptions or {}), *given) if value is not None}
        settings = {key if "." in key else f"all.{key}": value for key, value in (self.settings or {}).items()}
        reading = Reading.of(encoder=self.encoder, views=self.views, language=self.language)
        method = chosen_method(self.method, profile_for(texts, self.profile, reading), settings, self.plugins)
        if len(values) < 2 and _name(self.unlabeled) in filter(None, map(_name, np.asarray(y, object).ravel())):
            raise InputError(f"y has under two classes, since {self.unlabeled!r} means no label. Give unlabeled=None.")
        pile = Pile(Rows(texts, [None if value is None else _name(value) for value in given]))
        described = {_name(value): words for value, words in (self.descriptions or {}).items()}
        corpus = corpus_of(pile, described, method, "y", _warn)
        self.model_ = train(method, corpus, pile, self.folds, self.seed, 1, self.random_labels, _warn).model
        if pile.history.problem:
            _warn(pile.history.problem)
        found = np.array([values[name] for name in corpus.classes])
        self.model_.values = found.tolist() if found.dtype.kind in "biuf" else None
        self._order = np.argsort(found)
        self.classes_ = found[self._order]
        return self

    def predict_proba(self, texts: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_proba(texts)[:, self._order]

    def predict(self, texts: Any) -> np.ndarray:
        found = self.predict_proba(texts)
        return self.classes_[found.argmax(1)]

    def score(self, texts: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the rows that have a label."""
        given = self._as_labels(y)
        known = np.array([value is not None for value in given])
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        truth = [_name(value) for value in given if value is not None]
        predicted = [_name(value) for value in self.predict(texts)[known]]
        return float(accuracy_score(truth, predicted, sample_weight=weights))

    def _as_labels(self, y: Any) -> list[Any]:
        blank = ("", _name(self.unlabeled))
        return [None if _name(value) in blank else value for value in np.asarray(y, object).ravel()]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Pickle a plug-in's classes with the model, since they cannot be imported by name."""
        return {"packed": cloudpickle.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"language": None} | cloudpickle.loads(state["packed"]))  # older pickles lack it


def _in_python(message: str) -> str:
    for flag, parameter in PARAMETERS.items():
        message = re.sub(flag, parameter, message)
    return message


def _warn(message: str) -> None:
    logger.warning(_in_python(message))


def _name(value: Any) -> str:
    return cell_text(value, "y")
