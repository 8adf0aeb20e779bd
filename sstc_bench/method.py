"""The interface between the benchmark and a method: a `Method` is fitted to a `Task`."""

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
"""Stands in place of a class number where a model refused, or gave no usable answer."""


@dataclass(frozen=True)
class Unlabeled:
    """Texts without labels.

    Examples:
        >>> from sstc_bench.method import Unlabeled
        >>> len(Unlabeled(["Where is my parcel?", "I paid twice"]))
        2
    """

    texts: list[str] = field(default_factory=list)
    """The texts themselves."""

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(frozen=True)
class Labeled(Unlabeled):
    """Texts with their labels.

    Examples:
        >>> import numpy as np
        >>> from sstc_bench.method import Labeled
        >>> Labeled(["Where is my parcel?", "I paid twice"], np.array([1, 0])).labels
        array([1, 0])
    """

    labels: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Each text's class, as a position in `Task.classes`.

    With several labels per text, it is a matrix [texts, classes] with 1 where a label applies.
    """


@dataclass
class Journal:
    """What a method reported while it trained. The benchmark scores it against the true labels afterwards."""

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
    """What a method is given to learn from: one split of one data set.

    It holds no test label, and no label of an unlabelled text. The benchmark makes it and passes it to `Method.fit`.

    Examples:
        >>> import numpy as np
        >>> from sstc_bench import Task
        >>> from sstc_bench.method import Labeled, Unlabeled
        >>> labeled = Labeled(["I paid twice", "Where is my parcel?"], np.array([0, 1]))
        >>> task = Task(["double_charge", "late_delivery"], labeled, Unlabeled(["It has not come"]))
        >>> task.descriptions
        ['double charge', 'late delivery']
    """

    classes: list[str]
    """The names of the classes. Labels and the columns of probabilities follow this order."""
    labeled: Labeled
    """The labelled training texts."""
    unlabeled: Unlabeled = field(default_factory=Unlabeled)
    """The unlabelled training texts, also called the pool. It is empty in a control run."""
    dev: Labeled = field(default_factory=Labeled)
    """Labelled texts for validation, such as early stopping. It is empty unless the user gave `--dev`."""
    seed: int = 0
    """The run's seed. Draw all random numbers from it."""
    profile: Profile = PROFILES[DEFAULT_PROFILE]
    """Which encoders read the texts, and how much of them trains."""
    checkpoint: Path | None = None
    """A file in which a long run may keep its state. If it exists, the run was interrupted and may resume."""
    journal: Journal = field(default_factory=Journal)
    """What the method has reported through `log`, `note`, `watch` and `report_pseudo_labels`."""
    described: Mapping[str, str] = field(default_factory=dict)
    """Descriptions of some classes, from the data set or from `--classes`. Read them through `descriptions`."""
    commonest: int | None = None
    """The commonest class of the training file. It is None unless the method sets `knows_commonest`."""
    _watched: Sequence[str] = ()
    paraphrases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The data's own paraphrases, as {column: {text: paraphrase}}, for the method's `paraphrase_columns`."""

    @property
    def several_labels(self) -> bool:
        """Whether a text may have any number of the classes. Only a method that opts in gets such a task."""
        return self.labeled.labels.ndim == 2

    @property
    def descriptions(self) -> list[str]:
        """Each class in plain words: its description, or else its name.

        They are knowledge beyond the labels, so a table says which methods read them.
        """
        self.journal.read_descriptions = True
        return [self.described.get(name) or spelt_out(name) for name in self.classes]

    def log(self, curve: str, step: int, value: float) -> None:
        """Add a point to a curve that is stored with the run.

        Args:
            curve: The curve's name, such as "loss".
            step: The training step, which is the point's x.
            value: The point's y.
        """
        self.journal.curves.setdefault(curve, []).append((int(step), float(value)))

    def report_pseudo_labels(self, rows: ArrayLike, labels: ArrayLike, step: int = 0, source: str = "model") -> None:
        """Report the pseudo-labels that were trained on, so that the benchmark can say how many were wrong.

        Args:
            rows: Positions in `unlabeled.texts`. Repeat a position for each further label of its text.
            labels: The class that was guessed for each of those rows.
            step: The training step or round in which they were used.
            source: What made the guesses, such as "teacher". Each source is scored by itself.
        """
        self.journal.pseudo_labels.append((source, int(step), np.array(rows, int), np.array(labels, int)))

    def watch(self, step: int, predict_proba: Callable[[Sequence[str]], ArrayLike]) -> None:
        """Let the benchmark score the model as it stands, for a curve of test accuracy.

        Nothing happens unless the run asked for curves. The method never sees the score.

        Args:
            step: The training step.
            predict_proba: A function from texts to their class probabilities.
        """
        if self._watched:
            self.journal.snapshots.append((int(step), np.asarray(predict_proba(self._watched)).argmax(1)))

    def note(self, **facts: Any) -> None:
        """Store facts with the run, such as a threshold that the method chose.

        Args:
            **facts: Plain values, by name.
        """
        self.journal.notes.update(_settings.recordable(facts))


class Method:
    """The base of every method. Subclass it, set `name`, and write `fit` and `predict_proba`.

    A class attribute with an annotation and a default is a setting. It is validated, stored with each run, and can be
    changed with `--set NAME.KEY=VALUE`. `sstc-bench list` shows the first line of the class's docstring, and
    `sstc-bench list NAME` shows the string under each setting.

    Args:
        **settings: Values for the method's settings, in place of the defaults.

    Examples:
        >>> import numpy as np
        >>> from sstc_bench import Method, check_method
        >>> class Frequencies(Method):
        ...     name = "frequencies"
        ...     smoothing: float = 1.0
        ...
        ...     def fit(self, task):
        ...         self.counts = np.bincount(task.labeled.labels, minlength=len(task.classes)) + self.smoothing
        ...
        ...     def predict_proba(self, texts):
        ...         return np.tile(self.counts / self.counts.sum(), (len(texts), 1))
        >>> Frequencies(smoothing=2).settings
        {'smoothing': 2.0}
        >>> check_method(Frequencies)
    """

    name: ClassVar[str] = ""
    """What `--methods` and the tables call the method."""
    version: ClassVar[int] = 1
    """Raise it when a built-in method's results change, so that stored runs are not reused.

    A plug-in needs no version, since its source is part of a run's ID.
    """
    citation: ClassVar[str] = ""
    """BibTeX, for the report."""
    needs_labels: ClassVar[bool] = True
    """Set it to False if the method can run with no labelled text, at `--labels 0`."""
    several_labels: ClassVar[bool] = False
    """Set it to True if the method can predict several labels per text.

    `predict_proba` must then give each label its own probability.
    """
    knows_commonest: ClassVar[bool] = False
    """Set it to True to be told `task.commonest`. That is knowledge beyond the labels, so tables say so."""
    may_abstain: ClassVar[bool] = False
    """If True, equal probabilities for all classes mean "no answer", which is scored as wrong."""
    listed: ClassVar[bool] = True
    """Set it to False to hide the method from `sstc-bench list`, and from `sstc-bench check` with no names."""
    listed_as: ClassVar[tuple[str, str] | None] = None
    """For a family of hidden methods: a pattern of their names and a summary, which `sstc-bench list` shows once."""
    saved_types: ClassVar[tuple[type | str, ...]] = ()
    """Further classes, or their dotted names, that a saved model may hold. scikit-learn's estimators always may."""
    profile_defaults: ClassVar[_settings.Defaults] = {}
    """Defaults that differ by profile, as in {"quick": {"steps": 300}}.

    A subclass adds to those of its parents. The profile `strong` starts from those of `quick`.
    """

    search_space: ClassVar[_settings.SearchSpace] = {}
    """The values that `sstc-bench tune` tries: a `Range` or a list for each setting.

    A subclass adds to its parents'.
    """

    brief: ClassVar[Mapping[str, Any]] = {}
    """Settings that make a run short, for `sstc-bench check`."""

    switched_off: ClassVar[Mapping[str, Any]] = {}
    """For optional settings, the value that means "off".

    At that value a setting is left out of a run's ID, so adding the setting keeps stored runs valid.
    """
    idle_without_dev: ClassVar[dict[str, str]] = {}
    """The settings that have no effect without dev labels, each with the reason."""

    profile: Profile
    """The same as `task.profile`. It is set before `prepare` and `fit` are called."""

    def __init__(self, **settings: Any) -> None:
        self._given = settings
        self._values = _settings.validate(type(self), self.name, settings)
        vars(self).update(self._values)

    def fit(self, task: Task) -> None:
        """Learn from a task.

        Args:
            task: The labelled and unlabelled texts, the classes and the seed.
        """
        raise NotImplementedError(f"{type(self).__name__} must define fit(self, task)")

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        """Predict the probability of each class.

        Args:
            texts: The texts to classify. A text's result must not depend on the others.

        Returns:
            An array [texts, classes], in the order of `task.classes`, whose rows sum to 1.
        """
        raise NotImplementedError(f"{type(self).__name__} must define predict_proba(self, texts)")

    # Optional.

    def prepare(self) -> None:
        """Download and check what the method needs, before any run. Raise `InputError` if it cannot run."""

    def describe(self) -> dict[str, str]:
        """Return facts for the notes under a table of this method's scores, such as {"augmenter": "noise"}."""
        return {}

    def describe_several(self) -> dict[str, str]:
        """Return the facts of `describe` for a run with several labels per text. By default they are the same."""
        return self.describe()

    def resources(self) -> dict[str, str]:
        """Return a hash of each data file that the result depends on, by name. They are part of the run's ID."""
        return {}

    def pretrained_models(self) -> list[str]:
        """Return the pretrained models that the method uses, as Hub names or folders.

        Their revisions are part of the run's ID.
        """
        return self.profile.encoders

    def paraphrase_columns(self, available: Sequence[str]) -> list[str]:
        """Return the columns of paraphrases that the method needs in `task.paraphrases`.

        Args:
            available: The columns of paraphrases that the training files have.
        """
        return []

    def prompts(self, task: Task, texts: Sequence[str]) -> dict[str, list[Prompt]]:
        """Return the prompts that a run would send to each remote chat model, so that they can be counted first.

        Args:
            task: The task that would be fitted.
            texts: The texts that would be predicted.
        """
        return {}

    def idle_settings(self) -> dict[str, str]:
        """Return the settings that have no effect with the other settings as they are, each with the reason.

        A user who sets one gets a warning.
        """
        return {}

    @classmethod
    def settings_in_name(cls, name: str) -> dict[str, Any] | None:
        """Return the settings that a longer name for this method stands for, or None if the name is not one.

        Args:
            name: A name from `--methods` that no method has.
        """
        return None

    def own_thresholds(self) -> np.ndarray | None:
        """Return a threshold for each label, where a text has several. None lets the benchmark choose them."""
        return None

    def reuse_work_of(self, fitted: Self) -> None:
        """Copy work that needed no labels from a fitted copy, to save time. It is called before each fold's `fit`.

        Args:
            fitted: The same method, already fitted on the same texts.
        """

    def represent(self, texts: Sequence[str]) -> np.ndarray | None:
        """Return the vector that the fitted model makes of each text, for t-SNE figures, or None if it has none.

        Args:
            texts: The texts to turn into vectors.
        """
        return None

    def get_state(self) -> dict[str, Any]:
        """Return what `fit` learned, for a saved model: arrays, plain values and scikit-learn estimators."""
        return {k: v for k, v in vars(self).items() if k not in (*self._values, "_given", "_values", "profile")}

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore what `fit` learned, when a saved model is opened.

        Args:
            state: What `get_state` returned.
        """
        vars(self).update(state)

    # Used by the benchmark.

    @property
    def settings(self) -> dict[str, Any]:
        """The value of every setting, by name."""
        return {key: getattr(self, key) for key in self._values}

    @property
    def recorded_settings(self) -> dict[str, Any]:
        """The settings that are part of a run's ID: all but those that are `switched_off`."""
        off = self.switched_off
        return {key: value for key, value in self.settings.items() if key not in off or value != off[key]}

    @property
    def given(self) -> dict[str, Any]:
        """The settings that the user chose."""
        return {key: value for key, value in self.settings.items() if key in self._given or self._changed(key)}

    def _changed(self, key: str) -> bool:
        return getattr(self, key) is not self._values[key] and getattr(self, key) != self._values[key]

    def adopt(self, profile: Profile) -> Self:
        """Set the profile, and apply its defaults to the settings that the user did not choose.

        Args:
            profile: The profile that the method is to run in.
        """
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
