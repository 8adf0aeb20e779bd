"""What a user asks of a split: how many texts of each kind, and how they are balanced."""

import math
import re
from dataclasses import dataclass

import numpy as np

from sstc_bench.errors import InputError, unknown

USUAL_RATIO = 2.0
IMBALANCES, SHAPES = ("none", "labeled", "unlabeled", "both"), ("step", "tail")
TOTAL, GIVEN, WITH_LABELED = "total:", "given", "+labeled"


@dataclass(frozen=True)
class Budget:
    """How many labelled, unlabelled and dev texts a split has. Counts are per class; None is the data set's default."""

    labels: str | None = None
    unlabeled: str | None = None
    """A count or `all`. With `+labeled` after it, the labelled texts are in the pool too."""
    dev: int | str = 0
    """A count, or `all` of the data's own dev rows."""
    imbalance: str = "none"
    """Which sets are imbalanced: there, some classes get fewer texts, by up to `imbalance_ratio`."""
    holdout: bool = False
    """Score on rows held out of the training file, for tuning. The test file is not used."""
    imbalance_ratio: float = USUAL_RATIO
    stray: str | None = None
    """`DATASET:SHARE`: that share of the pool is replaced with texts of that data set."""
    control: bool = False
    """Whether this is a control: the same split, with no unlabelled texts."""
    imbalance_shape: str = "step"
    """"step" shrinks half of the classes by the ratio. "tail" shrinks them geometrically, the last by the ratio."""

    def __post_init__(self) -> None:
        if self.labels is not None:
            object.__setattr__(self, "labels", parse_labels(self.labels))
        if self.unlabeled is not None:
            object.__setattr__(self, "unlabeled", _parse_unlabeled(self.unlabeled))
        if not re.fullmatch(r"all|\d+", dev := str(self.dev).strip().lower()):
            raise InputError(f"--dev is {self.dev}. Give a count per class, all, or 0 for none.")
        object.__setattr__(self, "dev", dev if dev == "all" else int(dev))
        if self.imbalance not in IMBALANCES:
            raise unknown("imbalance", self.imbalance, IMBALANCES)
        if self.imbalance_shape not in SHAPES:
            raise unknown("imbalance shape", self.imbalance_shape, SHAPES)
        if self.imbalance == "none":
            object.__setattr__(self, "imbalance_shape", "step")
        elif self.imbalance != "unlabeled" and (self.labels or "").startswith(TOTAL):
            raise InputError(f"--labels {self.labels} keeps the classes' own shares. Give --imbalance unlabeled.")
        if not 1 <= self.imbalance_ratio < math.inf:
            raise InputError(f"--imbalance-ratio is {self.imbalance_ratio:g}. Give 1 or more, such as 10.")
        ratio = USUAL_RATIO if self.imbalance == "none" else float(self.imbalance_ratio)
        object.__setattr__(self, "imbalance_ratio", ratio)
        source, share = parse_stray(self.stray)
        object.__setattr__(self, "stray", f"{source}:{share:g}" if share else None)

    @property
    def pool_size(self) -> int | None:
        """The unlabelled texts per class, if a number was asked for."""
        count = (self.unlabeled or "all").removesuffix(WITH_LABELED)
        return None if count == "all" else int(count)


def _parse_unlabeled(unlabeled: str | int) -> str:
    if not (found := re.fullmatch(r"(all|\d+)(\+labell?ed)?", str(unlabeled).strip().lower())):
        raise InputError(f"--unlabeled is {unlabeled!r}. Give a count per class, such as 5000, all, or all+labeled.")
    return (found[1] if found[1] == "all" else str(int(found[1]))) + WITH_LABELED * bool(found[2])


def parse_stray(stray: str | None) -> tuple[str, float]:
    """Return the data set and its share of the pool."""
    if stray in (None, "", "none"):
        return "", 0.0
    if found := re.fullmatch(r"(.+):\s*(\d*\.?\d+)(%?)", str(stray).strip()):
        share = float(found[2]) / (100 if found[3] else 1)
        if share <= 1:
            return found[1], share
    raise InputError(f"--stray is {stray!r}. Give a data set and a share from 0 to 1, such as dbpedia:0.3.")


def parse_labels(labels: str | int) -> str:
    """Return a label budget in its one spelling."""
    text = str(labels).strip().lower()
    if text in ("all", GIVEN):
        return text
    if re.fullmatch(r"\d+", text):
        return str(int(text))
    if (total := re.fullmatch(rf"{TOTAL}\s*(\d+)", text)) and int(total[1]):
        return f"{TOTAL}{int(total[1])}"
    if re.fullmatch(r"\d*\.?\d+%", text) and 0 < float(text[:-1]) <= 100:
        return f"{np.format_float_positional(float(text[:-1]), trim='-')}%"
    raise InputError(
        f"--labels is {labels!r}. Give a count per class (10), a percentage (10%), total:100, given or all."
    )
