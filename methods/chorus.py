"""Chorus, our own method. docs/methods/chorus.md explains the steps, which `fit` numbers alike."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import scipy

from sstc_bench import Task
from sstc_bench.classifiers import best_scale, contrast, log_loss, mean_confidence, process, scale_for
from sstc_bench.classifiers.discriminant import refine
from sstc_bench.classifiers.logistic import balanced, fit_logistic
from sstc_bench.errors import InputError, NeedsLabelsError
from sstc_bench.features import check_encoder
from sstc_bench.features.class_names import are_informative, name_trust, stand_ins
from sstc_bench.features.ensemble import PARTS, SMOOTHED, Ensemble, ViewFeatures
from sstc_bench.features.views import fit_views, list_views, sample_texts
from sstc_bench.settings import Count, Positive, Range, Share, Size, Weight
from sstc_bench.training import Taught
from sstc_bench.training.bases.student import Student
from sstc_bench.training.named_labels import NamedRegression

SMOOTHED_SHARE = 0.3
"""What the smoothed copies count for beside the views themselves, before the labels have their say."""
LOGISTIC_C, ROUNDS, USUAL_CONTRAST = 10.0, 10, 1.2
FADING_LABELS = 100
"""At this many labels per class, the pool has half of its say."""
SKILLS, AGREEMENTS = (0.1, 0.45), (0.5, 0.8)
"""The pool has no say at the first value of either, and its full say from the second on."""
STUDENT_SHARE = 0.5
BELIEFS = {0.0: 1, 0.1: 3, 1.0: 20}
"""What an answer of a teacher may count for, each with its odds before any label."""
CHUNK = 4096

Voice = tuple[dict[str, np.ndarray], np.ndarray]
"""A linear model: coefficients for some of the views, and an intercept."""


def skill(guesses: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean recall of the labelled classes, rescaled so that chance is 0 and no mistake is 1."""
    chance = 1 / max(2, len(np.unique(labels)))
    return float(np.average(guesses == labels, weights=balanced(labels, np.ones(len(labels)))) - chance) / (1 - chance)


