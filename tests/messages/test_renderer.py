import re
from datetime import UTC, datetime
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from connectors.vocabulary import Channel
from streams.messages.renderer import Renderer
from streams.messages.settings import MessageSettings
from streams.messages.sms import count_segments
from streams.mistakes import Mistake
from tests.messages.notices import EVERY_KIND, FLIGHT, LINK, news, notice

RENDERER = Renderer(MessageSettings())


def sms(*items, **fields):
    return RENDERER.render(notice(*items, **fields), Channel.SMS)


def email(*items, **fields):
    return RENDERER.render(notice(*items, **fields), Channel.EMAIL)


def tags_in(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def test_each_kind_names_the_flight_the_change_the_new_value_and_the_second():
    assert [sms(one).text.removesuffix("\nAs of Mar 1, 2:00:07 PM EST") for one in EVERY_KIND] == [
        "Flight UA1018 JFK-LAX on Mon, Mar 1, 5:00 PM EST is cancelled.",
        "Flight UA1018 JFK-LAX is reinstated and will operate, departing Mon, Mar 1, 5:00 PM EST.",
        "Flight UA1018 JFK-LAX on Mar 1: you are rebooked on UA3344 JFK-LAX, Mon, Mar 1, 9:00 PM EST.",
        "Flight UA1018 JFK-LAX on Mar 1 is diverted to ONT.",
        "Flight UA1018 JFK-LAX now departs Tue, Mar 2, 1:30 AM EST (was Mon, Mar 1, 5:00 PM EST).",
        "Flight UA1018 JFK-LAX now arrives Mon, Mar 1, 9:10 PM PST (was 8:00 PM).",
        "Flight UA1018 JFK-LAX on Mar 1 now leaves from gate B22 (was A1).",
        "Flight UA1018 JFK-LAX on Mar 1 now leaves from terminal 4 (was 7).",
        "Flight UA1018 JFK-LAX on Mar 1: your seat is now 14C (was 12A).",
        "Flight UA1018 JFK-LAX on Mar 1 has an update (baggage belt: 9). Please check your booking.",
    ]


@pytest.mark.parametrize("locale", ["en", "en-US", "en-GB", "en-AU", "en-CA", "en-IN"])
def test_an_english_text_for_one_change_is_one_segment_even_with_a_long_date_and_zone(locale):
    when = datetime(2027, 9, 29, 17, tzinfo=UTC)
    far = replace(FLIGHT, departure=when, origin_tz="Asia/Yangon", destination_tz="Asia/Kathmandu")
    for one in EVERY_KIND:
        message = sms(replace(one, flight=far, new_flight=far), locale=locale, as_of=when)
        assert (message.segments, message.fault) == (1, None), message.text


@pytest.mark.parametrize("locale", ["es", "es-MX", "es-US", "fr", "fr-CA", "de", "de-CH"])
def test_no_month_or_weekday_pushes_a_translation_out_of_gsm_7(locale):
    for month in range(1, 13):
        flight = replace(FLIGHT, departure=datetime(2027, month, 2, 22, tzinfo=UTC))
        for one in EVERY_KIND:
            message = sms(replace(one, flight=flight), locale=locale, acknowledge_url=LINK)
            assert message.fault is None
            assert message.segments <= 2, message.text  # UCS-2 would take three or four.


def test_an_email_keeps_the_accents_that_a_text_gives_up():
    august = news("cancelled", flight=replace(FLIGHT, departure=datetime(2027, 8, 2, 22, tzinfo=UTC)))
    assert "2 aout, 18:00 EDT est annulé" in sms(august, locale="fr").text
    assert "2 août" in email(august, locale="fr").text


@pytest.mark.parametrize(
    ("wanted", "used", "words"),
    [
        ("en-GB", "en-GB", "17:00 EST is cancelled"),
        ("es_MX", "es-MX", "cancelado"),
        (" DE-de ", "de-DE", "annulliert"),
        ("de_DE.UTF-8", "de-DE", "annulliert"),
        ("fr-QQ", "fr", "annulé"),
        ("fr-FR-u-ca-gregory", "fr-FR", "annulé"),
        ("ja-JP", "en", "cancelled"),
        ("../en", "en", "cancelled"),
        ("\0", "en", "cancelled"),
        (None, "en", "cancelled"),
    ],
)
def test_a_locale_falls_back_by_language_then_to_the_default(wanted, used, words):
    message = sms(news("cancelled"), locale=wanted)
    assert (message.locale, message.fault) == (used, None)
    assert words in message.text


def test_the_default_locale_is_a_setting_and_must_have_templates():
    german = Renderer(MessageSettings(default_locale="de-AT"))
    assert "annulliert" in german.render(notice(news("cancelled"), locale="ja"), Channel.SMS).text
    with pytest.raises(Mistake, match=r"messages\.default_locale.*de, en, es, fr"):
        Renderer(MessageSettings(default_locale="ja"))


def test_times_on_either_side_of_a_clock_change_each_name_their_zone():
    spring = news("departure_time", "2027-03-14T07:05:00Z", "2027-03-14T06:45:00Z")
    assert "3:05 AM EDT (was Sun, Mar 14, 1:45 AM EST)" in sms(spring).text
    autumn = news("departure_time", "2027-11-07T06:30:00Z", "2027-11-07T05:30:00Z")
    assert "1:30 AM EST (was Sun, Nov 7, 1:30 AM EDT)" in sms(autumn).text


@pytest.mark.parametrize(
    ("zone", "time"),
    [(None, "10:00 PM UTC is"), ("Asia/Dubai", "2:00 AM UTC+4 is"), ("Asia/Kathmandu", "3:45 AM UTC+5:45 is")],
)
def test_an_unknown_airport_or_a_nameless_zone_still_gives_a_true_time(zone, time):
    assert time in sms(news("cancelled", flight=replace(FLIGHT, origin_tz=zone))).text


@pytest.mark.parametrize(
    ("one", "words"),
    [
        (news("cancelled", flight=None), "One of your flights is cancelled."),
        (news("rebooked", "S9"), "rebooked on another flight"),
        (news("gate", None, "A1"), "has an update (gate)."),
        (news("gate", " \u200b"), "has an update (gate)."),
        (news("diverted"), "is diverted."),
        (news("diverted", "LAX", "ONT"), "will now land at LAX."),
        (news("departure_time", "2027-03-01T22:30:00Z", flight=None), "departs Mon, Mar 1, 10:30 PM UTC."),
        (news("cancelled", flight=replace(FLIGHT, number="UA1018")), "Flight UA1018 "),
    ],
)
def test_what_the_event_leaves_out_is_not_made_up(one, words):
    assert words in sms(one).text


def test_several_facts_share_one_message_in_their_order():
    facts = news("reinstated"), news("gate", "B2"), news("seat", "14C", segment_id="S2")
    assert re.search(r"reinstated.*\nUA1018 now leaves from gate B2.\nFlight UA1018 JFK-LAX.*14C", sms(*facts).text)
    message = email(*facts)
    assert message.subject == "UA1018 (Mar 1): reinstated, and more changes"
    assert all(value in body for value in ("B2", "14C") for body in (message.text, message.html))


def test_travellers_with_the_same_news_each_get_their_own_particulars():
    first = email(news("cancelled"), booking_reference="AAA111", acknowledge_url=f"{LINK}1")
    second = email(news("cancelled"), booking_reference="BBB222", acknowledge_url=f"{LINK}2")
    for body in "text", "html":
        swapped = getattr(first, body).replace("AAA111", "BBB222").replace(f"{LINK}1", f"{LINK}2")
        assert getattr(first, body) != getattr(second, body) == swapped
    assert "Booking" not in email(news("cancelled")).text


def test_only_marketing_offers_to_unsubscribe_and_it_never_reads_as_a_change():
    offer = email(news("cancelled", "Business"), marketing=True, unsubscribe_url=LINK)
    assert offer.subject == "UA1018 (Mar 1): an offer for you"
    assert "Business" in offer.text
    assert "is cancelled" not in offer.text
    assert LINK in offer.text
    assert [attributes["href"] for tag, attributes in tags_in(offer.html) if tag == "a"] == [LINK]
    operational = email(news("cancelled"), unsubscribe_url=LINK)
    assert LINK not in operational.text + operational.html
    assert "service message" in operational.text


def test_a_crowded_text_gives_up_its_long_link_and_its_sentences_before_any_fact():
    gates = [news("gate", f"G{n}x", "A1", segment_id=f"S{n}") for n in range(20)]
    message = sms(*gates, action_url="https://example.com/" + "x" * 900, acknowledge_url=LINK)
    assert message.segments <= 6
    assert message.left_out == 0
    assert all(one.current in message.text for one in gates)
    assert LINK in message.text
    assert "example.com/xxx" not in message.text


def test_a_text_that_cannot_hold_every_fact_keeps_the_most_pressing_and_says_so():
    message = sms(news("cancelled"), *(news("gate", f"G{n}", segment_id=f"S{n}") for n in range(500)))
    assert (message.segments, message.fault) == (6, None)
    assert message.text.startswith("UA1018 (Mar 1): cancelled.")
    assert "More has changed" in message.text
    assert message.left_out == 500 - message.text.count("now gate")


def test_event_text_stays_text_in_templates_html_and_headers():
    value = "{{ 7*7 }}<b>\r\nBcc: x \u202e\ufdd3=?utf-8?q?=0A?="
    message = email(news("gate", value), booking_reference="<i>&", acknowledge_url=LINK)
    assert message.subject == "UA1018 (Mar 1): now gate {{ 7*7 }}<b> Bcc: x = ?utf-8?q?=0A?="
    assert not {"b", "i"} & {tag for tag, _ in tags_in(message.html)}
    assert "&lt;i&gt;&amp;" in message.html
    assert "Booking: <i>&" in message.text
    assert message.text.count(LINK) == 1


@pytest.mark.parametrize(
    ("url", "link"),
    [
        (" https://example.com/?a=1&b=2 ", "https://example.com/?a=1&b=2"),
        ('https://example.com/é"onclick="x', "https://example.com/%C3%A9%22onclick=%22x"),
        ("javascript:alert(1)//https://example.com", None),
        ("//example.com", None),
        ("https://", None),
        ("https://example.com/\nCall this number", None),
    ],
)
def test_only_one_whole_web_address_becomes_a_link(url, link):
    message = email(news("cancelled"), action_url=url)
    assert [attributes["href"] for tag, attributes in tags_in(message.html) if tag == "a"] == [link] * bool(link)
    assert (f"Details: {link}" in message.text) if link else ("Details" not in message.text)


_TEXT = st.text(st.characters(), max_size=40) | st.sampled_from(["😀" * 1000, "0001-01-01T00:00:00Z", "<p>"])
_FLIGHTS = st.builds(
    replace,
    st.just(FLIGHT),
    carrier=_TEXT,
    origin=_TEXT,
    departure=st.datetimes(timezones=st.just(UTC)),
    origin_tz=st.sampled_from([None, "Pacific/Kiritimati", "America/Adak", "No/Where"]),
)
_NEWS = st.builds(
    news,
    st.sampled_from([one.kind for one in EVERY_KIND]) | _TEXT,
    st.none() | _TEXT,
    st.none() | _TEXT,
    flight=st.none() | _FLIGHTS,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(_NEWS, min_size=1, max_size=8), st.sampled_from(["es", "fr", "de"]) | _TEXT, _TEXT)
def test_any_notice_yields_a_message_that_can_be_sent(items, locale, text):
    fields = {"locale": locale, "booking_reference": text, "action_url": f"https://example.com/{text}"}
    short, long = sms(*items, **fields), email(*items, **fields)
    assert 1 <= short.segments == count_segments(short.text) <= 6
    assert long.subject.isprintable()
    assert all(part.encode() for part in (short.text, long.subject, long.text, long.html or long.text))
