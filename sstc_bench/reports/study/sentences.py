"""The sentences under a study's table."""

import re
from collections.abc import Sequence

from sstc_bench.reports import notes
from sstc_bench.reports.cell import NOT_RUN, Cell
from sstc_bench.reports.study.entries import Entry, Outline, grouped
from sstc_bench.reports.study.layouts import QUOTED
from sstc_bench.runs.record import Record
from sstc_bench.stats.paired import DEFAULT_TEST

SAMPLED = re.compile("a fixed sample of|is scored on a fixed random")
"""A suite has a table of its samples, in place of two sentences for each data set."""


def sentences(
    outline: Outline,
    entries: Sequence[Entry],
    families: Sequence[Sequence[Cell]],
    command: str,
    test: str = DEFAULT_TEST,
) -> list[str]:
    cells = [each.cell for each in entries if each.cell.records]
    has_quoted = any(each.quoted for each in entries)
    firsts, said = [cell.records[0] for cell in cells], [_scores(outline, cells, has_quoted)]
    if has_quoted:
        said.append(f'Figures marked "{QUOTED}" are from {outline.source}. We did not produce them.')
    said += [*outline.notes, *(notes.reading(record) for record in firsts if not record.imported)]
    said += _models(cells) if outline.layout == "below" else notes.methods(cells, with_settings=False)
    said += notes.tuning(cells) + ([] if outline.layout == "suite" else _pools(firsts))
    readers = notes.unique(cell.label for cell in cells if cell.records[0].read_descriptions)
    if outline.layout == "below" and readers:
        said.append(f"{notes.listing(readers)}: read the class names.")
    said += [caveat for caveat in _caveats(firsts) if outline.layout != "suite" or not SAMPLED.search(caveat)]
    has_differences = any(each.is_difference for each in entries)
    said += notes.cautions(families, test, "its reference" if has_differences else "the baseline")
    if any(each.missing for each in entries):
        parts = grouped(entries, "dataset").items()
        if empty := [name for name, part in parts if not any(each.cell.records or each.cell.failures for each in part)]:
            said.append(f"Nothing was run on {notes.listing(empty)}.")
        said.append(f'With the data and models at hand, this fills the cells that say "{NOT_RUN}": {command}')
        if outline.needs:
            said.append(f"It needs: {outline.needs}")
    return notes.unique(said)


def _scores(outline: Outline, cells: Sequence[Cell], has_quoted: bool) -> str:
    if not cells:
        return ""
    seeds = notes.seeds(*{len(cell.records) for cell in cells})
    scored = "held-out training rows" if cells[0].records[0].protocol.holdout else "test texts"
    spread = "" if outline.layout in ("below", "suite") else " ± sd"
    mean = "Ours: mean" if has_quoted else "Mean"
    unit = "in percent" + (", and log loss in nats," if any(cell.metric == "log_loss" for cell in cells) else "")
    said = f"{mean}{spread} {unit} over {seeds}, scored on {scored}."
    if outline.baseline and any(cell.baseline == outline.baseline for cell in cells):
        said += f" The baseline is {outline.baseline}."
    return said


def _pools(records: Sequence[Record]) -> list[str]:
    """State how many unlabelled texts the runs had. A row with none says so by its name."""
    sizes: dict[str, set[int]] = {}
    for record in records:
        if record.split.unlabeled:
            sizes.setdefault(record.dataset, set()).add(record.split.unlabeled)
    spans = {name: " to ".join(f"{n:,}" for n in sorted({min(each), max(each)})) for name, each in sizes.items()}
    return (
        [f"Unlabelled texts in all: {notes.listing(f'{span} of {name}' for name, span in spans.items())}."]
        if spans
        else []
    )


def _caveats(records: Sequence[Record]) -> list[str]:
    """Return the data sets' caveats. Among several data sets, each names its own."""
    several = len({record.dataset for record in records}) > 1
    return [
        f"{record.dataset}: {caveat}" if several and record.dataset.lower() not in caveat.lower() else caveat
        for record in records
        for caveat in record.data.caveats
    ]


def _models(cells: Sequence[Cell]) -> list[str]:
    """Name the pretrained models behind rows whose names already say what they are made of."""
    users: dict[str, list[str]] = {}
    for cell in cells:
        record = cell.records[0]
        named = [each for each in record.resources.values() if any(each in said for said in record.details.values())]
        for name in notes.unique([*record.models, *named]):
            if name not in [each.name for each in record.encoder.readers]:
                users.setdefault(name, []).append(cell.label)
    return [f"{name} is the model in {notes.listing(notes.unique(labels))}." for name, labels in users.items()]
