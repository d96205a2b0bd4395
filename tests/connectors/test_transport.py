import asyncio
import resource
import traceback

import httpx
import pytest

from connectors.reading import MAX_RAW_BYTES
from connectors.transport import MAX_RESPONSE_BYTES, Transport
from connectors.vocabulary import Channel, Verdict
from tests.connectors.contract import PHONE, message
from tests.connectors.server import Say, Server, write_and_hang_up

ACCEPT = Say(200, {"id": "m-1"}, {"Set-Cookie": "a=b"})


@pytest.fixture
def send(connect):
    def to(url, seconds=30, **more):
        return connect({"type": "gateway", "channel": "sms", "url": url, **more}).send(message(Channel.SMS), seconds)

    return to


@pytest.fixture
async def client():
    async with httpx.AsyncClient(transport=Transport(), timeout=30) as own:
        yield own


async def test_a_thousand_requests_can_be_in_flight_at_once(connect, server):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    everyone = asyncio.Barrier(1000)

    async def accept_once_all_are_here(reader, writer):
        await everyone.wait()
        await ACCEPT(reader, writer)

    server.will(accept_once_all_are_here)
    connector = connect({"type": "gateway", "channel": "sms", "url": server.url})
    answers = await asyncio.gather(*(connector.send(message(Channel.SMS), 60) for _ in range(1000)))
    assert {answer.verdict for answer in answers} == {Verdict.ACCEPTED}


@pytest.mark.parametrize(("host", "trusted"), [("127.0.0.1", True), ("127.0.0.1", False), ("other.example", True)])
async def test_a_request_goes_only_to_a_verified_server(send, private_ca, host, trusted):
    async with Server(private_ca.context_for(host)) as server:
        server.will(ACCEPT)
        answer = await send(server.url, ca_file=private_ca.file if trusted else None)
    sound = trusted and host == "127.0.0.1"
    expected = (Verdict.ACCEPTED, None, 1) if sound else (Verdict.NEVER_LEFT, "tls_failed", 0)
    assert (answer.verdict, answer.trace.error_code, len(server.seen)) == expected


async def test_a_handshake_that_never_ends_never_left(send, server):
    answer = await send(server.url.replace("http:", "https:"), 1)
    assert (answer.verdict, answer.trace.error_code) == (Verdict.NEVER_LEFT, "timeout")


async def test_a_proxy_is_used_and_its_refusal_of_a_tunnel_never_left(send, server):
    async with Server() as proxy:
        proxy.will(Say(403))
        answer = await send(server.url.replace("http:", "https:"), proxy=proxy.url)
    assert (answer.verdict, [seen.method for seen in proxy.seen]) == (Verdict.NEVER_LEFT, ["CONNECT"])
    assert server.connections == 0


async def test_a_response_that_drips_cannot_outlast_the_timeout(send, server):
    async def drip(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not writer.is_closing():
            writer.write(b" ")
            await asyncio.sleep(0.02)

    server.will(drip)
    answer = await send(server.url, 0.5)
    assert (answer.verdict, answer.trace.error_code) == (Verdict.UNKNOWN, "timeout")


async def test_an_endless_body_is_cut_off_and_its_status_still_counts(send, client, server):
    async def flood(reader, writer):
        writer.write(b"HTTP/1.1 400 Bad\r\n\r\n")
        while True:
            writer.write(b"x" * 65536)
            await writer.drain()

    server.will(flood)
    assert len((await client.get(server.url)).content) == MAX_RESPONSE_BYTES
    answer = await send(server.url)
    assert (answer.verdict, len(answer.trace.raw)) == (Verdict.INVALID_DESTINATION, MAX_RAW_BYTES)


async def test_no_cookie_is_kept(connect, server):
    server.will(ACCEPT)
    connector = connect({"type": "gateway", "channel": "sms", "url": server.url.replace("127.0.0.1", "localhost")})
    for _ in range(2):
        await connector.send(message(Channel.SMS), 30)
    assert "cookie" not in server.seen[1].headers


async def test_an_error_quotes_nothing_that_the_server_said(client, server):
    server.will(write_and_hang_up(f"{PHONE}\r\n\r\n".encode()))
    with pytest.raises(httpx.ReadError) as failure:
        await client.post(server.url, content=b"1")
    assert PHONE not in "".join(traceback.format_exception(failure.value))
