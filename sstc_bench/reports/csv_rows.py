"""The columns of a table's CSV format that say how a cell's runs were made and tested."""

import json
from typing import Any

from sstc_bench.reports.cell import Cell
from sstc_bench.runs.record import Record


def context(sample: Record, cell: Cell) -> dict[str, Any]:
    """Return the columns for one cell. `sample` is any run of its data set, budget and profile."""
    own = cell.records[0] if cell.records else None
    made, protocol = own if own and own.imported else sample, sample.protocol
    return {
        "profile": made.profile,
        "encoder": made.encoder.views if made.encoder.beside else made.encoder.name,
        "template": made.encoder.template,
        "augmenter": own and own.details.get("augmenter"),
        "unlabeled": protocol.unlabeled_asked or "default",
        **protocol.model_dump(include={"dev", "imbalance", "holdout"}),
        "settings": json.dumps(own.given, ensure_ascii=False) if own and own.given else None,
        **cell.test_columns(),
        "imbalance_ratio": None if protocol.imbalance == "none" else protocol.imbalance_ratio,
        "stray": protocol.stray,
        "tuning_trials": own and own.tuning and own.tuning.trials,
        "read_class_names": own.read_descriptions if own and not own.imported else None,
        "pool": (own or sample).split.unlabeled,
        "imbalance_shape": None if protocol.imbalance == "none" else protocol.imbalance_shape,
        "teacher": own and own.details.get("teacher"),
        "tokens": sum(tokens for _, tokens, _ in own.asked.values()) if own and own.asked else None,
    }
