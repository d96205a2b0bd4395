"""Turns a notice into a text or an email."""

from collections.abc import Iterator
from functools import lru_cache
from html import escape
from typing import NamedTuple

from babel import Locale
from msgspec.structs import replace

from connectors.vocabulary import Channel
from streams.core.notice import News, Notice, Rendered
from streams.messages.check import check_templates
from streams.messages.forms import Form, Particulars, blanks
from streams.messages.library import Library, TemplateFault
from streams.messages.locales import Voice, choose_voice
from streams.messages.plain import plain_notice
from streams.messages.settings import MessageSettings
from streams.messages.sms import count_segments, economise
from streams.messages.text import one_line, subject_line, web_link
from streams.messages.times import to_the_second
from streams.messages.wording import Wording
from streams.mistakes import Mistake

CACHED_FORMS = 4096
_MAX_LOCALE = 40
_MAX_BOOKING_REFERENCE = 40
_MAX_EMAIL_VALUE, _MAX_SMS_VALUE, _MAX_BRIEF_VALUE = 1000, 160, 40


class _Content(NamedTuple):
    """All that a template's output can depend on."""

    news: tuple[News, ...]
    marketing: bool
    voice: Voice
    present: tuple[bool, ...]
    """Which of the `Particulars` there are."""


class Renderer:
    """Raises `Mistake` at once if a team's templates are faulty."""

    def __init__(self, settings: MessageSettings) -> None:
        self._settings = settings
        self._library = Library(settings.templates)
        default = choose_voice(settings.default_locale, self._library.phrasebooks)
        if default is None:
            known = ", ".join(self._library.phrasebooks)
            raise Mistake(f"messages.default_locale: there are no templates for it, only for {known}")
        self._default = default
        self._voice = lru_cache(1024)(self._choose_voice)
        self._sms_form = lru_cache(CACHED_FORMS)(self._make_sms_form)
        self._email_forms = lru_cache(CACHED_FORMS)(self._make_email_forms)
        if settings.templates:
            check_templates(settings.templates, self._library, self._render)

    @property
    def version(self) -> str:
        return self._library.version

    def render(self, notice: Notice, channel: Channel) -> Rendered:
        """Never raises: whatever goes wrong, the traveller gets a plain notice."""
        try:
            return self._render(notice, channel)
        except Exception as error:
            fault = str(error) if isinstance(error, TemplateFault) else type(error).__name__
            return plain_notice(notice, channel, self._settings, fault)

    def _render(self, notice: Notice, channel: Channel) -> Rendered:
        voice = self._voice((notice.locale or "")[:_MAX_LOCALE])
        flight = notice.news[0].flight
        particulars = Particulars(
            to_the_second(int(notice.as_of.timestamp()), flight.origin_tz if flight else None, voice.locale),
            one_line(notice.booking_reference, _MAX_BOOKING_REFERENCE),
            web_link(notice.action_url),
            web_link(notice.acknowledge_url),
            web_link(notice.unsubscribe_url) if notice.marketing else "",
        )
        return (self._sms if channel is Channel.SMS else self._email)(notice, voice, particulars)

    def _email(self, notice: Notice, voice: Voice, particulars: Particulars) -> Rendered:
        subject, text, html = self._email_forms(_content(notice, voice, particulars))
        return Rendered(
            subject=subject_line(subject.fill(particulars)),
            text=text.fill(particulars),
            html=html.fill(Particulars._make(map(escape, particulars))),
            template_version=self.version,
            locale=voice.locale,
        )

    def _sms(self, notice: Notice, voice: Voice, particulars: Particulars) -> Rendered:
        for kept, brief, shown in _ever_shorter(particulars, len(notice.news)):
            text = economise(self._sms_form(_content(notice, voice, kept), brief, shown).fill(kept))
            segments = count_segments(text)
            if segments <= self._settings.max_sms_segments:
                return Rendered(
                    text=text,
                    template_version=self.version,
                    locale=voice.locale,
                    segments=segments,
                    left_out=len(notice.news) - shown,
                )
        raise TemplateFault("sms.txt: the result is longer than messages.max_sms_segments")

    def _choose_voice(self, locale: str) -> Voice:
        return choose_voice(locale, self._library.phrasebooks) or self._default

    def _make_sms_form(self, content: _Content, brief: bool, shown: int) -> Form:
        max_value = _MAX_BRIEF_VALUE if brief else _MAX_SMS_VALUE
        context = self._context(content._replace(news=content.news[:shown]), max_value, brief=brief)
        left_out = len(content.news) - shown
        text = self._library.layout("sms.txt", context | {"left_out": left_out})
        if left_out and text == self._library.layout("sms.txt", context | {"left_out": 0}):
            # A team's layout ignores `left_out`, and the text must not pass for the whole story.
            text += "\n" + self._library.phrasebooks[content.voice.phrasebook].words.left_out
        return Form(text)

    def _make_email_forms(self, content: _Content) -> tuple[Form, ...]:
        context = self._context(content, _MAX_EMAIL_VALUE, brief=False)
        context["direction"] = Locale.parse(content.voice.locale, sep="-").text_direction
        return tuple(Form(self._library.layout(name, context)) for name in ("subject.txt", "email.txt", "email.html"))

    def _context(self, content: _Content, max_value: int, *, brief: bool) -> dict[str, object]:
        wording = Wording(self._library, content.voice, marketing=content.marketing, max_value=max_value)
        items = wording.items(content.news)
        return {
            **blanks(content.present),
            "news": [replace(item, text=f"{item.title}.") for item in items] if brief else items,
            "words": self._library.phrasebooks[content.voice.phrasebook].words,
            "marketing": content.marketing,
            "locale": content.voice.locale,
            "brand": self._settings.brand,
        }


def _content(notice: Notice, voice: Voice, particulars: Particulars) -> _Content:
    return _Content(notice.news, notice.marketing, voice, tuple(map(bool, particulars)))


def _ever_shorter(particulars: Particulars, facts: int) -> Iterator[tuple[Particulars, bool, int]]:
    """Which particulars a text keeps, whether it is brief, and how many facts it shows. Facts are the last to go."""
    yield particulars, False, facts
    particulars = particulars._replace(action_url="")
    yield particulars, False, facts
    yield particulars, True, facts
    particulars = particulars._replace(acknowledge_url="", booking_reference="")
    # No text has room for more, and an absurd event should not cost a run of the template for each of its facts.
    for shown in range(min(facts, 40), 0, -1):
        yield particulars, True, shown
