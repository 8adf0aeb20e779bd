"""Turn a request into runs. Everything that can be wrong with the request is found here, before any training."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from sstc_bench import registry
from sstc_bench.data.audit import language_warning
from sstc_bench.data.corpus import Corpus
from sstc_bench.data.load import DataLike, load_dataset
from sstc_bench.data.split import Budget, Split, make_split
from sstc_bench.errors import InputError, unknown
from sstc_bench.method import Method
from sstc_bench.profiles import PROFILES, Profile, get_profile
from sstc_bench.runs.record import EncoderInfo, Protocol
from sstc_bench.settings import names, recordable
from sstc_bench.storage import digest
from sstc_bench.text import models

DEFAULT_BASELINE = "supervised"
EXTRAS = ("curves", "projection")
EVERY_METHOD = "all"
logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Run:
    method: Method
    """Unfitted, with its profile adopted. Each run fits a copy."""
    corpus: Corpus
    budget: Budget
    seed: int
    split: Split
    extras: tuple[str, ...] = ()

    @property
    def labels(self) -> str:
        return self.budget.labels or self.corpus.default_labels

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        """The part of the record that is known beforehand and can change the result."""
        method, budget = self.method, self.budget
        unlabeled = budget.unlabeled or (f"up to {most}" if (most := self.corpus.default_unlabeled) else "all")
        return {
            "method": method.name,
            "dataset": self.corpus.name,
            "labels": self.labels,
            "seed": self.seed,
            "profile": method.profile.name,
            "settings": recordable(method.settings),
            "code": registry.code_version(type(method)),
            "resources": method.resources(),
            "encoder": encoder_info(method.profile).model_dump(),
            "protocol": dict(
                Protocol(unlabeled=unlabeled, dev=budget.dev, imbalance=budget.imbalance, holdout=budget.holdout)
            ),
            "extras": sorted(self.extras),
        }

    @functools.cached_property
    def id(self) -> str:
        return digest(self.identity, self.split.digest)

    def __str__(self) -> str:
        return f"{self.method.name} on {self.corpus.name}, {self.labels} labels, seed {self.seed}"


def encoder_info(profile: Profile) -> EncoderInfo:
    reading = {key: value for key, value in asdict(profile).items() if key not in ("name", "encoder")}
    return EncoderInfo(name=profile.encoder, identity=models.identity(profile.encoder), **reading)


def as_list(value: Any) -> list[Any]:
    """One item, a list, or text with commas. A path that has a comma in it is one item."""
    if isinstance(value, str) and not os.path.exists(value):
        return [item.strip() for item in value.split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple | range) else [value]


def seed_list(seeds: int | Sequence[int]) -> list[int]:
    listed = list(range(seeds)) if isinstance(seeds, int) else list(dict.fromkeys(seeds))
    if not listed or min(listed) < 0:
        raise InputError(f"--seeds is {seeds}. Give 1 or more.")
    return listed


def settings_by_method(settings: Mapping[str, Any], kinds: Mapping[str, type[Method]]) -> dict[str, dict[str, Any]]:
    """Sort {"METHOD.KEY": value} by method. `all.KEY` goes to every method that has the setting."""
    sorted_out: dict[str, dict[str, Any]] = {name: {} for name in kinds}
    for target, value in sorted(settings.items(), key=lambda item: not item[0].startswith(f"{EVERY_METHOD}.")):
        owner, _, key = target.rpartition(".")
        if not owner:
            raise InputError(f"The setting {target!r} names no method. Write METHOD.{key}, or all.{key}.")
        if owner == EVERY_METHOD:
            owners = [name for name, kind in kinds.items() if key in names(kind)]
            if not owners:
                raise unknown("setting", key, {key for kind in kinds.values() for key in names(kind)})
        elif owner in kinds:
            owners = [owner]
        else:
            raise unknown("method in --set", owner, kinds, "It must be one of the methods being run.")
        for name in owners:
            sorted_out[name][key] = value
    return sorted_out


def runs_of(
    methods: Sequence[Method], corpus: Corpus, budget: Budget, seeds: Sequence[int], extras: Sequence[str] = ()
) -> list[Run]:
    splits = {seed: make_split(corpus, budget, seed) for seed in seeds}
    return [Run(method, corpus, budget, seed, splits[seed], tuple(extras)) for seed in seeds for method in methods]


def with_warnings(corpus: Corpus, profile: Profile) -> Corpus:
    """Say what is odd about the data, now and under every table of it."""
    english = profile.encoder in {each.encoder for each in PROFILES.values()}
    if english and not corpus.citation and (warning := language_warning(corpus.train.texts, profile.encoder)):
        corpus = replace(corpus, caveats=[*corpus.caveats, warning])
    if not corpus.citation and corpus.source != "demo":
        for caveat in corpus.caveats:
            logger.warning("%s: %s", corpus.name, caveat)
    return corpus


def plan(
    methods: registry.MethodLike | Sequence[registry.MethodLike],
    dataset: DataLike | Sequence[DataLike] = "demo",
    *,
    labels: str | int | Sequence[str | int] | None = None,
    unlabeled: str | int | None = None,
    dev: int = 0,
    imbalance: str = "none",
    holdout: bool = False,
    seeds: int | Sequence[int] = 6,
    profile: str = "laptop",
    encoder: str | None = None,
    template: str | None = None,
    keep: str | None = None,
    max_tokens: int | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[str | Path] = (),
    baseline: str | None = DEFAULT_BASELINE,
    text_column: str | None = None,
    label_column: str | None = None,
    extras: Sequence[str] = (),
) -> list[Run]:
    """The runs of methods x data sets x label budgets x seeds. The arguments are those of `sstc-bench run`."""
    resolved = get_profile(profile, encoder, template, keep, max_tokens)
    known = registry.discover(as_list(plugins) if isinstance(plugins, str | Path) else plugins)
    chosen = [registry.create(method, known, {}) for method in as_list(methods)]
    if not chosen:
        raise InputError("No method was named. Give --methods, such as --methods pgpl,cotrain.")
    if baseline not in (None, "none", *(method.name for method in chosen)):
        chosen.insert(0, registry.create(str(baseline), known, {}))
    assigned = settings_by_method(settings or {}, {method.name: type(method) for method in chosen})
    ready = [registry.create(method, known, assigned[method.name]).adopt(resolved) for method in chosen]
    for method in ready:
        method.resources()  # reads, and so checks, the files that settings name
    for extra in set(extras) - set(EXTRAS):
        raise unknown("extra", extra, EXTRAS)
    count = None if unlabeled is None else str(unlabeled)
    budgets = [Budget(each, count, dev, imbalance, holdout) for each in as_list(labels) or [None]]
    seed_numbers = seed_list(seeds)
    corpora = [
        with_warnings(load_dataset(source, text_column=text_column, label_column=label_column), resolved)
        for source in as_list(dataset)
    ]
    if not corpora:
        raise InputError("No data set was named. Give --dataset, such as --dataset demo.")
    if len({corpus.name for corpus in corpora}) < len({corpus.digest for corpus in corpora}):
        raise InputError("Two of the data sets have the same name, so a table could not tell them apart. Rename one.")
    runs = [run for corpus in corpora for b in budgets for run in runs_of(ready, corpus, b, seed_numbers, extras)]
    return list({run.id: run for run in runs}.values())
