"""How well each class's description fits each text, by any kind of pretrained model. Cached like other features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sstc_bench.features.frozen import view_names
from sstc_bench.models import pretrained, usage
from sstc_bench.models.kinds import LOADERS, kind_of
from sstc_bench.models.readers import Reader
from sstc_bench.profiles import Profile
from sstc_bench.storage.digests import digest
from sstc_bench.storage.text_cache import as_matrix, open_cache

VERSION = 1


def _reader(model: str, profile: Profile) -> Reader:
    """Return a reader with no template. Only the profile's own encoder keeps its pooling and prefix."""
    own = profile.reader
    return (
        replace(own, template=None)
        if model == own.encoder
        else Reader(model, own.max_tokens, keep=own.keep, window=own.window)
    )


def check_judge(model: str, profile: Profile) -> None:
    if (kind := kind_of(model)) == "encoder":
        _reader(model, profile).check()
    else:
        pretrained.verify(LOADERS[kind], model)


def name_scores(
    texts: Sequence[str], descriptions: Sequence[str], statement: str, model: str, profile: Profile
) -> np.ndarray:
    """Return [texts, classes], higher for a better fit. `statement` has `{}` where a description goes.

    A sentence encoder gives cosines to the statements; `models.judges` says what other kinds give.
    """
    if not len(texts):
        return np.zeros((0, len(descriptions)), np.float32)
    if (kind := kind_of(model)) == "encoder":
        return _reader(model, profile).cosines(texts, [statement.format(each) for each in descriptions])
    from sstc_bench.models import hardware
    from sstc_bench.models.judges import shared_judge

    def compute(missing: list[str]) -> list[bytes]:
        scores = shared_judge(model, kind, profile.max_tokens, revision).scores(missing, descriptions, statement)
        return [row.tobytes() for row in scores]

    usage.note_precision("fp32")
    revision = pretrained.revision(model)
    name = digest(VERSION, revision, list(descriptions), statement, profile.max_tokens, hardware.device().type)
    return as_matrix(open_cache(f"names-{name}").get(texts, compute, "Judging class names", chunk=32))


def name_views(texts: Sequence[str], descriptions: Sequence[str], profile: Profile) -> dict[str, np.ndarray]:
    """Return each view's [texts, classes] scores of the descriptions, by the view's name."""
    scores = [each for reader in profile.readers for each in reader.class_scores(texts, descriptions)]
    return dict(zip(view_names(profile), scores, strict=True))
