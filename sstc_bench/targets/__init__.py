"""What is to be predicted of a text: one class, or several labels.

A target says how labelled rows are drawn, how a method's probabilities become predictions, and how those are scored.
"""

from sstc_bench.method import Task
from sstc_bench.targets.codes import NONE, Codes, all_codes, codes_of, renamed
from sstc_bench.targets.rules import Rule, Thresholds
from sstc_bench.targets.several import SeveralLabels
from sstc_bench.targets.target import NO_LABEL, ONE_CLASS, Target


def target_of(task: Task) -> Target:
    return SeveralLabels() if task.several_labels else ONE_CLASS
