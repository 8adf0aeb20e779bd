"""Find a pretrained model on the Hub or in a folder, and check it before anything trains."""

import functools
import json
import logging
import os
import sys
from pathlib import Path
from typing import Any

from sstc_bench.errors import InputError, UnavailableError, first_line
from sstc_bench.storage import digest, file_digest

TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "vocab-src.json", "*.model", "*.spm")
logger = logging.getLogger(__name__)
located: dict[str, str] = {}
"""The revision of each model that this process has used."""


def is_local(name: str) -> bool:
    return Path(name).expanduser().exists() or name.startswith((".", "/", "~")) or name.count("/") > 1


def identity(name: str) -> str:
    """What stands for a model in a run's ID: a Hub name, or the contents of a folder."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return name
    files = sorted(path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return _contents(tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in files))


@functools.cache
def _contents(files: tuple[tuple[Path, int, int], ...]) -> str:
    return digest([(path.name, file_digest(path)) for path, _, _ in files])


def revision(name: str) -> str:
    """The Hub commit of a model, or the digest of a folder."""
    located[name] = identity(name) if is_local(name) else locate(name).name
    return located[name]


def locate(name: str) -> Path:
    """The folder of a whole transformers model, downloaded if need be."""
    if not is_local(name):
        return _from_hub(name)
    folder = Path(name).expanduser()
    if not folder.is_dir():
        raise UnavailableError(f"There is no model folder {name}. Give a folder saved by transformers, or a Hub name.")
    if problem := _problem(folder):
        raise InputError(f"{name} is not a whole transformers model: {problem}. Save or download it again.")
    return folder


@functools.cache
def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars

    try:
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and not _problem(Path(config).parent) and not missing_module(Path(config).parent):
            return Path(config).parent
        logger.info("Downloading the model %s.", name)
        if not sys.stderr.isatty():
            disable_progress_bars()
        small = ["*.json", "*.txt", "*.model", "*.spm"]
        for weights in ("model*.safetensors", "pytorch_model*.bin"):
            folder = Path(snapshot_download(name, allow_patterns=[*small, weights, f"?_*/{weights}"]))
            if any(folder.glob(weights)):
                break
    except Exception as error:  # the Hub client raises its HTTP library's errors as well as its own
        raise UnavailableError(
            f"Cannot download the model {name} ({first_line(error)}). Check the name, or fetch "
            f"https://huggingface.co/{name} on another machine and give its folder in place of the name."
        ) from error
    if problem := _problem(folder):
        raise InputError(f"The model {name} is not whole: {problem}. Delete {folder.parents[1]} and run again.")
    return folder


def _problem(folder: Path) -> str | None:
    import zipfile

    from safetensors import SafetensorError, safe_open

    try:
        json.loads((folder / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, KeyError):
        return "it has no config.json that names a model_type"
    if not any(any(folder.glob(pattern)) for pattern in TOKENIZER_FILES):
        return "it has no tokenizer files"
    weights = list(folder.glob("model*.safetensors")) or list(folder.glob("pytorch_model*.bin"))
    if not weights:
        return "it has no weights file (model.safetensors)"
    for path in weights:
        try:
            with path.open("rb") as stream:
                zipped = stream.read(2) == b"PK"
            if path.suffix == ".safetensors":
                safe_open(path, "numpy")
            elif zipped:
                zipfile.ZipFile(path).close()
        except (SafetensorError, zipfile.BadZipFile, OSError):
            return f"{path.name} is cut short or damaged"
    return None


def quieten() -> None:
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def load(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`, quietly. A model's own code is never run."""
    import transformers

    quieten()
    folder = locate(name)
    try:
        return getattr(transformers, kind).from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # a damaged tokenizer raises a bare Exception
        raise InputError(
            f"Cannot load {name} with {kind}: {first_line(error)}. Choose another model, or download it again."
        ) from error


def missing_module(folder: Path) -> str | None:
    """The first part of a sentence-transformers model, such as its pooling, that the folder lacks."""
    listing = folder / "modules.json"
    modules = json.loads(listing.read_bytes()) if listing.is_file() else []
    needed = [module["path"] for module in modules if not module["type"].endswith("Normalize")]
    return next((path for path in needed if not (folder / path).is_dir()), None)
