"""`/metrics`, `/healthz` and `/readyz`."""

import time
from collections.abc import Callable, Iterable

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, disable_created_metrics, generate_latest

from streams import metrics
from streams.runtime.cursor import Cursor
from streams.runtime.health import Health


def measure_backlog(cursors: Iterable[Cursor]) -> None:
    waiting: dict[str, int] = {}
    age: dict[str, float] = {}
    for cursor in cursors:
        waiting[cursor.topic] = waiting.get(cursor.topic, 0) + max(0, cursor.end - cursor.done)
        waited = time.time() - cursor.reached if cursor.done < cursor.end else 0
        age[cursor.topic] = max(age.get(cursor.topic, 0), waited)
    for gauge, values in ((metrics.BACKLOG, waiting), (metrics.BACKLOG_AGE, age)):
        gauge.clear()
        for topic, value in values.items():
            gauge.labels(topic).set(value)


def make_app(health: Health, ready: Callable[[], bool], measure: Callable[[], None]) -> web.Application:
    async def scrape(_: web.Request) -> web.Response:
        measure()
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def liveness(_: web.Request) -> web.Response:
        stalled = health.stalled()
        return (
            web.Response(status=503, text=f"stalled: {', '.join(stalled)}\n") if stalled else web.Response(text="ok\n")
        )

    async def readiness(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if ready() else web.Response(status=503, text="not ready\n")

    disable_created_metrics()  # type: ignore[no-untyped-call]
    app = web.Application()
    app.add_routes([web.get("/metrics", scrape), web.get("/healthz", liveness), web.get("/readyz", readiness)])
    return app
