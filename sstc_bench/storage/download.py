"""Fetch a file once: cached, checked against its digest, and safe to interrupt."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from sstc_bench import progress
from sstc_bench.errors import UnavailableError, first_line
from sstc_bench.storage import cache
from sstc_bench.storage.digests import file_digest

TIMEOUT_SECONDS = 30
PAUSES = (0, 0.5, 2)
"""Seconds before each round of tries."""


def offline() -> bool:
    return os.environ.get("SSTC_BENCH_OFFLINE", "") not in ("", "0")


class _Bar:
    """The progress bar that pooch expects."""

    total = done = 0

    def __init__(self, name: str) -> None:
        self.name = name

    def update(self, size: int) -> None:
        self.done += size
        progress.report(f"Downloading {self.name}", self.done, self.total or sys.maxsize)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        progress.report(f"Downloading {self.name}", 1, 1)


def fetch(url: str, name: str, sha256: str | None = None, other_urls: Sequence[str] = ()) -> Path:
    """Return the cached file `downloads/<name>`. One that the user put there is checked like a download.

    Each address is tried in turn, in up to three rounds. One that refuses, or serves another file, is not asked again.
    """
    path = cache.root() / "downloads" / name
    remedy = f"Fetch {url} on another machine and save it as {path}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if path.is_file() and sha256 in (None, file_digest(path) if sha256 else None):
            return path
        state = "damaged" if path.exists() else "not in the cache"
        if offline():
            raise UnavailableError(f"{path.name} is {state}, and SSTC_BENCH_OFFLINE is set. {remedy}")
        reasons, worth_trying = {}, [url, *other_urls]
        for pause in PAUSES:
            time.sleep(pause if worth_trying else 0)
            for address in list(worth_trying):
                try:
                    return _retrieve(address, path, sha256)
                except (OSError, ValueError) as error:
                    reasons[address], passing = _diagnose(error)
                    if not passing:
                        worth_trying.remove(address)
    reason = "; ".join(dict.fromkeys(reasons.values()))
    raise UnavailableError(f"{path.name} is {state} and cannot be downloaded ({reason}). {remedy}")


def _retrieve(url: str, path: Path, sha256: str | None) -> Path:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(progressbar=_Bar(path.name), chunk_size=1 << 20, timeout=TIMEOUT_SECONDS)
    pooch.retrieve(url, sha256, path.name, path.parent, downloader=downloader)
    return path


def _diagnose(error: Exception) -> tuple[str, bool]:
    """Return the reason for a failed download in a few words, and whether trying again may help."""
    if not isinstance(error, OSError):
        return "it does not match its SHA-256 digest", False
    status = getattr(getattr(error, "response", None), "status_code", None)
    reason = "no connection" if "Max retries" in str(error) else first_line(error)
    return reason, status is None or status == 429 or status >= 500
