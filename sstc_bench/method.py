"""`Method` and `Task`: all that the author of a method must read."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sstc_bench import settings as _settings
from sstc_bench.models.prompts import Prompt
from sstc_bench.profiles import DEFAULT_PROFILE, PROFILES, Profile

NO_ANSWER = -1
"""In place of a class, where a model refused or said nothing usable."""


@dataclass(frozen=True)
class Unlabeled:
    texts: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Labeled(Unlabeled):
    labels: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Integers into `Task.classes`. With several labels per text, [texts, classes] with 1 where a label applies."""


@dataclass
class Journal:
    """What a method reported while it trained. The harness scores it afterwards."""

    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    pseudo_labels: list[tuple[str, int, np.ndarray, np.ndarray]] = field(default_factory=list)
    snapshots: list[tuple[int, np.ndarray]] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)
    read_descriptions: bool = False


def spelt_out(name: str) -> str:
    """Spell a class's name as words: `card_declined` and `CardDeclined` give "card declined". Acronyms stay."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).split()
    return " ".join(word if word.isupper() else word.lower() for word in words)


@dataclass
class Task:
    """One split of one data set. It holds no test label, and no label of an unlabelled text."""

    classes: list[str]
    labeled: Labeled
    unlabeled: Unlabeled = field(default_factory=Unlabeled)
    dev: Labeled = field(default_factory=Labeled)
    seed: int = 0
    profile: Profile = PROFILES[DEFAULT_PROFILE]
    checkpoint: Path | None = None
    """Where a long run may keep its state. If the file exists, the run was interrupted."""
    journal: Journal = field(default_factory=Journal)
    described: Mapping[str, str] = field(default_factory=dict)
    """What the card or `--classes` says of some classes. Read it through `descriptions`."""
    commonest: int | None = None
    """The commonest class of the training file. Only a method that sets `knows_commonest` is told."""
    _watched: Sequence[str] = ()
    paraphrases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each of the method's `paraphrase_columns`: the paraphrase of each labelled and unlabelled text."""

    @property
    def several_labels(self) -> bool:
        """Whether a text may have any number of the classes. Only a method that opts in gets such a task."""
        return self.labeled.labels.ndim == 2

    @property
    def descriptions(self) -> list[str]:
        """Each class in plain words. They are knowledge, as labels are, so a table marks a method that reads them."""
        self.journal.read_descriptions = True
        return [self.described.get(name) or spelt_out(name) for name in self.classes]

    def log(self, curve: str, step: int, value: float) -> None:
        """Add a point to a curve, such as the loss."""
        self.journal.curves.setdefault(curve, []).append((int(step), float(value)))

    def report_pseudo_labels(self, rows: ArrayLike, labels: ArrayLike, step: int = 0, source: str = "model") -> None:
        """Say that `unlabeled.texts[rows]` were trained on as `labels`. A row repeats for each further label."""
        self.journal.pseudo_labels.append((source, int(step), np.array(rows, int), np.array(labels, int)))

    def watch(self, step: int, predict_proba: Callable[[Sequence[str]], ArrayLike]) -> None:
        """Offer the model as it stands. It is scored only if the run asked for curves; the method learns nothing."""
        if self._watched:
            self.journal.snapshots.append((int(step), np.asarray(predict_proba(self._watched)).argmax(1)))

    def note(self, **facts: Any) -> None:
        """Record what the method chose by itself."""
        self.journal.notes.update(_settings.recordable(facts))


