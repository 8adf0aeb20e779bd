"""Any method as a scikit-learn estimator."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from sstc_bench.data.corpus import Rows
from sstc_bench.data.files.cells import cell_text, single
from sstc_bench.data.files.label_forms import LabelForm, check_joined, form_of
from sstc_bench.errors import InputError
from sstc_bench.labeling.preparation import DEFAULT_METHOD, chosen_method, corpus_of, profile_for
from sstc_bench.labeling.rows import Pile
from sstc_bench.labeling.saved.model import as_texts
from sstc_bench.labeling.training import train
from sstc_bench.plugins import registry
from sstc_bench.profiles import LABELING_PROFILE, Reading
from sstc_bench.targets import NONE, all_codes

PARAMETERS = {
    r"--classes FILE or --review 30": "descriptions",
    r"--no-label=(\S+)\.": r"unlabeled=\1.",
    r"--set\b": "settings",
    r"--plugin\b": "plugins",
    r"--random-labels": "random_labels",
    r"--separator ('[^']*'|\S*[^\s.])": r"separator=\1",
    r"separator=([^\s'.]+)": r"separator='\1'",
    r"--(profile|encoder|views|language) (\S*[^\s.,])(?=[.,]?$)": r'\1="\2"',
    r"--(?=[a-z])": "",
}
"""Patterns that rewrite a message's command-line flags as Python parameters."""
logger = logging.getLogger(__name__)


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Any method as a scikit-learn classifier of raw texts, which learns from unlabelled texts too.

    After `fit`, `classes_` holds the classes, and `model_` is the trained model, which can be saved.

    Args:
        method: A name, or a subclass or an instance of `Method`.
        profile: Which encoders read the texts, and how much of them trains.
        encoder: A Hub name, a folder or `api:NAME`, in place of the profile's encoders.
        views: Several frozen encoders to use side by side, separated by commas.
        language: The code of the texts' language, such as "de". By default it is detected.
        settings: The method's settings, as in `{"neighbors": 10}`.
        descriptions: Plain words for each class. With them, the default method needs no labelled text.
        plugins: Python files that define methods of your own.
        folds: With 2 or more, cross-validation calibrates the probabilities. 0 skips it.
        seed: The seed for training and for the folds.
        unlabeled: The value in `y` that marks an unlabelled text, as None and NaN do. Give None if -1 is a class.
        random_labels: Whether the labelled texts were drawn at random. If so, and with `folds`, `model_.estimate` holds
            an estimate of the accuracy.
        separator: What joins several labels in one string of `y`, such as ";".

    Examples:
        >>> from sstc_bench import TextClassifier
        >>> texts = ["invoice is wrong", "refund my invoice", "parcel is late", "lost parcel", "another invoice"]
        >>> classifier = TextClassifier("tfidf+svm").fit(texts, ["billing", "billing", "delivery", "delivery", None])
        >>> classifier.predict(["my parcel"]).tolist()
        ['delivery']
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
        separator: str | None = None,
    ) -> None:
        self.method, self.profile, self.separator = method, profile, separator
        self.encoder, self.views, self.language = encoder, views, language
        self.settings, self.descriptions, self.plugins = settings, descriptions, plugins
        self.folds, self.seed, self.unlabeled, self.random_labels = folds, seed, unlabeled, random_labels

    def fit(self, texts: Any, y: Any) -> Self:
        """Train on labelled and unlabelled texts.

        Args:
            texts: A list or a Series of texts, or a table whose columns are joined.
            y: Each text's class, or None if it is unlabelled. Several labels per text are lists, strings that
                `separator` joins, or a matrix of 0 and 1 in which an unlabelled row is all NaN or -1.
        """
        try:
            return self._fit(texts, y)
        except InputError as error:
            raise type(error)(_in_python(str(error))) from None

    def _fit(self, texts: Any, y: Any) -> Self:
        texts, (form, given) = as_texts(texts), self._read(y)
        if len(texts) != len(given):
            raise InputError(f"There are {len(texts):,} texts and {len(given):,} labels. Give None where one has none.")
        named = _labels_in(given, form, y) if form else given
        values = {_name(value): value for value in (*(self.descriptions or {}), *named) if value is not None}
        if self.separator != NONE:
            check_joined(values, form.columns if form else (), bool(form), "y")
        settings = {key if "." in key else f"all.{key}": value for key, value in (self.settings or {}).items()}
        reading = Reading.of(encoder=self.encoder, views=self.views, language=self.language)
        method = chosen_method(self.method, profile_for(texts, self.profile, reading), settings, self.plugins)
        if (
            not form
            and len(values) < 2
            and _name(self.unlabeled) in filter(None, map(_name, np.asarray(y, object).ravel()))
        ):
            raise InputError(f"y has under two classes, since {self.unlabeled!r} means no label. Give unlabeled=None.")
        pile = Pile(Rows(texts, [value if form or value is None else _name(value) for value in given]))
        described = {_name(value): words for value, words in (self.descriptions or {}).items()}
        described = dict.fromkeys(form.columns if form else (), "") | described
        corpus = corpus_of(pile, described, method, "y", _warn)
        self.model_ = train(method, corpus, pile, self.folds, self.seed, 1, self.random_labels, _warn).model
        if pile.history.problem:
            _warn(pile.history.problem)
        found = np.array([values[name] for name in corpus.classes])
        self.model_.values = found.tolist() if found.dtype.kind in "biuf" else None
        self.model_.form, self._order = form, np.argsort(found)
        self.classes_ = found[self._order]
        if form and form.columns:  # -1 is a column for which there is no model
            self.classes_, self._order = np.array(named), pd.Index(corpus.classes).get_indexer(form.columns)
        return self

    def predict_proba(self, texts: Any) -> np.ndarray:
        """Return the probabilities, [texts, classes], in the order of `classes_`.

        Args:
            texts: The texts to classify.
        """
        check_is_fitted(self)
        return self._ordered(self.model_.predict_proba(texts))

    def _ordered(self, columns: np.ndarray) -> np.ndarray:
        return np.pad(columns, [(0, 0), (0, 1)])[:, self._order]

    def predict(self, texts: Any) -> np.ndarray:
        """Return each text's class. Several labels per text come in the form that `y` had.

        Args:
            texts: The texts to classify.
        """
        check_is_fitted(self)
        model, found = self.model_, self.model_.predict_proba(texts)
        if (chosen := model.chosen(found)) is None or not model.form:
            return self.classes_[self._ordered(found).argmax(1)]
        if model.form.columns:
            return self._ordered(chosen)
        return np.fromiter(map(model.form.cell, model.named(chosen)), object)

    def score(self, texts: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the texts that have a label. With several labels, all of a text's must be right.

        Args:
            texts: The texts to classify.
            y: Their true labels, in the same form as for `fit`.
            sample_weight: Each text's weight in the mean.
        """
        check_is_fitted(self)
        given, model = self._read(y, self.model_.form)[1], self.model_
        known = np.array([value is not None for value in given])
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        truth = [_name(value) for value in given if value is not None]
        chosen = model.chosen(model.predict_proba(texts)) if model.several else None
        predicted = [_name(value) for value in (self.predict(texts) if chosen is None else model.named(chosen))[known]]
        return float(accuracy_score(truth, predicted, sample_weight=weights))

    def _read(self, y: Any, form: LabelForm | None = None) -> tuple[LabelForm | None, list[Any]]:
        """Return the form of several labels, if `y` has them, and each text's label or None."""
        blank, columns = ("", _name(self.unlabeled)), _columns_of(y)
        if len(columns) > 1:
            columns = [column.mask(column.map(_name).isin(blank)) for column in columns]
        if form := form or form_of(columns, self.separator, "y"):
            rows = (
                [part for part in parts if part not in blank or form.columns] for parts in form.read(columns, (), "y")
            )
            return form, [form.codes(parts) if parts else None for parts in rows]
        return None, [None if _name(value) in blank else value for value in map(single, columns[0])]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Pickle a plug-in's classes with the model, since they cannot be imported by name."""
        return {"packed": cloudpickle.dumps(super().__getstate__())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(
            {"language": None, "separator": None} | cloudpickle.loads(state["packed"])
        )  # older pickles lack them


def _columns_of(y: Any) -> list[pd.Series]:
    """Return a column for each label if `y` is a matrix of 0 and 1, and otherwise the one column of its items."""
    if not isinstance(y, pd.DataFrame):
        y = y.toarray() if hasattr(y, "toarray") else y
        items = y.tolist() if isinstance(y, np.ndarray) else list(y)
        sizes = {len(item) if isinstance(item, list | tuple | np.ndarray) else 0 for item in items}
        if len(sizes) != 1 or min(sizes) < 2 or not pd.DataFrame(items).fillna(0).isin([0, 1, -1]).all(axis=None):
            return [pd.Series(items, dtype=object)]
        y = pd.DataFrame(items)
    return [column.astype(object) for _, column in y.items()]


def _labels_in(given: list[Any], form: LabelForm, y: Any) -> list[Any]:
    """Return each of several labels as `y` holds it."""
    if form.columns:
        return [column.name for column in _columns_of(y)]
    return [int(name) if form.has_numbers else name for name in all_codes(given)]


def _in_python(message: str) -> str:
    for flag, parameter in PARAMETERS.items():
        message = re.sub(flag, parameter, message)
    return message


def _warn(message: str) -> None:
    logger.warning(_in_python(message))


def _name(value: Any) -> str:
    return cell_text(value, "y")
