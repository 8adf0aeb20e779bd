"""Run what a study lacks, and build its table and figure."""

import logging
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sstc_bench.data.budget import parse_labels
from sstc_bench.data.load import check_name
from sstc_bench.errors import InputError, unknown
from sstc_bench.plugins import registry
from sstc_bench.profiles import Reading
from sstc_bench.reports import layouts, notes
from sstc_bench.reports.compare import check_options
from sstc_bench.reports.marks import mark
from sstc_bench.runs.execute import Outcome, execute
from sstc_bench.runs.experiment import Experiment
from sstc_bench.runs.folder import ResultsFolder
from sstc_bench.runs.options import Options, Seeds, as_list, command_line, seed_list, seeds_text, settings_by_method
from sstc_bench.runs.record import Record, Request
from sstc_bench.runs.run import Run
from sstc_bench.runs.tuning_file import Tuned, load_tuned
from sstc_bench.stats.paired import DEFAULT_TEST
from sstc_bench.studies import closing, stand_ins
from sstc_bench.studies.expected import expected_time
from sstc_bench.studies.filling import Failed, Found, by_class, csv_row, fill
from sstc_bench.studies.planning import Grid, PlannedCell, dataset_name
from sstc_bench.studies.reference import ReferenceRows, shipped, shipped_names
from sstc_bench.studies.result import StudyResult
from sstc_bench.studies.running import Schedule, make_schedule
from sstc_bench.studies.stored import StoredRuns
from sstc_bench.studies.study import Row, built_in, load_study
from sstc_bench.studies.user_files import folders_of, how_to_give

logger = logging.getLogger(__name__)


