"""The commands that run methods and show their results."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import sstc_bench
from sstc_bench.cli import options as flag
from sstc_bench.cli.console import FAILED, say
from sstc_bench.profiles import DEFAULT_PROFILE
from sstc_bench.wording import counted


@flag.taking(flag.MethodOptions, flag.Budget, flag.Reading, flag.Columns, flag.Testing, flag.Workers)
def run(
    methods: flag.Methods,
    dataset: flag.Datasets = "demo",
    labels: flag.Labels = None,
    seeds: flag.Seeds = "6",
    profile: flag.Profile = DEFAULT_PROFILE,
    out: Annotated[Path, Option(metavar="DIR", help="Where results are stored.")] = Path("sstc-results"),
    format: flag.Format = "text",
    control: Annotated[
        bool, Option("--control", help="Also run each method without unlabelled texts, and test the difference.")
    ] = False,
    holdout: flag.Holdout = False,
    tuned: flag.Tuned = None,
    classes: flag.Classes = None,
    dry_run: flag.DryRun = False,
    **flags: Any,
) -> None:
    """Run methods on the same splits, and print their scores with significance tests."""
    from sstc_bench.reports.compare import check_options
    from sstc_bench.runs.execute import execute

    testing, workers = flag.pop(flag.Testing, flags), flag.pop(flag.Workers, flags)
    check_options(testing["metric"], testing["test"], format)
    flags.update(labels=labels, seeds=seeds, profile=profile, control=control, holdout=holdout)
    runs = sstc_bench.plan(methods, dataset, baseline=testing["baseline"], tuned=tuned, classes=classes, **flags)
    if dry_run:
        return _list_runs(runs, out)
    outcome = execute(runs, out, **workers)
    if records := list(outcome.records.values()):
        expected, failures = [each.method.name for each in runs], list(outcome.failures.values())
        print(sstc_bench.compare(records, expected=expected, failures=failures, **testing).render(format), end="")
        say(f"Results are in {out}.")
    stop_if_failed(len(outcome.failures))


def _list_runs(runs: Sequence[Any], out: Path) -> None:
    from sstc_bench.runs.cost import cost_of_runs
    from sstc_bench.runs.folder import ResultsFolder

    store = ResultsFolder(out)
    stored = [store.get(each.id) is not None for each in runs]
    for each, found in zip(runs, stored, strict=True):
        print(f"{'stored' if found else 'to run'}  {each.id}  {each}")
    print(f"{stored.count(False)} to run, {stored.count(True)} already stored in {out}.")
    if cost := cost_of_runs(each for each, found in zip(runs, stored, strict=True) if not found):
        print(cost)


def stop_if_failed(failures: int) -> None:
    if failures:
        say(f"{counted(failures, 'run')} failed; the reasons are above. The same command tries them again.")
        raise typer.Exit(FAILED)


@flag.taking(flag.Testing, flag.Paper)
def table(
    folder: flag.Results,
    format: flag.Format = "text",
    overview: Annotated[bool, Option("--overview", help="One table of methods by data sets.")] = False,
    **flags: Any,
) -> None:
    """Print the table of stored results."""
    paper = flag.pop(flag.Paper, flags)
    print(sstc_bench.compare(folder, overview=overview, **flags).render(format, **paper), end="")


@flag.taking(flag.Testing)
def report(folder: flag.Results, **flags: Any) -> None:
    """Write DIR/report.html, one file that works offline."""
    print(sstc_bench.write_report(folder, **flags))


@flag.taking(flag.MethodOptions, flag.Reading, flag.Workers, flag.Paper)
def reproduce(
    study: Annotated[str, Argument(help="A name that `list` shows, or a study file of your own.")],
    profile: Annotated[
        str | None, Option(help="quick, laptop, strong or paper. Each study has its own default.")
    ] = None,
    dataset: Annotated[str | None, Option(help="Data sets, with commas, in place of the study's.")] = None,
    labels: Annotated[str | None, Option(help="Keep only these label budgets of the study.")] = None,
    seeds: Annotated[
        str | None,
        Option(help="A count (6), a list (3,7) or a range (10-19). The default is 6; with --no-run, all stored."),
    ] = None,
    methods: Annotated[str | None, Option(help="Further methods, with commas, as new rows.")] = None,
    dev: Annotated[str | None, Option(help="Validation texts per class, or all, in place of the study's.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where results are stored. The default is results/STUDY.")
    ] = None,
    format: flag.Format = "text",
    test: flag.Test = "crossed",
    tuned: flag.Tuned = None,
    no_run: Annotated[bool, Option("--no-run", help="Build the table from what is stored.")] = False,
    dry_run: flag.DryRun = False,
    **flags: Any,
) -> None:
    """Run a study, such as a paper's table or figure, and print our scores beside any published ones."""
    from sstc_bench.reports.compare import check_options
    from sstc_bench.studies.reproduce import Reproduction

    check_options(None, test, format)
    workers = flag.pop(flag.Workers, flags)
    flags.update(profile=profile, dataset=dataset, labels=labels, seeds=seeds, methods=methods, dev=dev)
    work = Reproduction(study, run=not no_run, test=test, out=out, tuned=tuned, **flags)
    if dry_run:
        work.announce(runs := work.runs())
        return _list_runs(runs, work.out)
    result = work.finish(**workers)
    print(result.render(format), end="")
    if result.files:
        say(f"Wrote {', '.join(path.name for path in result.files)} in {work.out}.")
    if result.undone:
        say(f"Error: {result.undone}")
        raise typer.Exit(FAILED)
    stop_if_failed(len(result.failures))


@flag.taking(flag.MethodOptions, flag.Budget, flag.Reading, flag.Columns, flag.Workers)
def tune(
    methods: flag.Methods,
    out: Annotated[Path, Option(metavar="DIR", help="Where tuned.toml and the trials' runs go.")],
    dataset: flag.Datasets = "demo",
    labels: flag.Labels = None,
    trials: Annotated[
        int, Option(help="How many settings to try for each method. The first are its untuned ones.")
    ] = 20,
    seeds: Annotated[int, Option(help="How many seeds score a trial. They differ from those of `run`.")] = 2,
    metric: Annotated[
        str,
        Option(help="What to maximise: accuracy, macro_f1, micro_f1, exact_match, macro_precision or macro_recall."),
    ] = "macro_f1",
    profile: flag.Profile = DEFAULT_PROFILE,
    baseline: flag.Baseline = "supervised",
    train_sample: Annotated[int | None, Option(help="Use at most this many training texts per class.")] = None,
    classes: flag.Classes = None,
    **flags: Any,
) -> None:
    """Search for each method's best settings on held-out training rows, and write them to DIR/tuned.toml."""
    flags.update(labels=labels, profile=profile, baseline=baseline, train_sample=train_sample, classes=classes)
    print(result := sstc_bench.tune(methods, dataset, out=out, trials=trials, seeds=seeds, metric=metric, **flags))
    hint = shlex.join(["sstc-bench", "run", "--tuned", str(result.path), "--profile", profile])
    say(f"Wrote {result.path}. Apply it with: {hint} ...")
    stop_if_failed(result.failures)


def pack(folder: flag.Results) -> None:
    """Compress the runs in DIR/runs into DIR/packed, with one file per data set."""
    say(str(result := sstc_bench.pack(folder)))
    if result.damaged:
        raise typer.Exit(FAILED)