class Method:
    """Subclass this, set `name`, and write `fit` and `predict_proba`.

    A class attribute with an annotation and a default is a setting: validated, recorded, and reachable as
    `--set NAME.KEY=VALUE`. `sstc-bench list` shows the first line of the docstring, and the string under each setting.
    """

    name: ClassVar[str] = ""
    version: ClassVar[int] = 1
    """Raise it when a built-in method's results change. A plug-in is told apart by its source."""
    citation: ClassVar[str] = ""
    """BibTeX, for the report."""
    needs_labels: ClassVar[bool] = True
    """False lets it run at `--labels 0`."""
    several_labels: ClassVar[bool] = False
    """True lets it run where a text has several labels. `predict_proba` then gives each label its own probability."""
    knows_commonest: ClassVar[bool] = False
    """True asks for `task.commonest`. That is knowledge beyond the labels, so tables say so."""
    may_abstain: ClassVar[bool] = False
    """If so, a text for which all classes are exactly as likely has no answer, and counts as wrong."""
    listed: ClassVar[bool] = True
    """False keeps one of a large family out of `sstc-bench list` and of a plain `sstc-bench check`."""
    listed_as: ClassVar[tuple[str, str] | None] = None
    """A pattern and a summary, which `sstc-bench list` shows once for all the members that it leaves out."""
    saved_types: ClassVar[tuple[type | str, ...]] = ()
    """Classes beyond scikit-learn's estimators, or their dotted names, that a saved model of this method may hold."""
    profile_defaults: ClassVar[_settings.Defaults] = {}
    """Defaults that differ by profile, as {"quick": {"steps": 300}}. A subclass adds to its parents'.
    `strong` starts from those of `quick`."""

    search_space: ClassVar[_settings.SearchSpace] = {}
    """What `sstc-bench tune` tries: a `Range` or a list for each setting. A subclass adds to its parents'."""

    brief: ClassVar[Mapping[str, Any]] = {}
    """Settings that make a run short, for `sstc-bench check`."""

    switched_off: ClassVar[Mapping[str, Any]] = {}
    """For optional settings, the value that means "off". At that value a setting is no part of a run's ID."""
    idle_without_dev: ClassVar[dict[str, str]] = {}
    """The settings that have no effect without dev labels, each with the reason."""

    profile: Profile
    """Set by the harness before `fit`; the same as `task.profile`."""

    def __init__(self, **settings: Any) -> None:
        self._given = settings
        self._values = _settings.validate(type(self), self.name, settings)
        vars(self).update(self._values)

    def fit(self, task: Task) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define fit(self, task)")

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        """Return an array [len(texts), len(task.classes)] whose rows sum to 1."""
        raise NotImplementedError(f"{type(self).__name__} must define predict_proba(self, texts)")

    # Optional.

    def prepare(self) -> None:
        """Fetch and check what the method needs, raising `InputError` if it cannot run. Called before any run."""

    def describe(self) -> dict[str, str]:
        """Return what a table must say beside this method's scores, such as {"augmenter": "noise"}."""
        return {}

    def resources(self) -> dict[str, str]:
        """Return digests of files that the result depends on. They enter the run's ID."""
        return {}

    def pretrained_models(self) -> list[str]:
        """Return the pretrained models that it reads, as Hub names or folders. Their revisions enter the run's ID."""
        return self.profile.encoders

    def paraphrase_columns(self, available: Sequence[str]) -> list[str]:
        """Return which of the training files' columns of paraphrases it needs in `task.paraphrases`."""
        return []

    def prompts(self, task: Task, texts: Sequence[str]) -> dict[str, list[Prompt]]:
        """Return what a fit, and predicting `texts`, would ask of each chat model behind the endpoint."""
        return {}

    def idle_settings(self) -> dict[str, str]:
        """Return the settings that have no effect as things stand, each with the reason. Whoever gives one is told."""
        return {}

    @classmethod
    def settings_in_name(cls, name: str) -> dict[str, Any] | None:
        """Return the settings that `name` spells out, if it is a longer spelling of this method."""
        return None

    def own_thresholds(self) -> np.ndarray | None:
        """For several labels: return each one's threshold after `fit`, in place of the rule that methods share."""
        return None

    def reuse_work_of(self, fitted: Self) -> None:
        """Before `fit`, take what needed no label from a copy that was fitted on the same texts, to save time."""

    def represent(self, texts: Sequence[str]) -> np.ndarray | None:
        """Return the vectors that the fitted model classifies, for t-SNE figures."""
        return None

    def get_state(self) -> dict[str, Any]:
        """Return what `fit` learned, for a saved model: arrays, plain values and scikit-learn estimators."""
        return {k: v for k, v in vars(self).items() if k not in (*self._values, "_given", "_values", "profile")}

    def set_state(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    # Used by the harness.

    @property
    def settings(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self._values}

    @property
    def recorded_settings(self) -> dict[str, Any]:
        off = self.switched_off
        return {key: value for key, value in self.settings.items() if key not in off or value != off[key]}

    @property
    def given(self) -> dict[str, Any]:
        """The settings that the user chose."""
        return {key: value for key, value in self.settings.items() if key in self._given or self._changed(key)}

    def _changed(self, key: str) -> bool:
        return getattr(self, key) is not self._values[key] and getattr(self, key) != self._values[key]

    def adopt(self, profile: Profile) -> Self:
        """Take the profile, and its defaults for the settings that the user did not choose."""
        if getattr(self, "profile", None) != profile:
            defaults: dict[str, Any] = {}
            for base in reversed(type(self).__mro__):
                defaults = {key: value for key, value in defaults.items() if key not in vars(base)}
                for name in profile.defaults:
                    defaults |= vars(base).get("profile_defaults", {}).get(name, {})
            self._given = self.given
            self._values = _settings.validate(type(self), self.name, defaults | self._given)
            vars(self).update(self._values, profile=profile)
        return self
