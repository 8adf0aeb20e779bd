"""From a study to its slots: for each data set, row and column, the runs that fill it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sstc_bench import registry
from sstc_bench.data.split import Budget
from sstc_bench.errors import InputError
from sstc_bench.method import Method
from sstc_bench.profiles import Profile, get_profile
from sstc_bench.settings import names, recordable
from sstc_bench.storage import digest
from sstc_bench.studies.study import Column, Options, Reference, Row, Study

EXTRAS = {"projection": ("projection",), "curves": ("curves",)}


@dataclass(frozen=True, eq=False)
class Spec:
    """One method on one data set and budget; all its seeds."""

    dataset: str
    name: str
    method: Method | None
    """None for a plug-in that is not loaded, whose stored runs can still be shown."""
    profile: Profile
    budget: Budget
    sample: tuple[int | None, int | None]
    extras: tuple[str, ...]


@dataclass(frozen=True)
class Slot:
    dataset: str
    row: Row
    column: Column
    spec: Spec | None
    """None where there is only a published figure."""
    references: Sequence[Spec] = ()


def dataset_name(source: str) -> str:
    """What the records call it."""
    path = Path(source).expanduser()
    return path.stem if path.is_file() else path.resolve().name if path.is_dir() else source


class Grid:
    def __init__(self, study: Study, profile: str, known: Mapping[str, type[Method]], overrides: Options) -> None:
        self.study, self.profile, self.known, self.overrides = study, profile, known, overrides
        self._specs: dict[str, Spec] = {}

    def slots(self, datasets: Sequence[str], absent: Sequence[str] = ()) -> Iterator[Slot]:
        """`absent` names the methods that need not be known."""
        study = self.study
        extras = EXTRAS.get(study.figure.kind, ()) if study.figure else ()
        for dataset in datasets:
            name = dataset_name(dataset)
            cases = study.cases(self.profile, name)
            for row in study.rows:
                if row.datasets and name not in row.datasets and (name in study.datasets or not row.method):
                    continue
                for column in study.columns:
                    if not row.method:
                        yield Slot(dataset, row, column, None)
                        continue
                    layers = [study, *cases, row, column, self.overrides]
                    spec = self._spec(dataset, row.method, layers, extras, row.method in absent)
                    references = [self._reference(spec, layers, each) for each in column.against]
                    yield Slot(dataset, row, column, spec, [each for each in references if each])

    def _reference(self, own: Spec, layers: list[Options], reference: Reference) -> Spec | None:
        """None if it asks for a setting that the row's method lacks, as that of an added row may."""
        if own.method is None or not (reference.method or set(reference.settings) <= set(own.method.settings)):
            return None
        if reference.method:
            layers = [each.model_copy(update={"settings": _scoped(each.settings)}) for each in layers]
        try:
            name, model = _split_model(reference.method.format(**own.method.settings) or own.name)
        except (LookupError, ValueError):
            return None
        with_model = Options(settings={"model": model} if model else {})
        return self._spec(own.dataset, name, [*layers, with_model, reference], (), False)

    def _spec(self, dataset: str, name: str, layers: list[Options], extras: tuple[str, ...], absent: bool) -> Spec:
        merged: dict[str, Any] = {}
        for layer in layers:
            merged |= layer.model_dump(include=set(Options.model_fields), exclude_none=True)
        chosen = Options(**merged)
        profile = get_profile(self.profile, chosen.encoder, chosen.template, chosen.keep, chosen.max_tokens)
        budget = Budget(
            chosen.labels, chosen.unlabeled, chosen.dev or 0, chosen.imbalance or "none", bool(chosen.holdout)
        )
        method = None if absent and name not in self.known else self._method(name, layers).adopt(profile)
        sample = (chosen.train_sample, chosen.test_sample)
        key = digest(dataset, name, method and recordable(method.settings), vars(profile), vars(budget), sample, extras)
        return self._specs.setdefault(key, Spec(dataset, name, method, profile, budget, sample, extras))

    def _method(self, name: str, layers: list[Options]) -> Method:
        fields, settings = names(type(registry.create(name, self.known, {}))), {}
        for layer in layers:
            for target, value in layer.settings.items():
                owner, _, key = target.rpartition(".")
                if owner not in ("", "all", *self.known):
                    raise InputError(f"The setting {target} is of {owner!r}, which is no method. Correct the name.")
                if owner in ("", name) or (owner == "all" and key in fields):
                    settings[key] = value
        return registry.create(name, self.known, settings)


def _scoped(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if "." in key}


def _split_model(name: str) -> tuple[str, str]:
    """`view:MODEL+classifier` is the method `view+classifier` with the setting `model`."""
    view, _, rest = name.partition(":")
    model, plus, classifier = rest.rpartition("+")
    return view + plus + classifier, model
