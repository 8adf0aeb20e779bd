"""Texts as vectors from the endpoint."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from sstc_bench.errors import UnavailableError
from sstc_bench.models import usage
from sstc_bench.models.endpoint.address import PREFIX
from sstc_bench.models.endpoint.answers import Answer, answered
from sstc_bench.models.endpoint.client import TooLongError, request
from sstc_bench.models.prompts import CHARACTERS_PER_TOKEN
from sstc_bench.storage.digests import digest

BATCH, SHORTEST = 64, 16


def key(sent: str) -> str:
    return digest("vector", sent)


def vectors(name: str, sent: Sequence[str]) -> np.ndarray:
    keys = list(map(key, sent))

    def check_width(answers: Iterable[Answer]) -> None:
        if len({len(answer.value) for answer in answers}) > 1:
            raise UnavailableError(f"{name} now gives vectors of another width. Give the new model a name of its own.")

    found = answered(name, dict(zip(keys, sent, strict=True)), lambda batch: _ask(name, batch), BATCH, check_width)
    check_width(found.values())
    usage.note_answers(name, {each: (answer.tokens, True) for each, answer in found.items()})
    return np.array([np.frombuffer(found[each].value, np.float32) for each in keys]).reshape(
        len(keys), -1 if keys else 0
    )


def _ask(name: str, texts: list[str]) -> list[Answer]:
    """Ask for a batch of vectors. A batch that is too long is split in two, and a single text is cut in half."""
    model = name.removeprefix(PREFIX)
    try:
        return request(name, lambda client: _read(client.embeddings.create(model=model, input=texts), texts))
    except TooLongError:
        if len(texts) > 1:
            return _ask(name, texts[: len(texts) // 2]) + _ask(name, texts[len(texts) // 2 :])
        if len(texts[0]) < SHORTEST:
            raise UnavailableError(f"{name} finds even a few words too long. Check the server.") from None
        return [_ask(name, [texts[0][: len(texts[0]) // 2]])[0]._replace(is_shortened=True)]


def _read(reply: Any, texts: list[str]) -> list[Answer]:
    """Take each text's vector from a reply. A malformed one raises."""
    items = sorted(reply.data, key=lambda each: each.index or 0)  # Gemini leaves out an index of 0
    rows = np.array([each.embedding for each in items], np.float32)
    if rows.ndim != 2 or len(rows) != len(texts) or not rows.size or not np.isfinite(rows).all():
        raise ValueError("not one vector for each text")
    characters = sum(map(len, texts))
    tokens = getattr(reply.usage, "prompt_tokens", None) or characters / CHARACTERS_PER_TOKEN
    return [
        Answer(row.tobytes(), round(tokens * len(text) / characters)) for row, text in zip(rows, texts, strict=True)
    ]
