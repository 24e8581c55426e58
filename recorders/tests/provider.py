"""A mock of the Messages, Chat Completions and Responses APIs, on loopback."""

import gzip
import json
import threading
from contextlib import suppress
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROMPT_TOKENS, OUTPUT_TOKENS = 40, 9


def pieces(turn):
    return [f"Parcel {turn} left Zürich", f" and is {turn + 2} days away 📦"]


def messages(turn):
    usage = {"input_tokens": PROMPT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    reply = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "usage": usage}
    reply |= {"model": "claude-sonnet-4-6", "content": []}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces(turn)]
    events = [
        {"type": "message_start", "message": reply | {"usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return reply | {"content": [{"type": "text", "text": "".join(pieces(turn))}]}, events


def completions(turn):
    usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    reply = {"id": f"chatcmpl-{turn}", "object": "chat.completion", "model": "gpt-4o"}
    chunk = reply | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [{"index": 0, "delta": {"content": p}}]} for p in pieces(turn)]
    message = {"role": "assistant", "content": "".join(pieces(turn))}
    whole = reply | {"choices": [{"index": 0, "message": message}], "usage": usage}
    return whole, [*events, chunk | {"choices": [], "usage": usage}]


def responses(turn):
    usage = {"input_tokens": PROMPT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    content = [{"type": "output_text", "text": "".join(pieces(turn))}]
    output = [{"type": "message", "role": "assistant", "content": content}]
    reply = {"id": f"resp_{turn}", "object": "response", "model": "gpt-4o"}
    reply |= {"output": output, "usage": usage}
    events = [{"type": "response.output_text.delta", "delta": piece} for piece in pieces(turn)]
    return reply, [*events, {"type": "response.completed", "response": reply}]


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.arrivals, self.requests = [], []
        self.refusals = []
        """Statuses to answer with, before any success."""
        self.piece_was_seen = threading.Event()
        """A stream stops after its first piece of text until this is set."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.arrivals.append(datetime.now(timezone.utc))
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        turn = json.dumps(request).count("Where is parcel") - 1
        server.requests.append(request)
        apis = {api.__name__: api for api in (messages, completions, responses)}
        reply, events = apis[self.path.split("?")[0].split("/")[-1]](turn)
        if server.refusals:
            key = self.headers["x-api-key"] or self.headers["authorization"]
            self.send_json(server.refusals.pop(), {"error": {"message": f"Bad key {key[:-2]}**"}})
        elif request["stream"]:
            with suppress(ConnectionError):
                self.send_events(events, pause_after=pieces(0)[0])
        else:
            self.send_json(200, reply | {"tools": request.get("tools")})

    def send_json(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-encoding", "gzip")
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(gzip.compress(json.dumps(body if status != 429 else {}).encode()))

    def send_events(self, events, pause_after):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            text = f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"
            self.wfile.write(text.encode())
            if pause_after in text and not self.server.piece_was_seen.wait(timeout=30):
                return

    def log_message(self, *_):
        pass
