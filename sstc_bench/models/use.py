"""The Universal Sentence Encoder. TensorFlow can crash torch, so this file runs it in a separate process."""

import atexit
import functools
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from sstc_bench.errors import InputError, UnavailableError, first_line, require
from sstc_bench.storage import cache
from sstc_bench.storage.download import offline

DEFAULT_HANDLE = "https://tfhub.dev/google/universal-sentence-encoder/4"
BATCH = 64
REMEDY = "Fetch it on another machine, unpack it, and write it as use:FOLDER"


def _downloads() -> Path:
    return Path(os.environ.get("TFHUB_CACHE_DIR") or cache.root() / "downloads" / "tfhub")


def check(handle: str) -> None:
    if "://" not in handle:
        if not Path(handle).expanduser().is_dir():
            raise UnavailableError(f"There is no model folder {handle}. Give a SavedModel's folder, or a Hub address.")
        if not (Path(handle).expanduser() / "saved_model.pb").is_file():
            raise InputError(f"{handle} has no saved_model.pb, so it is no TensorFlow model. Give the model's folder.")
    elif offline() and not (_downloads() / hashlib.sha1(handle.encode()).hexdigest() / "saved_model.pb").is_file():
        raise UnavailableError(f"{handle} needs a download, and SSTC_BENCH_OFFLINE is set. {REMEDY}.")
    require("tensorflow_hub", "use", "The featurizer use")


@functools.cache
def _server(handle: str) -> subprocess.Popen[str]:
    environment = {**os.environ, "TFHUB_CACHE_DIR": str(_downloads())}
    environment["CUDA_VISIBLE_DEVICES"] = "-1"  # TensorFlow would take all of the card's memory from torch
    pipe, command = subprocess.PIPE, [sys.executable, "-m", __name__, os.path.expanduser(handle)]
    server = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, env=environment)
    atexit.register(server.kill)
    return server


def embed(handle: str, texts: list[str]) -> np.ndarray:
    server = _server(handle)
    assert server.stdin and server.stdout
    try:
        print(json.dumps(texts), file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
    except (OSError, ValueError):
        reply = "TensorFlow exited with no message"
    if isinstance(reply, list):
        return np.array(reply, np.float32)
    _server.cache_clear()
    if "://" in handle:
        raise UnavailableError(f"Cannot load the Universal Sentence Encoder at {handle} ({reply}). {REMEDY}.")
    raise InputError(f"{handle} is not a whole sentence encoder ({reply}). Download and unpack it again.")


def _serve(handle: str) -> None:
    """Answer each line of texts with a line of vectors, or with a string that says what went wrong."""
    replies, model = os.fdopen(os.dup(1), "w"), None
    os.dup2(2, 1)  # TensorFlow's own prints must not enter the replies
    for line in sys.stdin:
        texts = json.loads(line)
        try:
            import tensorflow_hub

            model = model or tensorflow_hub.load(handle)
            vectors = np.concatenate([model(texts[i : i + BATCH]).numpy() for i in range(0, len(texts), BATCH)])
            reply = vectors.tolist() if vectors.shape[:-1] == (len(texts),) else "it gives no vector per text"
        except Exception as error:
            reply = first_line(error)
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
