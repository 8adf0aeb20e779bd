"""What real servers do wrong, or differently, replayed by a mock on loopback."""

import json
import os
import signal
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
from test_endpoint import KEY, PROMPT, TEXTS, endpoint, scores  # noqa: F401

from benchmarks.mock_endpoint import asked_text, topic_counts
from sstc_bench import InputError
from sstc_bench.features import ABOUT, Prompt, embed
from sstc_bench.models import usage
from sstc_bench.models.endpoint import address, chat
from sstc_bench.models.endpoint.replies import chosen
from sstc_bench.plugins.contract import TOPICS
from sstc_bench.profiles import get_profile

FEW = TEXTS[:3]
RIGHT = [topic_counts(text).argmax() for text in FEW]


@pytest.fixture
def server(endpoint, monkeypatch):  # noqa: F811
    monkeypatch.setattr(chat, "_accepted", {})  # a port may come round again
    return endpoint


def completion(content, finish="stop", usage=None, **fields):
    return 200, {"choices": [{"message": {"content": content, **fields}, "finish_reason": finish}], "usage": usage}


def prompt_of(body):
    return body["messages"][0]["content"]


def letter(body):
    return "ABC"[topic_counts(asked_text(prompt_of(body))).argmax()]


def vectors(texts=FEW):
    return embed(texts, get_profile(encoder="api:vectors"))


def test_only_our_own_headers_are_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer secret\nX-Token: secret\nAccept: secret")
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "secret")
    scores(FEW), vectors()
    assert "secret" not in str(server.headers)
    assert {each["authorization"] for each in server.headers} == {f"Bearer {KEY}"}


def test_another_address_is_not_the_model_that_was_trained_with(server, monkeypatch):
    address.check_unchanged("api:vectors", trained := address.revision("api:vectors"))
    monkeypatch.setenv("SSTC_BENCH_ENDPOINT", server.address + "/other")
    with pytest.raises(InputError, match="--encoder api:vectors"):
        address.check_unchanged("api:vectors", trained)


FAILURES = [
    (504, "The request took too long"),
    (503, "Too many concurrent requests"),
    (500, "Context size has been exceeded"),
    (200, "The provider returned an error"),
    (200, {"choices": [], "data": []}),
    (200, {"choices": [{"message": {"content": None}}], "data": [{"index": 0, "embedding": []}]}),
]


@pytest.mark.parametrize("failure", FAILURES, ids=str)
def test_a_failure_is_tried_again_unchanged_and_never_stored(server, failure):
    server.fault = lambda *_: failure
    for ask in (lambda: scores(FEW), vectors):
        server.requests.clear()
        with pytest.raises(InputError, match="repeat the command"):
            ask()
        assert len(server.requests) > 2
        assert all(each == server.requests[0] for each in server.requests)
    server.requests.clear()
    server.fault = lambda _, number: number == 1 and failure
    assert scores(FEW).argmax(1).tolist() == vectors()[:, :3].argmax(1).tolist() == RIGHT


def test_a_context_that_holds_no_prompt_stops_the_command(server):
    server.fault = lambda *_: (400, "This model's maximum context length is 8 tokens")
    with pytest.raises(InputError, match="longer context"):
        scores(FEW)
    server.fault = None
    assert scores(FEW).argmax(1).tolist() == RIGHT


def test_a_refusal_is_stored_and_silence_is_not_and_both_are_counted(server):
    replies = [completion(None, refusal="I will not"), (400, "content_filter"), completion("")]
    server.fault = lambda body, _: dict(zip(FEW, replies, strict=True)).get(asked_text(prompt_of(body)))
    with usage.recording() as used:
        scores(TEXTS[:4])
    assert used.unusable() == [usage.Unusable("api:chat", 3, 4, "I will not")]
    server.fault = None
    assert np.isnan(scores(FEW)[:, 0]).tolist() == [True, True, False]


def test_failures_that_an_earlier_release_stored_are_asked_again(server, own_cache):
    scores(TEXTS[:4])
    old = ["", "Okay, so the user wants me to pick one of", "C", "I cannot say"]
    keys = [chat.key(Prompt(text, tuple(TOPICS), ABOUT)) for text in TEXTS[:4]]
    with closing(sqlite3.connect(next(own_cache.glob("answers/*.sqlite")), isolation_level=None)) as table:
        rows = [(json.dumps([said, []]).encode(), key) for said, key in zip(old, keys, strict=True)]
        table.executemany("UPDATE answers SET value = ? WHERE key = ?", rows)
        table.execute("DROP TABLE shortened")
    assert scores(FEW).argmax(1).tolist() == [*RIGHT[:2], 2]
    assert np.isnan(scores(TEXTS[:4])[3, 0])
    assert len(server.requests) == 4 + 2


