"""The reference runs that ship with the package, so that a new method can be ranked without running the others."""

import functools
import importlib
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from sstc_bench.errors import UnavailableError, unknown
from sstc_bench.runs.experiment import Experiment
from sstc_bench.runs.folder import ResultsFolder
from sstc_bench.runs.record import Record
from sstc_bench.runs.run import Run
from sstc_bench.studies.planning import PlannedCell, dataset_name
from sstc_bench.studies.stored import StoredRuns


def _root() -> Path:
    return Path(next(iter(importlib.import_module("sstc_results").__path__)))


def shipped_names() -> list[str]:
    return [folder.parent.name for folder in _root().glob("*/packed")]


@functools.cache
def shipped(name: str) -> list[Record]:
    if name not in shipped_names():
        raise unknown("reference", name, shipped_names())
    return ResultsFolder(_root() / name).all()[0]


def reference_splits(reference: str, experiment: Experiment) -> dict[int, str]:
    """Return the digests, by seed, of the shipped runs on this experiment's data set, labels and profile."""
    asked = dataset_name(experiment.dataset), experiment.budget.labels, experiment.profile.name
    runs = shipped(reference) if reference else []
    return {run.seed: run.split.digest for run in runs if (run.dataset, run.labels, run.profile) == asked}


def check_splits(dataset: object, theirs: Mapping[int, str], ours: Mapping[int, str]) -> None:
    if any(theirs.get(seed, name) != name for seed, name in ours.items()):
        raise UnavailableError(
            f"The reference rows were made on another copy of {dataset} than yours, so no row can join them there. To "
            f"run all rows on yours, give --dataset {shlex.quote(str(dataset))} and a new --out, first without the "
            "added method."
        )


class ReferenceRows:
    """Stored runs that are used in place of new ones, on the data sets where they include the baseline.

    The methods in `own` are still run.
    """

    def __init__(
        self,
        records: Sequence[Record],
        cells: Sequence[PlannedCell],
        baseline: str,
        own: Collection[str],
        seeds: Sequence[int] | None,
    ) -> None:
        stored, self.own = StoredRuns(records, strict=True), own
        baselines = {cell.dataset: cell.experiment for cell in cells if cell.row.name == baseline and cell.experiment}
        found = {str(dataset): stored.find(experiment, seeds) for dataset, experiment in baselines.items()}
        self.splits = {dataset: {r.seed: r.split.digest for r in runs} for dataset, runs in found.items() if runs}

    def stand_for(self, experiment: Experiment) -> bool:
        return str(experiment.dataset) in self.splits and experiment.name not in self.own

    def check(self, dataset: object, runs: Sequence[Run]) -> None:
        """Stop unless a new row has the reference rows' splits."""
        check_splits(dataset, self.splits.get(str(dataset), {}), {run.seed: run.split.digest for run in runs})
