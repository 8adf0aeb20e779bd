"""Count the requests and tokens that a command would send to remote models, before anything is sent."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sstc_bench.method import Method, Task
from sstc_bench.models.endpoint import address, answers, chat, vectors
from sstc_bench.models.prompts import CHARACTERS_PER_TOKEN
from sstc_bench.plugins.calling import controlled
from sstc_bench.runs.job import make_job
from sstc_bench.runs.run import Run


@dataclass
class Cost:
    requests: int = 0
    tokens: int = 0
    cached: int = 0
    """Texts whose answers are stored already."""

    def __bool__(self) -> bool:
        return bool(self.requests or self.cached)

    def __str__(self) -> str:
        cap = address.limit("SSTC_BENCH_MAX_REQUESTS")
        return (
            f"The endpoint would get {self.requests:,} requests of about {self.tokens:,} tokens in all. "
            f"{self.cached:,} answers are cached. The cap is {cap:,} requests (SSTC_BENCH_MAX_REQUESTS)."
        )


def uses_endpoint(method: Method) -> bool:
    return address.PREFIX in str([*method.settings.values(), *method.pretrained_models()])


def cost_of(work: Iterable[tuple[Method, Task, Sequence[str]]]) -> Cost:
    """Count the cost of fitting each method to its task and predicting its texts. A repeated prompt counts once."""
    characters: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)  # by model and batch size, then by key
    for method, task, texts in work:
        with controlled(task.seed, 1):
            prompts = copy.deepcopy(method).prompts(task, texts)
        for name, asked in prompts.items():
            characters[name, 1] |= {chat.key(prompt): len(prompt.with_codes()) for prompt in asked}
        readers = {reader.encoder: reader for reader in task.profile.readers}
        for name in set(filter(address.is_remote, method.pretrained_models())) - set(prompts):
            reader = readers.get(name) or replace(task.profile.reader, encoder=name)
            sent = (
                reader.as_sent(text) for text in (*task.labeled.texts, *task.unlabeled.texts, *task.dev.texts, *texts)
            )
            characters[name, vectors.BATCH] |= {vectors.key(text): len(text) for text in sent}
    cost = Cost()
    for (name, batch), sizes in characters.items():
        stored = answers.stored(name, list(sizes)) if address.is_set() else {}
        cost.requests += -(-(len(sizes) - len(stored)) // batch)
        cost.tokens += sum(size for key, size in sizes.items() if key not in stored) // CHARACTERS_PER_TOKEN
        cost.cached += len(stored)
    return cost


def cost_of_runs(runs: Iterable[Run]) -> Cost:
    jobs = (make_job(run, 1) for run in runs if uses_endpoint(run.method))
    return cost_of((job.method, job.task, job.texts) for job in jobs)
