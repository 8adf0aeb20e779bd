"""A folder's results as one table of methods by data sets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sstc_bench.reports import notes
from sstc_bench.reports.blocks import Block, budget_order, tell_apart
from sstc_bench.reports.cell import NOT_RUN, best_of, with_unit
from sstc_bench.reports.entries import Outline
from sstc_bench.reports.sentences import sentences
from sstc_bench.reports.table import Advised, Best, Table


def by_data_set(blocks: Sequence[Block], metrics: Sequence[str], test: str) -> list[Table]:
    """Return the table. Another profile, tuned runs and held-out scores each get one of their own.

    Every mark is the one that its block's own table has.
    """
    parts = defaultdict(list)
    for block in blocks:
        made = notes.circumstances(block.sample)
        parts[made["profile"], made["tuned"], made["holdout"]].append(replace(block, distinction=""))
    tables = []
    for facts, part in parts.items():
        differing = [fact for place, fact in enumerate(facts) if len({other[place] for other in parts}) > 1]
        tell_apart(part)
        tables.append(_table(part, metrics, test, f" ({', '.join(differing)})" if differing else ""))
    return tables


def _table(blocks: Sequence[Block], metrics: Sequence[str], test: str, distinction: str) -> Table:
    datasets, groups = notes.unique(block.sample.dataset for block in blocks), []
    for metric in metrics:
        for setting, members in _by_setting(blocks).items():
            columns = {block.sample.dataset: _texts(block, metric) for block in members}
            names = notes.unique(name for column in columns.values() for name in column)
            lines = [[name, *(columns.get(each, {}).get(name, NOT_RUN) for each in datasets)] for name in names]
            heading = with_unit(metric)
            groups.append((f"{heading}, {setting}" if setting else heading, lines))
    entries = [replace(e, dataset=block.title) for block in blocks for e in block.entries if e.column in metrics]
    baseline = next((block.baseline for block in blocks if block.baseline), "")
    outline = Outline(
        f"Methods by data set{distinction}", "overview", baseline, notes=_sizes(blocks), closing=_notes(blocks)
    )
    return Table(outline.title, ["Method", *datasets], groups, sentences(outline, entries, test))


def _by_setting(blocks: Sequence[Block]) -> dict[str, list[Block]]:
    """Group blocks so that no data set is twice in a group. Data sets that each have one budget stay together."""
    groups = defaultdict(list)
    for block in sorted(blocks, key=lambda block: budget_order(block.sample.labels)):
        groups[block.setting].append(block)
    is_each_once = len({block.sample.dataset for block in blocks}) == len(blocks)
    return {"": list(blocks)} if is_each_once and len(groups) > 1 else groups


def _texts(block: Block, metric: str) -> dict[str, str]:
    cells = block.cells[metric]
    best = [cell.label for cell in best_of(cells)]
    return {cell.label: Best(cell.text()) if cell.label in best else cell.text() for cell in cells}


def _sizes(blocks: Sequence[Block]) -> list[str]:
    """State the sizes for each data set and budget, and for each block where those differ."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for block in blocks:
        found[replace(block, distinction="").title][block.title] = notes.sizes(block.sample)
    return [
        f"{title if len(set(sizes.values())) > 1 else plain}: {said}"
        for plain, sizes in found.items()
        for title, said in sizes.items()
    ]


def _notes(blocks: Sequence[Block]) -> list[str]:
    """Return the blocks' own notes. One that does not hold for all says where it holds."""
    owners, said = defaultdict(list), list[str]()
    for block in blocks:
        for note in block.notes:
            owners[note].append(block.title)
    for note, titles in owners.items():
        where = "" if len(titles) == len(blocks) else f"{notes.listing(titles)}: "
        said.append(Advised.of(where + note.fact, note.advice) if isinstance(note, Advised) else where + note)
    return said
