"""The language of texts: its code, and how it is detected."""

import functools
import heapq
import importlib.metadata
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sstc_bench.errors import InputError
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, text_key, texts_digest

ENGLISH, MIXED = "en", "mul"
SAMPLED, CHARACTERS = 400, 300
"""How many texts are looked at, and how much of each."""
ODDS = 30
"""A text is foreign if another language is this much likelier than English. A word or a line of code seldom is."""
FOREIGN_SHARE = 0.25
"""From this share of foreign texts on, a multilingual encoder is chosen."""
MAIN_SHARE = 0.7
"""The share of the texts that one language must have for them to count as in it, and not as mixed."""
READ_AS_ENGLISH = (ENGLISH, "pcm", "zxx")
"""Informal English is often taken for Nigerian Pidgin. zxx is numbers, markup and identifiers."""


def language_code(given: str) -> str:
    """Return the ISO 639 code in a tag such as `de` or `pt-BR`."""
    tag = re.fullmatch(r"(english|[a-z]{2,3})([-_][a-z0-9]+)*", given.strip().lower())
    if not tag:
        raise InputError(f"--language is {given!r}. Give a code such as en, de or zh, or {MIXED} for mixed texts.")
    return ENGLISH if tag[1] in ("eng", "english") else tag[1]


def in_words(language: str) -> str:
    return "in several languages" if language == MIXED else f"not English (language: {language})"


def detect_language(texts: Iterable[str]) -> str:
    """Return the code of the texts' language, or MIXED. It is ENGLISH unless many are clearly in another.

    The answer does not depend on the texts' order. It is cached, since the detector takes a second to load.
    """
    starts = {text.strip()[:CHARACTERS] for text in texts}
    sample = heapq.nsmallest(SAMPLED, (text for text in starts if any(map(str.isalpha, text))), key=text_key)
    rule = ODDS, READ_AS_ENGLISH, importlib.metadata.version("py3langid")
    counts = Counter(cache.remember(f"languages-{digest(texts_digest(sample), rule)}", lambda: _of_each(sample)))
    if len(sample) - counts[ENGLISH] < max(1, FOREIGN_SHARE * len(sample)):
        return ENGLISH
    language, count = counts.most_common(1)[0]
    return language if language != ENGLISH and count >= MAIN_SHARE * len(sample) else MIXED


def _of_each(texts: Sequence[str]) -> list[str]:
    languages = []
    for text in texts:
        likelihoods = dict(_identifier().rank(text))
        best = next(iter(likelihoods))
        is_foreign = best not in READ_AS_ENGLISH and likelihoods[best] > ODDS * likelihoods[ENGLISH]
        languages.append(best if is_foreign else ENGLISH)
    return languages


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
