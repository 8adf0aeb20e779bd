"""Embedding 512 texts, against sentence-transformers at its defaults and in int8, and against the machine's peak."""

import warnings

import numpy as np
import torch

from benchmarks.timing import in_turn, ratio
from sstc_bench import load_dataset
from sstc_bench.profiles import MINILM, get_profile
from sstc_bench.text import hardware, models, sentence
from sstc_bench.text.encoder import frozen_encoder

TEXTS, ROUNDS = 512, 2


def operations(lengths):
    """Two per multiply-add, in the dense layers and in attention."""
    shape, n = models.load("AutoConfig", MINILM), np.array(lengths, float)
    dense = 4 * shape.hidden_size**2 + 2 * shape.hidden_size * shape.intermediate_size
    return 2 * shape.num_hidden_layers * (n * dense + 2 * n**2 * shape.hidden_size).sum()


def peak():
    """Operations per second of a large matrix product, through the encoder's own kernel or torch's, if faster."""
    from sstc_bench.text.bert import Dense

    layer = Dense(torch.nn.Linear(2048, 2048)).to(hardware.device(), hardware.dtype()).requires_grad_(False)
    x = torch.randn_like(layer.weight)
    return 2 * 2048**3 / min(in_turn([lambda _: layer(x), lambda _: x @ x], 5))


def least_cosine(first, second):
    return torch.cosine_similarity(torch.tensor(first), torch.tensor(second)).min().item()


def measure():
    profile, every = get_profile("quick"), load_dataset("ag_news").train.texts
    texts, encoder, library = every[:: len(every) // TEXTS][:TEXTS], frozen_encoder(profile), sentence.load(MINILM)
    library.max_seq_length = profile.max_tokens
    ways = {"ours": lambda some: np.concatenate(encoder.encode(some)), "plain": library.encode}
    if hardware.device().type == "cpu":
        with warnings.catch_warnings(action="ignore"):
            ways["int8"] = torch.ao.quantization.quantize_dynamic(library, {torch.nn.Linear}).encode
    found = {}
    works = [lambda n, way=way: found.update({way: ways[way](texts if n else texts[:32])}) for way in ways]
    taken = dict(zip(ways, in_turn(works, ROUNDS), strict=True))
    for way in [way for way in ways if way != "plain"]:
        cosine = least_cosine(found[way], found["plain"])
        yield f"{way}: {taken['plain'] / taken[way]:.2f}x the library's speed, least cosine {cosine:.5f}"
    yield ratio("SentenceTransformer.encode", taken["plain"], taken["ours"])
    rate, most = operations([len(ids) for ids in encoder.tokenizer(texts)]) / taken["ours"], peak()
    yield f"{rate / 1e9:.0f} of a peak of {most / 1e9:.0f} GFLOP/s, {rate / most:.0%}"
