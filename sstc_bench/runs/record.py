"""The stored form of one run."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, model_validator

from sstc_bench.language import ENGLISH
from sstc_bench.models.readers import WORDS
from sstc_bench.profiles import MASKED
from sstc_bench.targets import ONE_CLASS, SeveralLabels, Target

FORMAT_VERSION = 2
"""Format 2 adds several labels per text. Records of format 1 are read unchanged."""
METRICS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "macro_precision": "macro-precision",
    "macro_recall": "macro-recall",
    "micro_f1": "micro-F1",
    "exact_match": "exact match",
}
CALIBRATION = {"ece": "calibration error", "log_loss": "log loss"}
"""Metrics of the probabilities. Lower is better, and imported or older runs lack them."""
TITLES = METRICS | CALIBRATION


def format_for(target: Target) -> int:
    """Return the oldest format that can hold a run."""
    return 2 if target.several else 1


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class SplitInfo(_Part):
    labeled: int
    unlabeled: int
    dev: int
    test: int
    digest: str
    overlap: float = 0.0
    """Above 0 if each seed draws its own test rows."""
    pairing: str = ""
    """A hash of the labelled and test rows. Runs that share it can be paired. Some records of format 1 lack it."""

    def pairs_with(self, other: "SplitInfo") -> bool:
        """Return whether two runs have the same labelled and test rows, so that a paired test applies."""
        return self.digest == other.digest or self.pairing == other.pairing != ""


class Protocol(_Part):
    unlabeled: str = "all"
    """A count per class or "all", perhaps with "+labeled". The default of a data set that has one is "up to N"."""
    dev: int | Literal["all"] = 0
    imbalance: str = "none"
    holdout: bool = False
    imbalance_ratio: float = 2.0
    imbalance_shape: str = "step"
    stray: str | None = None
    control: bool = False
    tuned: bool = False
    """Whether the run was made with `--tuned`. Such runs are compared only with each other."""

    @property
    def unlabeled_asked(self) -> str | None:
        """What --unlabeled said, or None for the data set's default."""
        return self.unlabeled if self.unlabeled == "all" or self.unlabeled.isdigit() else None

    @property
    def skew(self) -> str:
        return f"{self.imbalance_ratio:g} to 1" + (" in a long tail" if self.imbalance_shape == "tail" else "")


class EncoderInfo(_Part):
    name: str = ""
    identity: str = ""
    trained_layers: int | None = None
    trained_tokens: int | None = Field(default=None, exclude_if=lambda tokens: tokens is None)
    """How many token vectors the trained top layers take. The tokens of a longer text are merged into that many."""
    max_tokens: int = 0
    window: int | None = None
    template: str | None = None
    keep: str = "start"
    pooling: str = "mean"
    prefix: str | None = ""
    """Old records have no `pooling` or `prefix`. The two defaults are what those runs used."""
    lexical: str = Field(default=WORDS, exclude_if=lambda lexical: lexical == WORDS)
    """What the lexical view counts: words, or characters for texts that are not English."""
    beside: list["EncoderInfo"] = []
    """Further encoders, whose vectors stand beside this one's."""

    @property
    def readers(self) -> list["EncoderInfo"]:
        return [self, *self.beside]

    @property
    def views(self) -> str:
        """As --views would name the encoders."""
        return ",".join(f"{MASKED if each.template else ''}{each.name}" for each in self.readers)


class Tuning(_Part):
    """How a method's settings were chosen."""

    trials: int
    datasets: list[str]
    labels_seen: int
    chose: list[str]
    from_untuned: bool = Field(default=False, exclude_if=lambda is_so: not is_so)
    """Whether the search started from untuned settings. In formats 1 and 2 of tuned.toml it started from defaults."""
    file: str = ""


class DataInfo(_Part):
    digest: str = ""
    source: str = ""
    columns: dict[str, str] = {}
    classes: list[str] = []
    classes_file: str = ""
    caveats: list[str] = []
    language: str = ""
    """The data set's declared language, or else the one detected. Empty in older records."""
    several_labels: bool = Field(default=False, exclude_if=lambda several: not several)

    @property
    def target(self) -> Target:
        return SeveralLabels() if self.several_labels else ONE_CLASS


class Metrics(_Part):
    accuracy: float = Field(ge=0, le=1)
    """With several labels per text, this is the exact match."""
    micro_f1: float | None = Field(default=None, exclude_if=lambda score: score is None)
    """Stored only for several labels per text. With one class, it equals the accuracy."""
    macro_precision: float = Field(ge=0, le=1)
    macro_recall: float = Field(ge=0, le=1)
    macro_f1: float = Field(ge=0, le=1)
    ece: float | None = None
    log_loss: float | None = None


class PseudoLabels(_Part):
    count: int
    error: float | None
    """The share of pseudo-labels that are wrong, among the texts whose true class is known."""
    curve: list[tuple[int, float]] = []


class Projection(_Part):
    """A t-SNE of some test texts. The silhouette is that of the vectors themselves, not of the picture."""

    points: list[tuple[float, float, int]]
    silhouette: float


