"""Algorithm 1 of Chen and Sun's poster, for any number of classes."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from sstc_bench import Task, progress
from sstc_bench.classifiers.per_label import UNKNOWN
from sstc_bench.settings import Count, Range, Size
from sstc_bench.training import LearnerMethod

WATCH_EVERY = 5
REFIT_EVERY = 20
"""With several labels, the classifiers are refitted only every this many iterations, since each label needs a fit."""
FLOOR = 1e-9  # so that a forest's probability of zero cannot overrule the other classifier


def picks(iteration: int) -> int:
    """Return the poster's p, the texts that each classifier labels: 1 in the first ten iterations, then one more every
    ten.
    """
    return 1 + iteration // 10


def product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return h3, the product of the two classifiers. A class that neither knows stays at zero."""
    joint = np.maximum(first, FLOOR) * np.maximum(second, FLOOR) * (first + second > 0)
    return joint / joint.sum(1, keepdims=True)


def product_of_each(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return `product` for several labels, each of which is a task of two classes."""
    pairs = (np.column_stack([1 - each.ravel(), each.ravel()]) for each in (first, second))
    return product(*pairs)[:, 1].reshape(first.shape)


def surest_of_each(probabilities: np.ndarray, labels: np.ndarray, count: int, shares: np.ndarray) -> np.ndarray:
    """Pseudo-label up to `count` more rows for each label: the surest positives and negatives, in the label's
    proportion.
    """
    labels = labels.copy()
    for c, share in enumerate(shares):
        waiting = np.flatnonzero(labels[:, c] == UNKNOWN)
        waiting = waiting[np.argsort(-probabilities[waiting, c], kind="stable")]
        taken = min(count, len(waiting))
        yes = round(share * (len(labels) - len(waiting) + taken)) - int((labels[:, c] == 1).sum())
        labels[waiting[:yes], c], labels[waiting[::-1][: taken - yes], c] = 1, 0
    return labels


class Candidates:
    """The poster's U': the unlabelled texts that a round chooses from.

    `queue` holds every row that will enter it, in order, and `members` are positions in `queue`.
    """

    def __init__(self, unlabeled: int, size: int, taken: int, seed: int) -> None:
        self.queue = np.random.default_rng(seed).permutation(unlabeled)[: size + taken]
        self.members = np.arange(min(size, unlabeled))
        self._next = len(self.members)

    def take(self, places: np.ndarray) -> None:
        """Remove the members at these places, and replenish."""
        fresh = np.arange(self._next, min(self._next + len(places), len(self.queue)))
        self.members, self._next = np.concatenate([np.delete(self.members, places), fresh]), self._next + len(fresh)


def most_confident(probabilities: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` surest rows, whatever their class: the poster's rule."""
    return np.argsort(-probabilities.max(1), kind="stable")[:count]


def class_by_class(probabilities: np.ndarray, count: int, shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Pick `count` rows, each the surest of the class that is furthest below its share (Blum and Mitchell, 1998).

    `sizes` counts the texts that each class has been given so far. A class that is predicted for no row is passed over.
    """
    waiting, guesses = most_confident(probabilities, len(probabilities)), probabilities.argmax(1)
    chosen, sizes = [], sizes.copy()
    for _ in range(min(count, len(waiting))):
        place = ((sizes + 0.5) / shares.clip(min=1e-9))[guesses[waiting]].argmin()
        chosen.append(waiting[place])
        sizes[guesses[waiting[place]]] += 1
        waiting = np.delete(waiting, place)
    return np.array(chosen, int)


class CoTraining(LearnerMethod):
    """Two classifiers with different featurizers label texts for each other; their product predicts (Chen and Sun)."""

    name = "cotrain"
    version = 3
    several_labels = True
    citation = """@misc{chen_cotraining,
  author = {Zhiwei Chen and Aixin Sun},
  title = {{TFIDF} meets Deep Document Representation: A Re-Visit of Co-Training for Text Classification},
  note = {Poster}
}"""

    h1: Any = "tfidf+svm"
    """The first classifier, as featurizer+classifier. In Python it may be a pair of names or scikit-learn objects."""
    h2: Any = "bert+svm"
    """The second classifier, given as `h1` is."""
    iterations: Count = 40
    """Rounds in which each classifier labels texts for both."""
    pool: Size = 400
    """How many unlabelled texts a round chooses from."""
    selection: Literal["classes", "confidence"] = "classes"
    """classes picks texts in the labelled classes' proportions. confidence picks the surest of any class, as the poster
    does.
    """
    warm_start: bool = True
    """Whether each refit continues from the one before. The first and the last always start afresh."""

    search_space = {"iterations": Range(10, 60), "pool": Range(100, 2000, log=True)}

    profile_defaults = {"quick": {"iterations": 13, "pool": 136}}

    brief = {"iterations": 3}

    def specs(self) -> dict[str, Any]:
        return {"h1": self.h1, "h2": self.h2}

    def fit(self, task: Task) -> None:
        iterations = self.iterations if len(task.unlabeled) else 0
        candidates = Candidates(len(task.unlabeled), self.pool, 2 * sum(map(picks, range(iterations))), task.seed)
        queued = [task.unlabeled.texts[row] for row in candidates.queue] if iterations else []
        learners = self.start(task)
        features = {name: learner.features(task.labeled.texts + queued) for name, learner in learners.items()}
        first = len(task.labeled)  # the row of `features` at which the queue begins
        if task.several_labels:
            return self._fit_each(task, features, candidates.queue[: len(queued)], iterations)
        rows, labels = list(range(first)), task.labeled.labels.tolist()
        shares = np.bincount(labels, minlength=len(task.classes)) / first
        for learner in learners.values():  # on its own guesses, even a poor classifier would seem reliable
            learner.classifier.calibration_rows = slice(first)

        def refit(warm: bool) -> None:
            for name, learner in learners.items():
                learner.fit(features[name][rows], np.array(labels), warm)

        done = 0
        while done < iterations and len(candidates.members):
            refit(warm=self.warm_start and done > 0)
            if done % WATCH_EVERY == 0:
                task.watch(done, self.predict_proba)
            for name, learner in learners.items():
                if not len(candidates.members):
                    break
                probabilities = learner.predict(features[name][first + candidates.members])
                best = self._choose(probabilities, picks(done), shares, labels[first:])
                members, guesses = candidates.members[best], probabilities[best].argmax(1)
                candidates.take(best)
                task.report_pseudo_labels(candidates.queue[members], guesses, done + 1, name)
                rows += (first + members).tolist()
                labels += guesses.tolist()
            done += 1
            progress.report("Co-training", done, iterations)
        progress.report("Co-training", iterations, iterations)
        refit(warm=False)
        task.watch(done, self.predict_proba)
        task.note(added=len(rows) - first)

    def _fit_each(self, task: Task, features: dict[str, Any], queue: np.ndarray, iterations: int) -> None:
        """Co-train each label as a task of two classes, as Blum and Mitchell do. All of the queue may be chosen."""
        known, added = task.labeled.labels, np.full((len(queue), len(task.classes)), UNKNOWN)

        def refit() -> None:
            for name, learner in self.learners.items():
                learner.fit(features[name], np.vstack([known, added]))

        for done in range(0, iterations, REFIT_EVERY):
            progress.report("Co-training", done, iterations)
            refit()
            count = sum(map(picks, range(done, min(iterations, done + REFIT_EVERY))))
            for name, learner in self.learners.items():
                before = added
                added = surest_of_each(learner.predict(features[name][len(known) :]), added, count, known.mean(0))
                rows, classes = ((added == 1) & (before != 1)).nonzero()
                task.report_pseudo_labels(queue[rows], classes, done + 1, name)
        progress.report("Co-training", iterations, iterations)
        refit()

    def _choose(self, probabilities: np.ndarray, count: int, shares: np.ndarray, added: list[int]) -> np.ndarray:
        if self.selection == "confidence":
            return most_confident(probabilities, count)
        return class_by_class(probabilities, count, shares, np.bincount(added, minlength=len(shares)))

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        found = (learner.predict_texts(texts) for learner in self.learners.values())
        return product_of_each(*found) if self.learners["h1"].is_per_label else product(*found)
