"""The table of a folder of results: each method against the baseline, and against its own control."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.errors import unknown
from sstc_bench.reports import blocks, notes, render
from sstc_bench.reports.blocks import Block
from sstc_bench.reports.cell import Cell, best_of, p_text, with_unit
from sstc_bench.reports.table import Best, Table
from sstc_bench.runs.folder import ResultsFolder, load_records
from sstc_bench.runs.options import DEFAULT_BASELINE
from sstc_bench.runs.record import METRICS, TITLES, FailedRun, Record
from sstc_bench.stats.paired import DEFAULT_TEST, TESTS

SHOWN = ("accuracy", "macro_f1")
P_TITLES = {"crossed": "p (crossed)", "ttest": "p (t)", "wilcoxon": "p (Wilcoxon)"}
UNCORRECTED = dict.fromkeys(P_TITLES.values(), "")
DIFFERENCE = "Difference [95% CI]"


@dataclass
class Comparison:
    blocks: list[Block]
    shown: Sequence[str]
    test: str
    notes: list[str]

    def rows(self) -> list[dict[str, Any]]:
        rows = ((block.sample, row) for block in self.blocks for row in zip(*block.cells.values(), strict=True))
        cells = ((sample, cell) for sample, row in rows for cell in row)
        return [{"dataset": s.dataset, "labels": s.labels, **cell.columns(), **context(s, cell)} for s, cell in cells]

    def frame(self) -> pd.DataFrame:
        """Return the rows of the CSV format."""
        return pd.DataFrame(self.rows())

    def tables(self) -> list[Table]:
        """Return a table for each block."""
        return [self._table(block) for block in self.blocks]

    def render(self, format: str = "text", **paper: Any) -> str:
        """Write the tables in a format. `paper` is for LaTeX: `columns`, `wide` and `bare`."""
        if format == "csv":
            return render.render([], self.rows(), format, **paper)
        both = [table for block in self.blocks for table in (self._table(block), self.control_table(block)) if table]
        return render.render(both, [], format, **paper)

    __str__ = render

    def _tests(self, cells: Sequence[Cell]) -> list[str]:
        """Return the tests to print. A row never has a seeds-only p beside its crossed one."""
        if self.test != "crossed":
            return ["ttest", "wilcoxon"]
        return sorted({cell.paired.test for cell in cells if cell.paired and cell.paired.p is not None}) or ["crossed"]

    def _table(self, block: Block) -> Table:
        tests = self._tests([cell for metric in self.shown for cell in block.cells[metric]])
        header = ["Method", "Seeds", "Mean ± sd"]
        if block.baseline:
            header += [DIFFERENCE, *(P_TITLES[test] for test in tests), "p (Holm)"]
        groups = []
        for metric in self.shown:
            best, lines = best_of(block.cells[metric]), []
            for cell in block.cells[metric]:
                score = Best(cell.text()) if any(cell is each for each in best) else cell.text()
                line = [cell.label, str(len(cell.records)), score]
                if block.baseline:
                    line += self._tested(cell, tests, "baseline" if cell.label == block.baseline else "")
                lines.append(line)
            groups.append((with_unit(metric), lines))
        minor = dict(UNCORRECTED)
        if len(counts := {len(cell.records) for cell in block.cells[self.shown[0]]} - {0}) == 1:
            minor["Seeds"] = f"Each score is over {notes.seeds(*counts)}."
        return Table(block.title, header, groups, block.notes + self.notes, minor=minor)

    def control_table(self, block: Block) -> Table | None:
        """Return each method beside its twin with an empty pool, if any was run."""
        families = [[cell for cell in block.cells[metric] if cell.control] for metric in self.shown]
        gains = [[cell.over_control for cell in family if cell.over_control] for family in families]
        if not gains[0]:
            return None
        tests = self._tests([cell for family in gains for cell in family])
        header = ["Method", "With pool", "Without", DIFFERENCE, *(P_TITLES[test] for test in tests), "p (Holm)"]
        groups = []
        for metric, family, tested in zip(self.shown, families, gains, strict=True):
            twins = [cell.control for cell in family if cell.control]
            lines = [
                [gain.label, gain.text(spread=False), twin.text(spread=False), *self._tested(gain, tests, "")]
                for gain, twin in zip(tested, twins, strict=True)
            ]
            groups.append((with_unit(metric), lines))
        said = ["Each method is run again on the same labelled and test texts, with an empty pool."]
        said += notes.controls([cell.control for cell in families[0] if cell.control])
        said += notes.cautions(gains, self.test, "its control")
        return Table(f"{block.title}: was it the unlabelled text?", header, groups, said, minor=UNCORRECTED)

    def _tested(self, cell: Cell, tests: Sequence[str], otherwise: str) -> list[str]:
        if (pair := cell.paired) is None:
            return [otherwise or cell.untested, *("" for _ in tests), ""]
        bounds = ", ".join(cell.show(bound, signed=True) for bound in (pair.ci_low, pair.ci_high) if bound is not None)
        gap = f"{cell.show(pair.diff, signed=True)} " + (f"({pair.remark})" if pair.remark else f"[{bounds}]")
        printed = tests if self.test != "crossed" else [pair.test]
        p_values = [p_text(getattr(pair, f"p_{test}")) if test in printed else "" for test in tests]
        return [gap, *p_values, p_text(cell.p_holm)]


def context(sample: Record, cell: Cell) -> dict[str, Any]:
    """Return the further CSV columns, which say how a cell's runs were made and tested."""
    own = cell.records[0] if cell.records else None
    made, protocol = own if own and own.imported else sample, sample.protocol
    return {
        "profile": made.profile,
        "encoder": made.encoder.views if made.encoder.beside else made.encoder.name,
        "template": made.encoder.template,
        "augmenter": own and own.details.get("augmenter"),
        "unlabeled": protocol.unlabeled_asked or "default",
        **protocol.model_dump(include={"dev", "imbalance", "holdout"}),
        "settings": json.dumps(own.given, ensure_ascii=False) if own and own.given else None,
        **cell.test_columns(),
        "imbalance_ratio": None if protocol.imbalance == "none" else protocol.imbalance_ratio,
        "stray": protocol.stray,
        "tuning_trials": own and own.tuning and own.tuning.trials,
        "read_class_names": own.read_descriptions if own and not own.imported else None,
        "pool": (own or sample).split.unlabeled,
        "imbalance_shape": None if protocol.imbalance == "none" else protocol.imbalance_shape,
        "teacher": own and own.details.get("teacher"),
        "tokens": sum(tokens for _, tokens, _ in own.asked.values()) if own and own.asked else None,
    }


