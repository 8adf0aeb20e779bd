"""Ask a chat model behind the endpoint for a text's class."""

import json
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

import numpy as np

from sstc_bench.errors import UnavailableError
from sstc_bench.models import usage
from sstc_bench.models.endpoint.address import PREFIX, revision
from sstc_bench.models.endpoint.answers import Answer, answered
from sstc_bench.models.endpoint.client import (
    FILTERED,
    MALFORMED_RETRIES,
    FilteredError,
    RefusedError,
    TooLongError,
    request,
)
from sstc_bench.models.endpoint.replies import THOUGHTS_END, chosen, read_reply, without_thoughts
from sstc_bench.models.prompts import CHARACTERS_PER_TOKEN, MOST_LETTERS, Prompt
from sstc_bench.storage.digests import digest

VERSION = 1
READING_VERSION = 2
"""Raise it when replies are asked for or read differently. Runs are then done again, from the stored answers."""
REPLY_TOKENS, THINKING_TOKENS, FEWEST_THINKING_TOKENS = 16, 4096, 128
SMALLEST_CONTEXT = 250
"""A prompt is taken to be truncated only if the server read at least this many tokens.

A lower count means something else, such as the tokens that were not in the server's cache.
"""
UNFINISHED = re.compile(r"could not finish|output limit was reached")


