"""The real console in a thread of the test's process, and Chromium to look at it."""

import asyncio
import os
import shutil
import threading
from contextlib import contextmanager

import httpx
from aiohttp import web

from streams.web.console.app import make_app
from streams.web.console.console import CONSOLE
from streams.web.console.settings import Role
from tests.support.deployment import Deployment

PASSWORD = "pässword for tests"
USERS = {role.value: {"password": PASSWORD, "role": role.value} for role in Role}


def deploy(directory, kafka, registry, **overrides):
    """It has a user named after each role. No worker runs, so the providers' address is never used."""
    return Deployment(directory, kafka.bootstrap, registry.url, registry.url, console={"users": USERS}, **overrides)


class Served:
    def __init__(self, settings, data_dir):
        self.app = app = make_app(settings, data_dir)
        self.console, self.data_dir = app[CONSOLE], data_dir
        self._runner, self._loop = web.AppRunner(app), asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)

    def __enter__(self):
        self._thread.start()
        self.wait(self._runner.setup())
        self.wait(web.TCPSite(self._runner, "127.0.0.1", 0).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.http = httpx.Client(base_url=self.url, timeout=30, trust_env=False)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.wait(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def wait(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def catch_up(self):
        assert self.wait(self.console.audit.catch_up(30))
        assert self.wait(self.console.keys.catch_up(30))

    def ask(self, role, method, path, **request):
        return self.http.request(
            method, path if path[0] == "/" else f"/api/v1/{path}", auth=(role, PASSWORD), **request
        )

    def get(self, path, **params):
        return self.ask("viewer", "GET", path, params=params).raise_for_status().json()

    def post(self, role, path, **body):
        return self.ask(role, "POST", path, json=body)

    def found(self, term):
        matches = self.post("viewer", "search", term=term).raise_for_status().json()["matches"]
        return [match["itinerary_id"] for match in matches]


@contextmanager
def browsing():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


def sign_in(page, served, role, path="/"):
    page.goto(served.url + path)
    page.get_by_label("Name").fill(role)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("search").wait_for()
    return page
