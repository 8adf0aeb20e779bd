"""One run, and its identity: everything that can change its result, from which its ID is made."""

import functools
from dataclasses import dataclass
from typing import Any

from sstc_bench.data.budget import Budget
from sstc_bench.data.corpus import Corpus
from sstc_bench.data.split import Split
from sstc_bench.method import Method
from sstc_bench.models import pretrained
from sstc_bench.models.precision import forced_precision
from sstc_bench.plugins import loading
from sstc_bench.profiles import Profile, language_warning
from sstc_bench.runs.options import WHOLE, Sample
from sstc_bench.runs.record import DataInfo, EncoderInfo, Protocol, SplitInfo, Tuning, format_for
from sstc_bench.settings import recordable
from sstc_bench.storage.digests import digest

KNOWS_COMMONEST = {"knew": "the commonest class of the training file"}


def encoder_info(profile: Profile) -> EncoderInfo:
    readers = [EncoderInfo(**each.identity(), trained_layers=0) for each in profile.readers]
    trained = readers[profile.trained_index]
    trained.trained_layers = profile.trained_layers
    if profile.trained_layers:
        trained.trained_tokens = profile.trained_tokens
    return readers[0].model_copy(update={"beside": readers[1:], "lexical": profile.reader.lexical})


def method_identity(method: Method, ask_hub: bool = True) -> dict[str, Any]:
    """Return the fields of a record that come from the method and can change its result. They need no data."""
    models = {name: pretrained.expected_revision(name, ask_hub) for name in method.pretrained_models()}
    profile_version = {"profile": f"version {method.profile.version}"} if method.profile.version > 1 else {}
    return {
        "method": method.name,
        "profile": method.profile.name,
        "settings": recordable(method.recorded_settings),
        "code": loading.code_version(type(method)),
        "resources": method.resources() | profile_version,
        "models": models,
        "forced_precision": forced_precision() if models else None,
        "encoder": encoder_info(method.profile).model_dump(),
    }


def protocol_of(budget: Budget, default_unlabeled: int | None, tuned: bool = False) -> Protocol:
    unlabeled = budget.unlabeled or (f"up to {default_unlabeled}" if default_unlabeled else "all")
    rest = {key: value for key, value in vars(budget).items() if key not in ("labels", "unlabeled")}
    return Protocol(unlabeled=unlabeled, tuned=tuned, **rest)


def data_info(corpus: Corpus) -> DataInfo:
    fields = {name: getattr(corpus, name) for name in DataInfo.model_fields if name != "several_labels"}
    return DataInfo(**fields, several_labels=corpus.target.several)


def split_info(split: Split) -> SplitInfo:
    sizes = {part: len(getattr(split, part)) for part in ("labeled", "unlabeled", "dev", "test")}
    return SplitInfo(**sizes, digest=split.digest, overlap=split.overlap, pairing=split.pairing)


@dataclass(frozen=True, eq=False)
class Run:
    method: Method
    """Unfitted, with its profile adopted. Each run fits a copy."""
    corpus: Corpus
    budget: Budget
    seed: int
    split: Split
    extras: tuple[str, ...] = ()
    sample: Sample = WHOLE
    tuned: bool = False
    """Whether the command applied a tuning file. `tuning` is what that file says of this method."""
    tuning: Tuning | None = None

    @property
    def labels(self) -> str:
        return self.budget.labels or self.corpus.default_labels

    @property
    def paraphrase_columns(self) -> list[str]:
        return self.method.paraphrase_columns(self.corpus.paraphrases.columns)

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        """Everything known beforehand that can change the result or a table's notes on it. It is hashed into the ID."""
        columns = self.paraphrase_columns
        return {
            **method_identity(self.method),
            "dataset": self.corpus.name,
            "labels": self.labels,
            "seed": self.seed,
            "protocol": dict(protocol_of(self.budget, self.corpus.default_unlabeled, self.tuned)),
            "sample": self.sample[:2],
            "tuning": self.tuning and self.tuning.model_dump(exclude={"file"}),
            "extras": sorted(self.extras),
            **({"train_total": self.sample.train_total} if self.sample.train_total else {}),
            **({"described": self.corpus.described} if self.corpus.described else {}),
            **({"paraphrases": self.corpus.paraphrases.digest(columns)} if columns else {}),
        }

    @functools.cached_property
    def id(self) -> str:
        return digest(self.identity, self.split.digest)

    @property
    def language_warning(self) -> str | None:
        """A warning if an English encoder reads another language. `--language` overrides only a detected language."""
        profile, corpus = self.method.profile, self.corpus
        return language_warning(profile, corpus.language if corpus.citation else profile.language)

    def request(self) -> dict[str, Any]:
        """Return the fields of `record.Request`."""
        given, tuned = self.method.given, self.tuning.chose if self.tuning else []
        idle = self.method.idle_settings() | ({} if self.budget.dev else self.method.idle_without_dev)
        data = data_info(self.corpus)
        if self.language_warning:
            data.caveats = [*data.caveats, self.language_warning]
        details = self.method.describe_several() if self.corpus.target.several else self.method.describe()
        return self.identity | {
            "format_version": format_for(self.corpus.target),
            "id": self.id,
            "given": recordable(given),
            "idle": {key: why for key, why in idle.items() if key in given and key not in tuned},
            "plugin": loading.plugin_file(type(self.method)),
            "details": details | (KNOWS_COMMONEST if self.method.knows_commonest else {}),
            "tuning": self.tuning,
            "language": self.method.profile.language,
            "data": data,
        }

    def __str__(self) -> str:
        name = f"{self.method.name} without its pool" if self.budget.control else self.method.name
        return f"{name} on {self.corpus.name}, {self.labels} labels, seed {self.seed}"
