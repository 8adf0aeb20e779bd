"""Check on toy data, in seconds, that a method behaves as the benchmark requires."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sstc_bench.errors import ContractError, InputError
from sstc_bench.method import Labeled, Method, Task, Unlabeled
from sstc_bench.models.precision import forcing
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import check_pseudo_labels, controlled, explain
from sstc_bench.profiles import Profile, get_profile
from sstc_bench.targets import Rule, Thresholds
from sstc_bench.training import NeuralBase

TOPICS = {
    "cooking": "oven flour soup garlic recipe butter roast salt dinner bake",
    "sport": "goal match coach league tennis score player stadium race team",
    "weather": "rain storm cloud wind frost sunny forecast snow thunder fog",
}
SHARED = "today morning people really town week"
TOLERANCE = 1e-3


def toy_texts(per_class: int, seed: int) -> Labeled:
    """Make labelled texts. Every third word is off the topic, so that a model is seldom certain."""
    random, everything = np.random.default_rng(seed), " ".join([*TOPICS.values(), SHARED]).split()
    labels = random.permutation(np.repeat(np.arange(len(TOPICS)), per_class))
    topics = [words.split() for words in TOPICS.values()]
    sizes = zip(labels, random.integers(4, 12, len(labels)), strict=True)
    choices = [[topics[c] if i % 3 else everything for i in range(length)] for c, length in sizes]
    words = [[each[random.integers(len(each))] for each in text] for text in choices]
    return Labeled([" ".join(text) for text in words], labels)


def toy_task(profile: Profile, seed: int = 0) -> Task:
    return Task(list(TOPICS), toy_texts(6, 0), Unlabeled(toy_texts(20, 1).texts), seed=seed, profile=profile)


def toy_task_of_several(profile: Profile) -> Task:
    """Make a task whose texts have one label, two or none. No labelled text has the last label."""
    task, more = toy_task(profile), toy_texts(2, 3)
    each = np.eye(len(TOPICS) + 1, dtype=np.int8)
    texts = [*task.labeled.texts, *map(" ".join, zip(more.texts, task.labeled.texts, strict=False)), SHARED]
    pairs = each[more.labels] | each[task.labeled.labels[: len(more)]]
    labels = np.vstack([each[task.labeled.labels], pairs, 0 * each[:1]])
    return replace(task, classes=[*TOPICS, "music"], labeled=Labeled(texts, labels))


def check_method(
    method: registry.MethodLike,
    *,
    profile: str = "quick",
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    **reading: Any,
) -> None:
    """Fit a method on toy data, and check that it behaves as the benchmark requires.

    It must give valid probabilities, repeat them under a seed, and predict a text the same whatever else is in its
    batch. A neural method must also predict the same after saving.

    Args:
        method: A name, or a subclass or an instance of `Method`.
        profile: The profile to fit it in.
        settings: Values for its settings, as in `{"steps": 5}`.
        plugins: Python files that define methods of your own.
        **reading: The keywords of `run` that say how texts are read, such as `encoder`.

    Raises:
        AssertionError: A check failed. The message says which, and how to mend the method.

    Examples:
        >>> from sstc_bench import check_method
        >>> check_method("tfidf+svm")  # prints nothing if all is well
    """
    known = registry.discover(plugins)
    chosen = registry.create(method, known, settings or {})
    brief = {key: value for key, value in chosen.brief.items() if key not in chosen.given}

    def fresh() -> Method:
        return registry.create(chosen, known, brief).adopt(get_profile(profile, **reading))

    try:
        with forcing("fp32"):  # coarser rounding would hide small faults
            fresh().prepare()
            for make_task in (toy_task, toy_task_of_several) if chosen.several_labels else (toy_task,):
                _check(first := fresh(), fresh(), make_task)
                if isinstance(first, NeuralBase):
                    _check_saving(first, fresh(), make_task(first.profile))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise AssertionError(f"{chosen.name}: {explain(error)}") from error


def _probabilities(method: Method, texts: list[str], task: Task) -> np.ndarray:
    rule = Thresholds.uncalibrated(np.zeros(len(task.classes))) if task.several_labels else Rule()
    return rule.probabilities(method, texts, len(task.classes))


def _check(first: Method, second: Method, make_task: Callable[[Profile], Task]) -> None:
    texts = [*toy_texts(3, 2).texts, "rain goal soup", "", "Unheard-of wörds 🙂"]

    def predict(method: Method, batch: list[str]) -> np.ndarray:
        return _probabilities(method, batch, task)

    found = []
    for method in (first, second):
        with controlled(0, 1):
            method.fit(task := make_task(method.profile))
            found.append(predict(method, texts))
        check_pseudo_labels(task.journal, len(task.unlabeled))
    if not np.allclose(found[0], found[1], atol=1e-6):
        raise ContractError("Two fits with one seed predict differently. Draw all random numbers from task.seed.")
    if task.several_labels and np.allclose(found[0].sum(1), 1, atol=1e-4):
        raise ContractError("With several labels, each needs its own probability. These rows all sum to 1.")
    with controlled(1, 1):
        if not np.allclose(predict(first, texts), found[0], atol=TOLERANCE):
            raise ContractError("The same texts get other predictions the second time. Use no noise in predict_proba.")
        alone = np.concatenate([predict(first, [text]) for text in texts])
        crowded = predict(first, [" ".join(texts * 8), *reversed(texts)])[:0:-1]
    if (gap := max(np.abs(each - found[0]).max() for each in (alone, crowded))) > TOLERANCE:
        raise ContractError(
            f"A prediction depends on the other texts in its batch (by up to {gap:.3f}). "
            "Fit nothing in predict_proba, and mask any padding."
        )


def _check_saving(trained: Method, empty: Method, task: Task) -> None:
    texts = toy_texts(3, 2).texts
    remedy = "Make every module in make_network() or start(), or override get_state and set_state."
    with controlled(1, 1):
        try:
            empty.set_state(trained.get_state())
            found = _probabilities(empty, texts, task)
        except Exception as error:
            raise ContractError(f"A saved copy cannot predict: {explain(error)}. {remedy}") from error
        if not np.allclose(found, _probabilities(trained, texts, task), atol=TOLERANCE):
            raise ContractError(f"A saved copy predicts differently. {remedy}")
