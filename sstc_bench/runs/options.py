"""The options of a run. A command's flags and a study's TOML tables are both parsed into `Options`."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import pydantic

from sstc_bench.data.budget import USUAL_RATIO, Budget
from sstc_bench.errors import InputError, unknown
from sstc_bench.method import Method
from sstc_bench.profiles import Reading
from sstc_bench.settings import names

DEFAULT_BASELINE, EVERY_METHOD = "supervised", "all"
MOST_SEEDS, LARGEST_SEED = 10_000, 2**32 - 1
Seeds = int | str | Sequence[int]


class Sample(NamedTuple):
    """The most texts to take from a data set, to keep the encoding short."""

    train_per_class: int | None = None
    test: int | None = None
    train_total: int | None = None


WHOLE = Sample()


class Options(Reading):
    """How texts are read and split. None leaves a choice to an earlier layer (see `layered`), or to the data set."""

    labels: str | None = None
    unlabeled: str | None = None
    dev: int | str | None = None
    imbalance: str | None = None
    imbalance_ratio: float | None = None
    imbalance_shape: str | None = None
    stray: str | None = None
    holdout: bool | None = None
    train_sample: pydantic.PositiveInt | None = None
    train_total: pydantic.PositiveInt | None = None
    test_sample: pydantic.PositiveInt | None = None
    settings: dict[str, Any] = {}

    @pydantic.field_validator("settings")
    @classmethod
    def _dotted(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Flatten the settings, since TOML reads an unquoted `pgpl.lam` as a table."""
        flat = {key: value for key, value in settings.items() if not isinstance(value, dict)}
        for owner, table in settings.items():
            for key, value in table.items() if isinstance(table, dict) else ():
                if flat.setdefault(f"{owner}.{key}", value) is not value:
                    raise ValueError(f"{owner}.{key} is given twice")
        return flat

    @classmethod
    def layered(cls, layers: Sequence["Options"]) -> Self:
        """Merge layers, each overriding those before it. Settings are left out, since they depend on the method."""
        merged: dict[str, Any] = {}
        for layer in layers:
            merged |= layer.model_dump(include=set(Options.model_fields) - {"settings"}, exclude_none=True)
        return cls(**merged)

    def to_sample(self) -> Sample:
        return Sample(self.train_sample, self.test_sample, self.train_total)

    def to_budget(self) -> Budget:
        ratio = USUAL_RATIO if self.imbalance_ratio is None else self.imbalance_ratio
        sizes = self.labels, self.unlabeled, self.dev or 0
        return Budget(
            *sizes,
            self.imbalance or "none",
            bool(self.holdout),
            ratio,
            self.stray,
            False,
            self.imbalance_shape or "step",
        )


def as_list(value: Any) -> list[Any]:
    """Make a list of one item, a list, or text with commas. A path that has a comma in it is one item."""
    if isinstance(value, str) and not os.path.exists(value):
        return [item.strip() for item in value.split(",") if item.strip()]
    return list(value) if isinstance(value, list | tuple | range) else [value]


def seed_list(seeds: Seeds) -> list[int]:
    """List the seeds. A count N is 0 to N-1; text may also list seeds and ranges, as in `3,7` or `10-19`."""
    spans: list[Sequence[int]] = []
    if isinstance(seeds, int) or (isinstance(seeds, str) and re.fullmatch(r"-?[0-9]{1,12}", seeds.strip())):
        spans.append(range(int(seeds)))
    elif isinstance(seeds, str):
        for item in filter(None, seeds.replace(" ", "").split(",")):
            ends = re.fullmatch(r"([0-9]{1,12})(?:-([0-9]{1,12}))?", item)
            if not ends or int(ends[1]) > int(ends[2] or ends[1]):
                raise InputError(f"--seeds is {seeds!r}. Give a count (6), a list (3,7) or a rising range (10-19).")
            spans.append(range(int(ends[1]), int(ends[2] or ends[1]) + 1))
    else:
        spans.append(seeds)
    if sum(map(len, spans)) > MOST_SEEDS:
        raise InputError(f"--seeds asks for more than {MOST_SEEDS:,} seeds. For the one seed S, write S-S.")
    listed = list(dict.fromkeys(int(seed) for span in spans for seed in span))
    if not listed or min(listed) < 0 or max(listed) > LARGEST_SEED:
        raise InputError(f"--seeds is {seeds}. Give 1 or more seeds, each from 0 to {LARGEST_SEED:,}.")
    return listed


def seeds_text(seeds: Sequence[int]) -> str:
    """Return the value of --seeds that selects these seeds."""
    first, last = min(seeds), max(seeds)
    if len(set(seeds)) <= last - first:
        return ",".join(map(str, sorted(seeds)))
    return f"{first}-{last}" if first else str(last + 1)


def settings_by_method(settings: Mapping[str, Any], kinds: Mapping[str, type[Method]]) -> dict[str, dict[str, Any]]:
    """Group {"METHOD.KEY": value} by method. `all.KEY` goes to every method that has the setting."""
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


def command_line(words: Sequence[str], flags: Mapping[str, Any]) -> str:
    """Return a shell command. A flag that is True has no value, a list repeats the flag, and None or False omit it."""
    spelt = ["sstc-bench", *words]
    for flag, given in flags.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                spelt += [f"--{flag.replace('_', '-')}"] + ([] if value is True else [str(value)])
    return shlex.join(spelt)
