"""How many texts are longer than what an encoder reads of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sstc_bench.models.readers import Reader
from sstc_bench.models.usage import Usage
from sstc_bench.storage.digests import text_key
from sstc_bench.storage.text_cache import cached_vectors

SAMPLED, NOTABLE_SHARE = 1000, 0.1


class Cut(NamedTuple):
    model: str
    tokens: int
    share: float

    def __str__(self) -> str:
        return f"{self.model} reads {self.tokens:,} tokens of a text, which cuts {self.share:.0%} of the texts"


def find_cuts(used: Usage, first: Reader, texts: Sequence[str]) -> list[Cut]:
    """Return the readers that were used and cut a tenth or more of a sample of the texts.

    A method that loaded the profile's encoder and used no reader, as in `paper`, read as the `first` one does.
    """
    readers = list(used.readers) or ([first] if first.encoder in used.revisions else [])
    cuts = {_measure(reader, sorted(texts, key=text_key)[:SAMPLED]) for reader in readers if texts}
    return sorted(cut for cut in cuts if cut.share >= NOTABLE_SHARE)


def _measure(reader: Reader, texts: Sequence[str]) -> Cut:
    def compute(missing: list[str]) -> np.ndarray:
        from sstc_bench.models.tokens import Tokenizer

        tokenizer = Tokenizer(reader)
        return np.array([(is_cut, tokenizer.most_tokens) for is_cut in tokenizer.are_cut(missing)])

    share, tokens = cached_vectors(f"cut-{reader.text_digest()}", texts, compute).mean(0)
    return Cut(Path(reader.encoder).name, round(tokens), round(float(share), 3))
