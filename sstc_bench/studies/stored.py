"""Find an experiment's runs among stored records, without the data and without torch."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from sstc_bench.data.cards import all_cards
from sstc_bench.errors import InputError
from sstc_bench.language import ENGLISH
from sstc_bench.models.readout import OWN_POOLING
from sstc_bench.profiles import E5, FROZEN_TOKENS, MINILM, WINDOW
from sstc_bench.reports.rows import by_seed, variant
from sstc_bench.runs.caveats import Caveat
from sstc_bench.runs.experiment import Experiment
from sstc_bench.runs.options import EVERY_METHOD, Sample
from sstc_bench.runs.record import EncoderInfo, FailedRun, Record, Request
from sstc_bench.runs.run import encoder_info, method_identity, protocol_of
from sstc_bench.settings import recordable
from sstc_bench.studies.planning import dataset_name

RequestKind = TypeVar("RequestKind", bound=Request)


class StoredRuns:
    """Finds stored runs. It prefers those that a new run would reuse, and falls back on those of older versions."""

    def __init__(
        self, records: Sequence[Record], failures: Sequence[FailedRun] = (), strict: bool = False, tuned: bool = False
    ) -> None:
        """Index the runs.

        `strict` ignores runs made with an earlier design of their profile, which new runs cannot be compared with.
        `tuned` says that the command applies a tuning file.
        """
        self.tuned = tuned
        self.records, self.failures, self.cards = _by_cell(records), _by_cell(failures), all_cards()
        self.strict, self.readings = strict, defaultdict[str, list[EncoderInfo]](list)
        for run in records:
            if run.encoder not in self.readings[run.profile]:
                self.readings[run.profile].append(run.encoder)
        self.languages = {
            (run.dataset, run.profile): run.language
            for run in (*failures, *records)
            if run.language == run.data.language
        }
        """The language of each data set that has runs in its own language. Older runs read everything as English."""
        self.outdated: set[str] = set()
        """Methods whose runs were made with other code, defaults or models than today's."""

    def find(self, experiment: Experiment, seeds: Sequence[int] | None) -> list[Record]:
        experiment = self._in_language(experiment)
        found = self._answering(self.records, experiment, seeds)
        if experiment.method and found:
            identity, given = method_identity(experiment.method, ask_hub=False), recordable(experiment.method.given)
            current = [record for record in found if _is_current(record, identity)]
            # Runs of an older version of a built-in method may be shown. Those of a plug-in that was edited since may
            # not.
            same_author = [record for record in found if record.code == identity["code"] or _version(record)]
            off = experiment.method.switched_off
            found = current or _newest([record for record in same_author if _had(record, given, off)])
            self.outdated |= {record.method for record in found if not current}
        elif found:
            found = _newest([record for record in found if _was_given(record, experiment)])
        if len({(variant(record), record.data.digest, record.labels, str(record.described)) for record in found}) > 1:
            raise InputError(
                f"The stored runs of {experiment.name} on {found[0].dataset} were made in several ways (other data, "
                "code or settings). Leave out --no-run, which picks those that match, or give each its own --out."
            )
        return by_seed(found)

    def failed(self, experiment: Experiment, seeds: Sequence[int] | None) -> list[FailedRun]:
        experiment = self._in_language(experiment)
        found = self._answering(self.failures, experiment, seeds)
        if experiment.method is None or not found:
            return [failure for failure in found if _was_given(failure, experiment)]
        identity = method_identity(experiment.method, ask_hub=False)
        return [failure for failure in found if _is_current(failure, identity)]

    def _in_language(self, experiment: Experiment) -> Experiment:
        key = dataset_name(experiment.dataset), experiment.profile.name
        return experiment.in_language(self.languages.get(key, ENGLISH))

    def _answering(
        self, runs: Mapping[tuple[str, str], list[RequestKind]], experiment: Experiment, seeds: Sequence[int] | None
    ) -> list[RequestKind]:
        """Return the runs of the experiment's method name, data set, budget, sample and way of reading."""
        dataset, budget = dataset_name(experiment.dataset), experiment.budget
        card, encoder, profile = self.cards.get(dataset), encoder_info(experiment.profile), experiment.profile.name
        earlier = not self.strict and encoder not in self.readings[profile]
        labels = budget.labels or (card and card.labels)
        protocol = protocol_of(budget, card.unlabeled if card else None)
        found = [
            run
            for run in runs.get((dataset, experiment.name), [])
            if run.protocol.model_copy(update={"tuned": False}) == protocol
            and labels in (None, run.labels)
            and (seeds is None or run.seed in seeds)
            and _has_sample(run, experiment.sample)
            if run.imported or (run.profile == profile and _read_alike(run, encoder, earlier))
            if run.imported or set(experiment.extras) <= set(run.extras)
        ]
        # Without tuned runs, a tuned table shows untuned ones. An imported row or an unloaded plug-in shows either
        # kind.
        asked = [run for run in found if run.protocol.tuned == self.tuned]
        return asked or (found if self.tuned or experiment.method is None else [])


