"""The numbers of a study's table, each with its test and its published counterpart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sstc_bench.analysis import stats
from sstc_bench.analysis.cell import NOT_RUN, Cell, number, run_tests
from sstc_bench.analysis.compare import context
from sstc_bench.runs.experiment import Experiment
from sstc_bench.runs.record import FailedRun, Record
from sstc_bench.studies.grid import PlannedCell, dataset_name
from sstc_bench.studies.study import Column, Study

Found = Mapping[Experiment, list[Record]]
Failed = Mapping[Experiment, list[FailedRun]]


@dataclass
class StudyCell:
    planned: PlannedCell
    cell: Cell
    quoted: str
    gap: float | None = None
    """In a column of differences: from the best reference."""

    @property
    def dataset(self) -> str:
        return dataset_name(self.planned.dataset)

    @property
    def is_own_reference(self) -> bool:
        return list(self.planned.references) == [self.planned.experiment]

    @property
    def missing(self) -> bool:
        """Something that it needs has not been run."""
        if self.planned.experiment is None or (self.cell.failures and not self.cell.records):
            return False
        return not self.cell.records or (
            bool(self.planned.references) and self.gap is None and not self.is_own_reference
        )

    def text(self, spread: bool = True) -> str:
        planned = self.planned
        if planned.experiment is None or (planned.column.against and not planned.references):
            return ""
        if not planned.references:
            return self.cell.text(self.cell.metric != "silhouette", spread)
        if self.is_own_reference:
            return ""
        if self.gap is None:
            return self.cell.absence or NOT_RUN
        return number(self.gap, signed=True) + self.cell.mark

    def columns(self) -> dict[str, Any]:
        experiment, records = self.planned.experiment, self.cell.records
        labels = records[0].labels if records else experiment and experiment.budget.labels
        row = {"dataset": self.dataset, "labels": labels, **self.cell.columns(), "column": self.planned.column.name}
        if experiment is None:
            row["remark"] = "needs labels" if self.planned.row.method else "quoted only"
        if self.gap is not None and not self.cell.paired:
            row |= {"diff": self.gap, "remark": "the splits differ, so the difference is not tested"}
        return {**row, "published_quoted": self.quoted, **(context(records[0], self.cell) if records else {})}


def by_class(study: Study, planned: Sequence[PlannedCell], found: Found) -> list[PlannedCell]:
    """Put a column for each class's recall before the study's own."""
    own_columns = [column.name for column in study.columns]
    classes: dict[str, dict[str, None]] = defaultdict(dict)
    for each in planned:
        stored = [record.data.classes for record in found[each.experiment]] if each.experiment else []
        for names in [*stored, *study.published.get(dataset_name(each.dataset), {}).values()]:
            classes[each.dataset] |= dict.fromkeys(name for name in names if name not in own_columns)
    widened = []
    for each in planned:
        if each.column is study.columns[0]:
            widened += [replace(each, column=Column(name=c, metric=f"recall:{c}")) for c in classes[each.dataset]]
        widened.append(each)
    return widened


def fill(
    study: Study,
    planned: Sequence[PlannedCell],
    found: Found,
    failed: Failed | None = None,
    test: str = stats.DEFAULT_TEST,
) -> tuple[list[StudyCell], list[list[Cell]]]:
    """The cells, and the families that Holm's correction covers: a column of a data set, or in `classes` all of it."""
    filled = [_filled(study, each, found, failed or {}) for each in planned]
    baselines = {
        (each.dataset, each.planned.column.name): each.cell for each in filled if each.cell.label == study.baseline
    }
    families: dict[object, list[Cell]] = defaultdict(list)
    comparisons: dict[object, list[tuple[Cell, Cell]]] = defaultdict(list)
    for each in filled:
        cell, column = each.cell, each.planned.column
        family = each.dataset if study.layout == "classes" else (each.dataset, column.name)
        families[family].append(cell)
        reference = _best_reference(each, found) if column.against else baselines.get((each.dataset, column.name))
        if reference is None or reference is cell or each.is_own_reference or not (cell.records and reference.records):
            continue
        if column.tested and cell.differing_seed(reference) is None:
            comparisons[family].append((cell, reference))
        elif column.tested:
            cell.untested = f"other labelled or test rows than the reference in the column {column.name}"
        if column.against:
            cell.baseline, each.gap = reference.label, cell.mean - reference.mean
    for pairs in comparisons.values():
        run_tests(pairs, test)
    for each in filled:
        if each.gap is not None and each.cell.paired:
            each.gap = each.cell.paired.diff
    return filled, list(families.values())


def _filled(study: Study, planned: PlannedCell, found: Found, failed: Failed) -> StudyCell:
    row, column, experiment = planned.row, planned.column, planned.experiment
    records, failures = (found[experiment], failed.get(experiment, [])) if experiment else ([], [])
    quoted = study.quoted(dataset_name(planned.dataset), row.name, column.name)
    return StudyCell(planned, Cell(row.name, column.metric, records, failures=failures), quoted)


def _best_reference(each: StudyCell, found: Found) -> Cell | None:
    """None until all of them have been run."""
    own = each.planned.experiment
    others = [Cell(_name(other, own), each.cell.metric, found[other]) for other in each.planned.references if own]
    return max(others, key=lambda other: other.mean) if others and all(other.records for other in others) else None


def _name(reference: Experiment, own: Experiment) -> str:
    """Its method, and what it has otherwise than the row."""
    given = reference.method.given if reference.method else reference.asked
    settings = own.method.settings if own.method else own.asked
    facts = [f"{key}={value}" for key, value in given.items() if settings.get(key) != value]
    for key, value in vars(reference.budget).items():
        if value != getattr(own.budget, key) and (key != "imbalance_ratio" or reference.budget.imbalance != "none"):
            facts.append(f"{value} labels" if key == "labels" else f"{key} {value or ('0' if value == 0 else 'none')}")
    return f"{reference.name} ({', '.join(facts)})" if facts else reference.name
