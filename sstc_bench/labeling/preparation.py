"""Build the method and the corpus to train, from a user's options and rows."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sstc_bench.data.audit import audit_labels, same_spelling
from sstc_bench.data.corpus import Corpus, Part, Rows, encode
from sstc_bench.errors import InputError
from sstc_bench.labeling.rows import Pile
from sstc_bench.language import detect_language
from sstc_bench.method import Labeled, Method, Task, Unlabeled
from sstc_bench.models.readers import Reader
from sstc_bench.plugins import registry
from sstc_bench.profiles import Profile, Reading, language_note, language_warning
from sstc_bench.runs.cost import Cost, cost_of, uses_endpoint
from sstc_bench.runs.experiment import with_warnings
from sstc_bench.runs.options import settings_by_method
from sstc_bench.targets import Codes

DEFAULT_METHOD = "chorus"
logger = logging.getLogger(__name__)


def profile_for(texts: Iterable[str], name: str, reading: Reading) -> Profile:
    """Return the profile that reads these texts: for their language, unless the user named one."""
    return reading.to_profile(name, reading.language or detect_language(texts))


def chosen_method(
    method: registry.MethodLike | None,
    profile: Profile,
    settings: Mapping[str, Any] | None,
    plugins: Iterable[str | Path],
    teacher: str | Path | None = None,
) -> Method:
    known = registry.discover(plugins)
    chosen = registry.create(method or DEFAULT_METHOD, known, {})
    own = settings_by_method(settings or {}, {chosen.name: type(chosen)})[chosen.name]
    if teacher and "teacher" not in chosen.settings:
        raise InputError(f"{chosen.name} takes no teacher. Choose --method chorus or lgcotrain.")
    own |= {"teacher": str(teacher)} if teacher else {}
    made = registry.create(chosen, known, own).adopt(replace(profile, readers=tuple(map(_anchored, profile.readers))))
    if reads_encoder(made):
        if warning := language_warning(profile, profile.language):
            logger.warning(warning)
        elif note := language_note(profile):
            logger.info(note)
    return made


def _anchored(reader: Reader) -> Reader:
    """Make the path of a reader's folder absolute, so that a saved model finds it from any working directory."""
    folder = Path(reader.encoder).expanduser()
    return replace(reader, encoder=str(folder.absolute())) if folder.is_dir() else reader


def reads_encoder(method: Method) -> bool:
    return method.profile.encoder in method.pretrained_models()


def cost_of_training(method: Method, pile: Pile, described: Mapping[str, str], seed: int) -> Cost:
    """Count what training on the pile, and predicting it, would ask of the endpoint."""
    if not uses_endpoint(method):
        return Cost()
    rows, classes = pile.training_rows(), sorted({*pile.classes, *described})
    labeled = Labeled([pile.texts[row] for row in rows], pd.Index(classes).get_indexer(pile.labels[rows]))
    pool = Unlabeled([pile.texts[row] for row in pile.distinct(pile.open)])
    task = Task(classes, labeled, pool, seed=seed, profile=method.profile, described=described)
    return cost_of([(method, task, pile.texts)])


def corpus_of(
    pile: Pile, described: Mapping[str, str], method: Method, name: str, warn: Callable[[str], None]
) -> Corpus:
    """Make the corpus to train on. A class with a name and no label is kept for a method that needs no labels."""
    labels = pile.labels.tolist()
    if any(isinstance(label, Codes) for label in labels):
        registry.check_several_labels(method, name)
    spelling = same_spelling(described, pile.classes)
    described = {spelling.get(label, label): words for label, words in described.items()}
    named = sorted(set(described) - pile.classes)
    if not described and not any(labels):
        raise InputError(f"{name} has no labelled rows. Label some, or add --classes FILE or --review 30.")
    if named and method.needs_labels and any(labels):
        warn(f"{method.name} needs a label for each class, so it will never predict {', '.join(named[:10])}.")
        named = []
    corpus = encode(Rows(pile.texts, [*labels, *named]), None, name)
    words = {label: words for label, words in described.items() if words}
    caveats = audit_labels(Rows(pile.texts, labels))
    corpus = replace(
        corpus, train=Part(pile.texts, corpus.train.labels[: len(labels)]), caveats=caveats, described=words
    )
    return with_warnings(corpus, method.profile, reads_encoder(method), warn)
