"""One number of a table: a method's runs on one metric, and their test against a baseline's."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sstc_bench.errors import InputError
from sstc_bench.runs.record import CALIBRATION, TITLES, FailedRun, Record
from sstc_bench.stats import crossed
from sstc_bench.stats.paired import ALPHA, DEFAULT_TEST, Paired, Remark, holm, paired_test, under_test

NOT_RUN, FAILED, NOT_KEPT = "not run", "failed", "not kept"
COLLAPSED_SHARE = 0.9
NOT_IN_PERCENT = ("silhouette", "log_loss")
REMARKS = {
    None: "",
    Remark.ONE_SEED: "one seed, no test",
    Remark.CONSTANT: "the same on every seed, no test",
    Remark.SAME_SCORES: "identical scores",
    Remark.SAME_PREDICTIONS: "identical predictions",
}


def collapsed(record: Record) -> bool:
    """Return whether a run collapsed: nearly all its predictions are one class, and the other classes together are
    predicted less than half as often as they occur.
    """
    if not (counts := np.array(record.confusion)).any():
        return False
    shares = counts / counts.sum()
    top = shares.sum(0).argmax()
    return bool(shares[:, top].sum() >= COLLAPSED_SHARE and 1 - shares[:, top].sum() < (1 - shares[top].sum()) / 2)


def p_text(p: float | None) -> str:
    """Format a p-value, never rounding it across the line of significance."""
    if p is None:
        return ""
    return "<0.001" if p < 0.001 else "0.049" if 0.0495 <= p < ALPHA else f"{p:.3f}"


def number(value: float, percent: bool = True, signed: bool = False) -> str:
    text = f"{value * (100 if percent else 1):{'+' if signed else ''}z.{1 if percent else 3}f}"
    return text.replace("-", "−")


@dataclass
class Cell:
    """One method's runs on one metric, with their test against a baseline."""

    label: str
    metric: str
    records: list[Record]
    baseline: str = ""
    paired: Paired | None = None
    p_holm: float | None = None
    failures: list[FailedRun] = field(default_factory=list)
    """The failed runs, for seeds that have no finished one."""
    untested: str = ""
    """Why it was not tested, although there is a baseline."""
    control: Cell | None = None
    """The same method's runs with an empty pool."""
    over_control: Cell | None = None
    """These runs again, tested against `control`."""

    def __post_init__(self) -> None:
        self.lacking = sum(r.score(self.metric) is None for r in self.records) * (self.metric in CALIBRATION)
        """How many runs did not keep their probabilities."""
        self.records = sorted((r for r in self.records if r.score(self.metric) is not None), key=lambda r: r.seed)
        self.failures = list({each.seed: each for each in self.failures if each.seed not in self.scores}.values())

    @functools.cached_property
    def scores(self) -> dict[int, float]:
        return {record.seed: score for record in self.records if (score := record.score(self.metric)) is not None}

    @functools.cached_property
    def mean(self) -> float:
        return float(np.mean(list(self.scores.values())))

    @functools.cached_property
    def sd(self) -> float | None:
        return float(np.std(list(self.scores.values()), ddof=1)) if len(self.records) > 1 else None

    @property
    def merit(self) -> float:
        """The mean, negated where lower is better."""
        return -self.mean if self.metric in CALIBRATION else self.mean

    @property
    def is_ahead(self) -> bool:
        return bool(self.paired and (self.paired.diff > 0) != (self.metric in CALIBRATION))

    def show(self, value: float, signed: bool = False) -> str:
        """Format a value of its metric."""
        return number(value, self.metric not in NOT_IN_PERCENT, signed)

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < ALPHA

    @property
    def mark(self) -> str:
        """* if it is significantly better than the baseline, † if significantly worse, and otherwise empty."""
        return "" if not (self.significant and self.paired) else "*" if self.is_ahead else "†"

    @functools.cached_property
    def collapses(self) -> int:
        return sum(map(collapsed, self.records))

    @property
    def absence(self) -> str:
        """The words to print if it has no score, such as "not run"."""
        return "" if self.records else FAILED if self.failures else NOT_KEPT if self.lacking else NOT_RUN

    def pair_with(self, other: Cell, test: str = DEFAULT_TEST) -> None:
        """Test against `other` on the seeds that both have, if those have the same labelled and test rows."""
        theirs = {record.seed: record for record in other.records}
        pairs = [(record, theirs[record.seed]) for record in self.records if record.seed in theirs]
        if not pairs:
            self.untested = "no seed in common" if self.records and other.records else ""
            return
        if not all(own.split.pairs_with(twin.split) for own, twin in pairs):
            self.untested = "other labelled or test rows"
            return
        scores = [[cell.scores[record.seed] for record, _ in pairs] for cell in (self, other)]
        by_seed = paired_test(scores[0], scores[1], max(record.split.overlap for record, _ in pairs))
        self.baseline, self.paired = other.label, under_test(test, by_seed, _crossed(pairs, self.metric))

    def text(self, spread: bool = True) -> str:
        if not self.records:
            return self.absence
        sd = f" ± {self.show(self.sd)}" if spread and self.sd is not None else ""
        return f"{self.show(self.mean)}{sd}{self.mark}{'!' if self.collapses else ''}"

    def columns(self) -> dict[str, Any]:
        """Return the cell in a CSV file, unrounded. None is an empty field."""
        tested = ("diff", "ci_low", "ci_high", "p_ttest", "p_wilcoxon")
        remarks = [REMARKS[self.paired.remark] if self.paired else self.untested or self.absence]
        if self.collapses:
            remarks.append(f"{self.collapses} runs predict nearly one class")
        if self.failures and self.records:
            remarks.append(f"{len(self.failures)} runs failed")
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

    def test_columns(self) -> dict[str, Any]:
        """Return the last columns of a CSV file."""
        gain = self.over_control and self.over_control.paired
        return {
            "test": self.paired and self.paired.test,
            "p_crossed": self.paired and self.paired.p_crossed,
            "control_mean": self.control.mean if self.control and self.control.records else None,
            "control_diff": gain and gain.diff,
            "control_p": gain and gain.p,
            "control_p_holm": self.over_control and self.over_control.p_holm,
        }


