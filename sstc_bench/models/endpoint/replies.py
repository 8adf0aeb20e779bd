"""Read a chat model's reply: the class that it names, and how sure it is."""

import json
import re
from collections.abc import Sequence

import numpy as np

from sstc_bench.models.prompts import MOST_LETTERS, Prompt

DOUBT = 0.05
"""The probability that the other classes share, when a reply names a class and gives no probabilities."""
THOUGHTS_START = re.compile(r"<(think|thinking|thought|reasoning)>|\[THINK\]|<\|channel\|>analysis")
THOUGHTS_END = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<\|channel\|>final<\|message\|>")
LEAD_IN = re.compile(r"^\W*(the )?(correct |final )?(answer|option|boxed)( is)?\b(\W*boxed\b)?", re.IGNORECASE)
SHORT_REPLY = 20


def without_thoughts(said: str) -> str:
    """Return a reply without the model's reasoning.

    The opening tag may be in the server's template, and not in the reply.
    """
    return THOUGHTS_START.split(THOUGHTS_END.split(said)[-1])[0].strip()


def chosen(prompt: Prompt, said: str) -> int | None:
    """Return the option that a reply names, at its start or as "Answer: B" on its last line.

    "I cannot" and "A or B" name none.
    """
    said = without_thoughts(said)
    option, last_line = _named(prompt, said), said.rpartition("\n")[2]
    return _named(prompt, last_line) if option is None and LEAD_IN.match(last_line) else option


def _named(prompt: Prompt, said: str) -> int | None:
    said = re.sub(r"^\W+|\W+$", "", LEAD_IN.sub("", said))
    names = [re.sub(r"^\W+|\W+$", "", option).casefold() for option in prompt.options]
    code, rest = re.findall(r"(?s)^(\w*)(.*)", said)[0]
    if code.upper() in prompt.codes:
        option = prompt.codes.index(code.upper())
        if not rest or re.match(r"\**[.):\n]", rest) or re.sub(r"^\W+", "", rest).casefold() == names[option]:
            return option
    return names.index(said.casefold()) if said and names.count(said.casefold()) == 1 else None


def read_reply(prompt: Prompt, said: str, likeliest: Sequence[tuple[str, float]]) -> np.ndarray:
    """Return each option's log probability.

    They come from the likeliest first tokens, if the first token is the answer.
    """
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


def is_doubtful(stored: bytes) -> bool:
    """Return whether a stored answer may be a failure, and must be asked for again.

    Replies that were stored without their finish reason include blanks for errors, and thoughts that were cut off.
    """
    if not (stored.startswith(b'["') and stored.endswith(b"]]")):  # a vector, or a reply with its finish reason
        return False
    said = without_thoughts(json.loads(stored)[0])
    starts_with_code = re.match(r"\W*([A-Ta-t]|\d+)\W*([.):\n]|$)", LEAD_IN.sub("", said))
    return not said or (len(said) > SHORT_REPLY and not starts_with_code)
