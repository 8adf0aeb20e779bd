"""Chorus, our own method. docs/methods/chorus.md explains the steps and has their ablation."""

import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy

from sstc_bench import Task
from sstc_bench.classifiers import best_scale, contrast, log_loss, mean_confidence, process, scale_for
from sstc_bench.classifiers.discriminant import refine
from sstc_bench.errors import NeedsLabelsError
from sstc_bench.features import check_encoder, view_names
from sstc_bench.features.ensemble import PARTS, Ensemble, ViewFeatures
from sstc_bench.features.views import LSA, fit_views, sample_texts
from sstc_bench.settings import Count, Positive, Range, Share, Size, Weight
from sstc_bench.training import Taught

REFINED_WIDTH, ROUNDS = 96, 10
FADING_LABELS = 100
"""At this many labels per class, the pool has half of its say."""
EVENNESS_POWER = 4
TRUST, MASK_ODDS = 0.7, 0.5
STAND_INS, LEAST_LEAD, USUAL_CONTRAST = 25, 0.7, 1.2
RIGHT_NAME_SCORE, RIGHT_NAME_ODDS = 0.7, 20
"""What a text is expected to score for its class's name, if that is right; and the odds of that before any label."""
BELIEFS = {0.0: 1, 0.1: 3, 1.0: 20}
"""What an answer of a teacher may count for, each with its odds before any label."""
CHUNK = 4096


def are_informative(descriptions: Sequence[str]) -> bool:
    """Return False for class names such as 0, 1, 2, or A, B, C, or LABEL_0, LABEL_1."""
    return len({tuple(re.findall(r"[^\W\d_]{2,}|[^\x00-\x7f]", each)) for each in descriptions}) > 1


