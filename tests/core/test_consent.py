from functools import reduce
from itertools import permutations

import pytest
from email_validator import EmailNotValidError, validate_email

from streams.core.consent import Choice, latest, normal_email, normal_phone, read_reply
from streams.core.destinations import read_email


@pytest.mark.parametrize(
    "word", ["STOP", "stopall", " Unsubscribe", "cancel\n", "END", "quit", "REVOKE", "\u00a0optout"]
)
def test_each_opt_out_word_means_stop(word):
    assert read_reply(word) is True


def test_only_a_whole_reply_counts():
    assert [read_reply(text) for text in ("Start ", "don't stop", "cancel my flight", "")] == [False, None, None, None]


def test_the_order_in_which_choices_arrive_does_not_matter():
    choices = Choice(True, 1), Choice(False, 2), Choice(True, 2)
    assert {reduce(latest, order, None) for order in permutations(choices)} == {Choice(True, 2)}


@pytest.mark.parametrize(
    ("text", "region", "number"),
    [
        ("+1 (202) 555-0101", None, "+12025550101"),
        ("+1 202 555 0101", "ZZZ", "+12025550101"),
        ("0491 570 156", "au", "+61491570156"),
        ("0491 570 156", None, None),
        ("12025550101", None, None),
        ("+1202", None, None),
        ("\ufffd", "US", None),
    ],
)
def test_a_phone_has_one_spelling_and_its_region_is_never_guessed(text, region, number):
    assert normal_phone(text, region) == number


def test_an_address_is_matched_whatever_its_case():
    assert normal_email(" Ana@EXAMPLE.com ") == "ana@example.com"


@pytest.mark.parametrize(
    "text",
    [
        "Ana.B+x@Example.COM",
        "ana@bücher.example",
        "josé@example.com",
        "ana..b@example.com",
        "ana@@example.com",
        "ana@example",
        "ana@",
        "ana",
        "ana@example.com\r\nBcc: ben@example.com",
        "ana@example.com, ben@example.com",
        "a" * 30 + "@" + "b" * 60 + "." + ".".join(["c" * 60] * 3),
    ],
)
def test_the_quick_reading_of_an_address_agrees_with_the_library(text):
    try:
        expected = validate_email(text, test_environment=True).normalized
    except EmailNotValidError:
        expected = None
    assert read_email(text) == expected