def check_options(metric: str | None, test: str, format: str = "text", **paper: Any) -> list[str]:
    """Refuse an unknown metric, test or format. Return the metrics that were asked for, if any."""
    render.check_format(format, **paper)
    if test not in TESTS:
        raise unknown("test", test, TESTS)
    names = [name.strip() for name in metric.split(",")] if metric else []
    for name in set(names) - set(TITLES):
        raise unknown("metric", name, TITLES)
    return names


def compare(
    results: str | Path | Sequence[Record],
    baseline: str | None = DEFAULT_BASELINE,
    metric: str | None = None,
    test: str = DEFAULT_TEST,
    expected: Sequence[str] = (),
    failures: Sequence[FailedRun] = (),
) -> Comparison:
    """Return the table of a results folder. A method in `expected` that has no run there gets a row that says so."""
    asked, baseline = check_options(metric, test), None if baseline == "none" else baseline
    if isinstance(results, str | Path):
        (records, damaged), failures = load_records(results), [*failures, *ResultsFolder(results).failures()]
    else:
        records, damaged = list(results), []
    grouped = blocks.group(records, failures, expected)
    known = {*(label for rows in grouped for label in rows), *(record.method for record in records), *expected}
    if baseline not in (None, DEFAULT_BASELINE, *known):
        raise unknown("baseline", str(baseline), known)
    made = [blocks.make_block(rows, baseline, asked or list(METRICS), asked or SHOWN, test) for rows in grouped]
    blocks.tell_apart(made)
    return Comparison(made, asked or SHOWN, test, damaged)