def name_trust(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the probability that each class's name is right, from how its labelled texts score for that name.

    A text's score is normal with variance 1, about RIGHT_NAME_SCORE for a right name and about 0 for a wrong one.
    """
    evidence = RIGHT_NAME_SCORE * (scores[np.arange(len(labels)), labels] - RIGHT_NAME_SCORE / 2)
    return scipy.special.expit(np.log(RIGHT_NAME_ODDS) + np.bincount(labels, evidence, scores.shape[1]))


def is_above_chance(guesses: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether guesses agree with labels by three standard errors more than shuffled ones would."""
    chance = np.bincount(labels, minlength=guesses.max() + 1)[guesses].mean() / len(labels)
    return bool((guesses == labels).mean() - chance > 3 * np.sqrt(chance * (1 - chance) / len(labels)))


def evenness(labels: np.ndarray) -> float:
    """Return the labels' perplexity over their number of classes: 1 if all are as common, and less the more skewed."""
    sizes = np.unique(labels, return_counts=True)[1]
    return float(np.exp(scipy.stats.entropy(sizes)) / len(sizes)) if len(sizes) else 1.0


def clearest(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `count` rows for each class that favour it most over every other class, and those classes.

    Rows that fall far short of their class's best are left out: a rare class runs out of texts that are its own.
    """
    best, second = np.sort(scores, axis=1)[:, [-1, -2]].T
    leads = scores - np.where(scores == best[:, None], second[:, None], best[:, None])
    rows = np.argsort(-leads, axis=0)[:count]
    leads = np.take_along_axis(leads, rows, 0)
    kept = (leads > LEAST_LEAD * leads[:2].mean(0)) | (np.arange(len(rows)) == 0)[:, None]
    return rows[kept], np.nonzero(kept)[1]


class Chorus(Taught):
    """The labels decide which views of a text to believe; then the pool refines the classes (ours)."""

    name = "chorus"
    version = 2
    needs_labels = False
    saved_types = PARTS

    names: bool = True
    """Read the classes' names or descriptions."""
    lexical: bool = True
    """Read the lexical view of the shared inputs too."""
    neighbors: Count = 15
    """Neighbours of each text in the graphs. 0 smooths nothing."""
    spread: Weight = 2.0
    """How far a view's log weight is expected to move. 0 weighs all views alike."""
    refinement: Share = 0.8
    """The most that the classes refined on the pool count."""
    anchor: Weight = 0.5
    """How firmly the refinement is held to the first guesses."""
    shrinkage: Positive = 1.0
    """How far the refinement's covariance is drawn towards a sphere."""
    most_texts: Size = 10_000
    """Training texts that the graphs and the refinement use. More are sampled, which bounds time and memory."""

    search_space = {
        "neighbors": Range(5, 40, log=True),
        "spread": Range(0.5, 3.0),
        "refinement": Range(0.3, 1.0),
        "anchor": Range(0.1, 2.0, log=True),
        "shrinkage": Range(0.3, 5.0, log=True),
    }

    profile_defaults = {
        "quick": {"neighbors": 15, "spread": 2.0, "refinement": 0.8, "anchor": 0.5, "shrinkage": 1.0},
        "strong": {"neighbors": 5, "spread": 2.46, "refinement": 0.844, "anchor": 0.559, "shrinkage": 0.367},
    }

    ensemble: Ensemble
    trust: np.ndarray
    _features: ViewFeatures
    _asked: tuple[Any, ...] = ()
    _reusable: "Chorus | None" = None

    def prepare(self) -> None:
        super().prepare()
        check_encoder(self.profile)

    def describe(self) -> dict[str, str]:
        return super().describe() | (
            {} if self.profile.trained_layers == 0 else {"trains": "no layer, whatever the profile"}
        )

    def fit(self, task: Task) -> None:
        self.adopt(task.profile)
        self.classes, labels = len(task.classes), task.labeled.labels
        descriptions = task.descriptions if self.names and are_informative(task.descriptions) else []
        taught, answers = self.teach(task)
        if not len(labels) and not len(taught) and not (descriptions and len(task.unlabeled)):
            raise NeedsLabelsError("With no labels, chorus needs unlabelled texts and class names that are words.")

        # Steps 1 to 3: the views, their smoothed copies and the names' scores.
        pool = self._featurize(task, descriptions)
        labeled = self.ensemble(task.labeled.texts, self.profile) if len(labels) else pool.take(labels)
        self.trust = np.ones(self.classes)
        if descriptions:
            self.trust = name_trust(np.mean(list(labeled.names.values()), axis=0), labels)
        if descriptions and pool.size:
            rows, named = self._stand_ins(pool, labels)
            labeled, labels = labeled.join(pool.take(rows)), np.append(labels, named)

        # Step 4: their weights, and the regression on the labels and, as far as it is believed, on a teacher's.
        # A class's only text cannot be left out, and stand-ins would look too certain.
        testable = np.flatnonzero((np.bincount(labels)[labels] > 1)[: len(task.labeled)])
        counts = np.ones(len(labels))
        if len(taught):
            answered = self.ensemble([task.unlabeled.texts[row] for row in taught], self.profile)
            belief = self._belief(labeled, labels, answered, answers, testable)
            task.note(teacher_weight=belief, teacher=f"an answer counts for {belief:.0%} of a label")
            if belief or not len(labels):
                labeled, labels = labeled.join(answered), np.append(labels, answers)
                counts = np.append(counts, np.full(len(answers), belief or 1))
        left_out = self._regress(labeled, labels, counts)

        # Step 5: probabilities.
        if len(testable):
            self.scale = best_scale(left_out[testable], labels[testable])
        else:
            self.scale = USUAL_CONTRAST / contrast(self._scores(pool if pool.size else labeled))

        # Step 6: the pool.
        share = self.refinement * pool.size / (pool.size + len(labels))
        share *= FADING_LABELS / (FADING_LABELS + counts.sum() / self.classes)
        share *= evenness(task.labeled.labels) ** EVENNESS_POWER  # EM lets a rare class take over part of a large one
        if share:
            self._refine(labeled, labels, pool, share)
        self._report(task, share)

    def _featurize(self, task: Task, descriptions: list[str]) -> ViewFeatures:
        """Fit the ensemble to the training texts, and return the pool's features."""
        training = [*task.labeled.texts, *task.unlabeled.texts]
        texts, in_pool = sample_texts(training, self.most_texts), set(task.unlabeled.texts)
        neighbours = min(self.neighbors, max(3, len(texts) // self.classes // 8), len(texts) - 2) if in_pool else 0
        asked = texts, descriptions, neighbours, self.lexical, self.profile
        if self._reusable and self._reusable._asked == asked:
            self.ensemble, self._features = self._reusable.ensemble, self._reusable._features
        else:
            views = fit_views(training, self.profile.readers)
            self.ensemble = Ensemble(views, descriptions, max(0, neighbours), self.lexical)
            self._features = self.ensemble.fit(texts, self.profile)
        self._asked, self._reusable = asked, None
        return self._features.take(np.flatnonzero([text in in_pool for text in texts]))

    def _stand_ins(self, pool: ViewFeatures, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of the pool that best fit the name of each class that has no label, and those classes."""
        count = min(len(labels) // self.classes or STAND_INS, STAND_INS, pool.size // self.classes // 4)
        rows, named = clearest(np.sum(list(pool.names.values()), axis=0), max(1, count))
        absent = ~np.isin(named, labels)
        return rows[absent], named[absent]

    def _belief(
        self,
        labeled: ViewFeatures,
        labels: np.ndarray,
        answered: ViewFeatures,
        answers: np.ndarray,
        testable: np.ndarray,
    ) -> float:
        """Return what a teacher's answer counts for, in labels: whichever of BELIEFS best predicts the left-out labels.

        A few labels cannot tell a teacher that guesses, so its answers must first be predictable from each other.
        """
        if not is_above_chance(self._regress(answered, answers, np.ones(len(answers))).argmax(1), answers):
            return 0.0
        if not len(testable):
            return 1.0
        both, all_labels, losses = labeled.join(answered), np.append(labels, answers), {}
        for belief, odds in BELIEFS.items():
            counts = np.append(np.ones(len(labels)), np.full(len(answers), belief))
            left_out = (
                self._regress(both, all_labels, counts)
                if belief
                else self._regress(labeled, labels, counts[: len(labels)])
            )[testable]
            losses[belief] = log_loss(best_scale(left_out, labels[testable]) * left_out, labels[testable]) - np.log(
                odds
            )
        return min(losses, key=losses.__getitem__)

    def reuse_work_of(self, fitted: Self) -> None:
        self._reusable = fitted

    def get_state(self) -> dict[str, Any]:
        return {name: value for name, value in super().get_state().items() if not name.startswith("_")}

    def _regress(self, labeled: ViewFeatures, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Weigh the views and fit the labels. Return each labelled text's scores, were it left out."""
        views, targets = list(labeled.views.values()), process.centred_labels(labels, self.classes)
        guesses = np.array([self._trusted(each) for each in labeled.names.values()]).reshape(-1, *targets.shape)
        weights = process.weigh(views, guesses, targets, self.spread)
        residuals = targets - np.tensordot(weights.guesses, guesses, 1)
        balance = counts / np.bincount(labels, counts)[labels]  # classes count alike, or a rare one is never predicted
        coefficients, self.intercept, errors = process.regress(
            views, weights, residuals, balance * counts.sum() / balance.sum()
        )
        self.coefficients = dict(zip(labeled.views, coefficients, strict=True))
        self.weights = dict(zip(labeled.views, (weights.views / weights.views.sum()).tolist(), strict=True))
        self.name_weights = dict(zip(labeled.names, weights.guesses.tolist(), strict=True))
        return targets - errors

    def _refine(self, labeled: ViewFeatures, labels: np.ndarray, pool: ViewFeatures, share: float) -> None:
        """Fit Gaussian classes to the pool on each encoder's views with LSA. The labels say which fit to trust."""
        first = self._scores(pool)
        guesses, fits, losses = self.scale * first, [], []
        names = iter(view_names(self.profile))
        for reader in self.profile.readers:
            family = [next(names) for _ in reader.view_names] + ([LSA] if self.lexical else [])
            fits.append(fit := self._fit_classes(family, labeled, labels, pool, guesses))
            scores = _linear(labeled, *fit)
            losses.append(TRUST * log_loss(best_scale(scores, labels) * scores, labels))
            losses[-1] -= np.log(MASK_ODDS) if reader.template else 0
        odds = np.exp(min(losses) - np.array(losses))

        confidence = mean_confidence(guesses)
        self.coefficients = {name: (1 - share) * each for name, each in self.coefficients.items()}
        self.name_weights = {name: (1 - share) * each for name, each in self.name_weights.items()}
        self.intercept = (1 - share) * self.intercept
        for trust, (coefficients, intercept) in zip(share * contrast(first) * odds / odds.sum(), fits, strict=True):
            for name, each in coefficients.items():
                self.coefficients[name] += trust * each
            self.intercept += trust * intercept
        self.scale = scale_for(self._scores(pool), confidence)  # keep the confidence calibrated on the labels

    def _fit_classes(
        self, family: list[str], labeled: ViewFeatures, labels: np.ndarray, pool: ViewFeatures, guesses: np.ndarray
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Return coefficients for these views, and an intercept, whose scores have a contrast of 1 on the pool."""
        parts = [
            np.vstack([features.views[name][:, :REFINED_WIDTH] for features in (labeled, pool)]) for name in family
        ]
        x = np.hstack(parts)
        weights, bias = refine(x, labels, guesses, self.anchor, self.shrinkage, ROUNDS)
        scale, coefficients = contrast(x[len(labels) :] @ weights + bias), {}
        for name, rows in zip(family, np.split(weights, np.cumsum([p.shape[1] for p in parts])[:-1]), strict=True):
            coefficients[name] = np.zeros_like(self.coefficients[name])
            coefficients[name][: len(rows)] = rows / scale
        return coefficients, bias / scale

    def _report(self, task: Task, share: float) -> None:
        leading = sorted(self.weights.items(), key=lambda item: -item[1])[:3]
        summary = "; ".join(f"{weight:.0%} {name}" for name, weight in leading if weight >= 0.01)
        task.note(chose=f"{summary}; classes refined on the pool by {share:.0%}", refined=round(share, 3))
        task.note(view_weights={name: round(weight, 4) for name, weight in self.weights.items()})
        task.note(doubted_names=[task.classes[c] for c in np.flatnonzero(self.trust < 0.5)])
        task.note(name_weights={name: round(weight, 4) for name, weight in self.name_weights.items()})

    def _trusted(self, scores: np.ndarray) -> np.ndarray:
        """Scale each name's scores by the trust in it. Rows still sum to 0."""
        return (trusted := self.trust * scores) - trusted.mean(1, keepdims=True)

    def _scores(self, features: ViewFeatures) -> np.ndarray:
        from_names = sum(weight * self._trusted(features.names[name]) for name, weight in self.name_weights.items())
        return _linear(features, self.coefficients, self.intercept) + from_names

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        chunks = (texts[start : start + CHUNK] for start in range(0, len(texts), CHUNK))
        scores = [self._scores(self.ensemble(chunk, self.profile)) for chunk in chunks]
        return scipy.special.softmax(self.scale * np.concatenate([np.zeros((0, self.classes)), *scores]), axis=1)


def _linear(features: ViewFeatures, coefficients: dict[str, Any], intercept: np.ndarray) -> np.ndarray:
    return intercept + sum(features.views[name] @ each for name, each in coefficients.items())
