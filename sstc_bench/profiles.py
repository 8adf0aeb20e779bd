"""Profiles, which say what encoders read the texts and how much of them trains; and a user's changes to one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pydantic

from sstc_bench.errors import InputError, unknown
from sstc_bench.language import ENGLISH, in_words, language_code
from sstc_bench.models.endpoint.address import is_remote
from sstc_bench.models.readers import CHARACTERS, Reader
from sstc_bench.models.readout import OWN_POOLING

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
ROBERTA = "FacebookAI/roberta-base"
MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MULTILINGUAL_MPNET = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
POOLINGS = ("mean", "cls", "last")
KEEPS = ("start", "end", "ends")
FROZEN_TOKENS, WINDOW = 512, 128
"""A frozen encoder reads this many tokens of a text, in windows of this many tokens.

Sentence encoders were trained on short texts, hence the windows.
"""
DEFAULT_PROFILE, LABELING_PROFILE = "laptop", "quick"
"""`run` trains layers by default, as the papers' methods do. `label` trains none, so that it takes seconds."""
MASKED = "mask:"
"""In `--views`, this prefix marks a masked language model. Its vectors are its states at a template's masks."""
SUFFIX = "{text} Category: {mask}. It is a {mask}. Overall, it was {mask}."
"""The default template.

Its three masks ask for a text's topic, kind and tone. It names no class, so it suits any data.
"""
SUFFIX_TOKENS = 384


@dataclass(frozen=True)
class Profile:
    """The encoders that read the texts, and the part of them that trains. All methods in a table share one."""

    name: str
    readers: tuple[Reader, ...]
    """The frozen encoders, each with its length limit, template and pooling."""
    trained_layers: int | None
    """How many of the top layers train. 0 trains an adapter on frozen vectors; None trains everything."""
    defaults: tuple[str, ...]
    """The entries of a method's `profile_defaults` that apply, each overriding the one before."""
    gigabytes: float
    """The memory that one run needs, in GB."""
    version: int = 1
    """Raise it when results change in this profile alone, so that its stored runs are not reused."""
    trained_tokens: int = 0
    """How many token vectors the trained layers take. A longer text's tokens are merged into that many."""
    layer_share: float = 0.0
    """The trained layers' share of a feature vector's squared length. The frozen vectors (`Inputs`) have the rest."""
    trained_index: int = 0
    """The position in `readers` of the encoder whose layers train."""
    language: str = ENGLISH
    """The code of the texts' language, for which the readers were chosen."""

    @property
    def reader(self) -> Reader:
        """The first reader. Methods that can use only one encoder use this one."""
        return self.readers[0]

    @property
    def trained_reader(self) -> Reader:
        """How the encoder whose layers train reads a text: in one pass, and at one mask at most."""
        reader = replace(self.readers[self.trained_index], window=None)
        return replace(reader, template=None, keep="start") if reader.masks > 1 else reader

    @property
    def network_shape(self) -> dict[str, Any]:
        """The fields that decide, with the readers, which weights the network has. A saved model stores them."""
        return {key: getattr(self, key) for key in ("trained_layers", "trained_tokens", "layer_share", "trained_index")}

    @property
    def encoder(self) -> str:
        return self.reader.encoder

    @property
    def max_tokens(self) -> int:
        """How many tokens the first reader takes in one pass."""
        return self.reader.one_pass.max_tokens

    @property
    def encoders(self) -> list[str]:
        return list(dict.fromkeys(reader.encoder for reader in self.readers))


def _named_reader(name: str) -> Reader:
    if name.startswith(MASKED):
        return Reader(name.removeprefix(MASKED), SUFFIX_TOKENS, SUFFIX, "ends")
    return Reader(name, FROZEN_TOKENS, window=WINDOW)


