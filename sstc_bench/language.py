"""The language of texts: its code, and how it is detected."""

import functools
import heapq
import importlib.metadata
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from sstc_bench.errors import InputError
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, text_key, texts_digest

ENGLISH, MIXED = "en", "mul"
SAMPLED, CHARACTERS = 400, 300
"""Detection looks at this many texts, and at this many characters of each."""
ODDS = 30
"""A text is foreign if another language is this many times likelier than English.

A lone word or a line of code seldom reaches that.
"""
FOREIGN_SHARE = 0.25
"""If at least this share of the texts is foreign, a multilingual encoder is chosen."""
MAIN_SHARE = 0.7
"""Texts count as mixed unless one language has this share of those whose language is clear."""
READ_AS_ENGLISH = (ENGLISH, "pcm", "zxx")
"""The detector's codes that count as English.

It often takes informal English for Nigerian Pidgin (pcm), and it gives zxx to numbers, markup and identifiers.
"""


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
    verdicts = cache.remember(f"language-{digest(texts_digest(sample), rule)}", lambda: list(map(_judge, sample)))
    foreign = Counter(language for language in verdicts if language not in (ENGLISH, None))
    if foreign.total() < max(1, FOREIGN_SHARE * len(sample)):
        return ENGLISH
    language, count = foreign.most_common(1)[0]
    return str(language) if count >= MAIN_SHARE * (foreign.total() + verdicts.count(ENGLISH)) else MIXED


def _judge(text: str) -> str | None:
    """Return a text's language, or None if it is neither English nor clearly another."""
    likelihoods = dict(_identifier().rank(text))
    best = next(iter(likelihoods))
    if best in READ_AS_ENGLISH:
        return ENGLISH
    return best if likelihoods[best] > ODDS * likelihoods[ENGLISH] else None


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
