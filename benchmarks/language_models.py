"""Asking many questions at once: a mock endpoint that takes 100 ms a request, and a local chat model."""

import os
import tempfile
from unittest import mock

import torch

from benchmarks.mock_endpoint import Endpoint, serving
from benchmarks.timing import ratio, seconds
from sstc_bench import load_dataset
from sstc_bench.features import ABOUT, make_prompts, name_scores
from sstc_bench.models import continuations
from sstc_bench.models.judges import Judge
from sstc_bench.profiles import get_profile

CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"


def asking(corpus, **variables):
    with serving(Endpoint(seconds=0.1)) as endpoint, tempfile.TemporaryDirectory() as cache:
        variables |= {"SSTC_BENCH_ENDPOINT": endpoint.address, "SSTC_BENCH_CACHE": cache}
        with mock.patch.dict(os.environ, variables):
            name_scores(["imports"], corpus.descriptions, ABOUT, "api:mock", get_profile())
            texts = corpus.train.texts[:200]
            return seconds(lambda: name_scores(texts, corpus.descriptions, ABOUT, "api:mock", get_profile()))


def measure():
    corpus = load_dataset("ag_news_small")
    yield ratio("one request at a time", asking(corpus, SSTC_BENCH_CONCURRENCY="1"), asking(corpus))

    judge, prompts = (
        Judge(CHAT, "causal", 128),
        make_prompts(corpus.train.texts[:16], corpus.descriptions, ABOUT, get_profile()),
    )
    judge.scores(prompts[:1])
    ours = seconds(lambda: judge.scores(prompts))
    with mock.patch.object(continuations, "in_trees", continuations.one_by_one), torch.no_grad():
        plain = seconds(lambda: judge.scores(prompts, is_framed=False))
    yield ratio("a pass for each text and class, on a shorter prompt", plain, ours)
