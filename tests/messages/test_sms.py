import pytest

from streams.messages.sms import count_segments, economise


@pytest.mark.parametrize(
    ("text", "segments"),
    [
        ("a" * 160, 1),
        ("a" * 161, 2),
        ("a" * 306, 2),
        ("a" * 307, 3),
        ("é" * 160, 1),
        ("€" * 80, 1),
        ("€" * 80 + "a", 2),
        ("a" * 152 + "€" + "a" * 152, 3),
        ("ç" * 70, 1),
        ("ç" + "€" * 69, 1),
        ("\u00a0" + "a" * 70, 2),
        ("`" * 134, 2),
        ("`" * 135, 3),
        ("😀" * 35, 1),
        ("😀" * 35 + "a", 2),
        ("a" * 66 + "😀" + "a" * 66, 3),
    ],
    ids=lambda value: f"{len(value)} from {value[0]!a}" if isinstance(value, str) else None,
)
def test_segments_are_counted_as_a_carrier_splits_them(text, segments):
    assert count_segments(text) == segments


def test_typography_and_needless_accents_give_way_but_gsm_letters_stay():
    assert economise("5:00\u202fPM, sáb. « reçu » \u2013 é ñ ü €") == '5:00 PM, sab. " recu " - é ñ ü €'


def test_a_text_that_needs_ucs_2_anyway_keeps_its_spelling():
    assert economise("Kraków, Łódź") == "Kraków, Łódź"
