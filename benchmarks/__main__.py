"""Measure each ratio of docs/performance.md, side by side with a plain version, on an otherwise idle machine.

python -m benchmarks [PART ...]
"""

import importlib
import sys

from sstc_bench.models import hardware
from sstc_bench.plugins.calling import controlled

PARTS = (
    "step",
    "embedding",
    "precision",
    "cotraining",
    "grid",
    "pile",
    "chorus",
    "analyst",
    "command",
    "label_round",
    "marks",
    "table",
)
PARTS += ("reading", "language_models", "teachers", "tolerance", "several_labels")

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from {', '.join(PARTS)}.")
    out = sys.stdout
    print(f"Device {hardware.device().type}, precision {hardware.precision()}, one thread per process.")
    for part in sys.argv[1:] or PARTS:
        with controlled(0, 1):
            for line in importlib.import_module(f"benchmarks.{part}").measure():
                print(f"{part}: {line}", file=out, flush=True)
