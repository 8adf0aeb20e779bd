"""Fill each planned cell of a study with its runs, the runs it is compared with, and its published figure."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sstc_bench.reports.cell import NOT_IN_PERCENT, Cell
from sstc_bench.reports.csv_rows import context
from sstc_bench.reports.entries import Entry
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
    if entry.skipped:
        row["remark"] = entry.skipped
    if entry.gap is not None and not cell.paired:
        row |= {"diff": entry.gap, "remark": "the splits differ, so the difference is not tested"}
    quoted = entry.quoted if cell.metric in NOT_IN_PERCENT else shifted(entry.quoted, -2)  # a fraction, as ours are
    row |= {"published_quoted": quoted, **(context(cell.records[0], cell) if cell.records else {})}
    if entry.lead:
        row |= {f"claim_{key}": entry.lead.columns()[key] for key in ("diff", "ci_low", "ci_high", "p_holm")}
    return row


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


def fill(study: Study, planned: PlannedCell, found: Found, failed: Failed) -> Entry:
    dataset, row, column, own = dataset_name(planned.dataset), planned.row, planned.column, planned.experiment
    records, failures = (found[own], failed[own]) if own else ([], [])
    return Entry(
        dataset,
        column.name,
        Cell(row.name, column.metric, records, failures=failures),
        study.quoted(dataset, row.name, column.name),
        column.labels,
        skipped="" if own else "needs labels" if row.method else "quoted only",
        is_difference=bool(column.against),
        references=[Cell(_name(other, own), column.metric, found[other]) for other in planned.references if own],
        tested=column.tested,
    )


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
