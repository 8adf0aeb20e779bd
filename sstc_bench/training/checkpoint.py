"""Keep a long run's state on disk, so that an interruption costs minutes and changes nothing."""

import logging
import os
import pickle
import time
from pathlib import Path
from typing import Any

import cloudpickle
import torch

from sstc_bench.models import hardware
from sstc_bench.storage.writing import atomic

DEFAULT_SECONDS = 300
logger = logging.getLogger(__name__)


def _place(storage: Any, location: str) -> Any:
    """Move a tensor that was saved from a GPU to this run's device, which may be another GPU or the CPU."""
    return storage if location == "cpu" else storage.to(device=hardware.device())


class Checkpoint:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.interval = float(os.environ.get("SSTC_BENCH_CHECKPOINT_SECONDS", DEFAULT_SECONDS))
        self.last = time.monotonic()

    def due(self) -> bool:
        return self.path is not None and time.monotonic() - self.last >= self.interval

    def save(self, state: dict[str, Any]) -> None:
        assert self.path is not None
        random = torch.get_rng_state(), torch.cuda.get_rng_state() if torch.cuda.is_available() else None
        try:
            with atomic(self.path) as partial:
                torch.save((state, random, hardware.device().type), partial, pickle_module=cloudpickle)
        except (OSError, RuntimeError, TypeError, pickle.PicklingError):  # a full disk need not end a good run
            logger.warning("Could not write the checkpoint %s. Training goes on without it.", self.path)
        self.last = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        """Return the saved state, if any, with torch's random numbers put back where they were."""
        if self.path is None or not self.path.exists():
            return None
        try:
            # The file is the user's own, so it may hold any object.
            state, (cpu, cuda), device = torch.load(self.path, map_location=_place, weights_only=False)
        except (OSError, RuntimeError, ValueError, EOFError, pickle.UnpicklingError):
            logger.warning("Cannot read the checkpoint %s, so the run starts again.", self.path)
            return None
        if device == "cpu" != hardware.device().type:  # nothing tells which of its tensors belong on the device
            logger.warning("The checkpoint %s was made on the CPU, so the run starts again.", self.path)
            return None
        torch.set_rng_state(cpu)
        if cuda is not None and torch.cuda.is_available():
            torch.cuda.set_rng_state(cuda)
        return state
