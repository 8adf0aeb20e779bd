"""Choose the notes under a table, and put them in order."""

from collections.abc import Sequence

from sstc_bench.reports import notes
from sstc_bench.reports.cautions import cautions
from sstc_bench.reports.cell import NOT_RUN, Cell
from sstc_bench.reports.entries import QUOTED, Entry, Outline, families, grouped
from sstc_bench.reports.study import contrast
from sstc_bench.reports.table import Advised
from sstc_bench.runs.caveats import Caveat
from sstc_bench.runs.record import Record
from sstc_bench.stats.paired import DEFAULT_TEST


def sentences(outline: Outline, entries: Sequence[Entry], test: str = DEFAULT_TEST) -> list[str]:
    cells = [each.cell for each in entries if each.cell.records]
    firsts, has_quoted = [cell.records[0] for cell in cells], any(each.quoted for each in entries)
    own = [record for record in firsts if not record.imported] or firsts
    is_of_folder = outline.layout in ("differences", "overview")  # whose rows' names do not give their settings
    gives_sizes = outline.layout in ("suite", "overview")
    said = list(map(notes.sizes, own[:1])) if outline.layout == "differences" else [_scores(outline, entries)]
    said += contrast.findings(outline.contrast, entries, test) if outline.contrast else []
    if has_quoted:
        said.append(f'Figures marked "{QUOTED}" are from {outline.source}. We did not produce them.')
    said += [*outline.notes, *_readings(own, [] if is_of_folder else entries)]
    if outline.layout == "below":
        said += _models(cells)
    elif outline.contrast or (not is_of_folder and _methods_differ_by_column(entries)):
        said += _methods_by_column(outline.contrast or notes.unique(each.column for each in entries), entries)
    else:
        said += notes.methods(cells, with_settings=is_of_folder)
    said += notes.tuning(cells) + ([] if is_of_folder or gives_sizes else _pools(firsts))
    readers = notes.unique(cell.label for cell in cells if cell.records[0].read_descriptions)
    if outline.layout == "below" and readers:
        said.append(f"{notes.listing(readers)}: read the class names.")
    said += _given_labels(firsts)
    said += _caveats(firsts, with_samples=not gives_sizes)
    reference = "its reference" if any(each.is_difference for each in entries) else "the baseline"
    said += cautions(families(outline, entries), test, reference)
    return notes.unique([*said, *_missing(outline, entries), *outline.closing])


def _missing(outline: Outline, entries: Sequence[Entry]) -> list[str]:
    """Say how to fill the cells that were not run."""
    if not outline.command or not any(each.missing for each in entries):
        return []
    parts, said = grouped(entries, "dataset").items(), []
    if empty := [name for name, part in parts if not any(each.cell.records or each.cell.failures for each in part)]:
        said.append(f"Nothing was run on {notes.listing(empty)}.")
    advice = [f'With the data and models at hand, this fills the cells that say "{NOT_RUN}": {outline.command}']
    advice += [f"It needs: {outline.needs}"] if outline.needs else []
    return [*said, *(Advised.of("", each) for each in advice)]


def _scores(outline: Outline, entries: Sequence[Entry]) -> str:
    """Say what the table's numbers are."""
    if not (cells := [each.cell for each in entries if each.cell.records]):
        return ""
    seeds = _seeds(entries)
    scored = "held-out training rows" if cells[0].records[0].protocol.holdout else "test texts"
    mean = "Ours: mean" if any(each.quoted for each in entries) else "Mean"
    if all(each.is_difference for each in entries):
        kind = "difference in percentage points"
    else:
        kind = "in percent" if outline.layout in ("below", "suite") else "± sd in percent"
    nats = ", and log loss in nats," if any(cell.metric == "log_loss" for cell in cells) else ""
    said = f"{mean} {kind}{nats} over {seeds}, scored on {scored}."
    if outline.baseline and any(cell.baseline == outline.baseline for cell in cells):
        said += f" The baseline is {outline.baseline}."
    return said


def _seeds(entries: Sequence[Entry]) -> str:
    """Say how many seeds the cells have. If the column decides that, name the columns."""
    columns: dict[int, list[str]] = {}
    for each in entries:
        if each.cell.records:
            columns.setdefault(len(each.cell.records), []).append(each.column)
    named = {count: list(dict.fromkeys(names)) for count, names in columns.items()}
    every = [name for names in named.values() for name in names]
    if len(named) == 1 or len(every) > len(set(every)):
        return notes.seeds(*named)
    return notes.listing(f"{notes.seeds(count)} in {_quoted(names)}" for count, names in named.items())


def _readings(records: Sequence[Record], entries: Sequence[Entry]) -> list[str]:
    """State how texts were read. A way that only some of the data sets or columns had names them."""
    datasets: dict[str, list[str]] = {}
    for record in records:
        datasets.setdefault(notes.reading(record), []).append(record.dataset)
    everyone, said = {record.dataset for record in records}, []
    for reading, names in datasets.items():
        ran = [(each.column, run) for each in entries for run in each.cell.records[:1] if run.dataset in names]
        columns = notes.unique(column for column, run in ran if notes.reading(run) == reading)
        where = [] if set(names) == everyone else [notes.listing(notes.unique(names))]
        if set(columns) < {column for column, run in ran if not run.imported}:
            where.append(f"In {_quoted(columns)}")
        said.append(f"{'. '.join(where)}: {reading}" if where else reading)
    return said


def _quoted(columns: Sequence[str]) -> str:
    return notes.listing(f'"{name}"' for name in columns)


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


def _methods_differ_by_column(entries: Sequence[Entry]) -> bool:
    """Return whether some row has other facts, such as its augmenter, in one column than in another."""
    facts: dict[tuple[str, str], set[tuple[str, ...]]] = {}
    for cell in (each.cell for each in entries if each.cell.records):
        facts.setdefault((cell.records[0].dataset, cell.label), set()).add(tuple(notes.methods([cell], False)))
    return any(len(each) > 1 for each in facts.values())


def _methods_by_column(columns: Sequence[str], entries: Sequence[Entry]) -> list[str]:
    """State the methods' facts. A fact that holds in only some of the columns names them."""
    holds_in: dict[str, list[str]] = {}
    for name in columns:
        for fact in notes.methods([each.cell for each in entries if each.column == name], False):
            holds_in.setdefault(fact, []).append(name)
    return [fact if names == list(columns) else f"In {_quoted(names)}, {fact}" for fact, names in holds_in.items()]


def _given_labels(records: Sequence[Record]) -> list[str]:
    if not (datasets := notes.unique(record.dataset for record in records if record.labels == "given")):
        return []
    return [
        f"With the given labels of {notes.listing(datasets)}, every seed has the same labelled texts, "
        "so the spread and the marks say nothing of other labelled sets."
    ]


def _caveats(records: Sequence[Record], with_samples: bool) -> list[str]:
    """Return the data sets' caveats. Among several data sets, each names its own."""
    several, said = len({record.dataset for record in records}) > 1, list[str]()
    tested = {record.dataset for record in records if not record.protocol.holdout}
    for dataset, stored in dict.fromkeys((r.dataset, stored) for r in records for stored in r.data.caveats):
        caveat = Caveat.read(stored)
        if caveat.is_test_sample and dataset not in tested:
            continue
        if with_samples or not caveat.is_sample:
            owner = f"{dataset}: " if several and dataset.lower() not in stored.lower() else ""
            said.append(Advised.of(owner + caveat.fact, caveat.remedy))
    return said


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