class Reproduction:
    """A study with a user's choices. The arguments are those of `sstc-bench reproduce`."""

    def __init__(
        self,
        study: str | Path,
        *,
        run: bool = True,
        profile: str | None = None,
        dataset: str | Sequence[str] | None = None,
        labels: str | int | Sequence[str | int] | None = None,
        seeds: Seeds | None = None,
        methods: str | Sequence[str] | None = None,
        plugins: Iterable[str | Path] = (),
        settings: Mapping[str, Any] | None = None,
        dev: int | str | None = None,
        test: str = DEFAULT_TEST,
        out: str | Path | None = None,
        tuned: str | Path | None = None,
        columns: int = 1,
        wide: bool = False,
        bare: bool = False,
        **reading: Any,
    ) -> None:
        self.run, self.paper = run, dict[str, Any](columns=columns, wide=wide, bare=bare)
        check_options(None, test, "latex", **self.paper)
        plugins = list(plugins)
        self.study, self.known, self.test = load_study(study), registry.discover(plugins), test
        self.out = Path(out or Path("results") / Path(study).stem).expanduser()
        stored, self._damaged = ResultsFolder(self.out).all()
        self._stored = stored
        is_packaged = str(study) in built_in() and str(study) in shipped_names()
        self._shipped = self.study.reference or (str(study) if is_packaged and not (run or stored) else "")
        profiles = [] if run else sorted({each.profile for each in self._with_shipped(stored) if not each.imported})
        self.profile = profile or (
            profiles[0] if profiles and self.study.profile not in profiles else self.study.profile
        )
        if run:
            logger.info("%s runs in the profile %s.", Path(study).stem, self.profile)
        self.seeds = None if seeds is None else seed_list(seeds)
        self.datasets = list(dict.fromkeys(map(str, as_list(dataset or self.study.datasets_in(self.profile)))))
        self._lacks_files = bool(self.study.files) and not dataset
        if self.study.files and dataset:
            self.datasets = folders_of(self.study, self.datasets)
        cases = (case for each in self.datasets for case in self.study.cases(self.profile, dataset_name(each)))
        self.study.notes += [note for case in cases for note in case.notes]
        self.study.notes += [
            f"{small} stands in for {whole}, on which the quoted figures were measured."
            for whole, small in self.study.stand_ins.items()
            if small in self.datasets and whole in self.study.published
        ]
        chosen = dict(settings or {})
        overrides = Options(**dict(Reading.of(**reading)), dev=dev, settings=chosen)
        self._earlier = str(study) if is_packaged and not (chosen or overrides.encoder or overrides.views) else ""
        for real, stand_in in self.study.featurizer_stand_ins.items():
            shown = [record for record in self._with_shipped(stored) if record.profile == self.profile]
            if stand_ins.is_needed(real, stand_in, shown, self.known, overrides.to_profile(self.profile), run):
                stand_ins.substitute(self.study, real, stand_in)
        self.grid = Grid(self.study, self.profile, self.known, overrides)
        self._labels, self._methods = labels, as_list(methods) if methods else []
        added = self._methods or [*registry.from_plugins(self.known), *sorted({r.method for r in stored if r.imported})]
        if tuned is not None:
            self._take_tuning(load_tuned(tuned), str(tuned), added, overrides)
        self._added = self._lay_out(added)
        self._reference = self._reference_rows({*self._added, *(key.rpartition(".")[0] for key in chosen)})
        if all(each.method for each in self.experiments):
            settings_by_method(chosen, {each.name: type(each.method) for each in self.experiments if each.method})

        flags = {"profile": self.profile, **overrides.model_dump(exclude={"settings"}, exclude_none=True)}
        for flag, value in (("dataset", dataset), ("labels", labels), ("methods", methods)):
            flags[flag] = ",".join(map(str, as_list(value))) if value else None
        flags["seeds"] = self.seeds and seeds_text(self.seeds)
        flags["tuned"] = tuned
        flags["test"] = test if test != DEFAULT_TEST else None
        flags["out"] = out if self.out.name != Path(study).stem else None  # a study's own folder may lie anywhere
        assignments = [f"{key}={value}" for key, value in chosen.items()]
        flags = {flag: value for flag, value in flags.items() if value != ""} | {"plugin": plugins, "set": assignments}
        self.command = command_line(["reproduce", str(study)], flags)
        self.changed = [f"Settings changed from the study's: {', '.join(assignments)}."] if chosen else []

    def _take_tuning(self, tuned: Tuned, file: str, added: Sequence[str], overrides: Options) -> None:
        """Apply tuned settings to the rows that will be run.

        In a study with reference runs, those are the added rows.
        """
        tuned.check(overrides.to_profile(self.profile), self.seeds or range(self.study.seeds), file)
        run = set(added) if added and self.study.reference else {*added, *self.study.methods}
        tuned.methods = {name: winner for name, winner in tuned.methods.items() if name in run}
        if not tuned.methods:
            raise InputError(f"{file} has settings for none of the methods that this would run. Tune those.")
        self.grid.tuned, self.grid.tuned_file = tuned, file

    def _lay_out(self, added: Sequence[str]) -> list[str]:
        """Plan the cells, with a new row for each added method that the study lacks, or that was asked for by name."""
        taken = {row.name for row in self.study.rows}
        if not self._methods:
            taken |= set(self.study.methods)
            taken |= {reference.method for column in self.study.columns for reference in column.against}
        new = [name for name in dict.fromkeys(added) if name not in taken]
        self.study.rows += [Row(method=name) for name in new]
        unloaded = [name for name in self.study.methods if not registry.has(name, self.known)]
        if unloaded:  # a plug-in that is not loaded, or an imported row, has left its runs; a misspelt name has not
            self._refuse_unknown(unloaded, [*self._with_shipped(self._stored), *ResultsFolder(self.out).failures()])
        self.planned = _with_labels(list(self.grid.cells(self.datasets, unloaded)), self._labels)
        everything = (each for cell in self.planned for each in (cell.experiment, *cell.references) if each)
        self.experiments = list(dict.fromkeys(everything))
        return new

    def _reference_rows(self, own: set[str]) -> ReferenceRows:
        records = self._with_shipped(self._stored) if self._added and self.study.reference else []
        return ReferenceRows(records, self.planned, self.study.baseline, own, self.seeds)

    def _with_shipped(self, records: list[Record]) -> list[Record]:
        """Add the shipped runs, except on data sets where the user has run the baseline."""
        baselines = {row.method for row in self.study.rows if row.name == self.study.baseline}
        own = {(record.dataset, record.profile) for record in records if record.method in baselines}
        further = shipped(self._shipped) if self._shipped else []
        return [*records, *(record for record in further if (record.dataset, record.profile) not in own)]

    def runs(self) -> list[Run]:
        return self._schedule().runs

    def announce(self, runs: Sequence[Run]) -> None:
        """Say how long those of these runs that are not stored will take."""
        stored = {record.id for record in self._stored}
        waiting = [run for run in runs if run.id not in stored]
        logger.info(expected_time(waiting, shipped(self._earlier) if self._earlier else []))

    def _schedule(self) -> Schedule:
        if self._lacks_files:
            raise InputError(how_to_give(self.study))
        if unloaded := [each.name for each in self.experiments if each.method is None]:
            self._refuse_unknown(unloaded, [record for record in self._stored if record.imported])
        tuned = self.grid.tuned
        schedule = make_schedule(self.experiments, self.seeds or range(self.study.seeds), tuned, self._reference)
        if tuned:
            tuned.warn_of_encoders(schedule.runs, self.grid.tuned_file)
        return schedule

    def finish(self, jobs: int | None = 1, threads: int = 1, scheduler: str | None = None) -> StudyResult:
        run, results, schedule, outcome = self.run, ResultsFolder(self.out), Schedule(), Outcome()
        if run:
            schedule = self._schedule()
            self.announce(schedule.runs)
            outcome = execute(schedule.possible_runs(results), self.out, jobs, threads, scheduler)
        records, damaged = results.all() if run else (self._stored, self._damaged)
        if self._added or not run:
            records = self._with_shipped(records)
        stored = StoredRuns(records, results.failures(), tuned=self.grid.tuned is not None)
        if not run and not self._methods:  # the rows that plug-ins added, whose files need not be here
            self._lay_out(sorted({r.method for r in records if r.plugin and r.profile == self.profile}))
        for each in [] if self.study.files else self.datasets:
            check_name(each, {record.dataset for record in records})
        found, failed = self._gather(schedule.by_experiment, outcome, stored)

        cells = by_class(self.study, self.planned, found) if self.study.layout == "classes" else self.planned
        left_out = self._unjoined(found, failed)
        cells = [cell for cell in cells if cell.dataset not in left_out]
        in_profile = [] if run else [record for record in self._stored if record.profile == self.profile]
        said = [
            *self.changed,
            *damaged,
            *closing.other_profiles(found, records, self.profile),
            *closing.unmatched_runs(found, in_profile, self.datasets, self.out),
            *closing.left_out(left_out),
            *closing.older_runs(found, stored.outdated),
        ]
        outline = self.study.outline(command=self._command_for(found), closing=said)
        filled = [fill(self.study, cell, found, failed) for cell in cells]
        mark(outline, filled, self.test)
        tables = layouts.tables(outline, filled, self.test)
        for table in tables:
            table.authored = [outline.title, *(r.name for r in self.study.rows), *(c.name for c in self.study.columns)]
        result = StudyResult(tables, list(map(csv_row, cells, filled)), outcome.failures, self.paper)
        result.undone = "" if outcome.failures else self._undone(found, schedule)
        try:
            if any(each.cell.records for each in filled):
                result.write(self.out, self.profile, self.study, filled)
        except OSError as error:
            result.undone = f"Cannot write the table's files in {self.out} ({error.strerror}). Choose another --out."
        return result

    def _command_for(self, found: Found) -> str:
        """Return the command as given, with the files of the plug-ins whose rows come from stored runs alone."""
        files = {record.plugin for each, records in found.items() if each.method is None for record in records}
        return " ".join([self.command, *(f"--plugin {shlex.quote(file)}" for file in sorted(files) if file)])

    def _unjoined(self, found: Found, failed: Failed) -> list[str]:
        """Return the data sets on which no added method has run. They are left out, so that all rows can be ranked."""
        joined = {each.dataset for each in found if each.name in self._added and (found[each] or failed[each])}
        return [dataset for dataset in self._reference.splits if joined and dataset not in joined]

    def _refuse_unknown(self, names: Sequence[str], stored: Sequence[Request]) -> None:
        """Raise the error for an unknown method, unless each of these has a stored run."""
        for name in sorted(set(names) - {run.method for run in stored}):
            registry.resolve(name, self.known)

    def _gather(
        self, planned: dict[Experiment, list[Run]], outcome: Outcome, stored: StoredRuns
    ) -> tuple[Found, Failed]:
        """Return each experiment's records and failures: this command's, or else what is stored."""
        found, failed, loaded = {}, {}, {each.dataset for each in planned}
        for each in self.experiments:
            runs = planned.get(each, [])
            found[each] = [outcome.records[run.id] for run in runs if run.id in outcome.records]
            failed[each] = [outcome.failures[run.id] for run in runs if run.id in outcome.failures]
            if each.dataset not in loaded or each.method is None or self._reference.stand_for(each):
                found[each], failed[each] = stored.find(each, self.seeds), stored.failed(each, self.seeds)
            elif runs and not (found[each] or failed[each]):  # its model is not here, but was where the runs were made
                splits = {run.split.digest for run in runs}
                found[each] = [record for record in stored.find(each, self.seeds) if record.split.digest in splits]
        return found, failed

    def _undone(self, found: Found, schedule: Schedule) -> str:
        """Say why nothing that was asked for was done, if so."""
        if not any(found.values()):
            return "No cell of the table has a run." + ("" if self.run else " Leave out --no-run.")
        if self._added and not any(records for each, records in found.items() if each.name in self._added):
            return f"There is no run of {notes.listing(self._added)} to add to the table."
        if schedule.problems and not schedule.runs and not all(found.values()):
            return "Nothing could be run; the reasons are above."
        return ""


