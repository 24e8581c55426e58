"""Logs an Anthropic or OpenAI client's calls for ctxlint. Copy this file into your project.

client = Anthropic(http_client=record(anthropic.DefaultHttpxClient(), "calls.jsonl"))
"""

import json
import logging
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, TypeVar

import httpx2 as httpx  # Older SDKs use httpx.

Client = TypeVar("Client", httpx.Client, httpx.AsyncClient)
MODEL_CALL = re.compile(r"(/messages|/completions|/responses(/compact)?|/invoke|awPredict)$")
CREDENTIAL = re.compile(
    r'"[\w-]*(?:authorization|token|api[-_]?key|secret)": "(?:\w+ )?([^"\\]{8,})"', re.IGNORECASE
)


def record(client: Client, log: str | Path) -> Client:
    """Makes `client`, sync or async, append each model call to `log`."""
    path = Path(log).absolute()
    path.touch(mode=0o600)

    def start(request: httpx.Request) -> None:
        request.extensions["started"] = datetime.now(timezone.utc).isoformat()

    def tap(response: httpx.Response) -> None:
        if response.request.method == "POST" and MODEL_CALL.search(response.url.path):
            response.stream = Tap(response, path)

    async def start_async(request: httpx.Request) -> None:
        start(request)

    async def tap_async(response: httpx.Response) -> None:
        tap(response)

    is_async = isinstance(client, httpx.AsyncClient)
    client.event_hooks["request"].append(start_async if is_async else start)
    client.event_hooks["response"].append(tap_async if is_async else tap)
    return client


class Tap(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Passes each chunk on at once, and logs the call when the response is closed."""

    def __init__(self, response: httpx.Response, log: Path) -> None:
        self.response, self.log, self.seen = response, log, bytearray()
        self.stream: Any = response.stream
        if response.is_closed:  # A mock transport has read it already.
            self.write()

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self.stream:
            self.seen += chunk
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self.stream:
            self.seen += chunk
            yield chunk

    def close(self) -> None:
        self.write()
        self.stream.close()

    async def aclose(self) -> None:
        self.write()
        await self.stream.aclose()

    def write(self) -> None:
        try:
            with self.log.open("ab", buffering=0) as file:
                file.write(line(self.response, bytes(self.seen)).encode())
        except Exception:  # Losing a line of the log must not fail the call.
            logging.getLogger(__name__).exception("cannot record a model call")


def line(response: httpx.Response, raw: bytes) -> str:
    request, body = response.request, json.loads(response.request.content)
    decoded = httpx.Response(200, headers=response.headers, content=raw) if raw else response
    reply = None
    with suppress(ValueError, httpx.ResponseNotRead):
        reply = decoded.text  # An event stream stays text.
        reply = json.loads(reply)
    entry = {
        "timestamp": request.extensions["started"],
        "url": str(request.url.copy_with(userinfo=b"", query=None)),
        "headers": {k: v for k, v in request.headers.items() if k == "anthropic-beta"},
        "request": body,
        "status": response.status_code,
        "response": None if response.status_code in (401, 403) else reply,  # These quote the key.
    }
    text = json.dumps(entry)
    servers = [body.get(field) for field in ("tools", "mcp_servers", "data_sources")]
    for credential in CREDENTIAL.findall(json.dumps([dict(request.headers), servers])):
        text = text.replace(credential, "[redacted]")
    return text + "\n"
