"""Back-translation: sentence by sentence, sampled, batched and cached."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sstc_bench.errors import InputError, require
from sstc_bench.models import pretrained
from sstc_bench.storage.digests import digest, text_key
from sstc_bench.storage.text_cache import open_cache

VERSION = 1
TEMPERATURE = 0.9
LANGUAGES = {"de": "German", "ru": "Russian", "fr": "French", "es": "Spanish", "ro": "Romanian"}
SENTENCE_WORDS = 60
SENTENCE_TOKENS = 192
BATCH = 32


@dataclass(frozen=True)
class Route:
    """A translation from English and back. `language` goes into the prompt of models that need one (the T5 family)."""

    out: str
    back: str
    language: str

    @classmethod
    def parse(cls, text: str) -> "Route":
        """Parse `de` (the Marian pair), `OUT+BACK`, or one model for both ways. The last two may end in `@de`."""
        text = text.strip()
        if re.fullmatch(r"[a-z]{2,3}", text):
            return cls(f"Helsinki-NLP/opus-mt-en-{text}", f"Helsinki-NLP/opus-mt-{text}-en", text)
        pair, _, language = text.partition("@")
        out, _, back = pair.partition("+")
        return cls(out, back or out, language or "de")

    def __str__(self) -> str:
        return self.out if self.out == self.back else f"{self.out} and {self.back}"

    def check(self) -> None:
        for name in (self.out, self.back):
            pretrained.locate(name)
            config = pretrained.load("AutoConfig", name)
            if not config.is_encoder_decoder:
                raise InputError(f"{name} cannot translate. Give a seq2seq model, such as Helsinki-NLP/opus-mt-en-de.")
            if config.model_type in ("marian", "fsmt"):
                require("sentencepiece" if config.model_type == "marian" else "sacremoses", "translate", name)
            pretrained.verify("AutoModelForSeq2SeqLM", name)


def split_sentences(text: str) -> list[str]:
    """Split a text into short sentences, since translators drop whatever follows the first few."""
    pieces = []
    for sentence in re.split(r"(?<=[.!?])\s+|\n\s*\n|<br\s*/?>", text):
        words = sentence.split()
        pieces += [" ".join(words[i : i + SENTENCE_WORDS]) for i in range(0, len(words), SENTENCE_WORDS)]
    return pieces


def back_translate(texts: Sequence[str], route: Route, seed: int) -> list[str]:
    language = LANGUAGES.get(route.language, route.language)

    def compute(missing: list[str]) -> list[bytes]:
        split = [split_sentences(text) for text in missing]
        sentences = [sentence for text in split for sentence in text]
        foreign = _translate(sentences, route.out, f"translate English to {language}: ", seed)
        english = iter(_translate(foreign, route.back, f"translate {language} to English: ", seed))
        return [" ".join(next(english).strip() or sentence for sentence in text).encode() for text in split]

    name = digest(VERSION, pretrained.revision(route.out), pretrained.revision(route.back), language, seed)
    stored = open_cache(name, "paraphrases").get(texts, compute, "Back-translating", chunk=BATCH)
    return [str(value, "utf-8") for value in stored]


@functools.lru_cache(maxsize=2)
def _translator(name: str, _revision: str) -> tuple[Any, Any]:
    from sstc_bench.models.hardware import device

    return pretrained.load("AutoTokenizer", name), pretrained.load("AutoModelForSeq2SeqLM", name).to(device()).eval()


def _translate(sentences: list[str], name: str, prompt: str, seed: int) -> list[str]:
    tokenizer, model = _translator(name, pretrained.revision(name))
    prompt = prompt if "t5" in model.config.model_type else ""
    most = min(SENTENCE_TOKENS, getattr(model.config, "max_position_embeddings", SENTENCE_TOKENS) - 2)
    order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
    translated: dict[int, str] = {}
    for start in range(0, len(order), BATCH):
        batch = order[start : start + BATCH]
        prompts = [prompt + sentences[i] for i in batch]
        inputs = tokenizer(prompts, padding=True, truncation=True, max_length=most, return_tensors="pt")
        ids, mask = inputs["input_ids"].to(model.device), inputs["attention_mask"].to(model.device)
        limits = (2 * mask.sum(1) + 8).clamp(max=most - 1)
        sampler = Sampler([sentences[i] for i in batch], seed, limits, tokenizer.eos_token_id)
        greedy = {"do_sample": False, "num_beams": 1}  # the sampler leaves one token to choose
        output = model.generate(ids, attention_mask=mask, max_new_tokens=most, logits_processor=[sampler], **greedy)
        translated.update(zip(batch, tokenizer.batch_decode(output, skip_special_tokens=True), strict=True))
    return [translated[i] for i in range(len(sentences))]


class Sampler:
    """Samples each next token with the sentence's own random numbers, so the result does not depend on its batch."""

    def __init__(self, sentences: list[str], seed: int, limits: Any, end: int) -> None:
        import torch

        draws = [np.random.default_rng([seed, *text_key(s)]).random(SENTENCE_TOKENS + 1) for s in sentences]
        self.draws = torch.tensor(np.array(draws), dtype=torch.float32, device=limits.device)
        self.limits, self.end = limits, end

    def __call__(self, so_far: Any, scores: Any) -> Any:
        position = so_far.shape[1] - 1
        cumulative = (scores / TEMPERATURE).softmax(1).cumsum(1)
        drawn = (cumulative <= self.draws[:, position, None] * cumulative[:, -1:]).sum(1).clamp(max=scores.shape[1] - 1)
        token = drawn.where(position < self.limits, self.end)
        return scores.new_full(scores.shape, -float("inf")).scatter(1, token[:, None], 0.0)
