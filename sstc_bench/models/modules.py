"""The modules and settings that sentence-transformers saves with a model, and which of them we can run."""

import re
from pathlib import Path
from typing import Any

from sstc_bench.errors import InputError
from sstc_bench.models.pretrained import optional_json

REMEDY = "Choose --pooling mean, cls or last in its place"
TRANSFORMER_FILES = "sentence_*_config.json"
# Saved settings that do not change a model's vectors, or that we apply ourselves.
HARMLESS_SETTINGS = {"max_seq_length", "do_lower_case", "unpad_inputs", "query_length", "document_length", "backend"}
HARMLESS_ARGUMENTS = {
    *("dtype", "torch_dtype", "attn_implementation", "add_pooling_layer", "use_cache", "trust_remote_code"),
    *("model_max_length", "padding_side", "use_fast"),
}
USUAL_SETTINGS = {"transformer_task": "feature-extraction", "module_output_name": "token_embeddings"}


def listed_modules(folder: Path) -> list[tuple[str, Path]]:
    """Return the kind and the folder of each module that changes a vector. A model's own class keeps its full name."""
    listed = [(each["type"], folder / each["path"]) for each in optional_json(folder / "modules.json")]
    named = [(re.sub(r"^sentence_transformers\..*\.", "", kind), place) for kind, place in listed]
    return [module for module in named if module[0] != "Dropout"]


def check_modules(name: str, modules: list[tuple[str, Path]], first: tuple[str, ...], remedy: str) -> None:
    """Stop unless the modules are those in `first`, and then Dense or Normalize on the text's vector."""
    for position, (kind, place) in enumerate(modules):
        is_late = position >= len(first)
        if kind not in (("Dense", "Normalize") if is_late else (first[position],)):
            raise InputError(f"{name} has a {kind} module, which --encoder cannot run. {remedy}.")
        config = optional_json(place / "config.json") if is_late else {}
        if {config.get("module_input_name"), config.get("module_output_name")} - {None, "sentence_embedding"}:
            raise InputError(f"{name} has a {kind} module for other values than a text's vector. {remedy}.")


def transformer_settings(folder: Path) -> dict[str, Any]:
    usual = folder / "sentence_bert_config.json"
    return optional_json(usual if usual.is_file() else min(folder.glob(TRANSFORMER_FILES), default=usual))


def check_settings(name: str, settings: dict[str, Any]) -> None:
    """Stop at a saved setting of the Transformer module that would change the vectors, since we do not apply it."""
    for key, value in settings.items():
        if key == "modality_config" and value:
            is_harmless = "message" not in value and value["text"]["method_output_name"] == "last_hidden_state"
        elif key.endswith(("_args", "_kwargs")) and value:
            is_harmless = set(value) <= HARMLESS_ARGUMENTS
        else:
            is_harmless = not value or key in HARMLESS_SETTINGS or value == USUAL_SETTINGS.get(key)
        if not is_harmless:
            raise InputError(
                f"{name} was saved with {key}={str(value)[:80]}, which --encoder cannot apply. "
                f"{REMEDY}, or serve it as api:NAME."
            )


def saved_width(folder: Path) -> int | None:
    return optional_json(folder / "config_sentence_transformers.json").get("truncate_dim")
