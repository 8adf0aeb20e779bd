"""The vectors that a profile's frozen encoders give."""

from collections.abc import Sequence

import numpy as np

from sstc_bench.models import pretrained
from sstc_bench.models.readers import Reader, unit
from sstc_bench.profiles import Profile


def embed(texts: Sequence[str], profile: Profile) -> np.ndarray:
    """Return an array with one vector per text, from the profile's frozen encoders. The vectors are cached.

    A vector is the model's own sentence vector or, with a template, its mean state at the masks. The vectors of several
    encoders are each scaled to length 1, and joined.

    Args:
        texts: The texts to encode.
        profile: Says which encoders to use. In a method, pass `task.profile`.

    Examples:
        >>> from sstc_bench.features import embed
        >>> from sstc_bench.profiles import get_profile
        >>> texts, width = embed(["rain and wind", "garlic soup"], get_profile("quick")).shape
        >>> texts
        2
    """
    return joined_vectors(texts, profile.readers)


def joined_vectors(texts: Sequence[str], readers: Sequence[Reader]) -> np.ndarray:
    if len(readers) == 1 and readers[0].masks <= 1:
        return readers[0].vectors(texts)
    return np.hstack([unit(np.sum(reader.views(texts), axis=0)) for reader in readers])


def embed_views(texts: Sequence[str], profile: Profile) -> dict[str, np.ndarray]:
    """Return the vectors of each view separately, by the view's name. A view is one encoder, or one mask of one.

    Args:
        texts: The texts to encode. Each gets a vector of length 1 in every view.
        profile: Says which encoders to use. In a method, pass `task.profile`.

    Examples:
        >>> from sstc_bench.features import embed_views
        >>> from sstc_bench.profiles import get_profile
        >>> views = embed_views(["rain and wind", "garlic soup"], get_profile("quick"))
        >>> {len(vectors) for vectors in views.values()}
        {2}
    """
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
