"""The endpoint's address and the limits on requests to it, from environment variables."""

import os
from urllib.parse import urlsplit

from sstc_bench.errors import InputError, UnavailableError
from sstc_bench.storage.digests import digest

PREFIX = "api:"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
LIMITS = {"SSTC_BENCH_MAX_REQUESTS": 10_000, "SSTC_BENCH_CONCURRENCY": 16}


def is_remote(name: str) -> bool:
    return name.startswith(PREFIX)


def is_set() -> bool:
    return bool(os.environ.get("SSTC_BENCH_ENDPOINT", "").strip())


def address() -> str:
    """Return the base address. One that could hold a secret is refused, so that it may be printed."""
    example = "such as http://127.0.0.1:8080/v1"
    if not is_set():
        raise UnavailableError(f"A model named {PREFIX}NAME needs an address in SSTC_BENCH_ENDPOINT, {example}.")
    given = os.environ["SSTC_BENCH_ENDPOINT"].strip().rstrip("/")
    try:
        parts = urlsplit(given)
        is_plain = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not set("@?#") & set(given)
        )
    except ValueError:
        is_plain = False
    if not is_plain:
        raise InputError(f"SSTC_BENCH_ENDPOINT must be a plain address, {example}. A key goes in SSTC_BENCH_API_KEY.")
    return given


def is_loopback() -> bool:
    return urlsplit(address()).hostname in LOOPBACK


def revision(name: str) -> str:
    """Return a hash of a remote model's name and address, in place of its version, which servers do not report."""
    return digest(address(), name)


def check_unchanged(name: str, trained_revision: str, trained_at: str = "") -> None:
    """Stop if a saved model would ask another address than it was trained with: the name may mean another model."""
    if trained_revision and trained_revision != revision(name):
        raise InputError(
            f"This model was trained with {name} at {trained_at or 'another address'}, and SSTC_BENCH_ENDPOINT is "
            f"{address()}. Set it back or, if the very same model has moved there, add --encoder {name}."
        )


def limit(variable: str) -> int:
    value = os.environ.get(variable, "").strip() or str(LIMITS[variable])
    if not value.isdecimal():
        raise InputError(f"{variable} is {value!r}. Set it to a whole number, such as {LIMITS[variable]}.")
    return int(value)


def check_cap(requests: int) -> None:
    if requests > (cap := limit("SSTC_BENCH_MAX_REQUESTS")):
        raise InputError(
            f"This needs {requests:,} new requests to the endpoint, and the cap is {cap:,}. "
            f"To allow them, set SSTC_BENCH_MAX_REQUESTS={requests}."
        )