@dataclass(frozen=True)
class Options:
    """What a request asks for besides the prompt. Servers differ in what they accept."""

    budget: int = REPLY_TOKENS
    budget_name: str = "max_tokens"
    alternatives: int = MOST_LETTERS
    sets_temperature: bool = True

    def as_sent(self) -> dict[str, Any]:
        logprobs = {"logprobs": True, "top_logprobs": self.alternatives} if self.alternatives else {}
        return {self.budget_name: self.budget, **logprobs, **({"temperature": 0} if self.sets_temperature else {})}

    def with_less_room(self) -> Self:
        return replace(self, budget=self.budget * 3 // 4)

    def after(self, complaint: str) -> Self:
        """Return the options, changed to avoid what a server's error message complained of."""
        if "max_completion_tokens" in complaint and self.budget_name == "max_tokens":
            return replace(self, budget_name="max_completion_tokens")
        if "logprob" in complaint and self.alternatives:
            numbers = map(int, re.findall(r"(?<![\w.-])\d+(?![\w-]|\.\d)", complaint))  # such as "at most 5"
            return replace(self, alternatives=max((n for n in numbers if n < self.alternatives), default=0))
        if self.budget_name in complaint and self.budget > FEWEST_THINKING_TOKENS:
            return self.with_less_room()
        return replace(self, sets_temperature=False) if "temperature" in complaint else self


@dataclass(frozen=True)
class Reply:
    said: str
    finish_reason: str
    likeliest: list[tuple[str, float]] = field(default_factory=list)
    """The likeliest first tokens, each with its log probability."""
    prompt_tokens: int = 0
    tokens: int = 0

    @property
    def is_empty(self) -> bool:
        """Whether the reply says nothing, although no content filter blocked it."""
        return not (without_thoughts(self.said) or FILTERED.search(self.finish_reason))


_accepted: dict[str, Options] = {}
"""For each model, the options that last gave an answer."""


def key(prompt: Prompt) -> str:
    return digest(VERSION, astuple(prompt))


def chat_scores(name: str, prompts: Sequence[Prompt]) -> np.ndarray:
    """Return [prompts, classes] log probabilities. The row of a refusal, or of an unusable answer, is NaN."""
    keys = list(map(key, prompts))
    found = answered(name, dict(zip(keys, prompts, strict=True)), lambda batch: [_ask(name, *batch)])
    replies = [json.loads(found[each].value) for each in keys]
    scores = np.array([read_reply(prompt, *reply[:2]) for prompt, reply in zip(prompts, replies, strict=True)])
    usable = [not np.isnan(row[0]) for row in scores]
    example = next((without_thoughts(reply[0]) for reply, ok in zip(replies, usable, strict=True) if not ok), "")
    usage.note_answers(name, {each: (found[each].tokens, ok) for each, ok in zip(keys, usable, strict=True)}, example)
    return scores


def _ask(name: str, whole: Prompt) -> Answer:
    """Ask until the server accepts the options, the prompt fits, and the model has had room to think."""
    prompt, options, spent = whole, _accepted.get(revision(name), Options()), 0
    # `options.budget` is lowered while the prompt and the model's reasoning do not both fit.
    budget = options.budget
    thinks, empties = budget > REPLY_TOKENS, 0
    while True:
        try:
            reply = _send(name, prompt, options)
            spent += reply.tokens
            if _was_cut(prompt.with_codes(), reply.prompt_tokens):
                prompt = _shorter(name, prompt)
                continue
        except TooLongError:
            if options.budget > FEWEST_THINKING_TOKENS:
                options = options.with_less_room()
            else:
                prompt, options = _shorter(name, prompt), replace(options, budget=budget)
            continue
        except RefusedError as error:
            if (fewer := options.after(error.complaint)) == options:
                raise
            options = fewer
            continue
        is_unfinished = reply.finish_reason == "length" and chosen(prompt, reply.said) is None
        thinks |= bool(THOUGHTS_END.search(reply.said)) or (is_unfinished and reply.is_empty)
        if is_unfinished and budget == REPLY_TOKENS:
            options = replace(options, budget=(budget := THINKING_TOKENS))
        elif is_unfinished and options.budget < budget and prompt.examples:
            prompt, options = _shorter(name, prompt), replace(options, budget=budget)
        elif is_unfinished or not reply.is_empty or (empties := empties + 1) > MALFORMED_RETRIES:
            break
    _accepted[revision(name)] = replace(options, budget=budget if thinks else REPLY_TOKENS)
    value = json.dumps([reply.said, reply.likeliest, reply.finish_reason]).encode()
    return Answer(value, spent, is_shortened=prompt != whole, is_failure=is_unfinished or reply.is_empty)


def _shorter(name: str, prompt: Prompt) -> Prompt:
    if shorter := prompt.shorter():
        return shorter
    raise UnavailableError(
        f"The context of {name} is too small for the list of classes and a short text. Shorten the classes' "
        "descriptions, or give the server a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
    )


def _was_cut(written: str, tokens_read: int) -> bool:
    """Return whether a server silently truncated the prompt. Ollama drops its start, which lists the classes.

    Each word and each run of punctuation takes at least about one token, so a much lower count shows a cut. Less
    evidence is needed if the count is a power of two, as a full context's is.
    """
    if tokens_read < SMALLEST_CONTEXT:
        return False
    fills_context = abs(tokens_read - 2 ** round(np.log2(tokens_read))) <= 4
    if fills_context and len(written) > CHARACTERS_PER_TOKEN * tokens_read:
        return True
    return tokens_read < 0.75 * len(re.findall(r"\w+|[^\w\s]+", written))


def _send(name: str, prompt: Prompt, options: Options) -> Reply:
    written = prompt.with_codes()
    body = {"model": name.removeprefix(PREFIX), "messages": [{"role": "user", "content": written}], **options.as_sent()}
    try:
        return request(name, lambda client: _read(client.chat.completions.create(**body), written))
    except FilteredError:
        return Reply("", "content_filter")
    except RefusedError as error:
        if UNFINISHED.search(error.complaint):  # OpenAI's answer to hidden thoughts that outrun the budget
            return Reply("", "length")
        raise


def _read(completion: Any, written: str) -> Reply:
    """Take what we need from a completion. A malformed one raises."""
    choice = completion.choices[0]
    message, reason = choice.message, choice.finish_reason or "stop"
    if FILTERED.search(reason) and not getattr(message, "content", None):
        return Reply("", reason)
    said = message.refusal or message.content
    if isinstance(said, list):  # Mistral's thinking models answer in parts
        said = "".join(part["text"] for part in said if part["type"] == "text")
    if reason in ("error", "abort") or not (isinstance(said, str) or reason == "length"):
        raise ValueError("no answer")
    said, first = said or "", ((choice.logprobs and choice.logprobs.content) or [None])[0]
    is_answer = first and said.strip().startswith(first.token.strip())  # and not the start of hidden thoughts
    likeliest = [(str(each.token), float(each.logprob)) for each in first.top_logprobs or []] if is_answer else []
    counts = completion.usage
    tokens = getattr(counts, "total_tokens", None) or len(written) // CHARACTERS_PER_TOKEN
    return Reply(said, reason, likeliest, int(getattr(counts, "prompt_tokens", None) or 0), int(tokens))
