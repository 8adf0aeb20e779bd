"""An experiment is one method on one data set and label budget. With a list of seeds, it becomes a list of runs."""

import copy
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sstc_bench.data.audit import symbol_warning
from sstc_bench.data.budget import Budget, parse_stray
from sstc_bench.data.corpus import NO_LABEL, Corpus
from sstc_bench.data.files.classes import ClassesLike, read_classes, with_classes
from sstc_bench.data.files.columns import USUAL_COLUMNS, Columns
from sstc_bench.data.load import DataLike, load_texts, read_corpus
from sstc_bench.data.split import Split, make_split, with_fixed_test
from sstc_bench.errors import InputError, NeedsLabelsError
from sstc_bench.language import detect_language
from sstc_bench.method import Method
from sstc_bench.plugins import registry
from sstc_bench.profiles import Profile, Reading, language_note
from sstc_bench.runs.options import WHOLE, Options, Sample
from sstc_bench.runs.record import Tuning
from sstc_bench.runs.run import Run
from sstc_bench.wording import counted

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Experiment:
    dataset: DataLike
    name: str
    method: Method | None
    """None for a plug-in that is not loaded, whose stored runs can still be shown."""
    profile: Profile
    budget: Budget
    sample: Sample
    extras: tuple[str, ...] = ()
    asked: Mapping[str, Any] = field(default_factory=dict)
    """The settings that were given to a method that is not loaded."""
    tuning: Tuning | None = None
    reading: Reading = field(default_factory=Reading)
    """The user's changes to the profile."""

    @classmethod
    def of(cls, dataset: DataLike, method: Method | str, profile: str, options: Options, **rest: Any) -> Self:
        """Make an experiment for English texts, unless `options` name a language.

        `in_language` adapts it to the data.
        """
        chosen = options.to_profile(profile)
        name, loaded = (method, None) if isinstance(method, str) else (method.name, method.adopt(chosen))
        return cls(dataset, name, loaded, chosen, options.to_budget(), options.to_sample(), reading=options, **rest)

    def in_language(self, language: str) -> Self:
        """Return it with the readers for texts in this language. A language that the user named stays."""
        if self.reading.language or language == self.profile.language:
            return self
        profile = self.reading.to_profile(self.profile.name, language)
        return replace(self, profile=profile, method=self.method and copy.copy(self.method).adopt(profile))


