"""The table of a folder of results: each method against the baseline, and against its own control."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.errors import unknown
from sstc_bench.reports import blocks, differences, layouts, render
from sstc_bench.reports.blocks import Block
from sstc_bench.reports.csv_rows import context
from sstc_bench.reports.entries import Entry
from sstc_bench.reports.overview import by_data_set
from sstc_bench.reports.table import Table
from sstc_bench.runs.folder import ResultsFolder, load_records
from sstc_bench.runs.options import DEFAULT_BASELINE
from sstc_bench.runs.record import TITLES, FailedRun, Record
from sstc_bench.stats.paired import DEFAULT_TEST, TESTS
from sstc_bench.targets import ONE_CLASS


@dataclass
class Comparison:
    """What `compare` returns: each method's scores, tested against the baseline. It prints as a table.

    Examples:
        >>> import sstc_bench
        >>> _ = sstc_bench.run("tfidf+svm", seeds=2, baseline=None, out="results")
        >>> comparison = sstc_bench.compare("results", baseline=None)
        >>> "toprule" in comparison.render("latex", columns=2)
        True
    """

    blocks: list[Block]
    shown: Sequence[str]
    test: str
    overview: bool = False

    def rows(self) -> list[dict[str, Any]]:
        rows = ((block.sample, row) for block in self.blocks for row in zip(*block.cells.values(), strict=True))
        cells = ((sample, cell) for sample, row in rows for cell in row)
        return [{"dataset": s.dataset, "labels": s.labels, **cell.columns(), **context(s, cell)} for s, cell in cells]

    def frame(self) -> pd.DataFrame:
        """Return a row for each method and metric, with the unrounded mean, difference, interval and p-values."""
        return pd.DataFrame(self.rows())

    def tables(self) -> list[Table]:
        """Return a table for each block."""
        return [self._table(block) for block in self.blocks]

    def overviews(self) -> list[Table]:
        """Return the table of methods by data sets: one for each profile."""
        return by_data_set(self.blocks, self.shown, self.test)

    def render(self, format: str = "text", **paper: Any) -> str:
        """Return the tables as a string.

        Args:
            format: "text", "csv", "markdown" or "latex".
            **paper: For LaTeX, `columns=2` fits one column of a two-column page. With it, `wide=True` spans both.
                `bare=True` gives the `tabular` alone.
        """
        if format == "csv":
            return render.render([], self.rows(), format, **paper)
        if self.overview:
            return render.render(self.overviews(), [], format, **paper)
        both = [table for block in self.blocks for table in (self._table(block), self.control_table(block)) if table]
        return render.render(both, [], format, **paper)

    __str__ = render

    def _shown(self, entries: Sequence[Entry]) -> list[Entry]:
        return [each for each in entries if each.column in self.shown]

    def _table(self, block: Block) -> Table:
        (table,) = layouts.tables(block.outline, self._shown(block.entries), self.test)
        return table

    def control_table(self, block: Block) -> Table | None:
        """Return the table of each method beside its control run, which had no unlabelled texts.

        None if there are none.
        """
        return differences.from_controls(block.title, self._shown(block.gains), self.test) if block.gains else None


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
    *,
    overview: bool = False,
) -> Comparison:
    """Test each method in a folder of results against a baseline.

    Runs are compared only if they share their data set, label budget, profile and splits.

    Args:
        results: The `out` folder of earlier runs, or a list of their records.
        baseline: The method, or the row's name, that the others are tested against. None tests nothing.
        metric: One or more metrics, separated by commas. The default is "accuracy,macro_f1"; with several labels per
            text, it is "micro_f1,macro_f1,exact_match".
        test: "crossed" treats both the seeds and the test texts as samples. "ttest" and "wilcoxon" are paired tests
            over the seeds alone.
        expected: Methods that get a row, marked "not run", even if they have no runs.
        failures: Failed runs to show, besides those that the folder records.
        overview: Whether to render one table of methods by data sets, in place of a table for each data set.

    Examples:
        >>> import sstc_bench
        >>> _ = sstc_bench.run("tfidf+svm", seeds=2, baseline="majority", out="compared")
        >>> table = sstc_bench.compare("compared", baseline="majority", metric="accuracy").frame()
        >>> table[["method", "n", "baseline"]].values.tolist()
        [['majority', 2, ''], ['tfidf+svm', 2, 'majority']]
    """
    asked, baseline = check_options(metric, test), None if baseline == "none" else baseline
    if isinstance(results, str | Path):
        (records, damaged), failures = load_records(results), [*failures, *ResultsFolder(results).failures()]
    else:
        records, damaged = list(results), []
    grouped = blocks.group(records, failures, expected)
    known = {*(label for rows in grouped for label in rows), *(record.method for record in records), *expected}
    if baseline not in (None, DEFAULT_BASELINE, *known):
        raise unknown("baseline", str(baseline), known)
    target = next((record.data.target for record in records if record.data.several_labels), ONE_CLASS)
    made = [blocks.make_block(rows, baseline, asked or target.metrics, test) for rows in grouped]
    blocks.tell_apart(made)
    for block in made:
        block.notes += damaged
    return Comparison(made, asked or target.shown, test, overview)
