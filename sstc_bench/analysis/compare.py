"""Group stored runs into blocks that may be compared, and test each method against the baseline."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sstc_bench.analysis import notes, render, stats
from sstc_bench.analysis.cell import NOT_RUN, Cell, correct, number, p_text
from sstc_bench.analysis.render import Sheet
from sstc_bench.errors import InputError, unknown
from sstc_bench.runs.record import METRICS, Record
from sstc_bench.runs.store import load_records
from sstc_bench.storage import digest

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_BASELINE = "supervised"
SHOWN = ("accuracy", "macro_f1")


@dataclass
class Block:
    """Runs on one data set with one budget, protocol, profile and encoder."""

    sample: Record
    cells: dict[str, list[Cell]]
    """By metric."""
    baseline: str
    notes: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return f"{self.sample.dataset}, {notes.budget(self.sample.labels)}"


@dataclass
class Comparison:
    blocks: list[Block]
    shown: Sequence[str]
    test: str
    notes: list[str]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "dataset": block.sample.dataset,
                "labels": block.sample.labels,
                **cell.columns(),
                **context(block.sample, cell),
            }
            for block in self.blocks
            for row in zip(*block.cells.values(), strict=True)
            for cell in row
        ]

    def frame(self) -> pd.DataFrame:
        """The rows of the CSV format."""
        import pandas as pd

        return pd.DataFrame(self.rows())

    def sheets(self) -> list[Sheet]:
        return [self._sheet(block) for block in self.blocks]

    def render(self, format: str = "text") -> str:
        return render.render(self.sheets(), self.rows(), format)

    __str__ = render

    def _sheet(self, block: Block) -> Sheet:
        tests = ["Difference [95% CI]", "p (t)", "p (Wilcoxon)", "p (Holm)"] if block.baseline else []
        header = ["Method", "Seeds", "Mean ± sd", *tests]
        groups = [
            (f"{METRICS[metric]} %", [_line(cell, block.baseline)[: len(header)] for cell in block.cells[metric]])
            for metric in self.shown
        ]
        return Sheet(block.title, header, groups, block.notes + self.notes)


def _line(cell: Cell, baseline: str) -> list[str]:
    start, pair = [cell.label, str(len(cell.records)), cell.text()], cell.paired
    if pair is None:
        return [*start, "baseline" if cell.label == baseline else "no seed in common" * bool(cell.records), "", "", ""]
    bounds = ", ".join(number(bound, signed=True) for bound in (pair.ci_low, pair.ci_high) if bound is not None)
    gap = f"{number(pair.diff, signed=True)} " + (f"({pair.remark})" if pair.remark else f"[{bounds}]")
    return [*start, gap, *map(p_text, (pair.p_ttest, pair.p_wilcoxon, cell.p_holm))]


def context(sample: Record, cell: Cell) -> dict[str, Any]:
    """The further CSV columns that say how a cell's runs were made."""
    own = cell.records[0] if cell.records else None
    return {
        "profile": sample.profile,
        "encoder": sample.encoder.name,
        "template": sample.encoder.template,
        "augmenter": own and own.details.get("augmenter"),
        **sample.protocol.model_dump(),
        "settings": json.dumps(own.given, ensure_ascii=False) if own and own.given else None,
    }


def variant(record: Record) -> str:
    """Runs of one variant differ only in their data and seed."""
    return digest(record.method, record.settings, record.code, record.resources)


def row_labels(records: Iterable[Record]) -> dict[tuple[str, str], str]:
    """By profile and variant: the method's name, and what tells it from the method's other variants."""
    families: dict[tuple[str, str], dict[str, Record]] = defaultdict(dict)
    for record in records:
        families[record.profile, record.method].setdefault(variant(record), record)
    labels = {}
    for (profile, method), family in families.items():
        values = [record.settings for record in family.values()]
        differing = [
            key for key in {k: 0 for v in values for k in v} if any(v.get(key) != values[0].get(key) for v in values)
        ]
        facts = {
            name: [f"{key}={r.settings.get(key)}" for key in differing if key in r.given or not r.code]
            for name, r in family.items()
        }
        for name, said in facts.items():
            said = said + [f"version {name[:6]}"] * (list(facts.values()).count(said) > 1)
            labels[profile, name] = f"{method} ({', '.join(said)})" if said else method
    return labels


