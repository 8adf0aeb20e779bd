"""How methods stand against each other over many data sets."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sstc_bench.reports import notes
from sstc_bench.reports.cell import Cell, p_text
from sstc_bench.stats.paired import ALPHA
from sstc_bench.stats.ranks import critical_difference, friedman, mean_ranks


@dataclass
class Standing:
    name: str
    cells: dict[str, Cell]
    """By data set, where it ran."""
    rank: float = 0.0
    among: int = 0

    @property
    def gains(self) -> dict[str, float]:
        """Over the baseline, by data set. The baseline itself has none."""
        return {dataset: cell.paired.diff for dataset, cell in self.cells.items() if cell.paired}

    @property
    def outcomes(self) -> str:
        """Wins, ties and losses."""
        marks = [cell.mark for cell in self.cells.values() if cell.p_holm is not None]
        return "/".join(str(marks.count(mark)) for mark in ("*", "", "†")) if marks else ""

    @property
    def seconds(self) -> float | None:
        timed = [record.seconds for cell in self.cells.values() for record in cell.records if not record.imported]
        return float(np.mean(timed)) if timed else None


@dataclass
class Ranking:
    datasets: list[str]
    ranked: list[Standing]
    """The methods that ran on all the data sets, the best first."""
    apart: list[Standing]
    """The others. Each is ranked among those, on the data sets that it has."""

    @property
    def means(self) -> np.ndarray:
        return _means(self.ranked, self.datasets)

    @property
    def verdict(self) -> str:
        """What Friedman's test finds and, if the ranks differ, Nemenyi's."""
        if len(self.ranked) < 2 or len(self.datasets) < 2:
            return ""
        start, p = f"Over {len(self.datasets)} data sets, Friedman's test finds", p_text(friedman(self.means))
        if (gap := self.critical_difference) is None:
            return f"{start} no difference among the mean ranks (p {p}), so no pair is told apart."
        return f"{start} that ranks differ (p {p}). Nemenyi's cannot tell apart any closer than {gap:.1f}."

    @property
    def critical_difference(self) -> float | None:
        """None unless Friedman's test finds that the ranks differ."""
        if min(len(self.ranked), len(self.datasets)) < 2 or friedman(self.means) >= ALPHA:
            return None
        return critical_difference(len(self.ranked), len(self.datasets))


def _means(standings: Sequence[Standing], datasets: Collection[str]) -> np.ndarray:
    return np.array([[each.cells[dataset].mean for each in standings] for dataset in datasets])


def rank(cells: Iterable[tuple[str, Cell]], only: Collection[str] | None = None) -> Ranking:
    """Rank rows, from each cell with its data set: over all on which anything ran, or those of them in `only`."""
    ran = [(dataset, cell) for dataset, cell in cells if cell.records and (only is None or dataset in only)]
    datasets, standings = notes.unique(dataset for dataset, _ in ran), dict[str, Standing]()
    for dataset, cell in ran:
        standings.setdefault(cell.label, Standing(cell.label, {})).cells[dataset] = cell
    ranked = [each for each in standings.values() if len(each.cells) == len(datasets)]
    apart = [each for each in standings.values() if len(each.cells) < len(datasets)]
    for each, place in zip(ranked, mean_ranks(_means(ranked, datasets)) if ranked else [], strict=True):
        each.rank, each.among = float(place), len(ranked)
    for each in apart:
        each.rank, each.among = float(mean_ranks(_means([*ranked, each], each.cells))[-1]), len(ranked) + 1
    return Ranking(datasets, sorted(ranked, key=lambda each: each.rank), sorted(apart, key=lambda each: each.rank))
