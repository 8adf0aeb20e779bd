"""Ask a chat model behind the endpoint for a text's class."""

import json
import re
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from sstc_bench.models import usage
from sstc_bench.models.address import PREFIX, revision
from sstc_bench.models.endpoint.answers import Answer, answered
from sstc_bench.models.endpoint.client import RefusedError, TooLongError, client, explained
from sstc_bench.models.prompts import CHARACTERS_PER_TOKEN, MOST_LETTERS, Prompt
from sstc_bench.storage.digests import digest

VERSION = 1
REPLY_TOKENS, THINKING_TOKENS = 16, 4096
DOUBT = 0.05
"""What the other classes share of an answer that comes without probabilities."""
FILTERED = re.compile(r"content.?(filter|policy|management)", re.I)
_accepted: dict[str, dict[str, Any]] = {}
"""For each model, the options that its server has not refused."""


def key(prompt: Prompt) -> str:
    return digest(VERSION, astuple(prompt))


def chat_scores(name: str, prompts: Sequence[Prompt]) -> np.ndarray:
    """Return [prompts, classes] log probabilities. The row of a refusal, or of an unusable answer, is NaN."""
    keys = list(map(key, prompts))
    found = answered(name, dict(zip(keys, prompts, strict=True)), lambda batch: [_ask(name, *batch)])
    scores = np.array(
        [read_reply(prompt, *json.loads(found[k].value)) for k, prompt in zip(keys, prompts, strict=True)]
    )
    usage.note_answers(name, {k: (found[k].tokens, not np.isnan(row[0])) for k, row in zip(keys, scores, strict=True)})
    return scores


def _ask(name: str, prompt: Prompt) -> Answer:
    """Return the reply, and its first token's likeliest alternatives. Options that the server refuses are dropped."""
    usual = {"temperature": 0, "max_tokens": REPLY_TOKENS, "logprobs": True, "top_logprobs": MOST_LETTERS}
    endpoint, spent = client(), 0
    options = _accepted.get(revision(name), usual)
    while True:
        message = {"role": "user", "content": prompt.with_codes()}
        try:
            with explained(name):
                reply = endpoint.chat.completions.create(model=name.removeprefix(PREFIX), messages=[message], **options)
                choice = reply.choices[0] if len(reply.choices) else None
                said, tokens = (
                    (choice and choice.message.content) or "",
                    choice and choice.logprobs and choice.logprobs.content,
                )
                likeliest = [(each.token, each.logprob) for each in (tokens[0].top_logprobs or [])] if tokens else []
        except TooLongError:
            if not (shorter := prompt.shorter()):
                return Answer(json.dumps(["", []]).encode(), spent)
            prompt = shorter
            continue
        except RefusedError as error:
            if FILTERED.search(str(error)):
                return Answer(json.dumps(["", []]).encode(), spent)
            if (fewer := _without_refused(options, str(error))) == options:
                raise
            options = _accepted[revision(name)] = fewer
            continue
        spent += getattr(reply.usage, "total_tokens", None) or len(message["content"]) // CHARACTERS_PER_TOKEN
        is_thinking = choice and choice.finish_reason == "length" and not _without_thoughts(said)
        if not is_thinking or REPLY_TOKENS not in options.values():
            return Answer(json.dumps([said, likeliest]).encode(), spent)
        options = {option: THINKING_TOKENS if value == REPLY_TOKENS else value for option, value in options.items()}
        _accepted[revision(name)] = options


def _without_refused(options: dict[str, Any], complaint: str) -> dict[str, Any]:
    if "max_completion_tokens" in complaint and "max_tokens" in options:
        return {"max_completion_tokens" if option == "max_tokens" else option: each for option, each in options.items()}
    refused = ["logprobs", "top_logprobs"] * ("logprob" in complaint) + ["temperature"] * ("temperature" in complaint)
    return {option: value for option, value in options.items() if option not in refused}


def _without_thoughts(said: str) -> str:
    return re.sub(r"<think>.*?(</think>|$)", "", said, flags=re.DOTALL).strip()


def chosen(prompt: Prompt, said: str) -> int | None:
    """Return the option that a reply names, by its code or in words. "I cannot" and "A or B" name none."""
    said = re.sub(r"^\W*(the )?(correct )?(answer|option)( is)?\b", "", _without_thoughts(said), flags=re.I)
    said = re.sub(r"^\W+|\W+$", "", said)
    names = [re.sub(r"^\W+|\W+$", "", option).casefold() for option in prompt.options]
    code, rest = re.findall(r"(?s)^(\w*)(.*)", said)[0]
    if code.upper() in prompt.codes:
        option = prompt.codes.index(code.upper())
        if not rest or re.match(r"\**[.):\n]", rest) or re.sub(r"^\W+", "", rest).casefold() == names[option]:
            return option
    return names.index(said.casefold()) if said and names.count(said.casefold()) == 1 else None


def read_reply(prompt: Prompt, said: str, likeliest: Sequence[tuple[str, float]]) -> np.ndarray:
    """Return each option's log probability: from the first token's alternatives if that was the answer."""
    classes = len(prompt.options)
    if (option := chosen(prompt, said)) is None:
        return np.full(classes, np.nan)
    found = np.zeros(classes)
    for token, log_p in likeliest if classes <= MOST_LETTERS else []:
        if token.strip() in prompt.codes:
            found[prompt.codes.index(token.strip())] += np.exp(log_p)
    if found[option] < max(found.max(), 0.01) or not said.strip().startswith(prompt.codes[option]):
        found = np.where(np.arange(classes) == option, 1 - DOUBT, DOUBT / (classes - 1))
    found = np.maximum(found, 1e-6) * (1 + 1e-6 * (np.arange(classes) == option))  # the reply breaks a tie
    return np.log(found / found.sum())
