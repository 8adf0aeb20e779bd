"""The vectors of a profile's frozen readers."""

from collections.abc import Sequence

import numpy as np

from sstc_bench.models import pretrained
from sstc_bench.models.readers import Reader, unit
from sstc_bench.profiles import Profile


def embed(texts: Sequence[str], profile: Profile) -> np.ndarray:
    """Return one cached vector per text: the model's own, or its state at the template's mask.

    Several readers' vectors stand side by side, each of unit length. Several masks give their mean.
    """
    return joined_vectors(texts, profile.readers)


def joined_vectors(texts: Sequence[str], readers: Sequence[Reader]) -> np.ndarray:
    if len(readers) == 1 and readers[0].masks <= 1:
        return readers[0].vectors(texts)
    return np.hstack([unit(np.sum(reader.views(texts), axis=0)) for reader in readers])


def embed_views(texts: Sequence[str], profile: Profile) -> dict[str, np.ndarray]:
    """Return the unit vectors of each view, by its name."""
    views = [view for reader in profile.readers for view in reader.views(texts)]
    return dict(zip(view_names(profile), views, strict=True))


def view_names(profile: Profile) -> list[str]:
    return numbered([name for reader in profile.readers for name in reader.view_names])


def numbered(names: list[str]) -> list[str]:
    """Number the names that occur more than once."""
    return [name if names.count(name) == 1 else f"{name} ({place + 1})" for place, name in enumerate(names)]


def token_states(texts: Sequence[str], profile: Profile, depth: int | None = None) -> list[np.ndarray]:
    """Return each text's [tokens, width] states after `depth` layers of the first encoder, or after all."""
    return profile.reader.token_states(texts, depth)


def check_encoder(profile: Profile) -> None:
    """Download the profile's encoders if need be, and raise `InputError` if one cannot serve it."""
    for reader in profile.readers:
        reader.check()
    if profile.trained_layers != 0:
        pretrained.check_has_layers(profile.trained_reader.encoder)
