"""The few pages that a traveller sees. None says anything about them, so all are made once."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from aiohttp import web
from jinja2 import Environment

from streams.documents import read_mapping
from streams.messages.settings import MessageSettings

TEMPLATES = Path(__file__).with_name("templates")


class Pages:
    def __init__(self, settings: MessageSettings) -> None:
        style = (TEMPLATES / "page.css").read_text(encoding="utf-8")
        layout = Environment(autoescape=True, trim_blocks=True).from_string(
            (TEMPLATES / "page.html").read_text(encoding="utf-8")
        )
        self._pages = {
            language: {
                name: layout.render(words, language=language, brand=settings.brand, style=style).encode()
                for name, words in pages.items()
            }
            for language, pages in read_mapping(TEMPLATES / "words.yaml").items()
        }
        self._default = self._pages.get(settings.default_locale[:2].lower(), self._pages["en"])
        style_hash = b64encode(sha256(style.encode()).digest()).decode()
        self._headers = {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Security-Policy": (
                f"default-src 'none'; style-src 'sha256-{style_hash}'; form-action 'self'; frame-ancestors 'none'"
            ),
            "Cache-Control": "no-store",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "X-Robots-Tag": "noindex",
        }

    def show(self, name: str, language: str, status: int = 200) -> web.Response:
        return web.Response(body=self._pages.get(language, self._default)[name], status=status, headers=self._headers)
