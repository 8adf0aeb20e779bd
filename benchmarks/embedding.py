"""Embedding AG News texts, against sentence-transformers on torch and on ONNX.

For the second, set ONNX_PYTHON to a Python that has `sentence-transformers[onnx]`.
"""

import contextlib
import functools
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from benchmarks.timing import in_turn, ratio
from sstc_bench import load_dataset
from sstc_bench.models import hardware, pretrained
from sstc_bench.models.encoder import FrozenEncoder
from sstc_bench.models.precision import forcing
from sstc_bench.profiles import MINILM, get_profile

TEXTS = {MINILM: 384, "sentence-transformers/all-mpnet-base-v2": 96}
ROUNDS = 3


def ours(profile, precision):
    with forcing(precision):
        encoder = FrozenEncoder(profile.reader)

    def encode(texts):
        with forcing(precision):
            return np.concatenate(encoder.encode(texts))

    return encode


@contextlib.contextmanager
def onnx_back_end(profile):
    """The library's own export, as it is and with its dynamic int8 for AVX2."""
    if not (python := os.environ.get("ONNX_PYTHON")):
        yield {}
        return
    words = [python, "-I", Path(__file__).with_name("onnx_rival.py"), pretrained.locate(profile.encoder)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rival:

        def encode(precision, texts):
            print(json.dumps([precision, profile.max_tokens, texts]), file=rival.stdin, flush=True)
            return np.array(json.loads(rival.stdout.readline()), np.float32)

        yield {f"ONNX {precision}": functools.partial(encode, precision) for precision in ("fp32", "int8")}


def compare(profile, rivals, texts):
    name, library = profile.encoder, SentenceTransformer(profile.encoder, device=hardware.device().type)
    library.max_seq_length = profile.max_tokens
    ways = {"torch fp32": library.encode, **rivals}
    ways |= {precision: ours(profile, precision) for precision in {hardware.precision(), "fp32"}}
    found = {}
    works = [lambda n, way=way: found.update({way: ways[way](texts if n else texts[:32])}) for way in ways]
    taken = dict(zip(ways, in_turn(works, ROUNDS), strict=True))
    for theirs, own in (
        ("torch fp32", hardware.precision()),
        ("torch fp32", "fp32"),
        ("ONNX fp32", "fp32"),
        ("ONNX int8", "int8"),
    ):
        if theirs in taken and own in taken:
            yield ratio(f"{name}, their {theirs} and our {own}", taken[theirs], taken[own])
    for way in [way for way in ways if way != "torch fp32"]:
        cosines = torch.cosine_similarity(torch.tensor(found[way]), torch.tensor(found["torch fp32"]))
        yield f"{name}, {way}: cosine to their torch fp32 is {cosines.mean():.4f}, and at least {cosines.min():.4f}"


def measure():
    every = load_dataset("ag_news").train.texts
    for name, count in TEXTS.items():
        with onnx_back_end(profile := get_profile("quick", name)) as rivals:
            yield from compare(profile, rivals, every[:: len(every) // count][:count])