SMALL = (_named_reader(MINILM), _named_reader(E5))
PROFILES = {
    "quick": Profile("quick", SMALL, 0, ("quick",), 1.5, version=2),
    "laptop": Profile(
        "laptop", SMALL, 6, ("laptop",), 2.5, version=4, trained_tokens=64, layer_share=0.5, trained_index=1
    ),
    "strong": Profile("strong", (_named_reader(MPNET), _named_reader(MASKED + ROBERTA)), 0, ("quick", "strong"), 3.0),
    "paper": Profile(
        "paper",
        (Reader("google-bert/bert-base-uncased", 256),),
        None,
        ("paper",),
        12.0,
        trained_tokens=256,
        layer_share=1,
    ),
}
MULTILINGUAL = {
    "quick": replace(PROFILES["quick"], readers=(_named_reader(MULTILINGUAL_MINILM),), gigabytes=2.0),
    "laptop": replace(
        PROFILES["laptop"], readers=(_named_reader(MULTILINGUAL_MINILM),), trained_index=0, gigabytes=3.0
    ),
    "strong": replace(
        PROFILES["strong"],
        readers=(_named_reader(MULTILINGUAL_MPNET), _named_reader(MASKED + XLM_ROBERTA)),
        gigabytes=5.0,
    ),
}
"""The profiles for texts that are not English. `paper` is the paper's BERT in any language."""