class Planner:
    """Turns experiments into runs. It loads each data set, and makes each split, once.

    With `fixed_test`, a rule of `with_fixed_test`, a data set that has no test file gets the same test rows
    at every seed.
    """

    def __init__(self, columns: Columns = USUAL_COLUMNS, classes: ClassesLike | None = None, fixed_test: str = ""):
        self.classes, self.fixed_test = classes, fixed_test
        self._described = {} if classes is None else read_classes(classes)
        self.columns = columns if classes is None else columns.with_classes(self._described)
        self.uses_encoder = True
        """False if no method uses the encoder. There is then no warning about texts that it cannot read."""
        self._corpora: dict[tuple[object, Sample], Corpus] = {}
        self._strays: dict[str, list[str]] = {"": []}
        self._splits: dict[tuple[Corpus, Budget, int], Split] = {}
        self._warned: set[str] = set()

    def corpus(self, dataset: DataLike, profile: Profile | None = None, sample: Sample = WHOLE) -> Corpus:
        source = dataset if isinstance(dataset, str) else id(dataset)
        if (source, WHOLE) not in self._corpora:
            corpus = read_corpus(dataset, self.columns)
            corpus = corpus if corpus.language else replace(corpus, language=detect_language(corpus.train.texts))
            corpus = with_warnings(corpus, profile, self.uses_encoder) if profile else corpus
            corpus = corpus if self.classes is None else with_classes(corpus, self._described, self.classes)
            self._corpora[source, WHOLE] = with_fixed_test(corpus, self.fixed_test) if self.fixed_test else corpus
        if (source, sample) not in self._corpora:
            self._corpora[source, sample] = self._corpora[source, WHOLE].sampled(*sample)
        return self._corpora[source, sample]

    def split(self, corpus: Corpus, budget: Budget, seed: int) -> Split:
        if (corpus, budget, seed) not in self._splits:
            source, _ = parse_stray(budget.stray)
            if source not in self._strays:
                self._strays[source] = load_texts(source)
            self._splits[corpus, budget, seed] = make_split(corpus, budget, seed, self._strays[source])
        return self._splits[corpus, budget, seed]

    def runs(self, experiment: Experiment, seeds: Sequence[int], tuned: bool = False) -> list[Run]:
        corpus = self.corpus(experiment.dataset, experiment.profile, experiment.sample)
        method, budget = experiment.in_language(corpus.language).method, experiment.budget
        assert method
        if corpus.target.several:
            registry.check_several_labels(method, corpus.name)
        corpus.target.check(corpus.name, {f"the figure of {extra}": True for extra in experiment.extras})
        if budget.labels == "0" and method.needs_labels:
            raise NeedsLabelsError(f"{method.name} needs labelled texts, so it cannot run at --labels 0.")
        method.resources()  # reads, and so checks, the files that settings name
        self._warn(idle_warnings(method, bool(budget.dev)))
        _check_paraphrases(method, corpus, budget)
        if corpus.dev and not budget.dev and not corpus.citation:
            self._warn([f"The dev file of {corpus.name} is not used. Add --dev all, or --dev N for N of each class."])
        pool = (corpus.train.labels == NO_LABEL).sum()
        if budget.labels is None and corpus.default_labels == "all" and 0 < 4 * pool < len(corpus.train.labels) - pool:
            said = f"{corpus.name} has only {counted(pool, 'row')} with a blank label, and no other unlabelled text."
            self._warn([f"{said} To hide some labels as well, give a budget such as --labels 10%."])
        rest = experiment.extras, experiment.sample, tuned, experiment.tuning
        runs = [Run(method, corpus, budget, seed, self.split(corpus, budget, seed), *rest) for seed in seeds]
        if method.profile.encoder in method.pretrained_models():
            if warning := runs[0].language_warning:
                self._warn([f"{corpus.name}: {warning}"])
            elif note := language_note(method.profile):
                self._warn([f"{corpus.name}: {note}"], logging.INFO)
        return runs

    def _warn(self, messages: list[str], level: int = logging.WARNING) -> None:
        for message in sorted(set(messages) - self._warned):
            self._warned.add(message)
            logger.log(level, message)


def _check_paraphrases(method: Method, corpus: Corpus, budget: Budget) -> None:
    """Stop unless every training text has the paraphrases that the method reads."""
    try:
        columns = method.paraphrase_columns(corpus.paraphrases.columns)
    except InputError as error:
        raise InputError(f"{method.name} cannot run on {corpus.source or corpus.name}. {error}") from None
    if columns and budget.stray:
        raise InputError(f"Stray texts have no given paraphrases. Choose another augmenter for {method.name}.")
    corpus.paraphrases.digest(columns)


def idle_warnings(method: Method, has_dev: bool = False) -> list[str]:
    idle = method.idle_settings() | ({} if has_dev else method.idle_without_dev)
    return [f"{method.name}.{key} has no effect: {idle[key]}." for key in method.given if key in idle]


def with_warnings(
    corpus: Corpus, profile: Profile, uses_encoder: bool = True, warn: Callable[[str], None] = logger.warning
) -> Corpus:
    """Log the warnings about a user's data, and return the corpus with them among its caveats for tables."""
    if uses_encoder and not corpus.citation and (warning := symbol_warning(corpus.train.texts, profile.encoder)):
        corpus = replace(corpus, caveats=[*corpus.caveats, warning])
    if not corpus.citation and corpus.source != "demo":
        for caveat in corpus.caveats:
            warn(f"{corpus.name}: {caveat}")
    return corpus
