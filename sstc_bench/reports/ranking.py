"""Rank methods over several data sets."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np

from sstc_bench.reports import notes
from sstc_bench.reports.cell import Cell
from sstc_bench.runs.record import Record
from sstc_bench.stats.paired import ALPHA
from sstc_bench.stats.ranks import datasets_needed, mean_ranks, significant_leads


@dataclass(eq=False)
class Standing:
    """One method's results over the data sets."""

    name: str
    cells: dict[str, Cell]
    """Its cell on each data set where it ran."""
    rank: float = 0.0
    among: int = 0
    """How many methods its mean `rank` was computed among."""

    @property
    def gains(self) -> dict[str, float]:
        """Its difference from the baseline, by data set. The baseline itself has none."""
        return {dataset: cell.paired.diff for dataset, cell in self.cells.items() if cell.paired}

    @property
    def outcomes(self) -> str:
        """Its significant wins, its ties and its significant losses against the baseline, as in "3/2/0"."""
        marks = [cell.mark for cell in self.cells.values() if cell.p_holm is not None]
        return "/".join(str(marks.count(mark)) for mark in ("*", "", "†")) if marks else ""

    @property
    def records(self) -> list[Record]:
        return [record for cell in self.cells.values() for record in cell.records]

    @property
    def always_collapses(self) -> bool:
        return all(cell.collapses == len(cell.records) for cell in self.cells.values())

    @property
    def knowledge(self) -> str:
        """What it knew beyond the labels."""
        known = {
            "names": any(r.read_descriptions for r in self.records),
            "teacher": any("teacher" in r.details for r in self.records),
            "commonest class": any("knew" in r.details for r in self.records),
            "dev labels": any(r.split.dev for r in self.records),
            "not stated": any(r.imported for r in self.records),
        }
        return ", ".join(what for what, did in known.items() if did)

    @property
    def processors(self) -> frozenset[str]:
        return frozenset(r.environment.get("processor", "") for r in self.records if not r.imported)

    @property
    def seconds(self) -> float | None:
        timed = [record.seconds for record in self.records if not record.imported]
        return float(np.mean(timed)) if timed else None


@dataclass
class Ranking:
    datasets: list[str]
    ranked: list[Standing]
    """The methods that ran on all the data sets, the best first."""
    apart: list[Standing]
    """The methods that ran on only some data sets. Each is ranked against `ranked`, on the data sets that it has."""

    @property
    def means(self) -> np.ndarray:
        return _means(self.ranked, self.datasets)

    @functools.cached_property
    def beaten(self) -> dict[str, list[str]]:
        """For each ranked method, those that are significantly below it. The correction covers all pairs."""
        names, found = [each.name for each in self.ranked], defaultdict(list)
        for better, worse in significant_leads(self.means, list(itertools.combinations(range(len(names)), 2))):
            found[names[better]].append(names[worse])
        return found

    def marks(self, baseline: str) -> dict[str, str]:
        """Return * for each method that is significantly above the baseline, and † for each below.

        Holm's correction covers only the comparisons with the baseline, not all pairs.
        """
        if baseline not in (names := [each.name for each in self.ranked]):
            return {}
        base = names.index(baseline)
        leads = significant_leads(self.means, [(other, base) for other in range(len(names)) if other != base])
        return {names[worse if better == base else better]: "†" if better == base else "*" for better, worse in leads}

    @property
    def tests_pairs(self) -> bool:
        """Whether there are enough data sets for any pair to differ."""
        return len(self.ranked) > 1 and len(self.datasets) >= datasets_needed(math.comb(len(self.ranked), 2))

    @property
    def verdict(self) -> str:
        if len(self.ranked) < 2 or len(self.datasets) < 2:
            return ""
        pairs, test = math.comb(len(self.ranked), 2), "Wilcoxon's signed-rank test with Holm's correction"
        if not self.tests_pairs:
            too_few = f"{len(self.datasets)} data sets are too few to test all pairs of {len(self.ranked)} methods"
            return f"{too_few}: {test} needs {datasets_needed(pairs)}."
        told = sum(map(len, self.beaten.values()))
        return f"Over {len(self.datasets)} data sets, {test} tells {told} of {pairs} pairs apart at p < {ALPHA}."

    @functools.cached_property
    def timed_elsewhere(self) -> list[Standing]:
        """The methods whose seconds are from other processors than most methods' are."""
        timed = [each for each in (*self.ranked, *self.apart) if each.processors]
        usual = mode(each.processors for each in timed) if timed else frozenset()
        return [each for each in timed if not each.processors <= usual]


def _means(standings: Sequence[Standing], datasets: Collection[str]) -> np.ndarray:
    return np.array([[each.cells[dataset].merit for each in standings] for dataset in datasets])


def rank(cells: Iterable[tuple[str, Cell]], only: Collection[str] | None = None) -> Ranking:
    """Rank the methods, from (data set, cell) pairs. `only` limits the ranking to some of the data sets."""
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