def test_a_text_that_was_cut_to_fit_is_reported_also_from_the_cache(server, caplog):
    too_many = (400, "Requested 400000 tokens, max 300000 tokens per request")
    server.fault = lambda body, _: sum(map(len, body["input"])) > 200 and too_many
    vectors([*FEW, "rain " * 100])
    vectors([FEW[0], "rain " * 100])
    assert all(f"1 of {count} inputs were too long" in caplog.text for count in (4, 2))


def test_a_vector_of_another_width_is_not_stored(server):
    vectors(FEW[:1])
    server.fault = lambda *_: (200, {"data": [{"index": 0, "embedding": [1.0]}]})
    with pytest.raises(InputError, match="another width"):
        vectors(FEW[:2])
    server.fault = None
    assert vectors().shape == (3, 5)


def test_ctrl_c_does_not_wait_for_a_stalled_request(server):
    released, ended = threading.Event(), threading.Event()

    def stall(body, _):
        if asked_text(prompt_of(body)) == FEW[1]:
            os.kill(os.getpid(), signal.SIGINT)
            released.wait(20)
            ended.set()

    server.fault, before = stall, signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            scores(FEW[:2])
        assert not ended.is_set()
    finally:
        signal.signal(signal.SIGINT, before)
        released.set()


def test_openai_s_reasoning_models(server):
    def reasoning(body, _):
        if "max_tokens" in body:
            return 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        if "logprobs" in body:
            return 403, "You are not allowed to request logprobs from this model"
        if body["max_completion_tokens"] < 500:
            return 400, "Could not finish the message because max_tokens or model output limit was reached."
        return completion(letter(body))

    server.fault = reasoning
    assert scores(FEW).argmax(1).tolist() == RIGHT
    assert len(server.requests) == 3 + 3


@pytest.mark.parametrize("context", [1024, 4096, 32768])
@pytest.mark.parametrize("is_inline", [True, False])
def test_a_thinking_model_gets_what_room_the_context_has(server, context, is_inline):
    def thinking(body, _):
        if 100 + body["max_tokens"] > context:
            return 400, f"'max_tokens' or 'max_completion_tokens' is too large. The maximum context length is {context}"
        if body["max_tokens"] < 600:
            return completion("Okay, the user wants" if is_inline else None, "length")
        return completion(f"Okay, A or B?</think>\n\n{letter(body)}" if is_inline else letter(body))

    server.fault = thinking
    assert scores(FEW).argmax(1).tolist() == RIGHT
    assert sum(each["max_tokens"] == 16 for each in server.requests) == 1


@pytest.mark.parametrize(
    "said", ["A?</think>B", "[THINK]A[/THINK]B", "<thought>A</thought>\\boxed{B}", "It is on cats.\n\n**Answer:** B"]
)
def test_the_answer_follows_the_thoughts(said):
    assert chosen(PROMPT, said) == 1


@pytest.mark.parametrize("context", [512, 700])
def test_a_prompt_that_the_server_cuts_in_silence_is_shortened(server, caplog, context):
    def ollama(body, _):
        tokens = len(prompt_of(body)) // 4
        return completion(letter(body) if tokens <= context else "C", usage={"prompt_tokens": min(tokens, context)})

    server.fault = ollama
    prompts = [Prompt("soup", tuple(TOPICS), ABOUT, (("it is hot " * 5, 2),) * count) for count in (20, 60)]
    assert chat.chat_scores("api:chat", prompts).argmax(1).tolist() == [topic_counts("soup").argmax()] * 2 != [2, 2]
    assert "1 of 2 inputs were too long" in caplog.text


def test_a_server_s_limit_on_log_probabilities_is_met(server):
    limit = (400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
    server.fault = lambda body, _: body["top_logprobs"] > 5 and limit
    counts = np.array(list(map(topic_counts, FEW)))
    np.testing.assert_allclose(scores(FEW), counts - np.logaddexp.reduce(counts, 1, keepdims=True), atol=1e-3)
    server.fault = lambda body, _: "logprobs" in body and (400, "Logprobs is not enabled for models/gemini-2.5-flash")
    assert not np.isnan(scores(TEXTS[3:5])).any()
