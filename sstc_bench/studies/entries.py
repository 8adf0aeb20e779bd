"""The numbers of a study's table, each with its test and its published counterpart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sstc_bench.analysis.cell import NOT_RUN, Cell, correct, number
from sstc_bench.analysis.compare import context
from sstc_bench.runs.record import Record
from sstc_bench.studies.grid import Slot, Spec, dataset_name
from sstc_bench.studies.study import Column, Study

Found = Mapping[Spec, list[Record]]


@dataclass
class Entry:
    slot: Slot
    cell: Cell
    quoted: str
    gap: float | None = None
    """In a column of differences: from the best reference."""

    @property
    def dataset(self) -> str:
        return dataset_name(self.slot.dataset)

    @property
    def missing(self) -> bool:
        return self.slot.spec is not None and (
            not self.cell.records or (bool(self.slot.references) and self.gap is None)
        )

    def text(self, spread: bool = True) -> str:
        if self.slot.spec is None or (self.slot.column.against and not self.slot.references):
            return ""
        if self.slot.references:
            return NOT_RUN if self.gap is None else number(self.gap, signed=True) + self.cell.mark
        return self.cell.text(self.cell.metric != "silhouette", spread)

    def columns(self) -> dict[str, Any]:
        spec, records = self.slot.spec, self.cell.records
        labels = records[0].labels if records else spec.budget.labels if spec else None
        row = {"dataset": self.dataset, "labels": labels, **self.cell.columns(), "column": self.slot.column.name}
        if spec is None:
            row["remark"] = "quoted only"
        if self.gap is not None and not self.cell.paired:
            row |= {"diff": self.gap, "remark": "the splits differ, so the difference is not tested"}
        return {**row, "published_quoted": self.quoted, **(context(records[0], self.cell) if records else {})}


def by_class(study: Study, slots: Sequence[Slot], found: Found) -> list[Slot]:
    """Put a column for each class's recall before the study's own."""
    classes: dict[str, dict[str, Any]] = defaultdict(dict)
    for slot in slots:
        name = dataset_name(slot.dataset)
        stored = [r.data.classes for r in found[slot.spec]] if slot.spec else []
        for names in [*stored, *study.published.get(name, {}).values()]:
            classes[slot.dataset] |= {c: None for c in names if c not in [column.name for column in study.columns]}
    return [
        replace(slot, column=column)
        for slot in slots
        for column in [
            *(Column(name=c, metric=f"recall:{c}") for c in classes[slot.dataset] if slot.column is study.columns[0]),
            slot.column,
        ]
    ]


def make_entries(study: Study, slots: Sequence[Slot], found: Found) -> tuple[list[Entry], list[list[Cell]]]:
    """The entries, and the families of cells that Holm's correction covers: a column of one data set."""
    entries, families = [], defaultdict(list)
    for slot in slots:
        cell = Cell(slot.row.name, slot.column.metric, found[slot.spec] if slot.spec else [])
        entries.append(
            entry := Entry(slot, cell, study.quoted(dataset_name(slot.dataset), cell.label, slot.column.name))
        )
        families[slot.dataset, slot.column.name].append(entry)
    for family in families.values():
        baseline = next((entry for entry in family if entry.cell.label == study.baseline), None)
        for entry in family:
            if entry.slot.column.against:
                _test_against_references(entry, found)
            elif baseline and entry is not baseline and _same_budget(entry.slot.spec, baseline.slot.spec):
                entry.cell.pair_with(baseline.cell)
    cells: dict[object, list[Cell]] = defaultdict(list)
    for (dataset, column), family in families.items():
        cells[dataset if study.layout == "classes" else (dataset, column)] += [entry.cell for entry in family]
    for family_cells in cells.values():
        correct(family_cells, "ttest")
    return entries, list(cells.values())


def _same_budget(first: Spec | None, second: Spec | None) -> bool:
    return bool(first and second and (first.budget, first.sample) == (second.budget, second.sample))


def _test_against_references(entry: Entry, found: Found) -> None:
    cell, references = entry.cell, entry.slot.references
    others = [Cell(_name(spec, entry.slot), cell.metric, found[spec]) for spec in references]
    if not (cell.records and others and all(other.records for other in others)):
        return
    best, spec = max(zip(others, references, strict=True), key=lambda pair: pair[0].mean)
    if _same_budget(entry.slot.spec, spec):
        cell.pair_with(best)
        entry.gap = cell.paired.diff if cell.paired else None
    else:
        cell.baseline, entry.gap = best.label, cell.mean - best.mean


def _name(reference: Spec, slot: Slot) -> str:
    assert reference.method and slot.spec and slot.spec.method
    own = slot.spec.method.settings
    facts = [f"{key}={value}" for key, value in reference.method.given.items() if own.get(key) != value]
    facts += [f"{reference.budget.labels} labels"] * (reference.budget.labels != slot.spec.budget.labels)
    return f"{reference.name} ({', '.join(facts)})" if facts else reference.name
