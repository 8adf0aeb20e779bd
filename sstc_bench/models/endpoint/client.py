"""Wrap OpenAI's client, which does the retries. It contacts only the user's address, and its errors become ours."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any, TypeVar

from sstc_bench.errors import InputError, UnavailableError, require
from sstc_bench.models.endpoint.address import PREFIX, address, is_loopback
from sstc_bench.storage.download import offline

RETRIES, TIMEOUT_SECONDS = 5, 300
MALFORMED_RETRIES = 2
HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "sstc-bench"}
KEPT = "Answers so far are kept: repeat the command later."
OVERFLOW = re.compile(
    r"context.(length|size|window)|(?<!took )too (long|large)|too many (input|token)|tokens per request"
    r"|(maximum|at most|less than|larger than).{0,40}\b(tokens|inputs?|batch)|batch size",
    re.IGNORECASE,
)
OVERFLOW_AS_500 = re.compile(r"too large to process|exceeds the (available )?context (length|size)", re.IGNORECASE)
"""llama.cpp and Ollama report an input that is too long as a server error, with status 500."""
FILTERED = re.compile(r"content.?(filter|policy|management)|input was flagged", re.IGNORECASE)
Reply = TypeVar("Reply")


class TooLongError(Exception):
    """A request is longer than the server takes."""


class FilteredError(UnavailableError):
    """The server's content filter refused a text."""


class RefusedError(UnavailableError):
    """The server rejected a request as invalid. `complaint` holds its message."""

    complaint = ""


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

    class Client(openai.OpenAI):
        @property
        def default_headers(self) -> dict[str, Any]:
            """Ours alone. The library would add those in OPENAI_* variables, which are meant for another service."""
            return HEADERS | {"Authorization": f"Bearer {self.api_key}"}

    # No redirect and, on this machine, no proxy: either would send the texts to another address.
    http = openai.DefaultHttpxClient(
        follow_redirects=False, trust_env=not is_here, event_hooks={"response": [_is_final]}
    )
    return Client(base_url=base, api_key=key or "none", http_client=http, max_retries=RETRIES, timeout=TIMEOUT_SECONDS)


def _overflows(status: int, said: str) -> bool:
    """Return whether an error says that the request was too long.

    The status matters: a 504 also says "took too long".
    """
    pattern = {400: OVERFLOW, 422: OVERFLOW, 500: OVERFLOW_AS_500}.get(status)
    return status == 413 or bool(pattern and pattern.search(said))


def _is_final(response: Any) -> None:
    """Tell the client not to retry a request that cannot succeed: one that is too long, or past the quota."""
    if response.status_code >= 400:
        said = response.read().decode(errors="replace")
        if "insufficient_quota" in said or _overflows(response.status_code, said):
            response.headers["x-should-retry"] = "false"


def request(name: str, send: Callable[[Any], Reply]) -> Reply:
    """Call `send` with the client, and turn the client's errors into ours.

    `send` also reads the reply, and may fail on a malformed one, which is asked for again.
    """
    import openai

    endpoint = client()
    for _ in range(1 + MALFORMED_RETRIES):
        try:
            return send(endpoint)
        except openai.APIStatusError as error:
            raise _explained(name, error.status_code, error.message) from None
        except openai.APITimeoutError:
            raise UnavailableError(f"{address()} did not answer in time for {name}. {KEPT}") from None
        except openai.APIConnectionError:
            raise UnavailableError(f"{address()} does not answer. Start the server, or correct the address.") from None
        except (openai.APIError, AttributeError, LookupError, TypeError, ValueError):
            continue
    raise UnavailableError(
        f"{address()} does not answer for {name} as OpenAI's API does. Check the kind of model, and the address, "
        f"which often ends in /v1. {KEPT}"
    )


def _explained(name: str, status: int, said: str) -> Exception:
    said = " ".join(said.split())
    said = said.replace(_key(), "[key]") if _key() else said  # a server may quote it
    is_about_request = status in (400, 403, 422)
    message = f"{address()} answered {status} for {name} ({said[:400]})."
    if is_about_request and FILTERED.search(said):
        return FilteredError(f"{message} Remove that text, or use another model.")
    names_option = "logprob" in said.lower()  # OpenAI's reasoning models refuse it with 403
    if not (is_about_request and names_option) and _overflows(status, said):
        return TooLongError()
    if status == 401 or (status == 403 and not names_option):
        return UnavailableError(f"{address()} refused the key for {name}. Check SSTC_BENCH_API_KEY.")
    if status in (408, 429) or status >= 500:
        return UnavailableError(f"{message} {KEPT}")
    message += " Check the address and the model's name."
    if not is_about_request:
        return UnavailableError(message)
    refusal = RefusedError(message)
    refusal.complaint = said.lower()
    return refusal
