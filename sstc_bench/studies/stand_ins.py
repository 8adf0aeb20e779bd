"""Replace a featurizer that is not available with a stand-in, and say so in the table."""

import logging
import re
from collections.abc import Mapping, Sequence

from sstc_bench.errors import UnavailableError
from sstc_bench.method import Method
from sstc_bench.plugins import registry
from sstc_bench.profiles import Profile
from sstc_bench.runs.execute import prepare
from sstc_bench.runs.record import Record
from sstc_bench.studies.study import Study

logger = logging.getLogger(__name__)


def is_needed(
    featurizer: str,
    stand_in: str,
    stored: Sequence[Record],
    known: Mapping[str, type[Method]],
    profile: Profile,
    run: bool,
) -> bool:
    """Return whether the stand-in takes the featurizer's place. It never does where the real one has stored runs."""
    if _has_runs(featurizer, stored):
        return False
    if not run:
        return _has_runs(stand_in, stored)
    try:
        prepare(registry.create(f"{featurizer}+svm", known, {}).adopt(profile))
    except UnavailableError as error:
        logger.warning("%s stands in for %s. %s", stand_in, featurizer, error)
        return True
    return False


def _has_runs(featurizer: str, stored: Sequence[Record]) -> bool:
    pairs = (pair for record in stored for pair in (record.method, *record.settings.values()))
    return any(isinstance(pair, str) and pair.startswith(f"{featurizer}+") for pair in pairs)


def substitute(study: Study, featurizer: str, stand_in: str) -> None:
    """Put the stand-in into each row whose method or settings pair the featurizer with a classifier."""

    def swapped(pair: str) -> str:
        return stand_in + pair.removeprefix(featurizer) if pair.startswith(f"{featurizer}+") else pair

    names = {}
    for row in study.rows:
        settings = {key: swapped(value) if isinstance(value, str) else value for key, value in row.settings.items()}
        if (swapped(row.method), settings) != (row.method, row.settings):
            row.method, row.settings = swapped(row.method), settings
            names[row.name] = re.sub(rf"\b{re.escape(featurizer)}\b", stand_in, row.name) + " (stand-in)"
    study.rename_rows(names)
    if names:
        quoted = f" The quoted figures of those rows were measured with {featurizer}." if study.published else ""
        study.notes.append(f"{stand_in} is a stand-in for {featurizer}, which could not be had.{quoted}")
