"""OpenAI's client, which has the retries, held to the user's address; and its errors as ours."""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sstc_bench.errors import InputError, UnavailableError, require
from sstc_bench.models.address import PREFIX, address, is_loopback
from sstc_bench.storage.download import offline

RETRIES, TIMEOUT_SECONDS = 5, 300
OVERFLOW = re.compile(r"context.(length|size|window)|too (long|large|many)|maximum.{0,40}(tokens|input|batch)", re.I)


class TooLongError(Exception):
    """A request is longer than the server takes."""


class RefusedError(UnavailableError):
    """The server found fault with a request."""


def check(name: str) -> None:
    """Stop unless the endpoint can be asked for this model. It sends nothing."""
    require("openai", "api", name)
    address()
    if not name.removeprefix(PREFIX).strip():
        raise InputError(f"{PREFIX} names no model. Write the server's name for it, as in {PREFIX}my-model.")


def _key() -> str:
    if not (key := os.environ.get("SSTC_BENCH_API_KEY", "").strip()).isascii() or not key.isprintable():
        raise InputError("SSTC_BENCH_API_KEY holds a character that no key has. Set it again.")
    return key


def client() -> Any:
    if offline() and not is_loopback():
        raise UnavailableError(f"SSTC_BENCH_OFFLINE is set, and {address()} is not on this machine. Unset it.")
    return _client(address(), _key(), is_loopback())


@functools.lru_cache(maxsize=1)
def _client(base: str, key: str, is_here: bool) -> Any:
    import openai

    # No redirect and, on this machine, no proxy: either would send the texts to another address.
    http = openai.DefaultHttpxClient(
        follow_redirects=False, trust_env=not is_here, event_hooks={"response": [_is_final]}
    )
    others: Any = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())  # from OpenAI's own variables
    options: Any = {"max_retries": RETRIES, "timeout": TIMEOUT_SECONDS, "default_headers": others}
    return openai.OpenAI(base_url=base, api_key=key or "none", http_client=http, **options)


def _is_final(response: Any) -> None:
    """Tell the client not to retry what cannot pass: llama.cpp's 500 for a long input, or a quota that is spent."""
    if response.status_code >= 400:
        said = response.read().decode(errors="replace")
        if "insufficient_quota" in said or (response.status_code != 429 and OVERFLOW.search(said)):
            response.headers["x-should-retry"] = "false"


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn the client's errors into ours. A server may quote the key, which is cut out."""
    import openai

    try:
        yield
    except openai.APIStatusError as error:
        status, said = error.status_code, " ".join(error.message.split())
        if status == 413 or (status != 429 and OVERFLOW.search(said)):
            raise TooLongError from None
        if status in (401, 403):
            raise UnavailableError(f"{address()} refused the key for {name}. Check SSTC_BENCH_API_KEY.") from None
        said = (said.replace(_key(), "[key]") if _key() else said)[:400]
        remedy = "Answers so far are kept: repeat the command later." if status in (429, 500, 503) else "Check both."
        kind = RefusedError if status in (400, 422) else UnavailableError
        raise kind(f"{address()} answered {status} for {name} ({said}). {remedy}") from None
    except openai.APIConnectionError:
        raise UnavailableError(f"{address()} does not answer. Start the server, or correct the address.") from None
    except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
        raise UnavailableError(
            f"{address()} does not answer as OpenAI's API does. Its address often ends in /v1."
        ) from None