class Reading(pydantic.BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """The user's flags for how texts are read, such as `--encoder`. None leaves a choice to the profile."""

    encoder: str | None = None
    template: str | None = None
    keep: str | None = None
    max_tokens: int | None = None
    window: int | None = None
    pooling: str | None = None
    prefix: str | None = None
    views: str | None = None
    language: str | None = None

    @classmethod
    def of(cls, **flags: Any) -> Self:
        """Make a `Reading` from keywords. Raise `InputError` for one that is unknown or has a wrong value."""
        for name in set(flags) - set(cls.model_fields):
            raise unknown("option", name, cls.model_fields)
        flags |= {name: str(value) for name, value in flags.items() if isinstance(value, Path)}
        if isinstance(flags.get("views"), list | tuple):
            flags["views"] = ",".join(map(str, flags["views"]))
        try:
            return cls(**flags)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{problem['loc'][0]} cannot be {problem['input']!r}. {problem['msg']}.") from None

    def to_profile(self, name: str, language: str = ENGLISH) -> Profile:
        """Return the named profile with these changes, for texts in `language` unless the user named another."""
        if name not in PROFILES:
            raise unknown("profile", name, PROFILES)
        if self.keep not in (None, *KEEPS):
            raise unknown("part to keep", str(self.keep), KEEPS)
        for flag, tokens in (("--max-tokens", self.max_tokens), ("--window", self.window)):
            if tokens is not None and tokens < 8:
                raise InputError(f"{flag} is {tokens}. Give 8 or more.")
        if self.pooling not in (None, OWN_POOLING, *POOLINGS):
            raise unknown("pooling", str(self.pooling), POOLINGS)
        if self.template is not None and (self.template.count("{text}") != 1 or "{mask}" not in self.template):
            raise InputError('A template holds {text} once and {mask}, such as "{text} Overall, it was {mask}."')
        language = language if self.language is None else language_code(self.language)
        is_multilingual = language != ENGLISH and name in MULTILINGUAL
        base = (MULTILINGUAL if is_multilingual else PROFILES)[name]
        has_views = self.views is not None or any(reader.masks for reader in base.readers)
        first, *others = self._views(base) if has_views else self._encoders(base)
        readers = [replace(first, encoder=self.encoder or first.encoder), *others]
        if self.window and not any(reader.window for reader in readers):
            raise InputError("Only a frozen sentence encoder reads in windows. Leave out --window.")
        if is_multilingual:
            readers = [replace(reader, lexical=CHARACTERS) for reader in readers]
        profile = replace(base, readers=tuple(map(self._cut, readers)), language=language)
        if base.trained_layers == 0:
            return profile
        names, usual = [reader.encoder for reader in readers], PROFILES[name].trained_reader.encoder
        index = names.index(usual) if usual in names else 0
        return replace(profile, trained_index=index, trained_tokens=self.max_tokens or base.trained_tokens)

    def _cut(self, reader: Reader) -> Reader:
        """Apply the user's limits on length to a reader. It needs no window if all its tokens fit in one."""
        tokens, window = self.max_tokens or reader.max_tokens, reader.window and (self.window or reader.window)
        window = window if window and window < tokens and not is_remote(reader.encoder) else None
        return replace(reader, keep=self.keep or reader.keep, max_tokens=tokens, window=window)

    def _encoders(self, base: Profile) -> list[Reader]:
        """Apply the flags to each of a profile's readers. With `--encoder`, only the first reader is kept."""
        plain: dict[str, Any] = {"pooling": self.pooling or OWN_POOLING, "prefix": self.prefix}
        readers = [
            replace(each, template=self.template, **plain) for each in base.readers[: 1 if self.encoder else None]
        ]
        if not self.template:
            return readers
        if readers[0].masks > 1 and base.trained_layers != 0:
            raise InputError(f"{base.name} takes one mask in a template. Remove the others, or use --profile quick.")
        if self.pooling in POOLINGS:
            raise InputError("With a template, a text's vector is the state at the mask. Leave out --pooling.")
        keep = "end" if self.template.index("{mask}") > self.template.index("{text}") else "start"  # next to the mask
        return [replace(reader, keep=keep, window=None) for reader in readers]

    def _views(self, base: Profile) -> list[Reader]:
        """Apply the flags to readers that may include masked models.

        Those get the template, and the others the pooling and the prefix.
        """
        readers = list(base.readers)
        if self.views is not None:
            if base.layer_share == 1:
                raise InputError(f"The profile {base.name} trains one whole encoder. Name it with --encoder.")
            if self.encoder:
                raise InputError("--views names every encoder. Leave out --encoder.")
            names = [name.strip() for name in self.views.split(",") if name.strip()]
            if not names or MASKED in names or len(set(names)) < len(names):
                raise InputError(f"--views is {self.views!r}. Name each model once, as in {MPNET},{MASKED}{ROBERTA}.")
            readers = list(map(_named_reader, names))
        if self.template and not any(reader.masks for reader in readers):
            raise InputError(f"A template needs a masked language model. Add one, as in --views {MASKED}{ROBERTA}.")
        if (self.pooling in POOLINGS or self.prefix) and all(reader.masks for reader in readers):
            raise InputError(
                "Every model in --views is read at its masks, without pooling. Leave out --pooling and --prefix."
            )
        plain: dict[str, Any] = {"pooling": self.pooling or OWN_POOLING, "prefix": self.prefix}
        return [replace(r, template=self.template or r.template) if r.masks else replace(r, **plain) for r in readers]


def language_note(profile: Profile) -> str | None:
    """Return a sentence on the encoders that were chosen for texts that are not English, or None for English."""
    if profile.reader.lexical != CHARACTERS:
        return None
    models = ", ".join(Path(name).name for name in profile.encoders)
    return f"The texts are {in_words(profile.language)}, so {models} and character n-grams read them."


def language_warning(profile: Profile, language: str) -> str | None:
    """Return a warning if the texts are not English, and the profile's encoders know only English."""
    english = {name for each in PROFILES.values() for name in each.encoders}
    if language == ENGLISH or not english.issuperset(profile.encoders):
        return None
    return f"The texts are {in_words(language)}, and {Path(profile.encoder).name} knows only English."


def get_profile(name: str = DEFAULT_PROFILE, encoder: str | None = None, **reading: Any) -> Profile:
    """Return a profile by its name, for use outside a run. Inside one, use `task.profile`.

    Args:
        name: "quick", "laptop", "strong" or "paper".
        encoder: A Hub name, a folder or `api:NAME`, in place of the profile's encoders.
        **reading: The keywords of `run` that say how texts are read, such as `max_tokens`.

    Examples:
        >>> from sstc_bench.profiles import get_profile
        >>> get_profile("paper").encoders
        ['google-bert/bert-base-uncased']
    """
    return Reading.of(encoder=encoder, **reading).to_profile(name)
