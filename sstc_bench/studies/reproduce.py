"""Run what a study lacks, and build its table and figure."""

import logging
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sstc_bench import registry
from sstc_bench.analysis import notes, render
from sstc_bench.data.corpus import Corpus
from sstc_bench.data.load import check_name, load_dataset
from sstc_bench.data.split import parse_labels
from sstc_bench.errors import InputError, TooFewError, UnavailableError, unknown
from sstc_bench.runs.execute import Outcome, execute, prepare
from sstc_bench.runs.job import Failure
from sstc_bench.runs.plan import Run, as_list, runs_of, seed_list, settings_by_method, with_warnings
from sstc_bench.runs.store import ResultStore
from sstc_bench.storage import write_text
from sstc_bench.studies import layout
from sstc_bench.studies.draw import write_figure
from sstc_bench.studies.entries import Entry, by_class, make_entries
from sstc_bench.studies.grid import Grid, Slot, Spec, dataset_name
from sstc_bench.studies.stored import Shelf
from sstc_bench.studies.study import Options, Row, load_study

logger = logging.getLogger(__name__)


@dataclass
class StudyResult:
    sheets: list[render.Sheet]
    rows: list[dict[str, Any]]
    """Those of the CSV format."""
    failures: dict[str, Failure]
    files: list[Path]

    def render(self, format: str = "text") -> str:
        return render.render(self.sheets, self.rows, format)

    __str__ = render


