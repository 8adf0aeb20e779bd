"""Classifiers of a featurizer's vectors. A new one subclasses `Classifier` with `build`, and joins `CLASSIFIERS`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

from sstc_bench.classifiers import calibration
from sstc_bench.errors import InputError, unknown


@contextmanager
def _unconverged_allowed() -> Iterator[None]:
    """Silence warnings about convergence: a fixed number of passes is the budget, not a fault."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", message="The number of unique classes is greater")
        yield


class Classifier:
    """Labels are 0, 1, ... with none missing. An estimator without probabilities is calibrated."""

    name: str
    reads_tokens: ClassVar[bool] = False
    needs: ClassVar[tuple[str, str] | None] = None
    """An optional package and the extra that installs it."""

    def __init__(self) -> None:
        self.seed = 0
        self.hardness = 1.0
        """A factor on an SVM's C."""
        self.calibrates = True
        """Whether `fit` calibrates an SVM's margins. False leaves their scale at 1."""
        self.calibration_rows = slice(None)
        """The training rows on which the margins are calibrated."""
        self.state: dict[str, Any] = {}
        """What `fit` learned."""

    def build(self, features: Any) -> Any:
        """Return an unfitted scikit-learn estimator."""
        raise NotImplementedError

    def fit(self, features: Any, labels: np.ndarray) -> None:
        self.state = {}
        self._fit_anew(features, labels)
        if hasattr(self.state["estimator"], "predict_proba"):
            return
        self.state["scale"] = 1.0
        if self.calibrates:
            features, labels = features[self.calibration_rows], labels[self.calibration_rows]
            with _unconverged_allowed():
                self.state["scale"] = calibration.cross_validated_scale(self.build(features), features, labels)

    def _fit_anew(self, features: Any, labels: np.ndarray) -> None:
        with _unconverged_allowed():
            self.state["estimator"] = self.build(features).fit(features, labels)

    def refit(self, features: Any, labels: np.ndarray) -> None:
        """Fit again after a few rows were added. The calibration is kept."""
        self._fit_anew(features, labels)

    def predict_proba(self, features: Any) -> np.ndarray:
        if "scale" in self.state:
            return calibration.probabilities(self.state["estimator"], features, self.state["scale"])
        return self.state["estimator"].predict_proba(features)


class Svm(Classifier):
    """A linear SVM.

    On sparse features it is Chen and Sun's plain one; on dense ones it is class-balanced, with C = 0.3.
    """

    name = "svm"

    def build(self, features: Any) -> Any:
        from sklearn.svm import LinearSVC

        c, weights = (1.0, None) if hasattr(features, "tocsr") else (0.3, "balanced")
        return LinearSVC(C=c * self.hardness, class_weight=weights, dual=True, tol=0.01, random_state=self.seed)


class BalancedSvm(Svm):
    name = "bsvm"

    def build(self, features: Any) -> Any:
        return super().build(features).set_params(class_weight="balanced")


class FrequentColumns(Classifier):
    """For estimators whose cost grows with the width: sparse features keep only their most frequent columns."""

    most_columns: ClassVar[int]

    def fit(self, features: Any, labels: np.ndarray) -> None:
        columns = None
        if hasattr(features, "tocsr"):
            counts = np.bincount(features.indices, minlength=features.shape[1])
            columns = np.sort(np.argsort(-counts, kind="stable")[: max(1, min(self.most_columns, (counts > 0).sum()))])
        super().fit(self._narrow(features, columns), labels)
        self.state["columns"] = columns

    @staticmethod
    def _narrow(features: Any, columns: np.ndarray | None) -> Any:
        return (features if columns is None else features[:, columns]).astype(np.float32)

    def refit(self, features: Any, labels: np.ndarray) -> None:
        with _unconverged_allowed():
            self.go_on(self.state["estimator"], self._narrow(features, self.state["columns"]), labels)

    def go_on(self, estimator: Any, features: Any, labels: np.ndarray) -> None:
        raise NotImplementedError

    def predict_proba(self, features: Any) -> np.ndarray:
        return super().predict_proba(self._narrow(features, self.state["columns"]))


