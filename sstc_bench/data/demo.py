"""The data set that needs no download: SciPy's docstrings, each labelled by its subpackage."""

import importlib
import inspect
import re
import warnings
from dataclasses import replace

import scipy

from sstc_bench.data.corpus import Corpus, Rows, encode
from sstc_bench.language import ENGLISH
from sstc_bench.storage.digests import text_key

SUBPACKAGES = "fft integrate interpolate linalg ndimage optimize signal sparse special stats"
TEST_EVERY = 3
# SciPy writes these at import, differently in each process: a random sample, and a set in the order of its hashes.
VARYING = re.compile(r"array\([^()]*\)\s+# may vary|argument\(s\)\s+``\{[^{}]*\}``")


def load_demo() -> Corpus:
    train, test = Rows([], []), Rows([], [])
    seen: set[str] = set()
    for name in SUBPACKAGES.split():
        texts = sorted(set(_docstrings(name)) - seen, key=text_key)
        seen.update(texts)
        for i, text in enumerate(texts):
            rows = test if i % TEST_EVERY == 0 else train
            rows.texts.append(text)
            rows.labels.append(name)
    caveat = f"The demo's texts are the docstrings of SciPy {scipy.__version__}; another release gives other scores."
    return replace(encode(train, test, "demo"), default_labels="5", caveats=[caveat], source="demo", language=ENGLISH)


def _docstrings(subpackage: str) -> list[str]:
    module = importlib.import_module(f"scipy.{subpackage}")
    with warnings.catch_warnings(action="ignore"):  # some public names are deprecated
        members = [getattr(module, name, None) for name in module.__all__]
    documents = [inspect.cleandoc(member.__doc__ or "") for member in members if callable(member)]
    own_name = re.compile(rf"(scipy\.)?{subpackage}\.?", re.IGNORECASE)
    return [" ".join(own_name.sub(" ", VARYING.sub(" ", document)).split()) for document in documents if document]
