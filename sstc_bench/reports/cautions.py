"""The sentences under a table that say what its numbers cannot show."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from sstc_bench.models.cuts import Cut
from sstc_bench.reports import significance
from sstc_bench.reports.cell import Cell, collapsed
from sstc_bench.reports.entries import Entry
from sstc_bench.reports.notes import listing, seeds, unique
from sstc_bench.runs.record import Record


def controls(twins: Sequence[Cell]) -> list[str]:
    """State what could mislead in the runs without unlabelled texts."""
    plain = [cell.label for cell in twins if any("empty_pool" in record.notes for record in cell.records)]
    said = [f"{label} is the supervised loss alone, since the method's loss always reads the pool." for label in plain]
    said.append("The input features are also fitted on the unlabelled texts, so even the baseline can gain from them.")
    return said + _failures(twins)


def cautions(families: Sequence[Sequence[Entry]], test: str, reference: str = "the baseline") -> list[str]:
    """State what the marks mean and what could mislead. A family is the entries that one Holm correction covers."""
    entries = [each for family in families for each in family]
    cells = [each.cell for each in entries]
    records, pairs = [r for cell in cells for r in cell.records], [cell.paired for cell in cells if cell.paired]
    found = significance.tests(cells, test, reference)
    if any(len(pair.differences) == 1 for pair in pairs) or {len(c.records) for c in cells if c.records} == {1}:
        found.append("With one seed there is no spread, and nothing can reach significance. Use six or more.")
    if test == "wilcoxon":
        found += [significance.wilcoxon_limit([each.cell for each in family]) for family in families]
    found += _collapses(cells) + _cuts(records) + _asked(cells)
    found += [
        f'{model} put its own prompt "{said}" before each text.' for r in records for model, said in r.prefixes.items()
    ]
    found += _fewer_pairs(entries)
    if lacking := unique(cell.label for cell in cells if cell.lacking):
        found.append(f"Imported and older runs kept no probabilities, and so lack calibration: {listing(lacking)}.")
    for reason in unique(cell.untested for cell in cells):
        rows = listing(unique(cell.label for cell in cells if cell.untested == reason))
        found.append(f"Not tested, with {reason}: {rows}.")
    computed = [record.environment for record in records if record.environment.get("precision")]
    if len({(each.get("device"), each["precision"]) for each in computed}) > 1:
        found.append("These runs were made on different devices or at different precisions.")
    return unique(found + _failures(cells))


def _fewer_pairs(entries: Sequence[Entry]) -> list[str]:
    """Name the rows that were tested on fewer seeds than the table's most, and the cells if not all of them were."""
    most = max((len(each.cell.records) for each in entries), default=0)
    several = len({each.dataset for each in entries if each.cell.records}) > 1
    places: dict[tuple[str, str, int], list[str]] = defaultdict(list)
    for each in entries:
        if pair := each.cell.paired:
            place = f'"{each.column}"' + (f" of {each.dataset}" if several and each.dataset != each.column else "")
            places[each.row, each.cell.baseline, len(pair.differences)].append(place)
    rows, said = [row for row, _, _ in places], []
    for (row, baseline, count), names in places.items():
        if count < most:
            where = f" in {listing(unique(names))}" if rows.count(row) > 1 else ""
            said.append(f"{row} is paired with {baseline} on only {seeds(count)}{where}.")
    return said


def _collapses(cells: Sequence[Cell]) -> list[str]:
    """Count each row's collapsed runs. A run counts once, though it may stand in several columns."""
    runs: dict[str, dict[int, Record]] = defaultdict(dict)
    for cell in cells:
        runs[cell.label] |= {id(record): record for record in cell.records}
    counts = {label: sum(map(collapsed, found.values())) for label, found in runs.items()}
    shares = {label: f"{count} of {len(runs[label])}" for label, count in counts.items() if count}
    if len(shares) > 3:
        return [f"! Runs that predict nearly one class: {listing(f'{label} {n}' for label, n in shares.items())}."]
    return [f"! {label} predicts nearly one class in {share} runs." for label, share in shares.items()]


def _cuts(records: Sequence[Record]) -> list[str]:
    """Say which encoders truncated a tenth or more of the texts."""
    shares: dict[tuple[str, int], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        for cut in map(Cut._make, record.cuts):
            shares[cut.model, cut.tokens][record.dataset].append(cut.share)
    return [
        f"{model} reads {count:,} tokens of a text, and about "
        f"{listing(f'{fmean(each):.0%} of the texts of {name}' for name, each in by_dataset.items())} are longer."
        for (model, count), by_dataset in shares.items()
    ]


def _asked(cells: Sequence[Cell]) -> list[str]:
    """State what each row asked of language models, and how many answers could not be used."""
    runs: dict[tuple[str, str], dict[int, tuple[int, int, int]]] = defaultdict(dict)
    for cell in cells:
        for record in cell.records:
            for model, tally in record.asked.items():
                runs[cell.label, model][id(record)] = tally
    said = []
    for (label, model), tallies in runs.items():
        texts, tokens, unusable = (sum(each) for each in zip(*tallies.values(), strict=True))
        cost = f", with {tokens / len(tallies):,.0f} tokens" if tokens else ""
        said.append(f"{label} asked {model} about {texts / len(tallies):,.0f} texts per run{cost}.")
        if unusable:
            said[-1] += (
                f" {unusable:,} of {texts:,} answers were refusals or unusable; on a test text that is an error."
            )
    return said


def _failures(cells: Sequence[Cell]) -> list[str]:
    return unique(f"{cell.label} failed on {seeds(len(cell.failures))}." for cell in cells if cell.failures)