def is_above_chance(guesses: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether guesses agree with labels by three standard errors more than shuffled ones would."""
    chance = np.bincount(labels, minlength=guesses.max() + 1)[guesses].mean() / len(labels)
    return bool((guesses == labels).mean() - chance > 3 * np.sqrt(chance * (1 - chance) / len(labels)))


def fit_voice(
    fit: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]], features: ViewFeatures, weights: dict[str, float]
) -> Voice:
    """Fit a linear model to the views that have `weights`, set side by side. `fit` returns coefficients and a bias."""
    parts = [weight**0.5 * features.views[name] for name, weight in weights.items()]
    coefficients, bias = fit(np.hstack(parts))
    split = np.split(coefficients.astype(np.float32), np.cumsum([part.shape[1] for part in parts])[:-1])
    return {name: weights[name] ** 0.5 * each for name, each in zip(weights, split, strict=True)}, bias


def scores_of(voice: Voice, features: ViewFeatures) -> np.ndarray:
    """Return a voice's [texts, classes] scores."""
    coefficients, intercept = voice
    return intercept + sum(features.views[name] @ each for name, each in coefficients.items())


class Chorus(Taught):
    """The mean of three unlike models, of which one refines the classes on the pool as far as that is safe (ours)."""

    name = "chorus"
    version = 3
    needs_labels = False
    several_labels = True
    saved_types = (*PARTS, NamedRegression)
    brief = {"steps": 12}

    names: bool = True
    """Read the classes' names or descriptions."""
    lexical: bool = True
    """Read the lexical view of the shared inputs too."""
    neighbors: Count = 15
    """Neighbours of each text in the graphs. 0 smooths nothing."""
    spread: Weight = 1.0
    """How far the labels are expected to move a view's log weight. With 0 they move none."""
    refinement: Share = 0.8
    """The most that the classes refined on the pool count."""
    anchor: Weight = 1.5
    """How firmly the refinement is held to the first guesses."""
    shrinkage: Positive = 0.6
    """How far the refinement's covariance is drawn towards a sphere."""
    most_texts: Size = 10_000
    """Training texts that the graphs and the refinement use. More are sampled, which bounds time and memory."""
    steps: Count = Student.steps
    """Updates in which it teaches the profile's trained layers. 0 leaves them out."""

    search_space = {
        "neighbors": Range(5, 40, log=True),
        "spread": Range(0.3, 2.0),
        "refinement": Range(0.3, 0.9),
        "anchor": Range(0.1, 2.0, log=True),
        "shrinkage": Range(0.2, 3.0, log=True),
    }

    ensemble: Ensemble
    trust: np.ndarray
    of_several: NamedRegression | None
    """All of the model, where a text has several labels."""
    _student: Student | None = None
    _features: ViewFeatures
    _asked: tuple[Any, ...] = ()
    _reusable: "Chorus | None" = None

    def fit(self, task: Task) -> None:
        self.adopt(task.profile)
        self.classes, labels = len(task.classes), task.labeled.labels
        descriptions = task.descriptions if self.names and are_informative(task.descriptions) else []
        self.of_several = None
        if task.several_labels:
            return self._fit_several(task, descriptions)
        taught, answers = self.teach(task)
        if not len(labels) and not len(taught) and not (descriptions and len(task.unlabeled)):
            raise NeedsLabelsError("With no labels, chorus needs unlabelled texts and class names that are words.")

        # Step 1: the views, their smoothed copies and the names' scores.
        pool_texts, pool = self._featurize(task, descriptions)
        labeled = self.ensemble(task.labeled.texts, self.profile) if len(labels) else pool.take(labels)
        self.trust = np.ones(self.classes)
        if descriptions:
            self.trust = name_trust(np.mean(list(labeled.names.values()), axis=0), labels)

        # Step 2: more labelled texts, from the names and from a teacher.
        if descriptions and pool.size:
            rows, named = stand_ins(np.sum(list(pool.names.values()), axis=0), labels)
            labeled, labels = labeled.join(pool.take(rows)), np.append(labels, named)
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

        # Step 3: the first voice, a ridge regression. It weighs the views, and its left-out labels set the confidence.
        left_out = self._regress(labeled, labels, counts)[testable]
        seen = pool if pool.size else labeled
        scores = self._scores(seen)
        self.scale = best_scale(left_out, labels[testable]) if len(testable) else USUAL_CONTRAST / contrast(scores)
        confidence = mean_confidence(self.scale * scores)

        # Step 4: the second voice, a logistic regression. Its views move only half as far from their usual weights.
        def regression(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return fit_logistic(x, labels, self.classes, LOGISTIC_C, counts)

        cautious = {name: (self.weights[name] * usual) ** 0.5 for name, usual in self._usual_weights(labeled).items()}
        self._blend(fit_voice(regression, labeled, cautious), 0.5, seen, labels)

        # Step 5: the third voice, Gaussian classes on the pool, as far as its clusters seem to be the classes.
        share = 0.0
        if pool.size and self.refinement:
            scores = self._scores(pool)
            clusters = self._cluster(labeled, labels, pool, scores)
            agreement = (scores_of(clusters, pool).argmax(1) == scores.argmax(1)).mean()
            share = self.refinement * float(np.interp(agreement, AGREEMENTS, [0, 1]))
            if len(testable):
                share *= float(np.interp(skill(left_out.argmax(1), labels[testable]), SKILLS, [0, 1]))
            share *= pool.size / (pool.size + len(labels))
            share *= FADING_LABELS / (FADING_LABELS + counts.sum() / self.classes)
            self._blend(clusters, share, pool, labels)
        self.scale = scale_for(self._scores(seen), confidence)
        self._report(task, share)

        # Step 6: where the profile trains layers, they learn from the labels and from the surest of these guesses.
        self._student = None
        if self.profile.trained_layers and self.steps:
            self._student = Student(steps=self.steps)
            self._student.learn(task, pool_texts, scipy.special.softmax(self.scale * self._scores(pool), axis=1))

    def _fit_several(self, task: Task, descriptions: list[str]) -> None:
        if self.teacher:
            raise InputError("A teacher names one class, and these texts have several labels. Leave the teacher out.")
        self.of_several = NamedRegression(task, descriptions)
        task.note(chose="one regression for all labels, which trains no layer and reads only the setting names")

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        if self.of_several:
            return self.of_several(texts, self.profile)
        chunks = (texts[start : start + CHUNK] for start in range(0, len(texts), CHUNK))
        scores = [self._scores(self.ensemble(chunk, self.profile)) for chunk in chunks]
        logits = self.scale * np.concatenate([np.zeros((0, self.classes)), *scores])
        if self._student:
            learned = np.log(self._student.predict_proba(texts).clip(min=1e-12))
            logits = (1 - STUDENT_SHARE) * logits + STUDENT_SHARE * learned
        return scipy.special.softmax(logits, axis=1)

    def _featurize(self, task: Task, descriptions: list[str]) -> tuple[list[str], ViewFeatures]:
        """Fit the ensemble to the training texts. Return the texts of the pool that are used, and their features."""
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
        rows = np.flatnonzero([text in in_pool for text in texts])
        return [texts[row] for row in rows], self._features.take(rows)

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
        both, all_labels, truth = labeled.join(answered), np.append(labels, answers), labels[testable]

        def surprise(belief: float) -> float:
            counts = np.append(np.ones(len(labels)), np.full(len(answers), belief))
            rows = np.flatnonzero(counts)
            left_out = self._regress(both.take(rows), all_labels[rows], counts[rows])[testable]
            return log_loss(best_scale(left_out, truth) * left_out, truth) - np.log(BELIEFS[belief])

        return min(BELIEFS, key=surprise)

    def _usual_weights(self, features: ViewFeatures) -> dict[str, float]:
        """Return what each view counts for before the labels have their say. The weights sum to 1."""
        usual = {view.name: view.weight * (1 - SMOOTHED_SHARE) for view in list_views(self.profile.readers)}
        usual |= {view.name + SMOOTHED: view.weight * SMOOTHED_SHARE for view in list_views(self.profile.readers)}
        return {name: usual[name] / sum(usual[each] for each in features.views) for name in features.views}

    def _regress(self, labeled: ViewFeatures, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Weigh the views and fit the labels. Return each labelled text's scores, were it left out."""
        prior = np.array(list(self._usual_weights(labeled).values()))
        views, targets = list(labeled.views.values()), process.centred_labels(labels, self.classes)
        guesses = np.array([self._trusted(each) for each in labeled.names.values()]).reshape(-1, *targets.shape)
        weights = process.weigh(views, guesses, targets, self.spread, prior)
        residuals = targets - np.tensordot(weights.guesses, guesses, 1)
        coefficients, self.intercept, errors = process.regress(views, weights, residuals, balanced(labels, counts))
        self.coefficients = dict(zip(labeled.views, coefficients, strict=True))
        self.weights = dict(zip(labeled.views, (weights.views / weights.views.sum()).tolist(), strict=True))
        self.name_weights = dict(zip(labeled.names, weights.guesses.tolist(), strict=True))
        return targets - errors

    def _cluster(self, labeled: ViewFeatures, labels: np.ndarray, pool: ViewFeatures, scores: np.ndarray) -> Voice:
        """Fit Gaussian classes to the labelled texts and the pool by EM, from the pool's `scores` so far."""
        guesses = 2 * np.log(self.classes) ** 0.5 * scores / contrast(scores)  # so that the best class stands out
        own = {name: weight for name, weight in self.weights.items() if not name.endswith(SMOOTHED)}
        return fit_voice(
            lambda x: refine(x, labels, guesses, self.anchor, self.shrinkage, ROUNDS), labeled.join(pool), own
        )

    def _blend(self, voice: Voice, share: float, seen: ViewFeatures, labels: np.ndarray) -> None:
        """Give a voice that share of the model. It is first made as loud as the rest, on the `seen` texts."""
        present = np.unique(labels)
        volume = share * contrast(self._scores(seen)[:, present]) / contrast(scores_of(voice, seen)[:, present])
        coefficients, intercept = voice
        for name, each in self.coefficients.items():
            self.coefficients[name] = (1 - share) * each + volume * coefficients.get(name, 0)
        self.name_weights = {name: (1 - share) * each for name, each in self.name_weights.items()}
        self.intercept = (1 - share) * self.intercept + volume * intercept

    def _trusted(self, scores: np.ndarray) -> np.ndarray:
        """Scale each name's scores by the trust in it. Rows still sum to 0."""
        return (trusted := self.trust * scores) - trusted.mean(1, keepdims=True)

    def _scores(self, features: ViewFeatures) -> np.ndarray:
        from_names = sum(weight * self._trusted(features.names[name]) for name, weight in self.name_weights.items())
        return scores_of((self.coefficients, self.intercept), features) + from_names

    def _report(self, task: Task, share: float) -> None:
        leading = sorted(self.weights.items(), key=lambda item: -item[1])[:3]
        summary = "; ".join(f"{weight:.0%} {name}" for name, weight in leading if weight >= 0.01)
        task.note(chose=f"{summary}; classes refined on the pool by {share:.0%}", refined=round(share, 3))
        task.note(view_weights={name: round(weight, 4) for name, weight in self.weights.items()})
        task.note(doubted_names=[task.classes[c] for c in np.flatnonzero(self.trust < 0.5)])
        task.note(name_weights={name: round(weight, 4) for name, weight in self.name_weights.items()})

    # For the harness.

    def prepare(self) -> None:
        super().prepare()
        check_encoder(self.profile)

    def describe(self) -> dict[str, str]:
        if self.profile.trained_layers and self.steps:
            return super().describe() | Student().adopt(self.profile).describe()
        return super().describe() | ({} if self.profile.trained_layers == 0 else {"trains": "no layer"})

    def describe_several(self) -> dict[str, str]:
        return {} if self.profile.trained_layers == 0 else {"trains": "no layer"}

    def idle_settings(self) -> dict[str, str]:
        idle = {} if self.profile.trained_layers else {"steps": f"it trains no layer in {self.profile.name}"}
        return super().idle_settings() | idle

    def reuse_work_of(self, fitted: Self) -> None:
        self._reusable = fitted

    def get_state(self) -> dict[str, Any]:
        state = {name: value for name, value in super().get_state().items() if not name.startswith("_")}
        return state | {"student": self._student and self._student.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state({"of_several": None} | {name: value for name, value in state.items() if name != "student"})
        if state.get("student"):
            self._student = Student().adopt(self.profile)
            self._student.set_state(state["student"])
