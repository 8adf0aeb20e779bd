"""The runs that come with the package, among which a new row is set without running the others."""

import importlib
from collections.abc import Collection, Sequence
from pathlib import Path

from sstc_bench.errors import UnavailableError, unknown
from sstc_bench.runs.experiment import Experiment
from sstc_bench.runs.folder import ResultsFolder
from sstc_bench.runs.record import Record
from sstc_bench.runs.run import Run
from sstc_bench.studies.planning import PlannedCell
from sstc_bench.studies.stored import StoredRuns


def shipped(name: str) -> list[Record]:
    root = Path(next(iter(importlib.import_module("sstc_results").__path__)))
    if name not in (known := [folder.parent.name for folder in root.glob("*/packed")]):
        raise unknown("reference", name, known)
    return ResultsFolder(root / name).all()[0]


class ReferenceRows:
    """Stored runs that replace new ones on data sets where they hold the baseline. Methods in `own` still run."""

    def __init__(
        self,
        records: Sequence[Record],
        cells: Sequence[PlannedCell],
        baseline: str,
        own: Collection[str],
        seeds: Sequence[int] | None,
    ) -> None:
        stored, self.own = StoredRuns(records), own
        baselines = {cell.dataset: cell.experiment for cell in cells if cell.row.name == baseline and cell.experiment}
        found = {str(dataset): stored.find(experiment, seeds) for dataset, experiment in baselines.items()}
        self.splits = {dataset: {r.seed: r.split.digest for r in runs} for dataset, runs in found.items() if runs}

    def stand_for(self, experiment: Experiment) -> bool:
        return str(experiment.dataset) in self.splits and experiment.name not in self.own

    def check(self, dataset: object, runs: Sequence[Run]) -> None:
        """Stop unless a new row has the reference rows' splits."""
        theirs = self.splits.get(str(dataset), {})
        if any(theirs.get(run.seed, run.split.digest) != run.split.digest for run in runs):
            raise UnavailableError(
                f"The reference rows were made on another copy of {dataset} than yours, so no row can join them there. "
                f"To run all rows on yours, give --dataset {dataset} and a new --out, first without the added method."
            )
