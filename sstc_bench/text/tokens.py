"""Texts to token ids: a long text is cut, its template never is."""

from collections.abc import Sequence

from sstc_bench.errors import InputError
from sstc_bench.profiles import Profile
from sstc_bench.text import models

CHARACTERS_PER_TOKEN = 32  # far above any real ratio; spares the tokenizer the rest of a very long text


class Tokenizer:
    def __init__(self, profile: Profile) -> None:
        self._tokenizer = tokenizer = models.load("AutoTokenizer", profile.encoder)
        self._keep_end = profile.keep == "end"
        self.pad_id: int = tokenizer.pad_token_id or 0
        probe = tokenizer("a", return_special_tokens_mask=True)
        words = [i for i, special in enumerate(probe["special_tokens_mask"]) if not special]
        self.before: list[int] = probe["input_ids"][: words[0]]
        self.after: list[int] = probe["input_ids"][words[-1] + 1 :]
        self.anchor: int | None = None
        """Where the mask token is: counted from the start, or from the end if negative."""
        if profile.template:
            self._add_template(profile.template, profile.encoder)
        positions = getattr(models.load("AutoConfig", profile.encoder), "max_position_embeddings", 1 << 20)
        limit = min(profile.max_tokens, tokenizer.model_max_length, positions)
        self._room = limit - len(self.before) - len(self.after)
        if self._room < 1:
            raise InputError(f"The template leaves none of the {limit} tokens for the text. Shorten it.")

    def _add_template(self, template: str, encoder: str) -> None:
        mask = self._tokenizer.mask_token
        if mask is None:
            raise InputError(
                f"{encoder} has no mask token, which --template needs. Leave the template out, or choose a "
                "masked language model such as FacebookAI/roberta-base."
            )
        head, tail = self._plain(template.replace("{mask}", mask).split("{text}"))
        self.before, self.after = self.before + head, tail + self.after
        mask_id = self._tokenizer.mask_token_id
        self.anchor = self.before.index(mask_id) if mask_id in head else self.after.index(mask_id) - len(self.after)

    def _plain(self, texts: list[str]) -> list[list[int]]:
        return self._tokenizer(texts, add_special_tokens=False, return_attention_mask=False)["input_ids"]

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        def cut(size: int) -> slice:
            return slice(-size, None) if self._keep_end else slice(size)

        bodies = self._plain([text.strip()[cut(self._room * CHARACTERS_PER_TOKEN)] for text in texts]) if texts else []
        return [self.before + body[cut(self._room)] + self.after or [self.pad_id] for body in bodies]
