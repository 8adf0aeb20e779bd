"""Fetch a file once: cached, checked against its digest, and safe to interrupt."""

import os
import sys
from pathlib import Path

from filelock import FileLock

from sstc_bench import cache, progress
from sstc_bench.errors import UnavailableError, first_line
from sstc_bench.storage import file_digest

TIMEOUT_SECONDS = 30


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


def fetch(url: str, name: str, sha256: str | None = None) -> Path:
    """The cached file `downloads/<name>`. One that the user put there is checked like a download."""
    path = cache.root() / "downloads" / name
    remedy = f"Fetch {url} on another machine and save it as {path}"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if path.is_file() and sha256 in (None, file_digest(path) if sha256 else None):
            return path
        state = "damaged" if path.exists() else "not in the cache"
        if offline():
            raise UnavailableError(f"{path.name} is {state}, and SSTC_BENCH_OFFLINE is set. {remedy}")
        import pooch

        pooch.get_logger().setLevel("ERROR")
        downloader = pooch.HTTPDownloader(progressbar=_Bar(path.name), chunk_size=1 << 20, timeout=TIMEOUT_SECONDS)
        try:
            pooch.retrieve(url, sha256, path.name, path.parent, downloader=downloader)
        except ValueError as error:
            raise UnavailableError(
                f"The download of {path.name} does not match its SHA-256 digest. {remedy}"
            ) from error
        except OSError as error:
            reason = "no connection" if "Max retries" in str(error) else first_line(error)
            raise UnavailableError(f"{path.name} is {state} and cannot be downloaded ({reason}). {remedy}") from error
    return path
