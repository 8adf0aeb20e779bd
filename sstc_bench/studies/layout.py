"""Arrange a study's cells as tables."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from sstc_bench.analysis import stats
from sstc_bench.analysis.cell import NOT_RUN, best_of
from sstc_bench.analysis.sheet import Best, Sheet
from sstc_bench.studies import suite
from sstc_bench.studies.cells import StudyCell
from sstc_bench.studies.standings import rank
from sstc_bench.studies.study import Study
from sstc_bench.studies.worth import worth_sheet

QUOTED = "quoted"
Key = Callable[[StudyCell], str]


def row_of(each: StudyCell) -> str:
    return each.planned.row.name


def column_of(each: StudyCell) -> str:
    return each.planned.column.name


def dataset_of(each: StudyCell) -> str:
    return each.dataset


def grouped(cells: Sequence[StudyCell], key: Key) -> dict[str, list[StudyCell]]:
    groups = defaultdict(list)
    for each in cells:
        groups[key(each)].append(each)
    return groups


def sheets(study: Study, cells: Sequence[StudyCell], said: list[str], test: str = stats.DEFAULT_TEST) -> list[Sheet]:
    if study.layout == "suite":
        made = suite.summary(suite.boards(study, cells))
    elif study.layout == "leaderboard":
        made = [_leaderboard(study, name, part) for name, part in grouped(cells, column_of).items()]
    elif study.layout == "below":
        made = [_quoted_below(study, cells)]
    elif study.layout == "classes":
        made = [_quoted_beside(study, cells, "Class", column_of, row_of)]
    else:
        made = [_quoted_beside(study, cells, "Method", row_of, column_of)]
    made[-1].notes += said
    if any(row.control for row in study.rows):
        made.append(worth_sheet(study, cells, test))
    for sheet in made:
        sheet.authored = [study.title, *(row.name for row in study.rows), *(column.name for column in study.columns)]
    return made


def _texts(cells: Sequence[StudyCell], spread: bool = True) -> dict[tuple[str, str], str]:
    """Of one data set, by row and column. The best of each column is marked, unless it shows differences."""
    texts: dict[tuple[str, str], str] = {}
    for column, part in grouped(cells, column_of).items():
        best = [cell.label for cell in best_of(each.cell for each in part if not each.planned.column.against)]
        for each in part:
            texts[row_of(each), column] = Best(each.text(spread)) if row_of(each) in best else each.text(spread)
    return texts


def _quoted_beside(study: Study, cells: Sequence[StudyCell], corner: str, down: Key, across: Key) -> Sheet:
    """A column that has published figures is followed by a column of them."""
    has_quoted = {name: any(each.quoted for each in part) for name, part in grouped(cells, across).items()}
    header = [corner]
    for name in has_quoted:
        header += [name, QUOTED] if has_quoted[name] else [name]
    groups = []
    for dataset, part in grouped(cells, dataset_of).items():
        texts, lines = _texts(part), []
        for name, members in grouped(part, down).items():
            ours = {across(each): texts[row_of(each), column_of(each)] for each in members}
            theirs = {across(each): each.quoted for each in members}
            line = [name]
            for heading in has_quoted:
                line.append(ours.get(heading, ""))
                if has_quoted[heading]:
                    line.append(theirs.get(heading, ""))
            lines.append(line)
        groups.append((dataset, lines))
    return Sheet(study.title, header, groups, [])


def _quoted_below(study: Study, cells: Sequence[StudyCell]) -> Sheet:
    """For many columns: no spread, and a row's published figures on the next line."""
    columns, groups = list(grouped(cells, column_of)), []
    for dataset, part in grouped(cells, dataset_of).items():
        texts, lines = _texts(part, spread=False), []
        for name, members in grouped(part, row_of).items():
            if all(each.missing for each in members):
                lines.append([name, NOT_RUN, *("" for _ in columns[1:])])
            else:
                lines.append([name, *(texts.get((name, column), "") for column in columns)])
            theirs = {column_of(each): each.quoted for each in members}
            if any(theirs.values()):
                lines.append([f"  {QUOTED}", *(theirs.get(column, "") for column in columns)])
        groups.append((dataset, lines))
    return Sheet(study.title, ["Method", *columns], groups, [])


def _leaderboard(study: Study, column: str, cells: Sequence[StudyCell]) -> Sheet:
    """Ranks are over the data sets on which anything ran, among the methods that ran on all of those."""
    by_dataset = grouped(cells, dataset_of)
    texts = {
        name: _texts(part) for name, part in by_dataset.items() if any(e.cell.records or e.cell.failures for e in part)
    }
    ranking, summaries = rank(cells), {}
    for each in ranking.ranked:
        summaries[each.name] = [
            f"{each.rank:.1f}",
            each.outcomes,
            "" if each.seconds is None else f"{each.seconds:.1f}",
        ]
    lines = [
        [name, *summaries.get(name, ["", "", ""]), *(each.get((name, column), "") for each in texts.values())]
        for name in dict.fromkeys([*summaries, *map(row_of, cells)])
    ]
    said = [f"W/T/L counts the data sets significantly above, not told from, and significantly below {study.baseline}."]
    said += filter(None, [ranking.verdict])
    return Sheet(f"{study.title}: {column}", ["Method", "Mean rank", "W/T/L", "Seconds", *texts], [("", lines)], said)
