"""WordNet's synonyms, read from its database files."""

import functools
import re
import tarfile
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from sstc_bench.errors import InputError, UnavailableError
from sstc_bench.storage.digests import text_key
from sstc_bench.storage.download import fetch

ADDRESS = "https://wordnetcode.princeton.edu/3.0/WNdb-3.0.tar.gz"
SHA256 = "658b1ba191f5f98c2e9bae3e25c186013158f30ef779f191d2a44e5d25046dc8"
FILES = ("data.adj", "data.adv", "data.noun", "data.verb")
SHARE = 0.3
"""The share of words that are replaced, among those that have a synonym and are not stop words."""
Synonyms = dict[str, list[str]]


def locate(source: str) -> Path:
    """Return the user's folder or archive, or else the download."""
    if source:
        if not (path := Path(source).expanduser()).exists():
            raise InputError(f"There is no WordNet at {source}. Give the folder of data.noun, or WNdb-3.0.tar.gz.")
        return path
    try:
        return fetch(ADDRESS, "wordnet/WNdb-3.0.tar.gz", SHA256)
    except UnavailableError as error:
        raise UnavailableError(f"{error}, or name a copy, as in synonyms:/usr/share/wordnet.") from None


def _database(path: Path) -> list[bytes]:
    if path.is_dir():
        return [file.read_bytes() for name in FILES for file in sorted(path.rglob(name))[:1]]
    with tarfile.open(path) as archive:
        streams = (archive.extractfile(member) for member in archive if PurePosixPath(member.name).name in FILES)
        return [stream.read() for stream in streams if stream]


@functools.lru_cache(maxsize=1)
def read_synonyms(path: Path) -> Synonyms:
    """Read each word's synonyms. A synset's line counts its words in hex, and a number follows each word."""
    found: dict[str, set[str]] = defaultdict(set)
    try:
        for line in b"\n".join(_database(path)).decode("latin-1").splitlines():
            if line[:1].isdigit():  # the licence's lines start with a space
                fields = line.partition("|")[0].lower().split()
                words = {word.partition("(")[0] for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]}
                for word in words:
                    found[word] |= {other.replace("_", " ") for other in words - {word}}
    except (tarfile.TarError, EOFError, OSError, ValueError, IndexError):
        found.clear()
    if not found:
        raise InputError(f"{path} holds no whole WordNet database. Give the folder of data.noun, or WNdb-3.0.tar.gz.")
    return {word: sorted(others) for word, others in sorted(found.items()) if others}


def with_synonyms(text: str, synonyms: Synonyms, seed: int) -> str:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    random = np.random.default_rng([seed, *text_key(text)])

    def swap(match: re.Match[str]) -> str:
        others = None if match[0].lower() in ENGLISH_STOP_WORDS else synonyms.get(match[0].lower())
        return others[random.integers(len(others))] if others and random.random() < SHARE else match[0]

    return re.sub(r"(?<![\w'])[A-Za-z]{3,}(?![\w'])", swap, text)
