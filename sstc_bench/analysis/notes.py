"""The sentences under a table: how its runs were made, and what its numbers cannot show."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sstc_bench.analysis import stats
from sstc_bench.analysis.cell import Cell
from sstc_bench.runs.record import Record


def trained(layers: int | None) -> str:
    return {0: "frozen", None: "all layers trained"}.get(layers, f"top {layers} layers trained")


def unique(sentences: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, sentences)))


def listing(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def budget(labels: str) -> str:
    return "all labels" if labels == "all" else f"{labels} labelled" if "%" in labels else f"{labels} labels per class"


def reading(record: Record) -> str:
    """The profile, encoder, template and dev labels."""
    encoder, parts = record.encoder, [f"Profile {record.profile}"]
    if encoder.name:
        kept = "last" if encoder.keep == "end" else "first"
        parts.append(f"encoder {encoder.name} ({trained(encoder.trained_layers)}, {kept} {encoder.max_tokens} tokens)")
    if encoder.template:
        parts.append(f'template "{encoder.template}"')
    dev = f"{record.protocol.dev:,} dev labels per class" if record.protocol.dev else f"{record.split.dev:,} dev labels"
    return "; ".join([*parts, dev if record.split.dev else "no dev labels"]) + "."


def sizes(record: Record) -> str:
    split, protocol = record.split, record.protocol
    scored = "held-out training" if protocol.holdout else "test"
    sets = {"labeled": "labelled set is", "unlabeled": "unlabelled set is", "both": "two training sets are"}
    skew = f" The {sets[protocol.imbalance]} imbalanced." if protocol.imbalance in sets else ""
    return f"{split.labeled:,} labelled, {split.unlabeled:,} unlabelled and {split.test:,} {scored} texts.{skew}"


def methods(cells: Sequence[Cell], with_settings: bool = True) -> list[str]:
    """Augmenters, views and chosen settings, with the methods that share them named together."""
    named: dict[str, list[str]] = defaultdict(list)
    for cell in cells:
        for record in cell.records[:1]:
            chosen = {k: v for k, v in record.given.items() if with_settings and k not in record.details}
            facts = [f"{key} {value}" for key, value in record.details.items() if value != record.method]
            named["; ".join(facts + [f"{key}={value}" for key, value in chosen.items()])].append(cell.label)
    return [f"{listing(unique(labels))}: {facts}." for facts, labels in named.items() if facts]


def cautions(families: Sequence[Sequence[Cell]], test: str) -> list[str]:
    """What the marks mean and what could mislead. A family is the cells that one Holm correction covers."""
    cells = [cell for family in families for cell in family]
    records, pairs = [r for cell in cells for r in cell.records], [cell.paired for cell in cells if cell.paired]
    overlapping, found = any(record.split.overlap for record in records), []
    if any(cell.p_holm is not None for cell in cells):
        name = "corrected resampled t-test" if overlapping else stats.TESTS[test]
        found.append(f"* above and † below the baseline at p < {stats.ALPHA}: two-sided {name}, Holm-corrected.")
    if overlapping:
        found.append(
            "Each seed draws its own test rows, so the test sets overlap. Intervals and p-values use the corrected "
            "resampled t-test; Wilcoxon's has no such correction and is left out."
        )
    if any(len(pair.differences) == 1 for pair in pairs) or {len(c.records) for c in cells if c.records} == {1}:
        found.append("With one seed there is no spread, and nothing can reach significance. Use six or more.")
    found += [] if overlapping else [_wilcoxon_limit(family, test) for family in families]
    for cell in cells:
        if cell.collapses:
            found.append(f"! {cell.label} predicts nearly one class in {cell.collapses} of {len(cell.records)} runs.")
        if cell.paired and len(cell.paired.differences) < max(len(other.records) for other in cells):
            found.append(f"{cell.label} is paired with {cell.baseline} on {len(cell.paired.differences)} seed(s) only.")
    if len({(r.environment.get("device"), r.environment.get("precision")) for r in records}) > 1:
        found.append("These runs were made on different devices or at different precisions.")
    return unique(found)


def _wilcoxon_limit(family: Sequence[Cell], test: str) -> str:
    counts = [len(cell.paired.differences) for cell in family if cell.paired and len(cell.paired.differences) > 1]
    if not counts:
        return ""
    comparisons = len(counts) if test == "wilcoxon" else 1
    if (least := comparisons * stats.smallest_wilcoxon_p(min(counts))) < stats.ALPHA:
        return ""
    enough = next(n for n in range(2, 64) if comparisons * stats.smallest_wilcoxon_p(n) < stats.ALPHA)
    corrected = f" over {comparisons} comparisons" if comparisons > 1 else ""
    return (
        f"With {min(counts)} seeds the Wilcoxon test cannot reach significance{corrected}: "
        f"its smallest p is {min(least, 1):.3g}. Use {enough} or more."
    )
