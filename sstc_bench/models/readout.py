"""How a model's makers meant its token states to become a text's vector: its sentence-transformers files."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sstc_bench.errors import InputError, UnavailableError, first_line
from sstc_bench.models import pretrained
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
}
"""Of models whose cards ask for a prefix that their files do not name."""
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
    """Put before every text. None is the model's own prompt, if it has one."""
    window: int | None = None
    """A frozen encoder reads `max_tokens` in passes of this many tokens, and averages their vectors."""
    conventions: bool = True
    """False in a model saved in format 1, which got no prompt but a default one, and no added end token."""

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
        prefix = prefix_of(reader)
        if reader.pooling == OWN_POOLING:
            if reader.conventions:
                _check_pooling_is_known(reader.encoder, folder)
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
    return optional_json(pretrained.locate(name) / "sentence_bert_config.json").get("max_seq_length") or 1 << 20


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


def _own(folder: Path, name: str) -> Readout:
    modules = [
        (each["type"].rpartition(".")[2], folder / each["path"]) for each in optional_json(folder / "modules.json")
    ]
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
    lower_case = optional_json(folder / "sentence_bert_config.json").get("do_lower_case", False)
    return Readout(modes, tuple(after), pools_prefix=config.get("include_prompt", True), lower_case=lower_case)