def _with_labels(cells: list[PlannedCell], labels: Any) -> list[PlannedCell]:
    if labels is None:
        return cells
    wanted = [parse_labels(each) for each in as_list(labels)]
    have = {cell.experiment.budget.labels or "" for cell in cells if cell.experiment} - {""}
    for each in set(wanted) - have:
        raise unknown("label budget of this study", each, have, "Another budget needs a study file of your own.")
    return [cell for cell in cells if (cell.experiment.budget if cell.experiment else cell.column).labels in wanted]


def reproduce(
    study: str | Path,
    *,
    run: bool = True,
    jobs: int | None = 1,
    threads: int = 1,
    scheduler: str | None = None,
    **options: Any,
) -> StudyResult:
    """Do the runs that a study still lacks, and build its tables. A study is a TOML file that describes a table.

    Args:
        study: A name that `sstc-bench list` shows, such as "pgpl-table2", or a study file of your own.
        run: False builds the tables from stored runs, and trains nothing.
        jobs: How many runs to do at once. None chooses from the cores and the free memory.
        threads: How many CPU threads each run may use.
        scheduler: The address of a Dask scheduler, to do the runs on its cluster.
        **options: Any of the keywords below, and those of `run` that say how texts are read, such as `encoder`.

    Keyword Args:
        out: The folder for the runs and the tables' files. The default is `results/STUDY`.
        profile: A profile in place of the study's.
        dataset: Data sets in place of the study's.
        labels: Keep only these of the study's label budgets.
        seeds: A count or a list of seeds, in place of the study's.
        dev: The validation texts per class, or "all", in place of the study's.
        methods: Further methods, which become new rows.
        plugins: Python files that define methods of your own. Those become new rows too.
        settings: Settings in place of the study's, as in `{"pgpl.lam": 0.5}`.
        tuned: The `tuned.toml` that `tune` wrote.
        test: The significance test: "crossed" (the default), "ttest" or "wilcoxon".
        columns: For LaTeX, 2 fits the table into one column of a two-column page.
        wide: With `columns=2`, whether the table spans both columns.
        bare: For LaTeX, whether to write the `tabular` alone, without caption and notes.

    Returns:
        An object that prints as the tables. `render("latex")` gives another format, `rows` holds each cell's numbers,
        and `files` lists what was written.

    Examples:
        >>> import pathlib, sstc_bench
        >>> study = '''
        ... title = "Words"
        ... datasets = ["demo"]
        ... rows = [{name = "SVM", method = "tfidf+svm"}]
        ... '''
        >>> _ = pathlib.Path("words.toml").write_text(study)
        >>> result = sstc_bench.reproduce("words.toml", seeds=2, profile="laptop", out="results")
        >>> [(row["method"], row["n"]) for row in result.rows]
        [('SVM', 2)]
    """
    return Reproduction(study, run=run, **options).finish(jobs, threads, scheduler)
