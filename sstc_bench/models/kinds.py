"""Tell a pretrained model's kind, such as masked or causal, from its files and without importing torch."""

import json
from collections.abc import Mapping
from typing import Any

from sstc_bench.errors import InputError
from sstc_bench.models import pretrained

LOADERS = {
    "encoder": "AutoModel",
    "masked": "AutoModelForMaskedLM",
    "entailment": "AutoModelForSequenceClassification",
    "seq2seq": "AutoModelForSeq2SeqLM",
    "causal": "AutoModelForCausalLM",
}


def entailment_label(labels: Mapping[Any, str]) -> int | None:
    return next((int(number) for number, name in labels.items() if name.lower().startswith("entail")), None)


def kind_of(name: str) -> str:
    """Return what the model was made to do, as a key of LOADERS."""
    if pretrained.static_folder(folder := pretrained.locate(name)):
        return "encoder"
    config = json.loads((folder / "config.json").read_bytes())
    made_as = " ".join(config.get("architectures") or [])
    if "SequenceClassification" in made_as:
        if entailment_label(config.get("id2label", {})) is None:
            raise InputError(f"{name} has classes of its own, and none is entailment. Choose another model.")
        return "entailment"
    if (folder / "modules.json").is_file():
        return "encoder"
    if "MaskedLM" in made_as:
        return "masked"
    if "ConditionalGeneration" in made_as:
        return "seq2seq"
    return "causal" if "CausalLM" in made_as or "LMHead" in made_as else "encoder"
