"""What `label` returns, and how it is printed."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sstc_bench.labeling.estimate import Estimate, quality
from sstc_bench.labeling.findings import Group
from sstc_bench.labeling.model import Model
from sstc_bench.labeling.start import reads_encoder

PRINTED_CLASSES = 25
SHOWN_COVERAGE = (0.1, 0.25, 0.5, 0.75, 0.9, 1.0)
Rows = list[list[str]]


@dataclass
class Labelling:
    """The labelled table, and what is known of it. A figure that no random sample supports is None."""

    table: pd.DataFrame
    """Every row and column that came in, then `predicted`, `confidence` and the marks."""
    model: Model | None
    """None if there was nothing to learn from, and only rows to label were picked."""
    estimate: Estimate | None = None
    shares: pd.DataFrame | None = None
    """Each class's `share` of the rows, with a 95% interval from `low` to `high`."""
    confusion: pd.DataFrame | None = None
    """The random sample's rows by their label, down, and their prediction, across."""
    curve: pd.DataFrame | None = None
    """For each `cut` of confidence: the `coverage`, and the `expected` precision with its likely `floor`."""
    groups: list[Group] = field(default_factory=list)
    changed: bool = False
    """Whether a saved model found the file unlike its training texts."""
    notes: dict[str, Any] = field(default_factory=dict)
    """What the method chose by itself."""
    findings: list[str] = field(default_factory=list)
    why_no_estimate: str = ""

    @property
    def quality(self) -> pd.DataFrame | None:
        """Each class's `precision` and `recall` in the random sample, of `predicted` and of `labeled` rows."""
        return None if self.confusion is None else quality(self.confusion)

    def opening(self) -> list[str]:
        if self.model is None:
            return [self.why_no_estimate]
        method = self.model.method
        places = [self.model.moved.get(name, name) for name in method.profile.encoders]
        encoders = f"; encoder {', '.join(places)}" if reads_encoder(method) else ""
        lines = [f"Method {method.name}; profile {method.profile.name}{encoders}."]
        lines += [f"{key.replace('_', ' ').capitalize()}: {v}." for key, v in self.notes.items() if isinstance(v, str)]
        return [*lines, str(self.estimate or self.why_no_estimate)]

    def class_rows(self) -> Rows:
        """Return a header, and the share and quality of each class, the largest first."""
        if self.shares is None:
            return []
        measured = self.quality
        rows = [["Class", "Share", "95% interval", *(["Precision", "Recall"] if measured is not None else [])]]
        for name, (share, low, high) in self.shares.sort_values("share", ascending=False).iterrows():
            rows.append([str(name), f"{share:.1%}", f"{low:.1%} to {high:.1%}"])
            if measured is not None:
                pairs = measured.loc[name].to_numpy().reshape(2, 2)
                rows[-1] += [f"{value:.0%} of {count:,.0f}" if count else "no rows" for value, count in pairs]
        return rows

    def curve_rows(self) -> Rows:
        if self.curve is None:
            return []
        shown = self.curve.iloc[list(dict.fromkeys(self.curve.coverage.searchsorted(SHOWN_COVERAGE)))].to_numpy()
        rows = [[f"{covered:.0%}", f"{cut:.3f}", f"{mean:.1%}", f"{floor:.1%}"] for covered, cut, mean, floor in shown]
        return [["Coverage", "Confidence from", "Expected precision", "Very likely above"], *rows]

    def __str__(self) -> str:
        classes = self.class_rows()
        lines = [*self.opening(), *_aligned(classes[: 1 + PRINTED_CLASSES])]
        if rest := classes[1 + PRINTED_CLASSES :]:
            lines.append(f"--report shows the {len(rest):,} smaller classes too.")
        return "\n".join([*lines, *_aligned(self.curve_rows()), *self.findings])


def _aligned(rows: Rows) -> list[str]:
    rows = [["".join(filter(str.isprintable, cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
