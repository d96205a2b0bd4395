"""A scripted HTTP server on a raw socket, so that it can also misbehave."""

import asyncio
import json
import socket
import struct
from contextlib import suppress
from dataclasses import dataclass, field

from multidict import CIMultiDict


@dataclass
class Seen:
    method: str
    path: str
    headers: CIMultiDict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Say:
    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)

    async def __call__(self, reader, writer):
        body = self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        writer.write(f"HTTP/1.1 {self.status} X\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body)


async def hang(reader, writer):
    await reader.read()


async def hang_up(reader, writer):
    writer.close()


async def reset(reader, writer):
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


def write_and_hang_up(data):
    async def act(reader, writer):
        writer.write(data)
        writer.close()

    return act


class Server:
    """Reads each request whole, then does the next thing in `script`. The last thing is repeated."""

    def __init__(self, tls=None):
        self.script = [Say(500)]
        self.seen = []
        self.connections = 0
        self._tls = tls
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=self._tls, backlog=2048)
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_):
        self.stop_listening()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def stop_listening(self):
        self._server.close()

    def will(self, *script):
        self.script = list(script)

    async def _serve(self, reader, writer):
        self.connections += 1
        self._tasks.add(asyncio.current_task())
        with suppress(asyncio.IncompleteReadError, asyncio.CancelledError, OSError):
            while not writer.is_closing():
                start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                method, path, _ = start.split(" ")
                headers = CIMultiDict(line.split(": ", 1) for line in lines)
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                self.seen.append(Seen(method, path, headers, body))
                await (self.script.pop(0) if len(self.script) > 1 else self.script[0])(reader, writer)
        writer.close()
