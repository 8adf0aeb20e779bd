"""A vector for each word: from a GloVe file or, as a stand-in, from the encoder's table of word pieces."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from sstc_bench.errors import InputError, UnavailableError
from sstc_bench.models import pretrained
from sstc_bench.profiles import Profile
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, file_digest
from sstc_bench.storage.download import fetch

GLOVE = "glove"
ADDRESS = "https://nlp.stanford.edu/data/glove.6B.zip"
SHA256 = "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb"
REMEDY = "Give a text file with a word and its numbers on each line, or a zip of such files"


def describe(source: str, profile: Profile) -> str:
    if source:
        return "GloVe 6B" if source == GLOVE else Path(source).name
    return f"the word pieces of {profile.encoder}, a stand-in for GloVe"


def identity(source: str) -> str:
    """Return the digest of a user's file. The download is pinned, and the encoder has a revision."""
    if source in ("", GLOVE):
        return source
    status = (path := locate(source).resolve()).stat()
    return cache.remember(f"file-{digest(str(path), status.st_mtime_ns, status.st_size)}", lambda: file_digest(path))


def locate(source: str) -> Path:
    if source == GLOVE:
        try:
            return fetch(ADDRESS, "glove/glove.6B.zip", SHA256)
        except UnavailableError as error:
            raise UnavailableError(f"{error}, or give the path of a GloVe file as the setting vectors.") from None
    if not (path := Path(source).expanduser()).is_file():
        raise InputError(f"There is no file {source}. {REMEDY}, or the word {GLOVE}.")
    return path


def word_vectors(words: Sequence[str], source: str, profile: Profile, width: int) -> np.ndarray:
    """Return the words' vectors, [words, width], reduced by PCA and scaled to a mean square of 1.

    An unknown word gets zeros.
    """

    def build() -> np.ndarray:
        table = _from_file(words, locate(source)) if source else _from_encoder(words, profile.encoder)
        known = table.any(1)
        table[known] -= table[known].mean(0) if known.any() else 0
        turned = table @ np.linalg.eigh(table.T @ table)[1][:, ::-1][:, :width]
        return np.pad(turned / (turned.std() + 1e-9), ((0, 0), (0, width - turned.shape[1])))

    origin = identity(source) or pretrained.revision(profile.encoder)
    return cache.remember(f"words-{digest(origin, list(words), width)}", build)


def _from_encoder(words: Sequence[str], encoder: str) -> np.ndarray:
    table = pretrained.load("AutoModel", encoder).get_input_embeddings().weight.detach()
    pieces = pretrained.load("AutoTokenizer", encoder)([f" {word}" for word in words], add_special_tokens=False)
    return np.stack([table[ids or [0]].mean(0).numpy() for ids in pieces["input_ids"]])


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """Open the file or, of a zip, the largest member, which has the most dimensions."""
    if not zipfile.is_zipfile(path):
        with path.open("rb") as stream:
            yield stream
        return
    with zipfile.ZipFile(path) as archive, archive.open(max(archive.infolist(), key=lambda m: m.file_size)) as stream:
        yield stream


def _from_file(words: Sequence[str], path: Path) -> np.ndarray:
    wanted, found = set(words), dict[str, np.ndarray]()
    try:
        with _opened(path) as stream:
            for line in io.TextIOWrapper(stream, "utf-8-sig"):
                word, *rest = line.split(maxsplit=1) or [""]
                if word in wanted and word not in found and len(numbers := "".join(rest).split()) > 1:
                    found[word] = np.array(numbers, np.float32)  # word2vec's header has one number, and is passed over
    except (ValueError, zipfile.BadZipFile):
        raise InputError(f"{path} is not a file of word vectors in UTF-8. {REMEDY}.") from None
    widths = {len(vector) for vector in found.values()}
    if len(widths) != 1 or not all(np.isfinite(vector).all() for vector in found.values()):
        problem = "has vectors that are cut short or not finite" if widths else "has none of the texts' words"
        raise InputError(f"{path} {problem}. {REMEDY}.")
    blank = np.zeros(min(widths), np.float32)
    return np.stack([found.get(word, blank) for word in words])
