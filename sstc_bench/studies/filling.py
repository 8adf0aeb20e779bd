"""The numbers of a study's table, each with its test and its published counterpart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sstc_bench.reports.cell import NOT_IN_PERCENT, Cell, run_tests
from sstc_bench.reports.compare import context
from sstc_bench.reports.study.entries import Entry
from sstc_bench.runs.experiment import Experiment
from sstc_bench.runs.record import FailedRun, Record
from sstc_bench.studies.planning import PlannedCell, dataset_name
from sstc_bench.studies.study import Column, Study, shifted

Found = Mapping[Experiment, list[Record]]
Failed = Mapping[Experiment, list[FailedRun]]


def csv_row(planned: PlannedCell, entry: Entry) -> dict[str, Any]:
    experiment, cell = planned.experiment, entry.cell
    labels = cell.records[0].labels if cell.records else experiment and experiment.budget.labels
    row = {"dataset": entry.dataset, "labels": labels, **cell.columns(), "column": entry.column}
    if experiment is None:
        row["remark"] = "needs labels" if planned.row.method else "quoted only"
    if entry.gap is not None and not cell.paired:
        row |= {"diff": entry.gap, "remark": "the splits differ, so the difference is not tested"}
    quoted = entry.quoted if cell.metric in NOT_IN_PERCENT else shifted(entry.quoted, -2)  # a fraction, as ours are
    return {**row, "published_quoted": quoted, **(context(cell.records[0], cell) if cell.records else {})}


def by_class(study: Study, planned: Sequence[PlannedCell], found: Found) -> list[PlannedCell]:
    """Put a column for each class's recall before the study's own."""
    own_columns = [column.name for column in study.columns]
    classes: dict[str, dict[str, None]] = defaultdict(dict)
    for each in planned:
        stored = [record.data.classes for record in found[each.experiment]] if each.experiment else []
        for names in [*stored, *study.published_on(dataset_name(each.dataset)).values()]:
            classes[each.dataset] |= dict.fromkeys(name for name in names if name not in own_columns)
    widened = []
    for each in planned:
        if each.column is study.columns[0]:
            widened += [replace(each, column=Column(name=c, metric=f"recall:{c}")) for c in classes[each.dataset]]
        widened.append(each)
    return widened


def fill(
    study: Study, planned: Sequence[PlannedCell], found: Found, failed: Failed, test: str
) -> tuple[list[Entry], list[list[Cell]]]:
    """Return an entry for each planned cell, and the families that Holm's correction covers.

    A family is one column of a data set or, in the layout `classes`, the whole data set.
    """
    filled = [_entry(study, each, found, failed) for each in planned]
    baselines = {(each.dataset, each.column): each.cell for each in filled if each.row == study.baseline}
    families: dict[object, list[Cell]] = defaultdict(list)
    comparisons: dict[object, list[tuple[Cell, Cell]]] = defaultdict(list)
    for place, each in zip(planned, filled, strict=True):
        cell, column = each.cell, place.column
        family = each.dataset if study.layout == "classes" else (each.dataset, column.name)
        families[family].append(cell)
        reference = _best_reference(place, found) if column.against else baselines.get((each.dataset, column.name))
        if reference is None or reference is cell or not (cell.records and reference.records):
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


def _entry(study: Study, planned: PlannedCell, found: Found, failed: Failed) -> Entry:
    dataset, row, column, experiment = dataset_name(planned.dataset), planned.row, planned.column, planned.experiment
    records, failures = (found[experiment], failed[experiment]) if experiment else ([], [])
    has_reference = bool(planned.references)
    cell = Cell(row.name, column.metric, records, failures=failures)
    entry = Entry(dataset, column.name, cell, study.quoted(dataset, row.name, column.name), column.labels)
    return replace(entry, expected=bool(experiment), is_difference=bool(column.against), has_reference=has_reference)


def _best_reference(planned: PlannedCell, found: Found) -> Cell | None:
    """Return the reference with the best mean, or None until all have been run."""
    own = planned.experiment
    others = [Cell(_name(other, own), planned.column.metric, found[other]) for other in planned.references if own]
    return max(others, key=lambda other: other.merit) if others and all(other.records for other in others) else None


def _name(reference: Experiment, own: Experiment) -> str:
    """Name a reference by its method, and by how it differs from the row."""
    given = reference.method.given if reference.method else reference.asked
    settings = own.method.settings if own.method else own.asked
    facts = [f"{key}={value}" for key, value in given.items() if settings.get(key) != value]
    for key, value in vars(reference.budget).items():
        if value != getattr(own.budget, key) and (
            not key.startswith("imbalance_") or reference.budget.imbalance != "none"
        ):
            facts.append(f"{value} labels" if key == "labels" else f"{key} {value or ('0' if value == 0 else 'none')}")
    return f"{reference.name} ({', '.join(facts)})" if facts else reference.name
