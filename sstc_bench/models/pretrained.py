"""Find a pretrained model on the Hub or in a folder, and check it before anything trains."""

import functools
import json
import logging
import os
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from sstc_bench.errors import InputError, UnavailableError, first_line
from sstc_bench.models import usage
from sstc_bench.models.endpoint import address
from sstc_bench.storage import cache
from sstc_bench.storage.digests import digest, file_digest

TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "vocab-src.json", "*.model", "*.spm")
HIDDEN = (".", "__MACOSX", "Thumbs.db", "desktop.ini")
TAKEN_IN = {
    *("nomic_bert", "eurobert", "gte", "jina_embeddings_v3"),
    *("dbrx", "deepseek_v2", "deepseek_v3", "falcon", "mpt", "phi", "phi3", "phimoe", "stablelm"),
}
"""Model types that once needed code of their own, and that transformers now implements.

A list is needed, since a model that calls itself `bert` or `qwen2` and brings its own code computes something else than
transformers' model of that name.
"""
Stamp = frozenset[tuple[str, int, int, int]]
logger = logging.getLogger(__name__)
_wanted: dict[str, str] = {}
_moved: dict[str, str] = {}


def _folder(name: str) -> Path:
    return Path(_moved.get(name, name)).expanduser()


def is_local(name: str) -> bool:
    if address.is_remote(name):
        return False
    return _folder(name).exists() or name.startswith((".", "/", "~")) or name.count("/") > 1


def identity(name: str, ignored: tuple[str, ...] = HIDDEN) -> str:
    """Return a Hub model's name, or a hash of a folder's files.

    Files whose names start with one of `ignored` are left out.
    """
    if not (folder := _folder(name)).is_dir():
        return name
    return _contents(folder, ignored, _stamp(folder, deep=True))


def _stamp(folder: str | Path, deep: bool = False) -> Stamp:
    """Return what changes when a file in the folder does. Each reading of texts asks, so it must be quick."""
    found: list[tuple[str, int, int, int]] = []
    with suppress(PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                status = entry.stat()
                found.append((entry.path, status.st_ino, status.st_mtime_ns, status.st_size))
            elif deep and entry.is_dir(follow_symlinks=False) and entry.name != ".git":
                found += _stamp(entry.path, deep)
    return frozenset(found)


@functools.cache
def _contents(folder: Path, ignored: tuple[str, ...], stamp: Stamp) -> str:
    files = [path for path in sorted(Path(name) for name, *_ in stamp) if ".git" not in path.parts]
    files = [path for path in files if not any(part.startswith(ignored) for part in path.relative_to(folder).parts)]
    return digest([(path.name, file_digest(path)) for path in files])


def revision(name: str) -> str:
    """Return the Hub commit of a model, or the digest of a folder, and note that the run uses it."""
    if address.is_remote(name):
        found = address.revision(name)
    else:
        found = identity(name) if is_local(name) else locate(name).name
    usage.note_model(name, found)
    return found


def expected_revision(name: str, ask_hub: bool = True) -> str:
    """Return what `revision` will give, found without downloading weights. Empty if the model cannot be had."""
    if address.is_remote(name):
        return address.revision(name) if address.is_set() else ""
    if is_local(name):
        return identity(name) if _folder(name).is_dir() else ""
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError:  # not a valid name, which `locate` will say
        return ""
    if isinstance(config, str):
        return Path(config).parent.name
    return _ask_hub(name) if ask_hub else ""


@functools.cache
def _ask_hub(name: str) -> str:
    from huggingface_hub import hf_hub_download

    _hide_bars()
    try:
        return Path(hf_hub_download(name, "config.json")).parent.name
    except Exception:  # `locate` explains it, if the model turns out to be needed
        return ""


@contextmanager
def at_revisions(revisions: Mapping[str, str], moved: Mapping[str, str] | None = None) -> Iterator[None]:
    """Within this block, fetch Hub models at these commits, and refuse a folder that has changed.

    `moved` gives the new place of each folder that is no longer where its name says.
    """
    global _wanted, _moved
    before = _wanted, _moved
    _wanted, _moved = _wanted | {name: each for name, each in revisions.items() if each}, {**_moved, **(moved or {})}
    try:
        yield
    finally:
        _wanted, _moved = before


def locate(name: str) -> Path:
    """Return the folder of a whole transformers model, downloaded if need be."""
    if address.is_remote(name):
        raise InputError(f"{name} gives vectors or answers, and this needs a model's own files. Name a local model.")
    folder = _local(name) if is_local(name) else _from_hub(name, _wanted.get(name) or expected_revision(name, False))
    config = optional_json(folder / "config.json")
    if (
        any(key.startswith("AutoModel") for key in config.get("auto_map") or ())
        and config["model_type"] not in TAKEN_IN
    ):
        raise InputError(f"{name} needs code of its own, which is never run. Choose another, or serve it as api:NAME.")
    return folder


def _local(name: str) -> Path:
    if not (folder := _folder(name)).is_dir():
        raise UnavailableError(f"There is no model folder {name}. Give a folder saved by transformers, or a Hub name.")
    if problem := _problem(folder):
        raise InputError(f"{name} is not a whole transformers model: {problem}. Save or download it again.")
    if name in _wanted and _wanted[name] != identity(name):
        raise InputError(f"The model in {name} has changed since it was first used. Put it back, or train again.")
    return folder


def _hide_bars() -> None:
    from huggingface_hub.utils import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()


@functools.cache
def _from_hub(name: str, commit: str) -> Path:
    from huggingface_hub import try_to_load_from_cache

    cached = None
    try:
        config = try_to_load_from_cache(name, "config.json", revision=commit or None)
        if isinstance(config, str) and not _problem(Path(config).parent) and not missing_module(Path(config).parent):
            cached = Path(config).parent
        folder = cached if cached and has_all_files(name, cached) else _download(name, commit)
    except Exception as error:  # the Hub client raises its HTTP library's errors as well as its own
        # It serves for everything but the model's own pooling, which checks `has_all_files` again.
        if cached:
            return cached
        raise UnavailableError(
            f"Cannot download the model {name} ({first_line(error)}). Check the name, or fetch "
            f"https://huggingface.co/{name} on another machine and give its folder in place of the name."
        ) from error
    if problem := _problem(folder):
        raise InputError(f"The model {name} is not whole: {problem}. Delete {folder.parents[1]} and run again.")
    return folder


def _download(name: str, commit: str) -> Path:
    """Download a model's files. A mirror may serve only `main`, so a commit is named only if it is not the latest."""
    from huggingface_hub import HfApi, snapshot_download

    _hide_bars()
    about = HfApi().model_info(name)  # unlike a download, it fails rather than answer from the cache
    logger.info("Downloading the model %s.", name)
    small, revision = ["*.json", "*.txt", "*.model", "*.spm"], commit if commit not in ("", about.sha) else None
    for weights in ("model*.safetensors", "pytorch_model*.bin"):
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=[*small, weights, f"?_*/{weights}"]))
        if any(folder.rglob(weights)):
            break
    _receipt(folder).parent.mkdir(exist_ok=True)
    _receipt(folder).touch()
    return folder


