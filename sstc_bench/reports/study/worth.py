"""Estimate how many more labels a method needs to score as well without its unlabelled texts."""

import math
from collections.abc import Mapping, Sequence

from sstc_bench.reports import notes
from sstc_bench.reports.cell import Cell, run_tests
from sstc_bench.reports.entries import Entry, Outline
from sstc_bench.reports.table import Table


def labels_needed(curve: Mapping[int, float], score: float, start: int) -> float:
    """Return the labels per class at which `curve` first reaches `score`, beyond `start`; or infinity.

    `curve` maps labels per class to a score, and is interpolated on the scale log(1 + labels).
    """
    last = start
    for labels in sorted(count for count in curve if count > start):
        if curve[labels] >= score:
            share = (score - curve[last]) / (curve[labels] - curve[last])
            return (1 + last) * ((1 + labels) / (1 + last)) ** share - 1
        last = labels
    return math.inf


def _at_most(largest_gain: float | None, labels: int, curve: Mapping[int, float]) -> str:
    """Say what the largest gain that the interval allows would be worth, if the curve reaches it."""
    if largest_gain is None:
        return ""
    needed = labels_needed(curve, curve[labels] + largest_gain, labels) if largest_gain > 0 else labels
    return "" if needed == math.inf else f", at most {math.ceil(needed - labels)}"


def _text(gain: Cell, labels: int, curve: Mapping[int, float]) -> str:
    if gain.p_holm is None or gain.paired is None:
        return ""
    if gain.mark == "†":
        return "harms"
    if gain.mark != "*" or gain.mean <= curve[labels]:
        return "not shown" + _at_most(gain.paired.ci_high, labels, curve)
    needed = labels_needed(curve, gain.mean, labels)
    if needed == math.inf:
        return f"over {max(curve) - labels}" if labels < max(curve) else "some"
    return f"{needed - labels:.0f}" if needed - labels >= 1 else "under 1"


def worth_table(outline: Outline, entries: Sequence[Entry], test: str) -> Table:
    ran = {(e.dataset, e.cell.label, int(str(e.labels))): e.cell for e in entries if e.cell.records}
    rows, groups = outline.controls, []
    budgets = sorted({labels for _, name, labels in ran if name in rows.values()})
    for dataset in notes.unique(dataset for dataset, _, _ in ran):
        lines = {row: [row] for row in rows}
        for labels in budgets:
            pairs = {
                row: (Cell(own.label, own.metric, own.records), control)
                for row in rows
                if (own := ran.get((dataset, row, labels))) and (control := ran.get((dataset, rows[row], labels)))
            }
            run_tests(pairs.values(), test)
            for row in rows:
                curve = {n: cell.mean for n in budgets if (cell := ran.get((dataset, rows[row], n)))}
                lines[row].append(_text(pairs[row][0], labels, curve) if row in pairs else "")
        groups.append((dataset, list(lines.values())))
    said = [
        "A figure is how many more labels per class the same method needs, with no pool, to score as well. It is read "
        'between the measured budgets on a logarithmic scale, and is rough. At the last budget, a gain is "some".',
        'It is given only where the method is significantly above its own run with no pool; "not shown" means that the '
        'test finds no difference, and "harms" that it is significantly below.',
        '"At most" is the worth of the largest gain that the 95% interval allows. Where it is missing, that gain is '
        "beyond the last budget's score.",
    ]
    return Table("Labels per class that the pool is worth", ["Method", *map(str, budgets)], groups, said)
