"""Turn a study's experiments into runs, leaving out those whose data set or model cannot be had."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from sstc_bench.errors import InputError, TooFewError, UnavailableError
from sstc_bench.reports import notes
from sstc_bench.runs.execute import prepare
from sstc_bench.runs.experiment import Experiment, Planner
from sstc_bench.runs.folder import ResultsFolder
from sstc_bench.runs.run import Run
from sstc_bench.runs.tuning_file import Tuned
from sstc_bench.studies.reference import ReferenceRows

logger = logging.getLogger(__name__)


@dataclass
class Schedule:
    """The runs of each experiment that could be planned, and the reasons why others could not."""

    by_experiment: dict[Experiment, list[Run]] = field(default_factory=dict)
    problems: list[InputError] = field(default_factory=list)

    @property
    def runs(self) -> list[Run]:
        """Every run once, although several experiments may share it."""
        return list({run.id: run for runs in self.by_experiment.values() for run in runs}.values())

    def report(self, problems: Sequence[InputError]) -> None:
        self.problems += problems
        for message in notes.unique(map(str, problems)):
            logger.warning("Some cells are not run. %s", message)

    def possible_runs(self, results: ResultsFolder) -> list[Run]:
        """Return the runs that are stored, or whose models can be had. This downloads the models that are needed."""
        possible, problems = [], []
        for runs in self.by_experiment.values():
            try:
                if not all(results.get(run.id) for run in runs):
                    prepare(runs[0].method)
                possible += runs
            except UnavailableError as error:
                problems.append(error)
                possible += [run for run in runs if results.get(run.id)]
        self.report(problems)
        return possible


def make_schedule(
    experiments: Sequence[Experiment], seeds: Sequence[int], tuned: Tuned | None, reference: ReferenceRows
) -> Schedule:
    """Plan each experiment's runs, leaving out data sets that cannot be had or are too small for a cell."""
    planner, schedule = Planner(fixed_test=tuned.test_rows if tuned else ""), Schedule()
    problems: dict[object, InputError] = {}
    for each in experiments:
        if each.method is None or each.dataset in problems or reference.stand_for(each):
            continue
        try:
            planner.corpus(each.dataset, each.profile)
        except UnavailableError as error:
            problems[each.dataset] = error
            continue
        try:
            runs = planner.runs(each, seeds, tuned is not None)
            reference.check(each.dataset, runs)
            schedule.by_experiment[each] = runs
        except (UnavailableError, TooFewError) as error:
            problems[each] = error
    too_few = [error for error in problems.values() if isinstance(error, TooFewError)]
    if too_few and not schedule.by_experiment:
        raise too_few[0]
    schedule.report(list(problems.values()))
    return schedule