def by_seed(records: Iterable[Record]) -> list[Record]:
    """One run per seed. Two that differ only in the curves that they kept are the same run."""
    chosen: dict[int, Record] = {}
    for record in sorted(records, key=lambda r: (-len(r.extras), r.id)):
        if chosen.setdefault(record.seed, record).split.digest != record.split.digest:
            raise InputError(
                f"Two runs of {record.method} on {record.dataset} have seed {record.seed}, but their splits differ. "
                f"Move {record.id}.json or {chosen[record.seed].id}.json to another folder."
            )
    return list(chosen.values())


def check_options(metric: str | None, test: str) -> list[str]:
    """The metrics that were asked for, if any."""
    if test not in stats.TESTS:
        raise unknown("test", test, stats.TESTS)
    names = [name.strip() for name in metric.split(",")] if metric else []
    for name in set(names) - set(METRICS):
        raise unknown("metric", name, METRICS)
    return names


def compare(
    results: str | Path | Sequence[Record],
    baseline: str | None = DEFAULT_BASELINE,
    metric: str | None = None,
    test: str = "ttest",
    expected: Sequence[str] = (),
) -> Comparison:
    """The table of a results folder. A method in `expected` that has no run there gets a row that says so."""
    asked = check_options(metric, test)
    records, damaged = load_records(results) if isinstance(results, str | Path) else (list(results), [])
    labels, baseline = row_labels(records), None if baseline == "none" else baseline
    known = {*labels.values(), *(record.method for record in records), *expected}
    if baseline not in (None, DEFAULT_BASELINE, *known):
        raise unknown("baseline", str(baseline), known)
    grouped: dict[tuple[Any, ...], dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for r in records:
        key = (r.dataset, r.profile, budget_order(r.labels), digest(r.data.digest, dict(r.protocol), dict(r.encoder)))
        grouped[key][labels[r.profile, variant(r)]].append(r)
    absent = [name for name in expected if all(record.method != name for record in records)]
    blocks = []
    for key in sorted(grouped):
        everyone = sorted({label for (profile, _), label in labels.items() if profile == key[1]} | set(absent))
        rows = {label: by_seed(grouped[key].get(label, [])) for label in everyone}
        blocks.append(_block(rows, baseline, asked or list(METRICS), asked or SHOWN, test))
    return Comparison(blocks, asked or SHOWN, test, damaged)


def budget_order(labels: str) -> tuple[int, float]:
    return (2, 0) if labels == "all" else (labels.endswith("%"), float(labels.rstrip("%")))


def _block(
    rows: dict[str, list[Record]], wanted: str | None, metrics: Sequence[str], shown: Sequence[str], test: str
) -> Block:
    sample, baseline = next(runs[0] for runs in rows.values() if runs), _baseline_row(rows, wanted)
    if test == "wilcoxon" and sample.split.overlap:
        raise InputError(
            f"The test sets of {sample.dataset} overlap, which Wilcoxon's test cannot allow for. Use --test ttest."
        )
    order = sorted(rows, key=lambda label: label != baseline)
    cells = {metric: [Cell(label, metric, rows[label]) for label in order] for metric in metrics}
    for family in cells.values():
        for cell in family[1:] if baseline else []:
            cell.pair_with(family[0])
        correct(family, test)
    said = [notes.sizes(sample), notes.reading(sample), *notes.methods(cells[shown[0]]), *sample.data.caveats]
    if wanted and not baseline:
        said.append(f"The baseline {wanted} was {NOT_RUN} on these splits, so nothing is tested. See --baseline.")
    if not sample.split.unlabeled:
        said.append("There are no unlabelled texts, so no difference here comes from using any.")
    return Block(sample, cells, baseline, said + notes.cautions([cells[metric] for metric in shown], test))


def _baseline_row(rows: dict[str, list[Record]], wanted: str | None) -> str:
    found = [wanted] if rows.get(wanted or "") else [k for k, runs in rows.items() if runs and runs[0].method == wanted]
    if len(found) > 1:
        raise InputError(f"{wanted} was run in several ways. Choose one as --baseline: {', '.join(map(repr, found))}.")
    return str(found[0]) if found else ""
