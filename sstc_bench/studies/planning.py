"""Plan a study: for each data set, row and column, the experiment that fills that cell."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sstc_bench.errors import InputError
from sstc_bench.method import Method
from sstc_bench.plugins import registry
from sstc_bench.runs.experiment import Experiment
from sstc_bench.runs.options import EVERY_METHOD, Options
from sstc_bench.runs.tuning_file import Tuned
from sstc_bench.settings import names, recordable
from sstc_bench.storage.digests import digest
from sstc_bench.studies.study import Column, Reference, Row, Study

EXTRAS = {"projection": ("projection",), "curves": ("curves",)}


@dataclass(frozen=True)
class PlannedCell:
    dataset: str
    row: Row
    column: Column
    experiment: Experiment | None
    """None where there is only a published figure, or the method cannot do without labels."""
    references: Sequence[Experiment] = ()
    """In a column of differences: the experiments that it is compared with.

    It is empty if that would be only itself.
    """


def dataset_name(source: object) -> str:
    """Return what records call the data set."""
    path = Path(str(source)).expanduser()
    return path.stem if path.is_file() else path.resolve().name if path.is_dir() else str(source)


class Grid:
    """Combines a study's options for each cell. Cells whose options come out the same share one experiment."""

    def __init__(self, study: Study, profile: str, known: Mapping[str, type[Method]], overrides: Options) -> None:
        self.study, self.profile, self.known, self.overrides = study, profile, known, overrides
        self.tuned: Tuned | None = None
        self.tuned_file = ""
        self._absent: Collection[str] = ()
        self._experiments: dict[str, Experiment] = {}

    def cells(self, datasets: Sequence[str], absent: Collection[str] = ()) -> Iterator[PlannedCell]:
        """Yield the planned cells. `absent` names the methods that need not be loaded."""
        study, self._absent = self.study, set(absent) - set(self.known)
        extras = EXTRAS.get(study.figure.kind, ()) if study.figure else ()
        for dataset in datasets:
            name = study.listed_as(dataset_name(dataset))
            for row in study.rows:
                if row.datasets and name not in row.datasets and (name in study.datasets or not row.method):
                    continue
                if row.profiles and self.profile not in row.profiles:
                    continue
                for column in study.columns:
                    if column.datasets and name in study.datasets and name not in column.datasets:
                        continue
                    if not row.method:
                        yield PlannedCell(dataset, row, column, None)
                        continue
                    layers = [study, *study.cases(self.profile, name), row, column, self.overrides]
                    own = self._experiment(dataset, column.method_of(row), layers, extras)
                    if len(study.columns) > 1 and _lacks_labels(own):
                        yield PlannedCell(dataset, row, column, None)
                        continue
                    found = (self._reference(dataset, own, layers, each) for each in column.against)
                    references = list(filter(None, found))
                    yield PlannedCell(dataset, row, column, own, [] if references == [own] else references)

    def _reference(
        self, dataset: str, own: Experiment, layers: list[Options], reference: Reference
    ) -> Experiment | None:
        """Plan a reference. Return None if it asks for a setting that the row's method lacks, as an added row may."""
        if not reference.method:
            fits = own.method is None or set(reference.settings) <= set(own.method.settings)
            return self._experiment(dataset, own.name, [*layers, reference], ()) if fits else None
        try:
            name = reference.method.format(**(own.method.settings if own.method else own.asked))
        except (LookupError, ValueError):
            return None
        owned = [{key: value for key, value in each.settings.items() if "." in key} for each in layers]
        for_any_method = [each.model_copy(update={"settings": kept}) for each, kept in zip(layers, owned, strict=True)]
        return self._experiment(dataset, name, [*for_any_method, reference], ())

    def _experiment(self, dataset: str, name: str, layers: list[Options], extras: tuple[str, ...]) -> Experiment:
        options = Options.layered(layers)
        if name in self._absent:
            asked = self._settings(name, layers)
            made = Experiment.of(dataset, name, self.profile, options, extras=extras, asked=asked)
        else:
            kind, _ = registry.resolve(name, self.known)
            asked = self._settings(kind.name, layers)
            shared = {key: asked[target] for key in names(kind) if (target := f"{EVERY_METHOD}.{key}") in asked}
            settings, tuning = shared | {key: asked[key] for key in asked if "." not in key}, None
            if self.tuned and (winner := self.tuned.methods.get(kind.name)):  # what a study varies stays its own
                tuning, settings = (
                    self.tuned.tuning(kind.name, self.tuned_file, settings),
                    winner.fixed | winner.settings | settings,
                )
            method = registry.create(name, self.known, settings)
            made = Experiment.of(dataset, method, self.profile, options, extras=extras, tuning=tuning)
        values = recordable(made.method.settings if made.method else made.asked)
        key = digest(dataset, made.name, values, asdict(made.profile), vars(made.budget), made.sample, extras)
        return self._experiments.setdefault(key, made)

    def _settings(self, name: str, layers: list[Options]) -> dict[str, Any]:
        """Gather the method's own settings as `KEY`, and shared ones as `all.KEY`. A later layer overrides either."""
        settings: dict[str, Any] = {}
        for layer in layers:
            for target, value in layer.settings.items():
                owner, _, key = target.rpartition(".")
                if owner not in ("", EVERY_METHOD, *self.known, *self._absent):
                    raise InputError(f"The setting {target} is of {owner!r}, which is no method. Correct the name.")
                if owner in ("", name, EVERY_METHOD):
                    settings.pop(key, None)
                    settings.pop(f"{EVERY_METHOD}.{key}", None)
                    settings[target if owner == EVERY_METHOD else key] = value
        return settings


def _lacks_labels(experiment: Experiment) -> bool:
    """Return whether it has no labels, and either its method needs some or it has no pool to learn from."""
    budget, method = experiment.budget, experiment.method
    return budget.labels == "0" and (budget.unlabeled == "0" or bool(method and method.needs_labels))
