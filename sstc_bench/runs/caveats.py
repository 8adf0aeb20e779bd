"""Parse a stored run's caveats about its data, which the stored format holds as finished sentences."""

import re
from dataclasses import dataclass

TRAIN_SAMPLE = re.compile(r"a fixed sample of ([\d,]+) training texts")
TEST_SAMPLE = re.compile("is scored on a fixed random")
FLAG = re.compile(r"(?<!\S)--[a-z]")


@dataclass(frozen=True)
class Caveat:
    fact: str
    remedy: str = ""
    """The sentences that name a flag."""
    train_sample: int | None = None
    """The number of training texts that were sampled, if the caveat is about that."""
    is_test_sample: bool = False

    @property
    def is_sample(self) -> bool:
        return self.train_sample is not None or self.is_test_sample

    @classmethod
    def read(cls, stored: str) -> "Caveat":
        sentences = re.split(r"(?<=\.) +", stored)
        fact = " ".join(each for each in sentences if not FLAG.search(each))
        remedy = " ".join(each for each in sentences if FLAG.search(each))
        size = TRAIN_SAMPLE.search(stored)
        return cls(fact, remedy, int(size[1].replace(",", "")) if size else None, bool(TEST_SAMPLE.search(stored)))
