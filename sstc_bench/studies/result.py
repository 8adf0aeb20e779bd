"""A study's finished tables, and the files that they are written to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sstc_bench.reports import render
from sstc_bench.reports.entries import Entry
from sstc_bench.reports.study import suite
from sstc_bench.reports.study.draw import write_figure
from sstc_bench.reports.study.suite_page import suite_page
from sstc_bench.reports.table import Table
from sstc_bench.runs.record import FailedRun
from sstc_bench.storage.writing import write_text
from sstc_bench.studies.study import Study

SUFFIXES = {"csv": "csv", "latex": "tex", "markdown": "md"}


@dataclass
class StudyResult:
    tables: list[Table]
    rows: list[dict[str, Any]]
    """A dict for each cell: the rows of the CSV format."""
    failures: dict[str, FailedRun]
    paper: dict[str, Any]
    """The LaTeX options (`columns`, `wide` and `bare`) that `render` uses by default."""
    files: list[Path] = field(default_factory=list)
    undone: str = ""
    """Why what was asked for could not be done, if so."""

    def render(self, format: str = "text", **paper: Any) -> str:
        return render.render(self.tables, self.rows, format, **(self.paper if format == "latex" else {}) | paper)

    __str__ = render

    def write(self, folder: Path, profile: str, study: Study, entries: Sequence[Entry]) -> None:
        texts = {f"table-{profile}.{end}": self.render(format) for format, end in SUFFIXES.items()}
        if study.layout == "suite":
            boards = suite.boards(study.outline(), entries)
            texts[f"details-{profile}.md"] = render.render(suite.details(boards), [], "markdown")
            texts[f"scores-{profile}.tex"] = render.render(
                list(map(suite.scores_table, boards)), [], "latex", **self.paper
            )
            texts[f"report-{profile}.html"] = suite_page(boards, self.tables[-1].notes)
        for name, text in texts.items():
            write_text(folder / name, text)
            self.files.append(folder / name)
        if study.figure:
            self.files += write_figure(entries, folder / f"figure-{profile}", **dict(study.figure))
