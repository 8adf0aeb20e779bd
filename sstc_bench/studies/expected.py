"""Estimate how long a study's runs will take, before the first one starts."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from sstc_bench import progress
from sstc_bench.profiles import PROFILES
from sstc_bench.runs.record import Record
from sstc_bench.runs.run import Run
from sstc_bench.wording import counted

ENCODING = {"quick": 80e-6, "laptop": 105e-6, "strong": 250e-6}
"""The time to encode one character with a profile's encoders, in seconds of a fast core.

An older core takes twice that.
"""
READ_CHARACTERS = 2500
"""About how many characters of a long text a frozen encoder reads."""


def expected_time(runs: Sequence[Run], earlier: Sequence[Record]) -> str:
    """Say how long these runs will take, judged by earlier runs of the same study."""
    if not runs:
        return "There is nothing to run."
    training, encoding = training_seconds(runs, earlier), encoding_seconds(runs)
    if training is None:
        said = f"{counted(len(runs), 'run')} to do. The time will be estimated when the first has ended."
    else:
        said = f"{counted(len(runs), 'run')} to do, in about {progress.duration(training)} on one core."
    if encoding is None:
        return f"{said} Texts that are not in the cache are encoded first, which can take longer than the runs."
    if encoding < progress.LONG_SECONDS:
        return said
    return f"{said} Encoding the texts adds about {progress.duration(encoding)}, unless they are in the cache."


def training_seconds(runs: Sequence[Run], earlier: Sequence[Record]) -> float | None:
    """Estimate the runs' training time from earlier runs of the same method and profile.

    None if most have no such runs.
    """
    known: dict[tuple[object, ...], list[float]] = defaultdict(list)
    for record in earlier:
        kind = record.method, record.profile
        for key in (kind, (*kind, record.dataset)):
            known[key].append(record.seconds)
    seconds = []
    for run in runs:
        kind = run.method.name, run.method.profile.name
        if found := known.get((*kind, run.corpus.name)) or known.get(kind):
            seconds.append(fmean(found))
    return fmean(seconds) * len(runs) if 2 * len(seconds) > len(runs) else None


def encoding_seconds(runs: Sequence[Run]) -> float | None:
    """Return the time to encode the runs' texts with an empty cache, or None if some model's speed is not known."""
    rate, texts = 0.0, set[str]()
    for run in runs:
        if not (models := run.method.pretrained_models()):
            continue
        profile, split = run.method.profile.name, run.split
        if profile not in ENCODING or set(models) != set(PROFILES[profile].encoders):
            return None
        rate = ENCODING[profile]
        texts.update(split.pool_texts(run.corpus), (run.corpus.train.texts[row] for row in split.labeled))
        texts.update(split.scored.texts[row] for row in split.test)
    return rate * sum(min(len(text), READ_CHARACTERS) for text in texts)
