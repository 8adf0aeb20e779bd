"""How methods stand against each other over many data sets."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sstc_bench.analysis import notes, stats
from sstc_bench.analysis.cell import Cell
from sstc_bench.studies.cells import StudyCell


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
        return notes.ranking(self.means) if len(self.ranked) > 1 and len(self.datasets) > 1 else ""

    @property
    def critical_difference(self) -> float | None:
        """None unless Friedman's test finds that the ranks differ."""
        if not self.verdict or stats.friedman(self.means) >= stats.ALPHA:
            return None
        return stats.critical_difference(len(self.ranked), len(self.datasets))


def _means(standings: Sequence[Standing], datasets: Collection[str]) -> np.ndarray:
    return np.array([[each.cells[dataset].mean for each in standings] for dataset in datasets])


def rank(cells: Sequence[StudyCell], only: Collection[str] | None = None) -> Ranking:
    """Of one column of a study, over the data sets on which anything ran, or those of them in `only`."""
    ran = [each for each in cells if each.cell.records and (only is None or each.dataset in only)]
    datasets, standings = notes.unique(each.dataset for each in ran), dict[str, Standing]()
    for name in notes.unique(each.cell.label for each in ran):
        standings[name] = Standing(name, {each.dataset: each.cell for each in ran if each.cell.label == name})
    ranked = [each for each in standings.values() if len(each.cells) == len(datasets)]
    apart = [each for each in standings.values() if len(each.cells) < len(datasets)]
    for each, place in zip(ranked, stats.mean_ranks(_means(ranked, datasets)) if ranked else [], strict=True):
        each.rank, each.among = float(place), len(ranked)
    for each in apart:
        each.rank, each.among = float(stats.mean_ranks(_means([*ranked, each], each.cells))[-1]), len(ranked) + 1
    return Ranking(datasets, sorted(ranked, key=lambda each: each.rank), sorted(apart, key=lambda each: each.rank))
