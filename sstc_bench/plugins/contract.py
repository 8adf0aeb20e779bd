"""The contract of a method, tested on toy data in seconds."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sstc_bench.errors import InputError
from sstc_bench.method import Labeled, Method, Task, Unlabeled
from sstc_bench.models.precision import forcing
from sstc_bench.plugins import registry
from sstc_bench.plugins.calling import ContractError, check_pseudo_labels, checked_probabilities, controlled, explain
from sstc_bench.profiles import Profile, get_profile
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
    words = [[random.choice(topics[c] if i % 3 else everything) for i in range(length)] for c, length in sizes]
    return Labeled([" ".join(text) for text in words], labels)


def toy_task(profile: Profile, seed: int = 0) -> Task:
    return Task(list(TOPICS), toy_texts(6, 0), Unlabeled(toy_texts(20, 1).texts), seed=seed, profile=profile)


def check_method(
    method: registry.MethodLike,
    *,
    profile: str = "quick",
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    **reading: Any,
) -> None:
    """Raise `AssertionError` unless the method fits, gives valid probabilities, repeats under a seed, and
    predicts a text the same whatever else is in its batch. `reading` takes the flags that say how texts are read."""
    known = registry.discover(plugins)
    chosen = registry.create(method, known, settings or {})
    brief = {key: value for key, value in chosen.brief.items() if key not in chosen.given}

    def fresh() -> Method:
        return registry.create(chosen, known, brief).adopt(get_profile(profile, **reading))

    try:
        with forcing("fp32"):  # coarser rounding would hide small faults
            fresh().prepare()
            _check(first := fresh(), fresh())
            if isinstance(first, NeuralBase):
                _check_saving(first, fresh())
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise AssertionError(f"{chosen.name}: {explain(error)}") from error


def _check(first: Method, second: Method) -> None:
    texts = [*toy_texts(3, 2).texts, "rain goal soup", "", "Unheard-of wörds 🙂"]

    def predict(method: Method, batch: list[str]) -> np.ndarray:
        return checked_probabilities(method, batch, len(TOPICS))

    found = []
    for method in (first, second):
        with controlled(0, 1):
            method.fit(task := toy_task(method.profile))
            found.append(predict(method, texts))
        check_pseudo_labels(task.journal, len(task.unlabeled))
    if not np.allclose(found[0], found[1], atol=1e-6):
        raise ContractError("Two fits with one seed predict differently. Draw all random numbers from task.seed.")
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


def _check_saving(trained: Method, empty: Method) -> None:
    texts = toy_texts(3, 2).texts
    remedy = "Make every module in make_network() or start(), or override get_state and set_state."
    with controlled(1, 1):
        try:
            empty.set_state(trained.get_state())
            found = checked_probabilities(empty, texts, len(TOPICS))
        except Exception as error:
            raise ContractError(f"A saved copy cannot predict: {explain(error)}. {remedy}") from error
        if not np.allclose(found, checked_probabilities(trained, texts, len(TOPICS)), atol=TOLERANCE):
            raise ContractError(f"A saved copy predicts differently. {remedy}")
