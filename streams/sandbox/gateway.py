"""The simulated provider's side of the generic gateway protocol. It shares no code with the connector."""

import asyncio
import secrets
import socket
import struct
import time
from collections import Counter
from zlib import crc32

import msgspec
from aiohttp import web

from streams.sandbox.ledger import Counts, Entry, Submission
from streams.sandbox.script import Behaviour, Script
from streams.sandbox.webhooks import Webhooks

_DROPPED = {Behaviour.THROTTLE: 429, Behaviour.INVALID: 400, Behaviour.REFUSE: 401, Behaviour.ERROR: 503}
_read_submission = msgspec.json.Decoder(Submission).decode


def _json(body: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")


class Gateway:
    """A bare aiohttp handler, with no router, since a load test shares its cores with the system under test."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._ledger: list[Entry] = []
        self._counts = Counts()
        self._id_prefix = secrets.token_hex(4)
        self._by_id: dict[str, Entry] = {}
        self._by_key: dict[str, Entry] = {}
        self._tries_by_key: Counter[str] = Counter()
        self._tries_by_destination: Counter[str] = Counter()
        self.webhooks = Webhooks(self._counts)

    async def handle(self, request: web.BaseRequest) -> web.Response:
        try:
            match request.method, request.path.split("/")[1:]:
                case _, ["messages", *_] if not self._is_authorised(request):
                    return _json({"error": "unauthorised"}, 401)
                case "POST", ["messages"]:
                    return await self._send(request)
                case "GET", ["messages", message_id] if entry := self._by_id.get(message_id):
                    self._counts.polls += 1
                    return _json(entry.report(entry.status(time.time())))
                case "GET", ["ledger"]:
                    return _json(self._ledger[int(request.query.get("since", 0)) :])
                case "GET", ["counts"]:
                    return _json(self._counts)
                case "PATCH", ["script"]:
                    self._rewrite(msgspec.json.decode(await request.read(), type=dict))
                    return _json({})
                case _:
                    return _json({"error": "not found"}, 404)
        except (msgspec.DecodeError, ValueError) as error:
            # Not 400, which in this protocol blames the destination.
            return _json({"error": str(error)}, 422)

    def _is_authorised(self, request: web.BaseRequest) -> bool:
        return not self._script.token or request.headers.get("Authorization") == f"Bearer {self._script.token}"

    def _rewrite(self, changes: dict[str, object]) -> None:
        before = self._script
        self._script = msgspec.convert(msgspec.to_builtins(before) | changes, Script)
        for to in list(self._tries_by_destination):
            if before.destinations.get(to) != self._script.destinations.get(to):
                del self._tries_by_destination[to]

    async def _send(self, request: web.BaseRequest) -> web.Response:
        body = await request.read()
        script, counts = self._script, self._counts
        entry = self._enter(request.headers.get("Idempotency-Key", ""), body)
        counts.in_flight += 1
        counts.peak_in_flight = max(counts.peak_in_flight, counts.in_flight)
        try:
            if script.latency:
                await asyncio.sleep(script.latency)
            if entry.behaviour is Behaviour.HANG:
                await asyncio.Event().wait()  # Cancelled when the client hangs up.
        finally:
            counts.in_flight -= 1
        if script.deduplicate and entry.id and self._by_id[entry.id].digest != entry.digest:
            return _json({"error": "the key was used with another body"}, 422)
        return _answer(request, entry, script)

    def _enter(self, key: str, body: bytes) -> Entry:
        script = self._script
        message = _read_submission(body)
        behaviour = self._choose(message, key)
        first = self._by_key.get(key) if script.deduplicate and key else None
        taken = behaviour not in _DROPPED and first is None
        entry = Entry(
            at=time.time(),
            key=key,
            digest=crc32(body),
            message=message,
            behaviour=behaviour,
            taken=taken,
            id=f"{self._id_prefix}-{len(self._ledger)}" if taken else first.id if first else None,
            delay=script.delivery_delay,
        )
        self._ledger.append(entry)
        self._counts.requests += 1
        if taken and entry.id:
            self._counts.taken += 1
            self._by_id[entry.id] = self._by_key[key] = entry
            if script.webhook_secret:
                self.webhooks.schedule(entry, script.webhook_secret)
        return entry

    def _choose(self, message: Submission, key: str) -> Behaviour:
        if steps := self._script.destinations.get(message.to):
            self._tries_by_destination[message.to] += 1
            return steps[min(self._tries_by_destination[message.to], len(steps)) - 1]
        self._tries_by_key[key] += 1
        return self._script.draw(message.channel, key, self._tries_by_key[key] - 1)


def _answer(request: web.BaseRequest, entry: Entry, script: Script) -> web.Response:
    match entry.behaviour:
        case dropped if dropped in _DROPPED:
            response = _json({"error": dropped}, _DROPPED[dropped])
            if dropped is Behaviour.THROTTLE and script.retry_after is not None:
                response.headers["Retry-After"] = script.retry_after
            return response
        case Behaviour.ERROR_AFTER_TAKING:
            return _json({"error": "internal"}, 500)
        case Behaviour.NO_ID:
            return _json({}, 202)
        case Behaviour.RESET if transport := request.transport:
            # Closing with a linger time of zero sends RST instead of FIN.
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            transport.abort()
            raise asyncio.CancelledError
        case _:
            return _json({"id": entry.id}, 202)
