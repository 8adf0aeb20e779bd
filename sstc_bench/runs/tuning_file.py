"""The file that `tune` writes and `run --tuned` applies."""

import logging
import tomllib
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pydantic
import tomli_w

from sstc_bench.data.files.text import read_text
from sstc_bench.errors import InputError, first_line
from sstc_bench.method import Method
from sstc_bench.plugins import loading, registry
from sstc_bench.profiles import Profile
from sstc_bench.runs.record import Tuning
from sstc_bench.runs.run import Run
from sstc_bench.storage.writing import write_text

FORMAT_VERSION = 3
FILE_NAME = "tuned.toml"
logger = logging.getLogger(__name__)


class Effort(pydantic.BaseModel, extra="forbid"):
    """What tuning spent, and on which data. It is the same for every method."""

    trials: int
    datasets: list[str]
    labels: list[str]
    seeds: list[int]
    profile: str
    encoder: str
    metric: str
    labels_seen: int
    """How many different rows' labels were used by any trial, for training or for scoring."""


class Winner(pydantic.BaseModel, extra="forbid"):
    """One method's best trial."""

    trials: int
    """1 for a method that declares no search space."""
    score: float
    """The best trial's score on held-out training rows. Being the best of many, it is optimistic."""
    default_score: float | None = None
    """The score of the first trial, which had the untuned settings."""
    code: str = ""
    settings: dict[str, Any] = {}
    fixed: dict[str, Any] = {}
    """The settings that --set fixed in every trial."""


class Tuned(pydantic.BaseModel, extra="forbid"):
    format_version: int = FORMAT_VERSION
    budget: Effort
    methods: dict[str, Winner]

    @property
    def test_rows(self) -> str:
        """How tuning set test rows aside from a file that has none."""
        return "position" if self.format_version == 1 else "content"

    def write(self, path: Path) -> None:
        write_text(path, tomli_w.dumps(self.model_dump(exclude_none=True)))

    def apply(
        self, methods: Sequence[Method], profile: Profile, seeds: Sequence[int], file: str
    ) -> tuple[list[Method], dict[str, Tuning]]:
        """Return the methods with their winning settings, and what a table must say of each."""
        self.check(profile, seeds, file)
        changed, tunings = [], {}
        for method in methods:
            if (winner := self.methods.get(method.name)) is None:
                logger.warning("%s has no settings for %s, which runs untuned. The table says so.", file, method.name)
                changed.append(method)
                continue
            settings = winner.fixed | winner.settings
            if twice := [key for key, value in settings.items() if method.given.get(key, value) != value]:
                raise InputError(f"{method.name}.{twice[0]} is given twice, by --set and in {file}. Keep one.")
            if winner.code not in ("", loading.code_version(type(method))):
                logger.warning("%s has changed since it was tuned.", method.name)
            changed.append(registry.create(method, {}, settings))
            tunings[method.name] = self.tuning(method.name, file)
        return changed, tunings

    def tuning(self, method: str, file: str, overridden: Collection[str] = ()) -> Tuning:
        """Return what a table must say of a tuned method."""
        winner, spent = self.methods[method], self.budget.model_dump(include={"datasets", "labels_seen"})
        chose = [key for key in winner.settings if key not in overridden]
        return Tuning(trials=winner.trials, chose=chose, from_untuned=self.format_version >= 3, file=file, **spent)

    def check(self, profile: Profile, seeds: Sequence[int], file: str) -> None:
        """Stop unless the settings may be applied in this profile, with these seeds."""
        effort = self.budget
        if profile.name != effort.profile:
            raise InputError(f"{file} was tuned in the profile {effort.profile}. Add --profile {effort.profile}.")
        if shared := set(seeds) & set(effort.seeds):
            raise InputError(f"{file} was tuned on seed {min(shared)}. Choose other --seeds.")

    def warn_of_encoders(self, runs: Sequence[Run], file: str) -> None:
        """Say if runs read their texts with other encoders than any trial did, as for another language."""
        trials = set(self.budget.encoder.split(";"))
        for encoders in sorted(set(encoders_of(runs).split(";")) - trials - {""}):
            logger.warning("%s was tuned with the encoder %s, not %s.", file, self.budget.encoder, encoders)


def encoders_of(runs: Sequence[Run]) -> str:
    """Name the runs' encoders, with commas. Semicolons separate those of data sets in different languages."""
    return ";".join(dict.fromkeys(",".join(run.method.profile.encoders) for run in runs))


def load_tuned(path: str | Path) -> Tuned:
    path = Path(path).expanduser()
    if not (path := path / FILE_NAME if path.is_dir() else path).is_file():
        raise InputError(f"There is no file {path}. `sstc-bench tune` writes it.")
    try:
        content = tomllib.loads(read_text(path))
        if content.get("format_version", 1) not in range(FORMAT_VERSION + 1):
            raise InputError(f"{path} is from a newer sstc-bench. Upgrade to read it.")
        return Tuned.model_validate({"format_version": 1} | content)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not TOML: {first_line(error)}. Correct it, or tune again.") from None
    except pydantic.ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"In {path}, {place} is missing or wrong. Give a file that `sstc-bench tune` wrote.") from None
