"""A reader: a frozen encoder whose vectors are computed once per machine, and shared by all methods and seeds."""

import functools
import logging
import re
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from sstc_bench.errors import InputError
from sstc_bench.models import pretrained, static, usage
from sstc_bench.models.endpoint import address, client
from sstc_bench.models.endpoint import vectors as remote
from sstc_bench.models.kinds import kind_of
from sstc_bench.models.merging import merge_tokens
from sstc_bench.models.prompts import clipped
from sstc_bench.models.readout import OWN_POOLING, PROBE, EncoderSettings, late_steps, readout
from sstc_bench.storage.digests import digest
from sstc_bench.storage.text_cache import TextCache, as_matrix, open_cache

VERSION = 3
WORDS, CHARACTERS = "words", "characters"
ABOUT = "This is about {}."
NEEDS_PREFIX = re.compile(r"(?<![a-z0-9])e5(?![a-z0-9])|nomic|instructor", re.IGNORECASE)
logger = logging.getLogger(__name__)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, so that inner products are cosines. A row of zeros stays zero.

    Args:
        vectors: An array with a vector in each row.

    Examples:
        >>> import numpy as np
        >>> from sstc_bench.features import unit
        >>> unit(np.array([[3.0, 4.0]]))
        array([[0.6, 0.8]])
    """
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)


@dataclass(frozen=True)
class Reader(EncoderSettings):
    """A frozen encoder with its settings, which turns texts into cached vectors.

    It gives one view of a text for each mask of its template. With no template, its one view is the model's sentence
    vector.
    """

    lexical: str = WORDS
    """What the LSA view beside this encoder counts: WORDS or CHARACTERS. The encoder's vectors do not depend on it."""

    @property
    def masks(self) -> int:
        return (self.template or "").count("{mask}")

    @property
    def view_names(self) -> list[str]:
        model = Path(self.encoder).name
        return [f"{model} mask {number + 1}" for number in range(self.masks)] or [model]

    @property
    def source(self) -> str:
        """What gives its vectors: "endpoint", "static" or "transformer". Only the last has layers and token states."""
        if address.is_remote(self.encoder):
            return "endpoint"
        return "static" if pretrained.static_folder(pretrained.locate(self.encoder)) else "transformer"

    def identity(self) -> dict[str, Any]:
        """Return all that decides its vectors, as a run's record states it."""
        settings = {key: value for key, value in asdict(self).items() if key not in ("conventions", "lexical")}
        return {"name": settings.pop("encoder"), "identity": pretrained.identity(self.encoder), **settings}

    def check(self) -> None:
        """Download the encoder if need be, and raise `InputError` if it cannot read texts in this way."""
        if self.source != "transformer":
            if self.template or self.pooling not in (OWN_POOLING, "mean"):
                raise InputError(f"{self.encoder} gives one vector per text. Leave out --template and --pooling.")
            client.check(self.encoder) if self.source == "endpoint" else static.vectors(self, PROBE)
            return
        pretrained.verify("AutoModel", self.encoder)
        own = readout(self)
        if self.prefix is None and not (own.prefix or self.template) and NEEDS_PREFIX.search(Path(self.encoder).name):
            _warn_of_prefix(self.encoder)
        if self.template or own.prefix or any(kind == "Dense" for kind, _ in own.after_pooling):
            from sstc_bench.models.pooling import Pooler
            from sstc_bench.models.tokens import Tokenizer

            Pooler(Tokenizer(self))

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Return a row per text, as the model gives it. The states of several masks stand side by side."""
        if self.source != "transformer":
            usage.note_reader(self)
            pretrained.revision(self.encoder)
            if self.source == "endpoint":
                return remote.vectors(self.encoder, list(map(self.as_sent, texts)))
            return static.vectors(self, texts)
        found = as_matrix(self._cached(texts, None, pooled=True))
        return found[:, : self.masks * found.shape[1] // (self.masks + 1)] if self.masks else found

    def as_sent(self, text: str) -> str:
        """Return a text as an endpoint gets it: cut by characters, since its tokenizer is unknown, and never empty."""
        return (self.prefix or "") + clipped(text, self.max_tokens, self.keep) or "."

    def token_mean(self, texts: Sequence[str]) -> np.ndarray:
        """Return the mean of each text's tokens in a middle layer. The pass that reads the masks gives it too."""
        return as_matrix(self._cached(texts, None, pooled=True))[:, -_width(self.encoder) :]

    def mask_states(self, texts: Sequence[str]) -> np.ndarray:
        """Return the states at the masks, [texts, masks, width]."""
        return self.vectors(texts).reshape(len(texts), self.masks, _width(self.encoder))

    def views(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Return the texts' unit vectors in each view."""
        if not self.masks:
            return [unit(self.vectors(texts))]
        usual = self.mask_states(PROBE).mean(0)  # most of a mask's state is the same for every text
        return [unit(view) for view in (self.mask_states(texts) - usual).swapaxes(0, 1)]

    def token_states(self, texts: Sequence[str], depth: int | None = None) -> list[np.ndarray]:
        """Return each text's memory-mapped [tokens, width] states after `depth` layers, or after all."""
        pretrained.check_has_layers(self.encoder)
        return self._as_states(self.one_pass._cached(texts, depth, pooled=False))

    def merged_states(self, texts: Sequence[str], depth: int, most: int) -> list[np.ndarray]:
        """Return `token_states`, with a longer text's neighbouring tokens merged into about `most` vectors.

        A third of those are the text's first tokens, unmerged, since a text tends to open with its subject.
        """
        from sstc_bench.models.encoder import frozen_encoder

        def compute(missing: list[str]) -> list[bytes]:
            encoder = frozen_encoder(self)
            kept = encoder.tokenizer.opening + most // 3, len(encoder.tokenizer.after)
            return [merge_tokens(each, most, *kept).tobytes() for each in encoder.encode(missing, depth, pooled=False)]

        cache = open_cache(f"merged-{digest(self.cache_name(depth, pooled=False), most)}")
        return self._as_states(cache.get(texts, compute, f"Encoding texts with {Path(self.encoder).name}"))

    def class_scores(self, texts: Sequence[str], descriptions: Sequence[str]) -> list[np.ndarray]:
        """Return, for each view, how well each description fits each text. No text is encoded again.

        A masked language model that was saved without its head cannot score words, and gives zeros.
        """
        if not self.masks:
            return [self.cosines(texts, [ABOUT.format(each) for each in descriptions])]
        from sstc_bench.models.encoder import precision_of
        from sstc_bench.models.mask_head import shared_head

        shape, revision = (len(texts), self.masks, len(descriptions)), pretrained.revision(self.encoder)
        if kind_of(self.encoder) != "masked":
            return list(np.zeros(shape, np.float32).swapaxes(0, 1))

        def compute(missing: list[str]) -> list[bytes]:
            head = shared_head(self.encoder, tuple(descriptions), revision)
            return [row.tobytes() for row in head.scores(self.mask_states(missing))]

        name = digest(VERSION, revision, descriptions, self._reading(), precision_of(self.encoder))
        rows = open_cache(f"masks-{name}").get(texts, compute, "Judging class names", chunk=8192)
        return list(as_matrix(rows).reshape(shape).swapaxes(0, 1))

    def cosines(self, texts: Sequence[str], others: Sequence[str]) -> np.ndarray:
        return unit(self.vectors(texts)) @ unit(self.vectors(others)).T

    def _as_states(self, rows: Sequence[memoryview]) -> list[np.ndarray]:
        from sstc_bench.models.encoder import state_type

        width, kind = _width(self.encoder) if rows else 0, state_type(self.encoder)
        return [np.frombuffer(row, kind).reshape(-1, width) for row in rows]

    def text_digest(self) -> str:
        """Return a digest of the model and of how it reads texts. The revision stands for the encoder's name."""
        return digest(VERSION, pretrained.revision(self.encoder), self._reading())

    def _reading(self) -> tuple[Any, ...]:
        settings = astuple(self)[: len(fields(EncoderSettings))]
        return *settings[1 : -1 if self.conventions else None], *late_steps(self)

    def cache_name(self, depth: int | None = None, pooled: bool = True) -> str:
        """Return a digest of all that decides its vectors on this machine."""
        from sstc_bench.models import encoder, hardware

        usage.note_reader(self)
        if self.source != "transformer":
            return self.text_digest()
        usage.note_precision(precision := encoder.precision_of(self.encoder))
        reading = (*self._reading(), depth, pooled)  # the revision stands for the encoder's name
        return digest(VERSION, pretrained.revision(self.encoder), reading, hardware.device().type, precision)

    def _cache(self, depth: int | None, pooled: bool) -> TextCache:
        return open_cache(f"encoder-{self.cache_name(depth, pooled)}")

    def _cached(self, texts: Sequence[str], depth: int | None, pooled: bool) -> list[memoryview]:
        from sstc_bench.models.encoder import frozen_encoder

        def compute(missing: list[str]) -> list[bytes]:
            encoder = frozen_encoder(self)
            if self.masks and pooled:
                return [row.tobytes() for row in encoder.masks_and_mean(missing)]
            return [array.tobytes() for array in encoder.encode(missing, depth, pooled)]

        return self._cache(depth, pooled).get(texts, compute, f"Encoding texts with {Path(self.encoder).name}")


@functools.cache
def _warn_of_prefix(encoder: str) -> None:
    logger.warning("%s may need a prefix, and its files name none. See its card, and give --prefix.", encoder)


def _width(encoder: str) -> int:
    return _hidden_size(encoder, pretrained.revision(encoder))


@functools.cache
def _hidden_size(encoder: str, _revision: str) -> int:
    return pretrained.load("AutoConfig", encoder).hidden_size
