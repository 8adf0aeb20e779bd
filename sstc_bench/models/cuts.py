"""Find out, for a table's notes, how many texts a run's encoders truncated and which prefixes they added."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sstc_bench.models.prompts import clipped
from sstc_bench.models.readers import Reader
from sstc_bench.models.readout import prefix_of
from sstc_bench.models.static import token_ids
from sstc_bench.models.usage import Usage
from sstc_bench.storage.digests import text_key
from sstc_bench.storage.text_cache import cached_vectors

SAMPLED, NOTABLE_SHARE = 1000, 0.1


class Cut(NamedTuple):
    """An encoder, its limit in tokens, and the share of the texts that are longer than that."""

    model: str
    tokens: int
    share: float

    def __str__(self) -> str:
        return f"{self.model} reads {self.tokens:,} tokens of a text, and {self.share:.0%} of the texts are longer"


def _readers(used: Usage, first: Reader) -> list[Reader]:
    """Return the readers that the run used.

    If it loaded the profile's encoder directly, as in `paper`, that is `first`.
    """
    return list(used.readers) or ([first] if first.encoder in used.revisions else [])


def own_prefixes(used: Usage, first: Reader) -> dict[str, str]:
    """Return the prefix that each model put before the texts by its own default, with no --prefix."""
    unasked = (reader for reader in _readers(used, first) if reader.prefix is None and reader.source != "endpoint")
    return {Path(reader.encoder).name: prefix for reader in unasked if (prefix := prefix_of(reader))}


def find_cuts(used: Usage, first: Reader, texts: Sequence[str]) -> list[Cut]:
    """Return a `Cut` for each encoder and limit that truncated a tenth or more of a sample of the texts."""
    sample = sorted(texts, key=text_key)[:SAMPLED]
    cuts = sorted(_measure(reader, sample) for reader in _readers(used, first) if sample)
    # One encoder may read a text twice, in windows and in one pass. The larger share is kept.
    return list({(cut.model, cut.tokens): cut for cut in cuts if cut.share >= NOTABLE_SHARE}.values())


def _measure(reader: Reader, texts: Sequence[str]) -> Cut:
    def compute(missing: list[str]) -> np.ndarray:
        if reader.source == "transformer":
            from sstc_bench.models.tokens import Tokenizer

            tokenizer = Tokenizer(reader)
            return np.array([(is_cut, tokenizer.most_tokens) for is_cut in tokenizer.are_cut(missing)])
        if reader.source == "static":
            return np.array([(len(ids) > reader.max_tokens, reader.max_tokens) for ids in token_ids(reader, missing)])
        return np.array([(clipped(text, reader.max_tokens) != text.strip(), reader.max_tokens) for text in missing])

    share, tokens = cached_vectors(f"cut-{reader.text_digest()}", texts, compute).mean(0)
    return Cut(Path(reader.encoder).name, round(tokens), round(float(share), 3))
