"""One number of a table: a method's runs on one metric, and their test against a baseline's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sstc_bench.analysis import stats
from sstc_bench.errors import InputError
from sstc_bench.runs.record import Record

NOT_RUN = "not run"
COLLAPSED_SHARE = 0.9


def collapsed(record: Record) -> bool:
    """Nearly all predictions are one class, and the others got under half of their due."""
    if not record.confusion:
        return False
    shares = np.array(record.confusion) / np.sum(record.confusion)
    top = shares.sum(0).argmax()
    return bool(shares[:, top].sum() >= COLLAPSED_SHARE and 1 - shares[:, top].sum() < (1 - shares[top].sum()) / 2)


def p_text(p: float | None) -> str:
    """Never rounded across the line of significance."""
    if p is None:
        return ""
    return "<0.001" if p < 0.001 else "0.049" if 0.0495 <= p < stats.ALPHA else f"{p:.3f}"


def number(value: float, percent: bool = True, signed: bool = False) -> str:
    text = f"{value * (100 if percent else 1):{'+' if signed else ''}z.{1 if percent else 3}f}"
    return text.replace("-", "−")


@dataclass
class Cell:
    label: str
    metric: str
    records: list[Record]
    baseline: str = ""
    paired: stats.Paired | None = None
    p_holm: float | None = None

    def __post_init__(self) -> None:
        self.records = sorted((r for r in self.records if r.score(self.metric) is not None), key=lambda r: r.seed)

    @property
    def scores(self) -> dict[int, float]:
        return {record.seed: score for record in self.records if (score := record.score(self.metric)) is not None}

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.scores.values())))

    @property
    def sd(self) -> float | None:
        return float(np.std(list(self.scores.values()), ddof=1)) if len(self.records) > 1 else None

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < stats.ALPHA

    @property
    def mark(self) -> str:
        """* is significantly above the baseline, and † significantly below."""
        return "" if not (self.significant and self.paired) else "*" if self.paired.diff > 0 else "†"

    @property
    def collapses(self) -> int:
        return sum(map(collapsed, self.records))

    def pair_with(self, other: Cell) -> None:
        """Test against `other` on the seeds that both have. Their splits must be the same."""
        theirs = {record.seed: record for record in other.records}
        shared = [record for record in self.records if record.seed in theirs]
        for record in shared:
            if record.split.digest != theirs[record.seed].split.digest:
                raise InputError(
                    f"Cannot pair {self.label} with {other.label} on {record.dataset}: their splits differ at seed "
                    f"{record.seed}. Run both in one command, or ask for --baseline none."
                )
        if shared:
            self.baseline = other.label
            both = [[cell.scores[record.seed] for record in shared] for cell in (self, other)]
            self.paired = stats.paired(both[0], both[1], max(record.split.overlap for record in shared))

    def text(self, percent: bool = True, spread: bool = True) -> str:
        if not self.records:
            return NOT_RUN
        sd = f" ± {number(self.sd, percent)}" if spread and self.sd is not None else ""
        return f"{number(self.mean, percent)}{sd}{self.mark}{'!' * bool(self.collapses)}"

    def columns(self) -> dict[str, Any]:
        """The cell in a CSV file, unrounded. None is an empty field."""
        tested = ("diff", "ci_low", "ci_high", "p_ttest", "p_wilcoxon")
        remarks = [self.paired.remark if self.paired else "" if self.records else NOT_RUN]
        remarks += [f"{self.collapses} runs predict nearly one class"] * bool(self.collapses)
        return {
            "method": self.label,
            "metric": self.metric,
            "n": len(self.records),
            "mean": self.mean if self.records else None,
            "sd": self.sd,
            "baseline": self.baseline,
            **{key: getattr(self.paired, key, None) for key in tested},
            "p_holm": self.p_holm,
            "n_paired": len(self.paired.differences) if self.paired else None,
            "remark": "; ".join(filter(None, remarks)),
        }


def correct(family: Sequence[Cell], test: str) -> None:
    """Holm's correction of one test over cells of one data set, budget and metric."""
    for cell, p in zip(family, stats.holm([getattr(cell.paired, f"p_{test}", None) for cell in family]), strict=True):
        cell.p_holm = p