def _receipt(snapshot: Path) -> Path:
    return snapshot.parents[1] / ".sstc-bench" / snapshot.name


def has_all_files(name: str, folder: Path) -> bool:
    """Return False for a snapshot that another program fetched, and that may lack the files that say how to pool."""
    from huggingface_hub import try_to_load_from_cache

    if is_local(name) or _receipt(folder).exists():
        return True
    return try_to_load_from_cache(name, "modules.json", revision=folder.name) is not None


def optional_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError:
        raise InputError(f"{path} is not whole JSON. Save or download the model again.") from None


def static_folder(folder: Path) -> Path | None:
    """Return where a static model's table and tokenizer are, or None for any other model."""
    for module in optional_json(folder / "modules.json"):
        if module["type"].endswith("StaticEmbedding"):
            return folder / module["path"]
    config = optional_json(folder / "config.json")
    return folder if config.get("model_type") == "model2vec" else None


def _problem(folder: Path) -> str | None:
    try:
        if place := static_folder(folder):
            folder = place
        else:
            json.loads((folder / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, KeyError):
        return "it has no config.json that names a model_type"
    return _problem_with_files(folder, _stamp(folder) if folder.is_dir() else frozenset())


@functools.cache
def _problem_with_files(folder: Path, _stamp: Stamp) -> str | None:
    if not any(any(folder.glob(pattern)) for pattern in TOKENIZER_FILES):
        return "it has no tokenizer files"
    for index in ("model.safetensors.index.json", "pytorch_model.bin.index.json"):
        shards = sorted(set(optional_json(folder / index).get("weight_map", {}).values()))
        if any(here := [(folder / shard).exists() for shard in shards]) and not all(here):
            return f"{shards[here.index(False)]} is missing"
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


def load(kind: str, name: str, **options: Any) -> Any:
    """Call `transformers.<kind>.from_pretrained` quietly. A model's own code is never run, and no weight is random."""
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    check_has_layers(name)
    folder, has_weights = locate(name), kind.startswith("AutoModel")
    if has_weights and (folder / "adapter_config.json").is_file() and not transformers.utils.is_peft_available():
        raise InputError(
            f"{name} has a PEFT adapter, which would be left out. Merge it into the weights, and save those."
        )
    if has_weights:  # on CUDA, transformers would otherwise fetch kernels from the Hub, which give other numbers
        options |= {"output_loading_info": True, "dtype": torch.float32, "use_kernels": False}
    try:
        with torch.random.fork_rng(devices=[]):  # filling in an absent pooler must not move the run's random numbers
            loaded = getattr(transformers, kind).from_pretrained(folder, trust_remote_code=False, **options)
    except Exception as error:  # a damaged tokenizer raises a bare Exception
        raise InputError(
            f"Cannot load {name} with {kind}: {first_line(error)}. Choose another model, or download it again."
        ) from error
    if not has_weights:
        return loaded
    model, report = loaded
    unused = ("pooler.", "decoder.") if kind == "AutoModel" else ()  # an encoder needs neither
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise InputError(
            f"{len(missing)} weights of {name} did not load, such as {missing[0]}, so they would be random. "
            "Save the model again with save_pretrained, or choose another."
        )
    return model


def check_has_layers(name: str) -> None:
    if address.is_remote(name) or static_folder(locate(name)):
        raise InputError(f"{name} has no layers to train and no token states. Use its vectors with --profile quick.")


def verify(kind: str, name: str) -> None:
    """Stop unless all the weights load. The answer is cached, since finding it means loading the model."""

    cache.remember(f"loads-{digest(kind, revision(name))}", lambda: load(kind, name) is not None)


def missing_module(folder: Path) -> str | None:
    """Return the first part of a sentence-transformers model, such as its pooling, that the folder lacks."""
    modules = optional_json(folder / "modules.json")
    needed = [module["path"] for module in modules if not module["type"].endswith("Normalize")]
    return next((path for path in needed if not (folder / path).is_dir()), None)
