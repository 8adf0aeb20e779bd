"""Turn texts into token ids. A long text is truncated, but its template and prefix never are."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sstc_bench.errors import InputError
from sstc_bench.models import pretrained
from sstc_bench.models.readout import EncoderSettings, readout

CHARACTERS_PER_TOKEN = 32  # far above any real ratio; spares the tokenizer the rest of a very long text


@functools.lru_cache(maxsize=4)
def _load(name: str, _folder: Path, _identity: str) -> tuple[Any, int]:
    """Return a model's tokenizer and its number of positions. Loading a large vocabulary takes a second."""
    tokenizer = pretrained.load("AutoTokenizer", name)
    return tokenizer, getattr(pretrained.load("AutoConfig", name), "max_position_embeddings", 1 << 20)


class Tokenizer:
    def __init__(self, reader: EncoderSettings) -> None:
        pretrained.check_has_layers(reader.encoder)
        folder = pretrained.locate(reader.encoder)
        tokenizer, positions = _load(reader.encoder, folder, pretrained.identity(reader.encoder))
        self._tokenizer = tokenizer
        self.readout = readout(reader)
        self._keep = reader.keep
        self.pad_id: int = tokenizer.pad_token_id or 0
        probe = tokenizer("a", return_special_tokens_mask=True)
        words = [i for i, special in enumerate(probe["special_tokens_mask"]) if not special]
        self.before: list[int] = probe["input_ids"][: words[0]]
        self.after: list[int] = probe["input_ids"][words[-1] + 1 :]
        config = pretrained.optional_json(folder / "tokenizer_config.json")
        ends = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]
        if config.get("add_eos_token") and reader.conventions and not self.after:  # transformers 5 ignores it
            self.after = ends
        self.masks: tuple[int, ...] = ()
        """Where the mask tokens are: counted from the start, or from the end if negative."""
        if reader.template:
            self._add_template(reader.template, reader.encoder)
        limit = min(reader.one_pass.max_tokens, tokenizer.model_max_length, positions)
        self._room = limit - len(self.before) - len(self.after)
        self._prefix_tokens = len(self._plain([self.readout.prefix])[0])
        self.opening = len(self.before) + self._prefix_tokens
        """How many tokens come before the text itself."""
        if self._room <= self._prefix_tokens:
            part = "prefix" if self._prefix_tokens else "template"
            raise InputError(f"The {part} leaves none of the {limit} tokens for the text. Shorten it.")
        self._step = self._room - self._prefix_tokens
        passes, rest = divmod(reader.max_tokens, limit) if reader.window else (1, 0)
        self.most_tokens = reader.max_tokens if reader.window else limit
        self._room_in_all = self._prefix_tokens + passes * self._step + max(0, rest - limit + self._step)

    def _add_template(self, template: str, encoder: str) -> None:
        mask = self._tokenizer.mask_token
        if mask is None:
            raise InputError(
                f"{encoder} has no mask token, which --template needs. Leave the template out, or choose a "
                "masked language model such as FacebookAI/roberta-base."
            )
        head, tail = self._plain(template.replace("{mask}", mask).split("{text}"))
        self.before, self.after = self.before + head, tail + self.after
        places = [*enumerate(self.before), *enumerate(self.after, -len(self.after))]
        self.masks = tuple(place for place, token in places if token == self._tokenizer.mask_token_id)

    def _plain(self, texts: list[str]) -> list[list[int]]:
        if self.readout.lower_case:
            texts = [text.lower() for text in texts]
        return self._tokenizer(texts, add_special_tokens=False, return_attention_mask=False)["input_ids"]

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        """Return each text's ids for a single pass."""
        return [self._framed(self._cut(body, self._room)) for body in self._bodies(texts, self._room)]

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Return each text's ids in as many passes as it needs, up to the limit. Each has the prefix."""
        found, first = [], self._prefix_tokens
        for body in self._bodies(texts, self._room_in_all):
            body = self._cut(body, self._room_in_all)
            starts = range(first, max(first + 1, len(body)), self._step)
            found.append([self._framed(body[:first] + body[start : start + self._step]) for start in starts])
        return found

    def are_cut(self, texts: Sequence[str]) -> list[bool]:
        return [len(body) > self._room_in_all for body in self._bodies(texts, self._room_in_all)]

    def _framed(self, body: list[int]) -> list[int]:
        return self.before + body + self.after or [self.pad_id]

    def _bodies(self, texts: Sequence[str], room: int) -> list[list[int]]:
        shortened = [self.readout.prefix + self._shorten(text.strip(), room * CHARACTERS_PER_TOKEN) for text in texts]
        return self._plain(shortened) if shortened else []

    def _shorten(self, text: str, most: int) -> str:
        if self._keep == "ends":
            return text if len(text) <= 2 * most else f"{text[:most]} {text[-most:]}"
        return text[-most:] if self._keep == "end" else text[:most]

    def _cut(self, body: list[int], room: int) -> list[int]:
        if self._keep == "start" or len(body) <= room:
            return body[:room]
        first = self._prefix_tokens + ((room - self._prefix_tokens) // 4 if self._keep == "ends" else 0)
        return body[:first] + body[first - room :]
