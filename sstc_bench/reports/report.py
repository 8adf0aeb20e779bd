"""One self-contained HTML file about a folder of results."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sstc_bench.reports import figures, notes, prose
from sstc_bench.reports.blocks import Block
from sstc_bench.reports.cell import NOT_IN_PERCENT, Cell, number
from sstc_bench.reports.compare import Comparison, compare
from sstc_bench.reports.page import SHADES, Part, Shaded, render_page, time_chart
from sstc_bench.reports.pairs import all_pairs
from sstc_bench.reports.ranking import rank
from sstc_bench.reports.table import Table
from sstc_bench.runs.options import DEFAULT_BASELINE
from sstc_bench.runs.record import TITLES
from sstc_bench.stats.paired import DEFAULT_TEST
from sstc_bench.storage.digests import digest
from sstc_bench.storage.writing import write_text

MOST_CLASSES_IN_MATRIX = 30
Picture = tuple[str, str]
"""A caption and an image."""


def write_report(
    folder: str | Path, baseline: str | None = DEFAULT_BASELINE, metric: str | None = None, test: str = DEFAULT_TEST
) -> Path:
    """Write a web page about a folder of results, with tables, figures and a draft methods paragraph.

    Args:
        folder: The `out` folder of earlier runs. The page is `report.html` in it, and works offline.
        baseline: The method that the others are tested against. None tests nothing.
        metric: One or more metrics, separated by commas. The sentences and the figures are about the first.
        test: The significance test: "crossed", "ttest" or "wilcoxon".

    Returns:
        The path of the page.

    Examples:
        >>> import sstc_bench
        >>> _ = sstc_bench.run("tfidf+svm", seeds=2, baseline=None, out="results")
        >>> sstc_bench.write_report("results", baseline=None).as_posix()
        'results/report.html'
    """
    comparison = compare(folder, baseline, metric, test)
    main, blocks = comparison.shown[0], comparison.blocks
    records = [record for block in blocks for cell in block.cells[main] for record in cell.records]
    ran = [cell for block in blocks for cell in _ran(block, main)]
    commands = [prose.command(cell.records, str(folder), bool(cell.control)) for cell in ran]
    about = "The findings test each method against the baseline; the tables of all pairs test them against each other."
    paragraph = [Part("text", prose.methods_paragraph(comparison, records)), Part("code", prose.bibliography(records))]
    parts = [
        Part("quiet", f"An sstc-bench report on {len(records)} runs. {about}"),
        Part("section", [_finding(block, main) for block in blocks], "What won"),
        Part("pictures", [*_against_labels(blocks, main), *_ranks(blocks, main if metric else "macro_f1")]),
        *(_section(comparison, block, table) for block, table in zip(blocks, comparison.tables(), strict=True)),
        Part("code", "\n".join(commands), "The command that makes each row"),
        Part("section", paragraph, "Methods paragraph"),
    ]
    title = notes.listing(notes.unique(block.sample.dataset for block in blocks))
    write_text(path := Path(folder).expanduser() / "report.html", render_page(title, parts))
    return path


def _ran(block: Block, metric: str) -> list[Cell]:
    return [cell for cell in block.cells[metric] if cell.records]


def _finding(block: Block, metric: str) -> Part:
    parts = [Part("text", prose.headline(block, metric)), Part("quiet", notes.reading(block.sample))]
    return Part("finding", parts, block.title)


def _section(comparison: Comparison, block: Block, table: Table) -> Part:
    cells = _ran(block, metric := comparison.shown[0])
    gains = [cell.over_control for cell in cells if cell.over_control and cell.over_control.paired]
    tested, controls = max(1, sum(cell.p_holm is not None for cell in cells)), comparison.control_table(block)
    of_controls = [Part("list", [prose.verdict(gain, len(gains)) for gain in gains]), Part("table", controls)]
    parts = [
        Part("list", [prose.verdict(cell, tested) for cell in cells if cell.paired]),
        Part("table", table),
        Part("section", of_controls if controls else [], "Was it the unlabelled text?"),
        Part("table", all_pairs(cells, comparison.test), "All pairs"),
        Part("pictures", [*_pictures(cells, block.baseline, TITLES[metric]), *_reliability(cells), *_weights(cells)]),
        time_chart(rank((block.title, cell) for cell in cells), TITLES[metric]),
        *(_by_class(cell) for cell in cells if cell.records[0].per_class),
    ]
    return Part("section", parts, block.title, {"class": "report"})


def _pictures(cells: list[Cell], baseline: str, metric: str) -> Iterator[Picture]:
    if paired := [cell for cell in cells if cell.paired]:
        with figures.drawing(4.8, 1.2 + 0.3 * len(paired)) as figure:
            figures.differences(axes := figure.subplots(), paired)
            unit = "Hundredths" if cells[0].metric in NOT_IN_PERCENT else "Points"
            axes.set_xlabel(f"{unit} of {metric} above {figures.short(baseline, 20)}")
            caption = "Paired differences. A dot is a seed; the bar is the mean's 95% interval, uncorrected."
            yield caption, figures.data_address(figure)
    errors: dict[str, list[Any]] = defaultdict(list)
    for cell in cells:
        for record in cell.records:
            for source, found in record.pseudo_labels.items():
                if found.curve:
                    name = cell.label if len(record.pseudo_labels) == 1 else f"{cell.label} {source}"
                    errors[name].append(_by_progress(found.curve, record.settings.get("steps")))
    if errors:
        with figures.drawing(4.8, 2.7 + 0.06 * len(errors)) as figure:
            figures.curves(axes := figure.subplots(), list(errors.values()))
            axes.set(xlabel="Training done %", ylabel="Wrong pseudo-labels %")
            figures.legend(figure, list(errors))
            yield "Pseudo-label error over training. Bands are one standard deviation.", figures.data_address(figure)


def _reliability(cells: list[Cell]) -> Iterator[Picture]:
    if kept := [cell for cell in cells if any(record.reliability for record in cell.records)]:
        with figures.drawing(4.8, 3.2 + 0.06 * len(kept)) as figure:
            figures.reliability(figure.subplots(), kept)
            figures.legend(figure, [cell.label for cell in kept])
            caption = "Reliability diagram. Below the diagonal, a method is surer than it should be."
            if len(kept) < len(cells):
                caption += " Imported and older runs kept no probabilities, and are left out."
            yield caption, figures.data_address(figure)


def _weights(cells: list[Cell]) -> Iterator[Picture]:
    """Plot whatever a method noted as `WHAT_weights`, with a number for each name."""
    for cell in cells:
        for key in (key for key in cell.records[0].notes if key.endswith("_weights")):
            seeds = [found for record in cell.records if isinstance(found := record.notes.get(key), dict) and found]
            if seeds and all(isinstance(weight, int | float) for seed in seeds for weight in seed.values()):
                with figures.drawing(4.8, 0.9 + 0.2 * len(seeds[0])) as figure:
                    figures.weights(axes := figure.subplots(), seeds)
                    axes.set_xlabel("Weight")
                    what = key.replace("_", " ")
                    yield f"The {what} that {cell.label} chose. A dot is a seed.", figures.data_address(figure)


def _by_progress(curve: Sequence[tuple[int, float]], steps: Any) -> figures.Curve:
    """Average a curve in tenths of the run, so that methods with different numbers of steps share an axis."""
    last, tenths = max(1, curve[-1][0], steps if isinstance(steps, int) else 0), defaultdict(list)
    for step, error in curve:
        tenths[10 * int(np.ceil(10 * step / last))].append(error)
    if len(curve) == 1:  # one labelling holds throughout
        tenths = defaultdict(list, {0: [curve[0][1]], 100: [curve[0][1]]})
    return [(x, float(np.mean(found))) for x, found in tenths.items()]


def _by_class(cell: Cell) -> Part:
    names, keys = list(cell.records[0].per_class), ("precision", "recall", "f1", "support")
    scores = np.mean([[[r.per_class[name][key] for key in keys] for name in names] for r in cell.records], axis=0)
    if cell.records[0].data.several_labels:
        lines = [
            [name, f"{texts:.0f}", *map(number, rates)] for name, (*rates, texts) in zip(names, scores, strict=True)
        ]
        title, header = f"{cell.label}: scores of each label", ["Label", "Texts", "Precision", "Recall", "F1"]
        table = Table(title, header, [("", lines)], ["Percentages, averaged over the seeds."])
        return Part("details", [Part("table", table)], title)
    counts = np.sum([record.confusion for record in cell.records], axis=0)
    shares = np.round(100 * counts / counts.sum(1, keepdims=True).clip(min=1)).astype(int)
    shown, mistakes, rows = len(names) * (len(names) <= MOST_CLASSES_IN_MATRIX), counts * (1 - np.eye(len(names))), []
    for c, (name, (*rates, texts)) in enumerate(zip(names, scores, strict=True)):
        matrix = [Shaded.of(str(share or ""), f"up{math.ceil(SHADES * share / 100)}") for share in shares[c, :shown]]
        mistaken = names[mistakes[c].argmax()] if mistakes[c].any() else ""
        percentages = [number(rate) if texts else "" for rate in rates]
        rows.append([f"{c + 1}. {name}", f"{texts:.0f}", *percentages, mistaken, *matrix])
    header = [
        "True class",
        "Texts",
        "Precision",
        "Recall",
        "F1",
        "Most often mistaken for",
        *map(str, range(1, shown + 1)),
    ]
    said = "Percentages, averaged over the seeds. A numbered column is the share that was predicted as that class."
    title = f"{cell.label}: per-class scores and confusion matrix"
    return Part("details", [Part("table", Table(title, header, [("", rows)], [said]))], title)


def _alike(blocks: Sequence[Block], *shared: str) -> list[list[Block]]:
    """Return groups of several blocks that were read the same way and have these fields in common."""
    groups = defaultdict(list)
    for block in blocks:
        r = block.sample
        same = (r.profile, r.encoder.model_dump(), r.protocol.model_dump(exclude={"unlabeled"}))
        count = r.protocol.unlabeled if r.protocol.unlabeled.isdigit() else None
        groups[digest(same, count, r.model_dump(include=set(shared)))].append(block)
    return [group for group in groups.values() if len(group) > 1]


def _against_labels(blocks: Sequence[Block], metric: str) -> Iterator[Picture]:
    for group in _alike([block for block in blocks if block.sample.labels != "0"], "dataset", "data"):  # on a log axis
        series: dict[str, list[Any]] = defaultdict(list)
        for block in group:
            for cell in _ran(block, metric):
                series[cell.label].append([(block.sample.split.labeled, score) for score in cell.scores.values()])
        with figures.drawing(4.8, 2.7 + 0.06 * len(series)) as figure:
            figures.curves(axes := figure.subplots(), list(series.values()), markers=True)
            axes.set(
                xscale="log",
                xlabel="Labelled texts",
                ylabel=f"Mean {TITLES[metric]}" + (" × 100" if metric in NOT_IN_PERCENT else " %"),
            )
            axes.set_xticks(counts := [block.sample.split.labeled for block in group], [f"{n:,}" for n in counts])
            axes.minorticks_off()
            figures.legend(figure, list(series))
            first = group[0].sample
            yield f"Score against labels on {first.dataset}, profile {first.profile}.", figures.data_address(figure)


def _ranks(blocks: Sequence[Block], metric: str) -> Iterator[Picture]:
    """Draw the mean ranks. Budgets of one data set are not independent, so each enters a diagram once."""
    for alike in _alike(blocks):
        once = len({block.sample.dataset for block in alike}) == len(alike)
        for group in [alike] if once else _alike(alike, "labels"):
            ranking = rank((block.sample.dataset, cell) for block in group for cell in block.cells[metric])
            if ranking.verdict and len(ranking.datasets) == len(group):
                with figures.drawing(4.8, 1.2 + 0.22 * len(ranking.ranked)) as figure:
                    figures.ranks(figure.subplots(), ranking)
                    over = f"Mean ranks by {TITLES[metric]} over {'; '.join(block.title for block in group)}."
                    caption = f"{over} {ranking.verdict} A black bar joins methods that are not told apart."
                    yield caption, figures.data_address(figure)
