"""One training step of all of MiniLM's layers on 20 texts, with both kinds of dropout on either side."""

import numpy as np
import torch

from benchmarks.timing import in_turn, ratio
from sstc_bench import load_dataset
from sstc_bench.models import hardware, pretrained
from sstc_bench.profiles import MINILM, get_profile
from sstc_bench.training.profile_networks import build_network

BATCH, TOKENS, ROUNDS = 20, 256, 3


def stepper(parameters, logits_of, **options):
    optimizer = torch.optim.AdamW(parameters, 1e-5, **options)
    labels = torch.arange(BATCH, device=hardware.device()) % 2

    def step(number):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits_of(number), labels).backward()
        optimizer.step()

    return step


def plain(batches, padding):
    tokenizer, encoder = (
        pretrained.load("AutoTokenizer", MINILM),
        pretrained.load("AutoModel", MINILM, dtype=torch.float32),
    )
    head = torch.nn.Sequential(torch.nn.Linear(384, 128), torch.nn.Tanh(), torch.nn.Linear(128, 2))
    both = torch.nn.ModuleList([encoder, head]).to(hardware.device()).train()
    options = {"padding": padding, "truncation": True, "max_length": TOKENS, "return_tensors": "pt"}
    inputs = [tokenizer(texts, **options).to(hardware.device()) for texts in batches]
    return stepper(both.parameters(), lambda number: head(encoder(**inputs[number]).last_hidden_state.mean(1)))


def ours(batches):
    network = build_network(get_profile("paper", MINILM), 2, 0.1, 0.1).train()
    inputs = [network.read(texts) for texts in batches]
    return stepper(network.parameters(), lambda n: network(network.batch(inputs[n], 0, None)).logits, fused=True)


def measure():
    for name, paddings in (("ag_news", ["max_length", "longest"]), ("imdb", ["longest"])):
        texts = load_dataset(name).train.texts
        rows = np.random.default_rng(0).choice(len(texts), (ROUNDS + 1, BATCH), replace=False)
        batches = [[texts[row] for row in batch] for batch in rows]
        tuned, *others = in_turn([ours(batches), *(plain(batches, padding) for padding in paddings)], ROUNDS)
        for padding, taken in zip(paddings, others, strict=True):
            yield ratio(f"{name}, fp32 padded to {TOKENS if padding == 'max_length' else 'the batch'}", taken, tuned)