def _crossed(pairs: Sequence[tuple[Record, Record]], metric: str) -> crossed.Crossed | None:
    """Make the crossed test. Return None unless there are several seeds, all with predictions for the same rows."""
    records, first = [record for pair in pairs for record in pair], pairs[0][0]
    if len(pairs) < 2 or first.split.test < 2 or first.split.overlap or not crossed.has_contributions(metric):
        return None
    found = [each for record in records if (each := record.predictions) is not None]
    if len(found) < len(records) or any(not np.array_equal(each.row, found[0].row) for each in found):
        return None
    only = first.data.classes.index(metric.partition(":")[2]) if ":" in metric else None
    parts = crossed.contributions(metric, found[0].label, np.stack([each.predicted for each in found]), only)
    return crossed.Crossed.of(parts[0::2] - parts[1::2])


def correct(family: Sequence[Cell]) -> None:
    """Set each cell's `p_holm`, by Holm's correction over the family.

    A cell that is identical to its reference can never be significant, so it is not counted as a comparison.
    """
    pairs = [cell.paired for cell in family]
    corrected = holm([pair.p if pair and not pair.is_identical else None for pair in pairs])
    for cell, pair, p in zip(family, pairs, corrected, strict=True):
        cell.p_holm = pair.p if pair and pair.is_identical else p


def run_tests(comparisons: Iterable[tuple[Cell, Cell]], test: str) -> None:
    """Test each cell against its reference, with one Holm correction over them all.

    Every table's marks come from here.
    """
    family = []
    for cell, reference in comparisons:
        cell.pair_with(reference, test)
        if test == "wilcoxon" and cell.paired and cell.paired.overlap:
            raise InputError(
                f"The test sets of {cell.records[0].dataset} overlap, which Wilcoxon's test cannot allow for. "
                "Use --test ttest."
            )
        family.append(cell)
    correct(family)


def best_of(cells: Iterable[Cell]) -> list[Cell]:
    """Return the cells with the best mean as it is printed, if there is anything to beat."""
    ran = [cell for cell in cells if cell.records]
    if len(ran) < 2:
        return []
    top = (min if ran[0].metric.startswith(("error:", *CALIBRATION)) else max)(cell.mean for cell in ran)
    return [cell for cell in ran if cell.show(cell.mean) == cell.show(top)]


def with_unit(metric: str) -> str:
    return TITLES[metric] + ("" if metric in NOT_IN_PERCENT else " %")
