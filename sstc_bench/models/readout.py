"""Read from a model's sentence-transformers files how its token states become a text's vector."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from sstc_bench.errors import InputError, UnavailableError, first_line
from sstc_bench.models import pretrained
from sstc_bench.models.endpoint import address
from sstc_bench.models.modules import (
    REMEDY,
    check_modules,
    check_settings,
    listed_modules,
    saved_width,
    transformer_settings,
)
from sstc_bench.models.pretrained import optional_json

# Older files have a flag for each mode. Several modes are joined in this order.
MODE_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
KNOWN_PREFIXES = {
    r"intfloat/(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": "query: ",
    r"nomic-ai/modernbert-embed-base": "search_query: ",
    r"nomic-ai/nomic-embed-text-v1(\.5)?": "classification: ",
}
"""The prefixes of models whose cards ask for one, although their files do not name it."""
OWN_POOLING = "own"
# int8's channel statistics and a mask's mean state are measured on these texts. Changing them would change every vector
# a little.
PROBE = (
    "The council voted on Tuesday to raise the budget by 4.5 percent, although several members wanted more.",
    "I loved this film! It's funny, the acting is great, and I can't wait to see it again.",
    "my card was charged twice, how do i get a refund?",
    "Patients with chronic renal disease (n = 112) were treated for six weeks; blood pressure fell in both groups.",
    "United beat City 3-1 after extra time - their first cup final since 1998.",
    "The driver crashes at start-up. Does anyone know where to find version 2.0?",
)


@dataclass(frozen=True)
class EncoderSettings:
    """An encoder, and how it reads a text. Saved models store these fields, so a new one needs a migration."""

    encoder: str
    max_tokens: int = 128
    """The most tokens to read of a text."""
    template: str | None = None
    keep: str = "start"
    """The part of a long text that is kept.

    "ends" takes a quarter of the tokens from the start, and the rest from the end.
    """
    pooling: str = OWN_POOLING
    """mean, cls or last, in place of the model's own pooling and the layers that follow it."""
    prefix: str | None = None
    """Put before every text. None is the model's own prompt, if it has one."""
    window: int | None = None
    """A frozen encoder reads `max_tokens` in passes of this many tokens, and averages their vectors."""
    conventions: bool | Literal["format 2"] = True
    """Which of the encoder's saved settings apply.

    True is all; the other values keep older saved models predicting alike.

    "format 2" ignores `truncate_dim`, and a static model's further modules. False, for format 1, also ignores any
    prompt but the default one, and an added end token.
    """

    @property
    def one_pass(self) -> Self:
        """The same without windows, for whatever trains the encoder or needs its token states."""
        return replace(self, max_tokens=min(self.window or self.max_tokens, self.max_tokens), window=None)


@dataclass(frozen=True)
class Readout:
    modes: tuple[str, ...] = ("mean",)
    after_pooling: tuple[tuple[str, Path], ...] = ()
    """Dense or Normalize, each with its folder."""
    prefix: str = ""
    pools_prefix: bool = True
    lower_case: bool = False
    width: int | None = None
    """The vector is cut to this many values at the end: the model's `truncate_dim`."""


def readout(reader: EncoderSettings) -> Readout:
    """Return the model's own readout, less what the settings override. A template overrides all of it."""
    if reader.template:
        return Readout(prefix=reader.prefix or "")
    folder = pretrained.locate(reader.encoder)
    try:
        prefix = prefix_of(reader)
        if reader.pooling == OWN_POOLING:
            if reader.conventions:
                _check_pooling_is_known(reader.encoder, folder)
            return replace(_own(folder, reader), prefix=prefix)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"Cannot read the pooling of {reader.encoder} ({first_line(error)}). {REMEDY}, or download it again."
        ) from error
    return Readout(("lasttoken" if reader.pooling == "last" else reader.pooling,), prefix=prefix)


def own_length(name: str) -> int:
    """Return how many tokens the model's makers let it read. If they set no limit, its tokenizer's applies."""
    return transformer_settings(pretrained.locate(name)).get("max_seq_length") or 1 << 20


def prefix_of(reader: EncoderSettings) -> str:
    """Return what goes before each text: the user's prefix; or the model's default, classification or query prompt."""
    if reader.prefix is not None or reader.template:
        return reader.prefix or ""
    config = optional_json(pretrained.locate(reader.encoder) / "config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    if name := config.get("default_prompt_name"):
        return prompts[name] or ""
    by_task = {task.lower(): prompt for task, prompt in prompts.items() if prompt}
    known = (prompt for pattern, prompt in KNOWN_PREFIXES.items() if re.fullmatch(pattern, reader.encoder))
    prefix = by_task.get("classification") or by_task.get("query") or next(known, "")
    return prefix if reader.conventions else ""


def _check_pooling_is_known(name: str, folder: Path) -> None:
    made_as = " ".join(optional_json(folder / "config.json").get("architectures") or [])
    if "MaskedLM" not in made_as and not pretrained.has_all_files(name, folder):
        raise UnavailableError(
            f"The cached copy of {name} may lack the files that say how it pools, and the Hub cannot be reached. "
            f"{REMEDY}, or run once with a connection."
        )


def static_readout(reader: EncoderSettings) -> Readout:
    """Return what follows a static model's mean. With no Dense layer, it has no `after_pooling`."""
    if reader.conventions is not True or reader.pooling != OWN_POOLING:
        return Readout()
    modules = listed_modules(folder := pretrained.locate(reader.encoder))
    check_modules(reader.encoder, modules, ("StaticEmbedding",), "Choose --pooling mean to leave it out")
    has_layer = any(kind == "Dense" for kind, _ in modules)
    return Readout(after_pooling=tuple(modules[1:]) if has_layer else (), width=saved_width(folder))


def late_steps(reader: EncoderSettings) -> tuple[Any, ...]:
    """Return the steps after pooling that a cache's name must include. It is empty for all but a few models."""
    if address.is_remote(reader.encoder) or reader.template:
        return ()
    if pretrained.static_folder(folder := pretrained.locate(reader.encoder)):
        own = static_readout(reader)
        return (len(own.after_pooling), own.width) if own != Readout() else ()
    is_cut = reader.conventions is True and reader.pooling == OWN_POOLING and saved_width(folder)
    return (saved_width(folder),) if is_cut else ()


def _own(folder: Path, reader: EncoderSettings) -> Readout:
    name, modules, settings = reader.encoder, listed_modules(folder), transformer_settings(folder)
    if reader.conventions is True:
        check_modules(name, modules, ("Transformer", "Pooling"), REMEDY)
        check_settings(name, settings)
    if len(modules) < 2:
        return Readout()
    place, after = modules[1][1], modules[2:]
    config = json.loads((place / "config.json").read_bytes())
    modes = config.get("pooling_mode") or [mode for mode, flag in MODE_FLAGS.items() if config.get(flag)] or "mean"
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if unknown_modes := set(modes) - set(MODE_FLAGS):
        raise InputError(f"{name} pools by {min(unknown_modes)}, which --encoder cannot do. {REMEDY}.")
    width = saved_width(folder) if reader.conventions is True else None
    return Readout(
        modes, tuple(after), "", config.get("include_prompt", True), bool(settings.get("do_lower_case")), width
    )
