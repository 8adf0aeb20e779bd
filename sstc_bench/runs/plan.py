"""Turn a request into runs. Everything that can be wrong with the request is found here, before any training."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sstc_bench.data.files.classes import ClassesLike
from sstc_bench.data.files.columns import Columns
from sstc_bench.data.load import DataLike
from sstc_bench.errors import InputError, NeedsLabelsError, unknown
from sstc_bench.method import Method
from sstc_bench.plugins import registry
from sstc_bench.profiles import DEFAULT_PROFILE
from sstc_bench.runs.experiment import Experiment, Planner
from sstc_bench.runs.options import DEFAULT_BASELINE, Options, Seeds, as_list, seed_list, settings_by_method
from sstc_bench.runs.record import Tuning
from sstc_bench.runs.run import Run
from sstc_bench.runs.tuning_file import load_tuned

EXTRAS = ("curves", "projection")
Methods = registry.MethodLike | Sequence[registry.MethodLike]
Labels = str | int | Sequence[str | int] | None
logger = logging.getLogger(__name__)


def choose_methods(
    methods: Methods, baseline: str | None, settings: Mapping[str, Any] | None, plugins: Iterable[str | Path]
) -> list[Method]:
    """Return the baseline and the methods, each with its share of the settings."""
    known = registry.discover(as_list(plugins) if isinstance(plugins, str | Path) else plugins)
    chosen = [registry.create(method, known, {}) for method in as_list(methods)]
    if not chosen:
        raise InputError("No method was named. Give --methods, such as --methods pgpl,cotrain.")
    if baseline not in (None, "none", *(method.name for method in chosen)):
        chosen.insert(0, registry.create(str(baseline), known, {}))
    assigned = settings_by_method(settings or {}, {method.name: type(method) for method in chosen})
    return [registry.create(method, known, assigned[method.name]) for method in chosen]


def by_budget(labels: Labels, **flags: Any) -> list[Options]:
    """Return a command's flags, once for each label budget."""
    for part in ("ratio", "shape"):
        if flags.get(f"imbalance_{part}") is not None and flags.get("imbalance") in (None, "none"):
            raise InputError(f"--imbalance-{part} does nothing alone. Add --imbalance unlabeled, labeled or both.")
    return [Options.of(labels=None if each is None else str(each), **flags) for each in as_list(labels) or [None]]


def checked_datasets(
    dataset: DataLike | Sequence[DataLike], planner: Planner, options: Options, profile: str
) -> list[DataLike]:
    reading, sources = options.to_profile(profile), as_list(dataset)
    options.to_budget()  # a slip in a flag should not wait for a download
    corpora = [planner.corpus(source, reading) for source in sources]
    if not corpora:
        raise InputError("No data set was named. Give --dataset, such as --dataset demo.")
    if len({corpus.name for corpus in corpora}) < len({corpus.digest for corpus in corpora}):
        raise InputError("Two of the data sets have the same name, so a table could not tell them apart. Rename one.")
    return sources


def plan(
    methods: Methods,
    dataset: DataLike | Sequence[DataLike] = "demo",
    *,
    labels: Labels = None,
    seeds: Seeds = 6,
    profile: str = DEFAULT_PROFILE,
    baseline: str | None = DEFAULT_BASELINE,
    control: bool = False,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    tuned: str | Path | None = None,
    classes: ClassesLike | None = None,
    extras: Sequence[str] = (),
    **flags: Any,
) -> list[Run]:
    """List the runs that `run` would do, without training anything.

    Args:
        methods: Names, or subclasses or instances of `Method`.
        dataset: One or several data sets.
        labels: One or several label budgets, such as 10 per class or "10%".
        seeds: A count N, for the seeds 0 to N-1; or a list of seeds.
        profile: Which encoders read the texts, and how much of them trains.
        baseline: A method that is run as well, or None.
        control: Whether to run each method a second time with no unlabelled texts.
        settings: The methods' settings, as in `{"pgpl.lam": 0.5}`.
        plugins: Python files that define methods of your own.
        tuned: The `tuned.toml` that `tune` wrote.
        classes: Descriptions of the classes, as a dict or a table.
        extras: What else to record: "curves" and "projection".
        **flags: The keywords of `run` that say how files and texts are read and split.

    Examples:
        >>> import sstc_bench
        >>> [(run.method.name, run.seed) for run in sstc_bench.plan("tfidf+svm", seeds=2, baseline=None)]
        [('tfidf+svm', 0), ('tfidf+svm', 1)]
    """
    for extra in set(extras) - set(EXTRAS):
        raise unknown("extra", extra, EXTRAS)
    file = None if tuned is None else load_tuned(tuned)
    planner = Planner(Columns.take(flags), classes, file.test_rows if file else "")
    budgets = by_budget(labels, **flags)
    chosen, seed_numbers = choose_methods(methods, baseline, settings, plugins), seed_list(seeds)
    tunings: dict[str, Tuning] = {}
    if file:
        chosen, tunings = file.apply(chosen, budgets[0].to_profile(profile), seed_numbers, str(tuned))

    planner.uses_encoder = any(method.adopt(budgets[0].to_profile(profile)).pretrained_models() for method in chosen)
    runs: list[Run] = []
    unable: dict[str, str] = {}
    for source in checked_datasets(dataset, planner, budgets[0], profile):
        for options in budgets:
            experiments = [
                Experiment.of(source, method, profile, options, extras=tuple(extras), tuning=tunings.get(method.name))
                for method in chosen
            ]
            if control:
                experiments += [replace(each, budget=replace(each.budget, control=True)) for each in experiments]
            by_experiment = []
            for each in experiments:
                try:
                    by_experiment.append(planner.runs(each, seed_numbers, tuned is not None))
                except NeedsLabelsError as error:
                    unable[each.name] = str(error)
            runs += [run for one_seed in zip(*by_experiment, strict=True) for run in one_seed]
    if not runs:
        raise NeedsLabelsError(f"{[*unable.values()][-1]} Give some labels, or add a method such as zeroshot.")
    for message in unable.values():
        logger.warning(message)
    if file:
        file.warn_of_encoders(runs, str(tuned))
    return list({run.id: run for run in runs}.values())