class Reproduction:
    """A study with a user's choices. The arguments are those of `sstc-bench reproduce`."""

    def __init__(
        self,
        study: str | Path,
        *,
        profile: str | None = None,
        dataset: str | Sequence[str] | None = None,
        labels: str | int | Sequence[str | int] | None = None,
        seeds: int | Sequence[int] | None = None,
        methods: str | Sequence[str] | None = None,
        plugins: Iterable[str | Path] = (),
        settings: Mapping[str, Any] | None = None,
        encoder: str | None = None,
        template: str | None = None,
        dev: int | None = None,
        out: str | Path | None = None,
    ) -> None:
        self.study, known = load_study(study), registry.discover(plugins)
        self.profile = profile or self.study.profile
        self.out = Path(out or Path("results") / Path(study).stem).expanduser()
        self.seeds = None if seeds is None else seed_list(seeds)
        added = as_list(methods) if methods else registry.from_plugins(known)
        self.study.rows += [
            Row(method=m) for m in dict.fromkeys(added) if all(m != row.name for row in self.study.rows)
        ]
        datasets = list(dict.fromkeys(map(str, as_list(dataset)))) if dataset else self.study.datasets
        cases = [case for each in datasets for case in self.study.cases(self.profile, dataset_name(each))]
        self.study.notes += [note for case in cases for note in case.notes]
        chosen = dict(settings or {})
        overrides = Options(encoder=encoder, template=template, dev=dev, settings=chosen)
        self.grid = Grid(self.study, self.profile, known, overrides)
        self.slots = _with_labels(list(self.grid.slots(datasets, added)), labels)
        self.specs = list(dict.fromkeys(s for slot in self.slots for s in (slot.spec, *slot.references) if s))
        settings_by_method(chosen, {spec.name: type(spec.method) for spec in self.specs if spec.method})
        flags: dict[str, Any] = {"profile": self.profile, "encoder": encoder, "template": template, "dev": dev}
        lists = {"dataset": dataset, "labels": labels, "methods": methods}
        flags |= {flag: ",".join(map(str, as_list(value))) for flag, value in lists.items() if value}
        assignments = [f"{key}={value}" for key, value in chosen.items()]
        words = [word for flag, value in flags.items() if value not in (None, "") for word in (f"--{flag}", str(value))]
        words += [word for assignment in assignments for word in ("--set", assignment)]
        self.command = shlex.join(["sstc-bench", "reproduce", str(study), *words])
        self.changed = [f"Settings changed from the study's: {', '.join(assignments)}."] if chosen else []

    def runs(self) -> list[Run]:
        return list({run.id: run for runs in self._plan().values() for run in runs}.values())

    def _plan(self) -> dict[Spec, list[Run]]:
        """A data set that cannot be had, or is too small for a cell, leaves its specs out."""
        corpora: dict[str, Corpus | None] = {}
        samples: dict[object, Corpus] = {}
        planned, problems = {}, []
        for spec in self.specs:
            method = spec.method or registry.create(spec.name, self.grid.known, {})
            try:
                if spec.dataset not in corpora:
                    corpora[spec.dataset] = None
                    corpora[spec.dataset] = with_warnings(load_dataset(spec.dataset), spec.profile)
                if corpus := corpora[spec.dataset]:
                    corpus = samples.get((spec.dataset, spec.sample)) or corpus.sampled(*spec.sample)
                    samples[spec.dataset, spec.sample] = corpus
                    seeds = self.seeds or range(self.study.seeds)
                    planned[spec] = runs_of([method], corpus, spec.budget, seeds, spec.extras)
            except (UnavailableError, TooFewError) as error:
                problems.append(error)
        if not planned and (too_few := [error for error in problems if isinstance(error, TooFewError)]):
            raise too_few[0]
        _warn(problems)
        return planned

    def _execute(self, jobs: int | None, threads: int, scheduler: str | None) -> tuple[dict[Spec, list[Run]], Outcome]:
        planned, store, runs, problems = self._plan(), ResultStore(self.out), [], []
        for own in planned.values():
            try:
                if not all(store.get(run.id) for run in own):
                    prepare(own[0].method)
                runs += own
            except UnavailableError as error:
                problems.append(error)
                runs += [run for run in own if store.get(run.id)]
        _warn(problems)
        return planned, execute(runs, self.out, jobs, threads, scheduler)

    def finish(
        self, run: bool = True, jobs: int | None = 1, threads: int = 1, scheduler: str | None = None
    ) -> StudyResult:
        planned, outcome = self._execute(jobs, threads, scheduler) if run else ({}, Outcome())
        records, damaged = ResultStore(self.out).all()
        shelf, loaded = Shelf(records), {spec.dataset for spec in planned}
        for spec in self.specs:
            check_name(spec.dataset, {record.dataset for record in records})
            if spec.method is None and all(record.method != spec.name for record in records):
                registry.create(spec.name, self.grid.known, {})
        found = {
            spec: [outcome.records[each.id] for each in planned.get(spec, []) if each.id in outcome.records]
            if spec.dataset in loaded
            else shelf.find(spec, self.seeds)
            for spec in self.specs
        }
        slots = by_class(self.study, self.slots, found) if self.study.layout == "classes" else self.slots
        entries, families = make_entries(self.study, slots, found)
        said = layout.sentences(self.study, entries, families, self.command) + self.changed + damaged
        if shelf.outdated:
            said.append(
                f"The runs of {notes.listing(sorted(shelf.outdated))} were made with another version's defaults."
            )
        result = StudyResult(
            layout.sheets(self.study, entries, said), [e.columns() for e in entries], outcome.failures, []
        )
        if any(entry.cell.records for entry in entries):
            self._write(result, entries)
        return result

    def _write(self, result: StudyResult, entries: Sequence[Entry]) -> None:
        try:
            for format, suffix in (("csv", "csv"), ("latex", "tex"), ("markdown", "md")):
                write_text(path := self.out / f"table-{self.profile}.{suffix}", result.render(format))
                result.files.append(path)
            if self.study.figure:
                result.files += write_figure(self.study.figure, entries, self.out / f"figure-{self.profile}")
        except OSError as error:
            logger.warning("Cannot write the table's files in %s (%s).", self.out, error.strerror)


def _warn(problems: Sequence[InputError]) -> None:
    for message in notes.unique(map(str, problems)):
        logger.warning("Some cells are not run. %s", message)


def _with_labels(slots: list[Slot], labels: Any) -> list[Slot]:
    if labels is None:
        return slots
    wanted = [parse_labels(each) for each in as_list(labels)]
    have = {slot.spec.budget.labels or "" for slot in slots if slot.spec} - {""}
    for each in set(wanted) - have:
        raise unknown("label budget of this study", each, have, "Another budget needs a study file of your own.")
    return [slot for slot in slots if slot.spec and slot.spec.budget.labels in wanted]


def reproduce(
    study: str | Path,
    *,
    run: bool = True,
    jobs: int | None = 1,
    threads: int = 1,
    scheduler: str | None = None,
    **options: Any,
) -> StudyResult:
    """`options` are those of `Reproduction`. With `run=False`, the table is built from what is stored."""
    return Reproduction(study, **options).finish(run, jobs, threads, scheduler)
