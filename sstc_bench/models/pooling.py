"""From token states to one vector per text."""

import json
from pathlib import Path

import torch
from torch import Tensor, nn

from sstc_bench.errors import InputError, first_line
from sstc_bench.models.modules import REMEDY
from sstc_bench.models.readout import Readout
from sstc_bench.models.states import States
from sstc_bench.models.tokens import Tokenizer

SINGLE_TOKENS: dict[tuple[str, ...], tuple[int, ...]] = {("cls",): (0,), ("lasttoken",): (-1,)}


class Projection(nn.Module):
    """The Dense module of sentence-transformers."""

    def __init__(self, folder: Path) -> None:
        from safetensors.torch import load_file

        super().__init__()
        config = json.loads((folder / "config.json").read_bytes())
        widths = config["in_features"], config["out_features"]
        self.linear = nn.Linear(*widths, bias=config.get("bias", True))
        self.activation = getattr(nn, config.get("activation_function", "Tanh").rpartition(".")[2])()
        self.residual: nn.Module | None = None
        if config.get("use_residual"):
            self.residual = nn.Identity() if widths[0] == widths[1] else nn.Linear(*widths, bias=False)
        if (folder / "model.safetensors").is_file():
            self.load_state_dict(load_file(folder / "model.safetensors"))
        else:
            self.load_state_dict(torch.load(folder / "pytorch_model.bin", map_location="cpu", weights_only=True))

    def forward(self, vectors: Tensor) -> Tensor:
        projected = self.activation(self.linear(vectors))
        return projected if self.residual is None else projected + self.residual(vectors)


class UnitLength(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors)


class Truncation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors[:, : self.width]


def after_pooling(readout: Readout, normalize: bool = True) -> nn.Sequential:
    """Build the steps that follow the pooling. `normalize=False` leaves out the last normalisation."""
    modules = list(readout.after_pooling)
    if not normalize and modules and modules[-1][0] == "Normalize":
        modules.pop()
    steps = [_load(kind, folder) for kind, folder in modules]
    return nn.Sequential(*steps, *([Truncation(readout.width)] if readout.width else [])).requires_grad_(False)


class Pooler(nn.Module):
    """Pools token states, and never trains. `normalize=False` leaves out the model's last normalisation."""

    def __init__(self, tokenizer: Tokenizer, normalize: bool = True) -> None:
        super().__init__()
        readout = tokenizer.readout
        self.modes = readout.modes
        self.skipped = 0 if readout.pools_prefix or not readout.prefix else tokenizer.opening
        single = () if self.skipped else SINGLE_TOKENS.get(self.modes, ())
        self.places = tokenizer.masks or single
        """The positions of the tokens that make up a text's vector. Empty if all tokens are pooled."""
        self.anchor = self.places[0] if len(self.places) == 1 else None
        self.after = after_pooling(readout, normalize)

    def forward(self, states: States) -> Tensor:
        if len(self.places) > 1:
            narrowed = len(states.values) == len(states) * len(self.places)
            return (states.values if narrowed else states.at(*self.places)).float().reshape(len(states), -1)
        if self.anchor is not None or (self.modes == ("mean",) and not self.skipped):
            return self.after(states.pool(self.anchor))
        return self.after(torch.cat([self._pool(states, mode) for mode in self.modes], 1))

    def _pool(self, states: States, mode: str) -> Tensor:
        if mode == "lasttoken":
            return states.at(-1).float()
        if mode == "cls":
            return states.at(self.skipped).float()
        tokens, weights = states.pad(states.values).float(), states.presence().unsqueeze(2)
        weights[:, : self.skipped] = 0
        if mode == "max":
            return tokens.masked_fill(weights == 0, -1e9).amax(1)
        if mode == "weightedmean":
            weights = weights * torch.arange(1, tokens.shape[1] + 1, device=tokens.device)[:, None]
        total = weights.sum(1).clamp(min=1e-9)
        return (tokens * weights).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


def _load(kind: str, folder: Path) -> nn.Module:
    if kind == "Normalize":
        return UnitLength()
    try:
        with torch.random.fork_rng(devices=[]):
            return Projection(folder)
    except Exception as error:  # JSON, safetensors and torch each have errors of their own
        raise InputError(f"Cannot load the layer in {folder} ({first_line(error)}). {REMEDY}.") from error
