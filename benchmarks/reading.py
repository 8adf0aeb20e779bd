"""The memory that reading a 150 MB CSV file takes, beyond that of the imports, as a multiple of the file's size."""

import csv
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from sstc_bench import load_dataset

TEXTS = {
    "short": "My parcel is late again, and nobody answers the phone. Order",
    "long, with emoji": "So late 😡 " * 50,
}


def peak():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) * 1024


def growth(path):
    before = peak()
    load_dataset(path)
    return (peak() - before) / path.stat().st_size


def measure():
    for kind, text in TEXTS.items():
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
            with (path := Path(folder, "rows.csv")).open("w", encoding="utf-8", newline="") as stream:
                rows = (
                    (n, f"{text} {n}", "ab"[n % 2] * (n < 100)) for n in range(150_000_000 // (len(text.encode()) + 20))
                )
                csv.writer(stream).writerows([("id", "text", "label"), *rows])
            yield f"{kind} texts: {process.submit(growth, path).result():.1f}x"
