"""An OpenAI-compatible server on loopback, with the faults of real ones."""

import json
import re
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from sstc_bench.plugins.contract import TOPICS


def topic_counts(text):
    return np.array([sum(word in words.split() for word in text.split()) for words in TOPICS.values()], float)


def asked_text(prompt):
    return json.loads(re.findall(r"^Text: (.*)$", prompt, re.M)[-1])


@dataclass
class Endpoint:
    """It knows the toy topics. `fault(body, number)` may return a status and a message in place of an answer.

    A message that is no string is sent as the whole body.
    """

    fault: object = None
    reply: object = None
    """From the prompt to the reply, in place of the right letter."""
    logprobs: bool = True
    seconds: float = 0
    address: str = ""
    requests: list = field(default_factory=list)
    headers: list = field(default_factory=list)

    def answer(self, body):
        if "input" in body:
            rows = [[*topic_counts(text), 1, len(text) % 3] for text in body["input"]]
            return {"data": [{"index": i, "embedding": row} for i, row in enumerate(rows)][::-1]}
        prompt = body["messages"][-1]["content"]
        log_p = (counts := topic_counts(asked_text(prompt))) - np.logaddexp.reduce(counts)
        said = self.reply(prompt) if self.reply else "ABC"[counts.argmax()]
        likeliest = [{"token": letter, "logprob": each} for letter, each in zip("ABC", log_p, strict=True)]
        tokens = {"content": [{"token": said, "top_logprobs": likeliest}]} if self.logprobs else None
        choice = {"message": {"content": said}, "logprobs": tokens, "finish_reason": "stop"}
        return {"choices": [choice], "usage": {"total_tokens": 100}}


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def serving(endpoint):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            endpoint.requests.append(body := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            endpoint.headers.append({name.lower(): value for name, value in self.headers.items()})
            time.sleep(endpoint.seconds)
            status, said = (endpoint.fault and endpoint.fault(body, len(endpoint.requests))) or (200, "")
            whole = {"error": {"message": said}} if isinstance(said, str) else said
            content = json.dumps(whole if said else endpoint.answer(body)).encode()
            self.send_response(status)
            headers = {"Content-Type": "application/json", "Content-Length": len(content), "retry-after-ms": 1}
            for name, value in (headers | ({"Location": said} if status == 307 else {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint.address = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield endpoint
        finally:
            server.shutdown()
