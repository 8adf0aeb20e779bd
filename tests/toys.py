"""Data and models small enough to build in a test."""

import json
import re
import shutil
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd

from sstc_bench import load_results
from sstc_bench.plugins.contract import SHARED, TOPICS, toy_texts

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "it", "was", *" ".join([*TOPICS.values(), SHARED]).split()]
SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}


def toy_frame(per_class, seed=0):
    rows = toy_texts(per_class, seed)
    return pd.DataFrame({"text": rows.texts, "label": np.array(list(TOPICS))[rows.labels]})


def noisy_frame(per_class, seed=0):
    """Half of each text is about some other topic, so that methods make mistakes and differ."""
    frame = toy_frame(per_class, seed)
    return frame.assign(text=frame.text + " " + toy_frame(per_class, seed + 100).text)


def save_tokenizer(folder, mask=True):
    from transformers import BertTokenizer

    vocabulary = {word: i for i, word in enumerate(WORDS)}
    BertTokenizer(vocabulary, **({} if mask else {"mask_token": None})).save_pretrained(folder)


def save_weights(model, folder):
    """Save with a fixed version stamp: the samples in formats/ hold a digest of these folders."""
    model.save_pretrained(folder)
    config = Path(folder, "config.json")
    config.write_text(re.sub(r'(?<="transformers_version": ")[^"]*', "5.27.1", config.read_text()))


def save_encoder(folder, family="bert", mask=True, **config):
    """An untrained encoder whose weights are the same under every version of torch."""
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    shape = {"vocab_size": len(WORDS), "pad_token_id": 0, **(config or SIZES)}
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **shape))
    random = np.random.RandomState(0)
    for name, weight in sorted(model.named_parameters()):
        if weight.dim() > 1:
            scale = 1.0 if "word_emb" in name else 0.1
            weight.data = torch.tensor(random.normal(0, scale, weight.shape), dtype=torch.float32)
    save_weights(model, folder)
    save_tokenizer(folder, mask)
    return str(folder)


def save_masked_model(folder):
    """The same with a head that predicts words."""
    import torch
    import transformers

    model, random = transformers.AutoModelForMaskedLM.from_pretrained(save_encoder(folder)), np.random.RandomState(1)
    dense = model.cls.predictions.transform.dense
    dense.weight.data = torch.tensor(random.normal(0, 0.2, dense.weight.shape), dtype=torch.float32)
    save_weights(model, folder)
    return str(folder)


def save_prompted_encoder(folder):
    """The same with prompts, of which it puts one before every text."""
    config = {"prompts": {"usual": "it was ", "query": "today "}, "default_prompt_name": "usual"}
    Path(save_encoder(folder), "config_sentence_transformers.json").write_text(json.dumps(config))
    return str(folder)


def offline(kind, profile):
    """Settings with which a method downloads nothing in `paper`, and takes seconds."""
    small = {"augmenter": "tfidf", "weak_augmenter": "noise", "passes": 2, "dimensions": 8, "filters": 4}
    chosen = (small if profile == "paper" else {}) | {"adapt_steps": 1}
    return {key: value for key, value in chosen.items() if key in kind().settings}


def fitted(method, profile, seed=0, described=None):
    """The method after `fit` on the contract's toy task, and that task."""
    from sstc_bench.plugins.calling import controlled
    from sstc_bench.plugins.contract import toy_task

    with controlled(seed, 1):
        method.adopt(profile).fit(task := replace(toy_task(profile, seed), described=described or {}))
    return method, task


def predictions(method, profile, described=None):
    return fitted(method, profile, 0, described)[0].predict_proba(noisy_frame(4, 7).text.tolist())


def record(method, seed, accuracy, **fields):
    from sstc_bench.runs.record import METRICS, Record

    split = {"labeled": 10, "unlabeled": 90, "dev": 0, "test": 100, "digest": f"split-{seed}"} | fields.pop("split", {})
    usual = {"format_version": 1, "dataset": "toy", "labels": "5", "profile": "quick", "code": "1"}
    metrics = dict.fromkeys(METRICS, accuracy)
    return Record(method=method, seed=seed, split=split, metrics=metrics, **(usual | fields))


PLUGIN = '''
import os
import time
from pathlib import Path

import numpy as np

from sstc_bench import Method


class Mine(Method):
    """Draws each text's scores from the text and the seed."""

    name = "mine"
    shift: int = 0

    def fit(self, task):
        self.classes, self.seed = len(task.classes), task.seed
        {fit}

    def predict_proba(self, texts):
        draws = [np.random.default_rng([self.seed, self.shift, *text.encode()]) for text in texts]
        found = np.array([draw.dirichlet(np.ones(self.classes)) for draw in draws])
        return {answer}
'''


def write_plugin(fit="pass", answer="found", path="mine.py"):
    Path(path).write_text(PLUGIN.format(fit=fit, answer=answer))
    return path


def stored_predictions(folder):
    """By method and seed."""
    runs = load_results(folder)
    return {
        (r.method, r.seed): pd.read_parquet(f"{folder}/runs/{r.id}.parquet").predicted.tolist()
        for r in runs.itertuples()
    }


@contextmanager
def serving(folder):
    """The address of a server on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def snapshot(folder):
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path(folder).glob("runs/*.json")}


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def spoil(folder):
    """A copy of a model whose weights have other names."""
    from safetensors.torch import load_file, save_file

    weights = Path(shutil.copytree(folder, "spoilt"), "model.safetensors")
    save_file({f"wrapper.{name}": each for name, each in load_file(weights).items()}, weights, {"format": "pt"})
    return "./spoilt"


def coded_frame(count, seed=0):
    """Texts about one topic, two or none. `label` lists them."""
    random, topics = np.random.default_rng(seed), {name: words.split() for name, words in TOPICS.items()}
    labels = [[name for name in topics if random.random() < 0.4] for _ in range(count)]
    words = [[word for name in own for word in random.choice(topics[name], 3)] for own in labels]
    texts = [" ".join([*own, *random.choice(WORDS[8:], 1), *random.choice(SHARED.split(), 4)]) for own in words]
    return pd.DataFrame({"text": texts, "label": labels})