class Predictions(NamedTuple):
    """A run's test rows, with their true and predicted classes.

    `row` is a position in the test file. A class is a position in `data.classes`, and -1 is no answer. With several
    labels per text, `label` and `predicted` are [texts, classes], with 1 where a label applies.
    """

    row: np.ndarray
    label: np.ndarray
    predicted: np.ndarray


@dataclass
class _Attachment:
    read: Callable[[], Predictions | None] | None = field(default=None, compare=False)
    value: Predictions | None = field(default=None, compare=False)


class Request(_Part):
    """The description of a run, which finished and failed runs both have."""

    format_version: int
    id: str = ""
    method: str
    dataset: str
    labels: str = Field(pattern=r"^(all|given|(total:)?\d+|\d*\.?\d+%)$")
    seed: int
    profile: str
    settings: dict[str, Any] = {}
    given: dict[str, Any] = {}
    """The settings that the user chose."""
    code: str = ""
    """A built-in method's version, or a digest of a plug-in's source."""
    plugin: str = ""
    resources: dict[str, str] = {}
    """Digests of the files that the method read."""
    models: dict[str, str] = {}
    """The revision of each pretrained model."""
    forced_precision: str | None = None
    """What SSTC_BENCH_PRECISION said."""
    details: dict[str, str] = {}
    """The method's facts for the notes under a table, from `Method.describe`."""
    idle: dict[str, str] = {}
    """Given settings that had no effect, and why."""
    tuning: Tuning | None = None
    imported: bool = False
    """Stored by `import`."""
    language: str = ENGLISH
    """The language for which the encoders were chosen: the data's, unless --language named another."""
    encoder: EncoderInfo = EncoderInfo()
    protocol: Protocol = Protocol()
    sample: tuple[int | None, int | None] | None = None
    """The limits on training texts per class and on test texts in all. None in some records of format 1."""
    train_total: int | None = None
    """A study's training texts in all, drawn at the classes' own shares."""
    described: dict[str, str] = {}
    """The descriptions of classes that the method could read."""
    paraphrases: str = Field(default="", exclude_if=lambda digest: not digest)
    """A digest of the data's own paraphrases, if the method read any."""
    extras: list[str] = []
    """The curves and the projection that were asked for."""
    data: DataInfo = DataInfo()

    @model_validator(mode="after")
    def _tuned_alike(self) -> Self:
        """Set `protocol.tuned` on a tuned run that lacks it, as those from release 0.3's `reproduce` do."""
        if self.tuning and not self.protocol.tuned:
            self.protocol = self.protocol.model_copy(update={"tuned": True})
        return self


class FailedRun(Request):
    error: str


class Record(Request):
    split: SplitInfo
    metrics: Metrics
    seconds: float = 0.0
    feature_seconds: float = 0.0
    per_class: dict[str, dict[str, float]] = {}
    confusion: list[list[int]] = []
    reliability: list[tuple[int, float, int]] = []
    """For each of 15 equal spans of confidence: the texts, the sum of their confidences, and how many are right."""
    curves: dict[str, list[tuple[int, float]]] = {}
    pseudo_labels: dict[str, PseudoLabels] = {}
    projection: Projection | None = None
    notes: dict[str, Any] = {}
    read_descriptions: bool = False
    cuts: list[tuple[str, int, float]] = []
    """For each encoder that truncated a tenth or more of the texts: its name, its limit in tokens, and that share."""
    prefixes: dict[str, str] = {}
    """The prompt that an encoder's own files put before each text."""
    asked: dict[str, tuple[int, int, int]] = {}
    """For each language model or teacher: how many texts and tokens it was asked, and how many answers were unusable.

    Cached answers count too.
    """
    environment: dict[str, Any] = {}
    """Device, processor, threads and library versions; the coarsest precision and the encoder's revision, if any."""
    _attachment: _Attachment = PrivateAttr(default_factory=_Attachment)

    def attach(self, read: Callable[[], Predictions | None]) -> None:
        """Say where the predictions are. They are read when first needed."""
        self._attachment = _Attachment(read)

    @property
    def predictions(self) -> Predictions | None:
        """The predictions for the test rows, or None if they were not kept."""
        attachment = self._attachment
        if attachment.read:
            attachment.value, attachment.read = attachment.read(), None
        return attachment.value

    def score(self, metric: str) -> float | None:
        """Return a score, or None if the run lacks it.

        `metric` is a key of TITLES, `recall:CLASS`, `silhouette`, or `error:SOURCE` for the error of pseudo-labels.
        """
        kind, _, name = metric.partition(":")
        if kind == "recall":
            return self.per_class.get(name, {}).get("recall")
        if kind == "silhouette":
            return self.projection.silhouette if self.projection else None
        if kind == "error":
            return self.pseudo_labels[name].error if name in self.pseudo_labels else None
        if metric == "exact_match" or (metric == "micro_f1" and not self.data.several_labels):
            return self.metrics.accuracy
        return getattr(self.metrics, metric)
