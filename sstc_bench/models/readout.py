"""How a model's makers meant its token states to become a text's vector: its sentence-transformers files."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from sstc_bench.errors import InputError, first_line
from sstc_bench.models import pretrained

# Older files have a flag for each mode. Several modes are joined in this order.
MODE_FLAGS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}
OWN_POOLING = "own"
TOP_LAYERS = 2
"""How many layers `laptop` trains. The states below them are cached."""
REMEDY = "Choose --pooling mean, cls or last in its place"
# int8's channels and a mask's usual state are measured on these. Others would change every vector a little.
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
    """The part of a long text that survives the cut. "ends" is a quarter from the start and the rest from the end."""
    pooling: str = OWN_POOLING
    """mean, cls or last, in place of the model's own pooling and the layers that follow it."""
    prefix: str | None = None
    """Put before every text. None is the model's own default prompt, if it has one."""
    window: int | None = None
    """A frozen encoder reads `max_tokens` in passes of this many tokens, and averages their vectors."""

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


def readout(reader: EncoderSettings) -> Readout:
    """Return the model's own readout, less what the settings override. A template overrides all of it."""
    if reader.template:
        return Readout(prefix=reader.prefix or "")
    folder = pretrained.locate(reader.encoder)
    try:
        prefix = _default_prompt(folder) if reader.prefix is None else reader.prefix
        if reader.pooling == OWN_POOLING:
            return replace(_own(folder, reader.encoder), prefix=prefix)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"Cannot read the pooling of {reader.encoder} ({first_line(error)}). {REMEDY}, or download it again."
        ) from error
    return Readout(("lasttoken" if reader.pooling == "last" else reader.pooling,), prefix=prefix)


def own_length(name: str) -> int:
    """Return how many tokens the model's makers let it read. If they set no limit, its tokenizer's applies."""
    return _optional(pretrained.locate(name) / "sentence_bert_config.json").get("max_seq_length") or 1 << 20


def _optional(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _default_prompt(folder: Path) -> str:
    config = _optional(folder / "config_sentence_transformers.json")
    name = config.get("default_prompt_name")
    return (config["prompts"][name] or "") if name else ""


def _own(folder: Path, name: str) -> Readout:
    modules = [(each["type"].rpartition(".")[2], folder / each["path"]) for each in _optional(folder / "modules.json")]
    if len(modules) < 2:
        return Readout()
    (kind, place), after = modules[1], [module for module in modules[2:] if module[0] != "Dropout"]
    strangers = [kind] if kind != "Pooling" else [each for each, _ in after if each not in ("Dense", "Normalize")]
    if strangers:
        raise InputError(f"{name} has a {strangers[0]} module, which --encoder cannot run. {REMEDY}.")
    config = json.loads((place / "config.json").read_bytes())
    modes = config.get("pooling_mode") or [mode for mode, flag in MODE_FLAGS.items() if config.get(flag)] or "mean"
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if unknown_modes := set(modes) - set(MODE_FLAGS):
        raise InputError(f"{name} pools by {min(unknown_modes)}, which --encoder cannot do. {REMEDY}.")
    lower_case = _optional(folder / "sentence_bert_config.json").get("do_lower_case", False)
    return Readout(modes, tuple(after), pools_prefix=config.get("include_prompt", True), lower_case=lower_case)
