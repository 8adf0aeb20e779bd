"""Choose every method's settings with the same number of trials, on held-out training rows.

Each trial is a few ordinary runs, kept in `DIR/trials`. The sampler is seeded, so a repeated command proposes the
same trials, finds them stored, and goes on from where it stopped.
"""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sstc_bench import progress
from sstc_bench.data.files.classes import ClassesLike
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.load import DataLike
from sstc_bench.errors import InputError, MethodError, unknown
from sstc_bench.method import Method
from sstc_bench.plugins import registry
from sstc_bench.plugins.loading import code_version
from sstc_bench.profiles import DEFAULT_PROFILE
from sstc_bench.runs.execute import Executor
from sstc_bench.runs.experiment import Experiment, Planner
from sstc_bench.runs.options import DEFAULT_BASELINE, MOST_SEEDS
from sstc_bench.runs.plan import Labels, Methods, by_budget, checked_datasets, choose_methods
from sstc_bench.runs.record import METRICS
from sstc_bench.runs.run import Run
from sstc_bench.runs.tuning_file import FILE_NAME, Effort, Tuned, Winner, encoders_of
from sstc_bench.runs.untuned import untuned_settings
from sstc_bench.settings import Range, SearchSpace
from sstc_bench.wording import counted

FIRST_SEED = 1_000_000
PLAIN = bool | int | float | str
"""The types of setting that TOML can hold."""
RANDOM_TRIALS = 4
"""How many trials come before the sampler is guided by the scores. The first of them has the untuned settings."""
logger = logging.getLogger(__name__)


def search_space(method: Method) -> SearchSpace:
    """Return the method's search space, without the settings that the user fixed or that have no effect."""
    space: dict[str, Any] = {}
    for base in reversed(type(method).__mro__):
        space |= vars(base).get("search_space", {})
    for key, values in space.items():
        if not (isinstance(values, Range) or (isinstance(values, list) and values)):
            raise InputError(f"The search space of {method.name}.{key} is {values!r}. Give Range(low, high) or a list.")
        if isinstance(values, Range) and not (values.low < values.high and (values.low > 0 or not values.log)):
            raise InputError(f"{method.name}.{key} has {values}. Give low below high, and above 0 for log.")
        for value in (values.low, values.high) if isinstance(values, Range) else values:
            registry.create(method, {}, {key: value})
            if not isinstance(value, PLAIN):
                raise InputError(f"The search space of {method.name}.{key} holds {value!r}. Give numbers or text.")
    return {key: values for key, values in space.items() if key not in {*method.given, *method.idle_settings()}}


class Search:
    """One method's trials. The first is untuned, so that no earlier search gives it a head start."""

    def __init__(self, method: Method) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self.method, self.space = method, search_space(method)
        self.start = untuned_settings(method, self.space)
        sampler = optuna.samplers.TPESampler(seed=0, n_startup_trials=RANDOM_TRIALS)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self.tried: list[tuple[dict[str, Any], float | None]] = []

    def propose(self) -> dict[str, Any]:
        if not self.tried:
            return {key: value for key, value in self.start.items() if value != self.method.settings[key]}
        self._trial = self._study.ask()
        return {key: self._suggest(key, values) for key, values in self.space.items()}

    def _suggest(self, key: str, values: Range | Sequence[Any]) -> Any:
        if not isinstance(values, Range):
            return self._trial.suggest_categorical(key, values)
        is_float = type(self.method.settings[key]) is float
        if not is_float and isinstance(values.low, int) and isinstance(values.high, int):
            return self._trial.suggest_int(key, values.low, values.high, log=values.log)
        rounded = float(f"{self._trial.suggest_float(key, values.low, values.high, log=values.log):.3g}")
        return min(max(rounded, values.low), values.high)

    def learn(self, settings: dict[str, Any], score: float | None) -> None:
        """Tell the sampler a trial's score. None, a failure, counts as the worst, so that the search moves away."""
        if self.tried:
            self._study.tell(self._trial, score or 0.0)
        elif self.space:
            self._tell_start(score or 0.0)
        self.tried.append((settings, score))

    def _tell_start(self, score: float) -> None:
        """Tell the sampler the first trial's score. A setting outside its range is moved to the nearer end."""
        nearest = {}
        for key, values in self.space.items():
            default = self.start[key]
            if isinstance(values, Range) and isinstance(default, int | float):
                nearest[key] = min(max(default, values.low), values.high)
            elif not isinstance(values, Range) and default in values:
                nearest[key] = default
        self._study.enqueue_trial(nearest)
        self._trial = self._study.ask()
        for key in nearest:
            self._suggest(key, self.space[key])
        self._study.tell(self._trial, score)

    def winner(self) -> Winner:
        scored = [(settings, score) for settings, score in self.tried if score is not None]
        if not scored:
            raise MethodError(f"Every trial of {self.method.name} failed; the reasons are above.")
        settings, score = max(scored, key=lambda trial: trial[1])
        start = {key: value for key in self.space if isinstance(value := self.start[key], PLAIN)}
        fixed = {key: value for key, value in self.method.given.items() if isinstance(value, PLAIN)}
        return Winner(
            trials=len(self.tried),
            score=score,
            default_score=self.tried[0][1],
            code=code_version(type(self.method)),
            settings=start | settings,
            fixed=fixed,
        )


