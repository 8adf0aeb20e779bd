"""The stored form of one run. docs/results.md describes the format."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

FORMAT_VERSION = 1
METRICS = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "macro_precision": "macro-precision",
    "macro_recall": "macro-recall",
}


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False)


class SplitInfo(_Part):
    labeled: int
    unlabeled: int
    dev: int
    test: int
    digest: str
    overlap: float = 0.0


class Protocol(_Part):
    unlabeled: str = "all"
    """A count per class or "all". The default of a data set that has one is "up to N"."""
    dev: int = 0
    imbalance: str = "none"
    holdout: bool = False

    @property
    def unlabeled_asked(self) -> str | None:
        return None if self.unlabeled.startswith("up to") else self.unlabeled


class EncoderInfo(_Part):
    name: str = ""
    identity: str = ""
    trained_layers: int | None = None
    max_tokens: int = 0
    template: str | None = None
    keep: str = "start"


class DataInfo(_Part):
    digest: str = ""
    source: str = ""
    columns: dict[str, str] = {}
    classes: list[str] = []
    caveats: list[str] = []


class Metrics(_Part):
    accuracy: float = Field(ge=0, le=1)
    macro_precision: float = Field(ge=0, le=1)
    macro_recall: float = Field(ge=0, le=1)
    macro_f1: float = Field(ge=0, le=1)


class PseudoLabels(_Part):
    count: int
    error: float | None
    """Among the pseudo-labelled texts whose true class the data has."""
    curve: list[tuple[int, float]] = []


class Projection(_Part):
    """A t-SNE of some test texts. The silhouette is that of the vectors themselves, not of the picture."""

    points: list[tuple[float, float, int]]
    silhouette: float


class Record(_Part):
    format_version: int
    id: str = ""
    method: str
    dataset: str
    labels: str = Field(pattern=r"^(all|\d+|\d*\.?\d+%)$")
    seed: int
    profile: str
    settings: dict[str, Any] = {}
    given: dict[str, Any] = {}
    code: str = ""
    plugin: str = ""
    resources: dict[str, str] = {}
    details: dict[str, str] = {}
    encoder: EncoderInfo = EncoderInfo()
    protocol: Protocol = Protocol()
    extras: list[str] = []
    data: DataInfo = DataInfo()
    split: SplitInfo
    metrics: Metrics
    seconds: float = 0.0
    feature_seconds: float = 0.0
    per_class: dict[str, dict[str, float]] = {}
    confusion: list[list[int]] = []
    curves: dict[str, list[tuple[int, float]]] = {}
    pseudo_labels: dict[str, PseudoLabels] = {}
    projection: Projection | None = None
    notes: dict[str, Any] = {}
    environment: dict[str, Any] = {}

    def score(self, metric: str) -> float | None:
        """One of METRICS, `recall:CLASS`, `error:SOURCE` (of pseudo-labels) or `silhouette`, if the run has it."""
        kind, _, name = metric.partition(":")
        if kind == "recall":
            return self.per_class.get(name, {}).get("recall")
        if kind == "silhouette":
            return self.projection.silhouette if self.projection else None
        if kind == "error":
            return self.pseudo_labels[name].error if name in self.pseudo_labels else None
        return getattr(self.metrics, metric)