class Mlp(FrequentColumns):
    name, most_columns = "mlp", 10_000
    STEPS, BATCH = 400, 200

    def build(self, features: Any) -> Any:
        from sklearn.neural_network import MLPClassifier

        rows = features.shape[0]
        epochs = max(10, self.STEPS // -(-rows // self.BATCH))
        schedule = {"learning_rate_init": 3e-3, "max_iter": epochs, "n_iter_no_change": epochs}
        return MLPClassifier((128,), alpha=0.01, random_state=self.seed, **schedule)

    def go_on(self, estimator: Any, features: Any, labels: np.ndarray) -> None:
        for _ in range(2):
            estimator.partial_fit(features, labels)


class Forest(Classifier):
    name = "rf"
    TREES, RENEWED = 200, 20

    def build(self, features: Any) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.TREES, random_state=self.seed)

    def refit(self, features: Any, labels: np.ndarray) -> None:
        """Replace the oldest trees with new ones."""
        fresh = self.build(features).set_params(n_estimators=self.RENEWED, random_state=self.seed + len(labels))
        with _unconverged_allowed():
            trees = fresh.fit(features, labels).estimators_
        self.state["estimator"].estimators_ = self.state["estimator"].estimators_[self.RENEWED :] + trees


class Boosting(FrequentColumns):
    name, most_columns, needs = "xgb", 5_000, ("xgboost", "xgb")

    def build(self, features: Any) -> Any:
        from xgboost import XGBClassifier

        # With the default min_child_weight of 1, no tree can split off a class of a few texts.
        shape = {"max_depth": 3, "max_bin": 16, "colsample_bytree": 0.3, "min_child_weight": 0.1}
        return XGBClassifier(n_estimators=80, learning_rate=0.3, n_jobs=1, random_state=self.seed, **shape)

    def go_on(self, estimator: Any, features: Any, labels: np.ndarray) -> None:
        estimator.set_params(n_estimators=2).fit(features, labels, xgb_model=estimator.get_booster())


class Cnn(Classifier):
    name, reads_tokens = "cnn", True

    def fit(self, features: Any, labels: np.ndarray) -> None:
        from sstc_bench.classifiers.cnn import Trainer

        self._trainer = Trainer(features[0].shape[1], labels.max() + 1, self.seed)
        self.state = self._trainer.train(features, labels)

    def refit(self, features: Any, labels: np.ndarray) -> None:
        self.state = self._trainer.go_on(features, labels)

    def predict_proba(self, features: Any) -> np.ndarray:
        from sstc_bench.classifiers.cnn import predict

        return predict(self.state, features)


class Estimator(Classifier):
    """A user's scikit-learn classifier. It is cloned, and given the run's seed where it has none."""

    def __init__(self, estimator: Any) -> None:
        super().__init__()
        self.name, self.estimator = type(estimator).__name__, estimator
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            self._check(None)
        self._check(estimator, type(estimator))  # some, such as a stack, have neither until they are fitted

    def _check(self, *owners: Any) -> None:
        if not any(hasattr(owner, way) for owner in owners for way in ("predict_proba", "decision_function")):
            raise InputError(
                f"{self.estimator!r} cannot rank texts by confidence. Give an instance of a scikit-learn classifier "
                "that has predict_proba or decision_function."
            )

    def _fit_anew(self, features: Any, labels: np.ndarray) -> None:
        super()._fit_anew(features, labels)
        self._check(self.state["estimator"])

    def build(self, features: Any) -> Any:
        from sklearn.base import clone

        unseeded = [k for k, v in self.estimator.get_params().items() if k.endswith("random_state") and v is None]
        return clone(self.estimator).set_params(**dict.fromkeys(unseeded, self.seed))


CLASSIFIERS: dict[str, type[Classifier]] = {kind.name: kind for kind in (Svm, BalancedSvm, Mlp, Forest, Boosting, Cnn)}


def make_classifier(spec: Any) -> Classifier:
    """Make a classifier from a name or a scikit-learn classifier."""
    if not isinstance(spec, str):
        return Estimator(spec)
    if (name := spec.strip().lower()) not in CLASSIFIERS:
        raise unknown("classifier", spec, CLASSIFIERS)
    return CLASSIFIERS[name]()