@dataclass
class TuningResult:
    tuned: Tuned
    path: Path
    failures: int

    def __str__(self) -> str:
        effort = self.tuned.budget
        lines = [f"Best {METRICS[effort.metric]} on held-out training rows. It is optimistic: do not report it."]
        for name, winner in self.tuned.methods.items():
            before = "failed" if winner.default_score is None else f"{winner.default_score:.1%}"
            chosen = ", ".join(f"{key}={value}" for key, value in winner.settings.items()) or "nothing to tune"
            trials = counted(winner.trials, "trial")
            lines.append(f"{name}: {winner.score:.1%} in {trials}, untuned {before}; {chosen}")
        return "\n".join([*lines, f"Tuning looked at {effort.labels_seen:,} labels."])


def labels_seen(runs: Sequence[Run]) -> int:
    parts = [(run.corpus.name, False, part) for run in runs for part in (run.split.labeled, run.split.test)]
    parts += [(run.corpus.name, run.corpus.dev is not None, run.split.dev) for run in runs]
    return len({(name, in_dev_file, row) for name, in_dev_file, rows in parts for row in rows.tolist()})


def tune(
    methods: Methods,
    dataset: DataLike | Sequence[DataLike] = "demo",
    *,
    out: str | Path,
    trials: int = 20,
    labels: Labels = None,
    seeds: int = 2,
    metric: str = "macro_f1",
    profile: str = DEFAULT_PROFILE,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    baseline: str | None = DEFAULT_BASELINE,
    classes: ClassesLike | None = None,
    jobs: int | None = 1,
    threads: int = 1,
    scheduler: str | None = None,
    **flags: Any,
) -> TuningResult:
    """Search for each method's best settings, with the same number of trials for all.

    Trials are scored on rows held out from the training data, never on test rows. A repeated call continues the search.
    Pass the file that it writes to `run` as `tuned`.

    Args:
        methods: Names, or subclasses or instances of `Method`. Each one's `search_space` says what is tried.
        dataset: One or several data sets, as for `run`. A trial's score is its mean over them.
        out: The folder for `tuned.toml` and the trials' runs.
        trials: How many settings to try for each method. The first are its untuned settings.
        labels: One or several label budgets, as for `run`. A trial's score is its mean over them.
        seeds: How many seeds score each trial. They start at 1,000,000, apart from those of `run`.
        metric: The score to maximise, such as "accuracy".
        profile: The profile to tune in. The settings can be applied only in that one.
        settings: Settings to fix in every trial, as in `{"pgpl.lam": 0.5}`. They are not searched.
        plugins: Python files that define methods of your own.
        baseline: A method that is tuned as well, or None.
        classes: Descriptions of the classes, as for `run`.
        jobs: How many runs to do at once. None chooses from the cores and the free memory.
        threads: How many CPU threads each run may use.
        scheduler: The address of a Dask scheduler, to do the runs on its cluster.
        **flags: The keywords of `run` that say how files and texts are read and split, such as `train_sample`.

    Returns:
        An object with the file's `path`, its contents as `tuned`, and the number of `failures`. Print it for a summary.

    Examples:
        >>> import sstc_bench
        >>> result = sstc_bench.tune("tfidf+svm", out="tuning", trials=2, seeds=1, baseline=None)
        >>> result.path.name, list(result.tuned.methods["tfidf+svm"].settings)
        ('tuned.toml', ['c'])
    """
    if trials < 1 or not 1 <= seeds <= MOST_SEEDS:
        raise InputError(f"Give --trials of 1 or more, and --seeds from 1 to {MOST_SEEDS:,}.")
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    planner = Planner(Columns.take(flags), classes, fixed_test="content")
    budgets = by_budget(labels, **flags, holdout=True)
    reading = budgets[0].to_profile(profile)
    searches = [Search(method.adopt(reading)) for method in choose_methods(methods, baseline, settings, plugins)]
    if len({search.method.name for search in searches}) < len(searches):
        raise InputError("A method is named twice. Tune each once.")
    for search in searches:
        if not search.space:
            logger.warning("%s declares no search_space, so only its defaults are scored.", search.method.name)
    planner.uses_encoder = any(search.method.pretrained_models() for search in searches)
    numbers = range(FIRST_SEED, FIRST_SEED + seeds)
    sources = checked_datasets(dataset, planner, budgets[0], profile)

    def runs_with(search: Search, proposed: dict[str, Any]) -> list[Run]:
        method = registry.create(search.method, {}, proposed)
        experiments = [Experiment.of(source, method, profile, each) for source in sources for each in budgets]
        return [run for experiment in experiments for run in planner.runs(experiment, numbers)]

    folder, failures = Path(out).expanduser(), 0
    with Executor(folder / "trials", jobs, threads, scheduler) as executor:
        for done in range(trials):
            progress.report("Trials", done, trials)
            proposals = {search: search.propose() for search in searches if search.space or not search.tried}
            planned = {search: runs_with(search, proposed) for search, proposed in proposals.items()}
            outcome = executor.execute([run for runs in planned.values() for run in runs])
            failures += len(outcome.failures)
            for search, runs in planned.items():
                scores = [outcome.records[run.id].score(metric) or 0.0 for run in runs if run.id in outcome.records]
                search.learn(proposals[search], float(np.mean(scores)) if len(scores) == len(runs) else None)
        progress.report("Trials", trials, trials)

    sample = runs_with(searches[0], {})
    effort = Effort(
        trials=trials,
        datasets=list(dict.fromkeys(run.corpus.name for run in sample)),
        labels=list(dict.fromkeys(run.labels for run in sample)),
        seeds=list(numbers),
        profile=profile,
        encoder=encoders_of(sample),
        metric=metric,
        labels_seen=labels_seen(sample),
    )
    tuned = Tuned(budget=effort, methods={search.method.name: search.winner() for search in searches})
    tuned.write(folder / FILE_NAME)
    return TuningResult(tuned, folder / FILE_NAME, failures)