def _by_cell(runs: Sequence[RequestKind]) -> dict[tuple[str, str], list[RequestKind]]:
    """Group runs by data set and method."""
    groups = defaultdict(list)
    for run in runs:
        groups[run.dataset, run.method].append(run)
    return groups


def _read_alike(run: Request, asked: EncoderInfo, earlier: bool) -> bool:
    """Return whether a run read texts as asked, or as the same flags read them when it was made.

    `earlier` asks for release 0.3's design of the profile: `quick` and `laptop` had one encoder, and `laptop` trained
    two layers. It is asked only where no run has today's design, so a table never mixes the two.
    """
    if earlier and run.profile in ("quick", "laptop") and [each.name for each in asked.readers] == [MINILM, E5]:
        asked = asked.model_copy(update={"beside": []})
    if earlier and run.profile == "laptop":
        tokens = WINDOW if asked.max_tokens == FROZEN_TOKENS else asked.max_tokens
        layers = {"trained_layers": 2, "trained_tokens": None}
        asked = asked.model_copy(update={**layers, "max_tokens": tokens, "window": None})
    if "cuts" not in run.model_fields_set and isinstance(run, Record):  # from before texts were read in windows
        first, *others = (_first_window(each) for each in asked.readers)
        asked = first.model_copy(update={"beside": others})
    if run.sample is None and (asked.pooling, asked.prefix) == (OWN_POOLING, None):  # all models were mean-pooled
        asked = asked.model_copy(update={"pooling": "mean", "prefix": ""})
    return run.encoder == asked


def _first_window(reader: EncoderInfo) -> EncoderInfo:
    is_default = (reader.max_tokens, reader.window) == (FROZEN_TOKENS, WINDOW)
    return reader.model_copy(update={"max_tokens": WINDOW, "window": None}) if is_default else reader


def _is_current(run: Request, identity: dict[str, Any]) -> bool:
    """Return whether a run has this identity. A model that is not on this machine has no revision to differ from."""
    models = {name: revision or run.models.get(name, "") for name, revision in identity["models"].items()}
    return run.model_dump(include=set(identity)) == identity | {"models": models}


def _had(record: Record, given: dict[str, Any], off: Mapping[str, Any]) -> bool:
    """Return whether a run had these settings and was given no other. Its version may have had them by default."""
    return set(record.given) <= set(given) and all(
        record.settings.get(key, off.get(key, each)) == each for key, each in given.items()
    )


def _version(record: Record) -> int:
    """Return a built-in method's version, or 0 for a plug-in, whose code is a digest."""
    return int(record.code) if re.fullmatch(r"\d{1,6}", record.code) else 0


def _newest(records: list[Record]) -> list[Record]:
    ages = [(record.sample is not None, _version(record)) for record in records]
    return [record for record, age in zip(records, ages, strict=True) if age == max(ages)]


def _was_given(run: Request, experiment: Experiment) -> bool:
    """Return whether a run had the settings asked of a method that is not loaded, and so cannot parse them."""
    asked = {key.removeprefix(f"{EVERY_METHOD}."): value for key, value in experiment.asked.items()}
    asked = {key: value for key, value in asked.items() if key in run.settings}
    given = set(run.given) - set(run.tuning.chose if run.tuning else ())
    return set(asked) == given and all(_alike(value, run.given[key]) for key, value in asked.items())


def _alike(asked: Any, given: Any) -> bool:
    try:
        return float(asked) == float(given)
    except (TypeError, ValueError):
        return str(asked).lower() == str(given).lower()


def _has_sample(run: Request, sample: Sample) -> bool:
    """Return whether a run had this sample. Some records of format 1 give it only as totals, in a caveat."""
    if run.sample is not None:
        return (*run.sample, run.train_total) == sample
    assert isinstance(run, Record)
    (train, test, total), said, classes = sample, list(map(Caveat.read, run.data.caveats)), len(run.data.classes)
    if total:
        return False
    if size := next((each.train_sample for each in said if each.train_sample), None):
        supports = [each["support"] for each in run.per_class.values()]
        skewed = bool(supports) and max(supports) > 2 * min(supports)  # then small classes did not fill their share
        train_fits = train is not None and (size == train * classes or (skewed and train <= size < train * classes))
    else:
        train_fits = train is None or run.split.labeled + run.split.unlabeled + run.split.dev <= train * classes
    if any(each.is_test_sample for each in said) and not run.protocol.holdout:
        return train_fits and run.split.test == test
    return train_fits and (test is None or run.protocol.holdout or bool(run.split.overlap) or run.split.test <= test)
