import re
import shutil

import pytest

from connectors.vocabulary import Channel
from streams.messages.library import BUILT_IN, Library
from streams.messages.renderer import Renderer
from streams.messages.settings import MessageSettings
from streams.mistakes import Mistake
from tests.messages.notices import EVERY_KIND, LINK, news, notice

SMS = "{% for item in news %}{{ item.text }} {% endfor %}({{ as_of }})"


@pytest.fixture
def with_files(tmp_path):
    def make(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Renderer(MessageSettings(templates=tmp_path))

    return make


def text_of(renderer, *items, **fields):
    return renderer.render(notice(*items, **fields), Channel.SMS).text


def test_the_built_in_templates_pass_the_start_up_check_and_cover_the_same_kinds():
    assert Renderer(MessageSettings(templates=BUILT_IN)).version
    books = Library(None).phrasebooks
    for language in "es", "fr", "de":
        assert list(books[language].changes) == list(books["en"].changes)


def test_a_team_can_replace_one_phrase_and_add_a_kind(with_files):
    renderer = with_files(
        {
            "en.yaml": """
changes:
  gate: {text: "{{ flight.code if flight else name }}: go to {{ current }}."}
  baggage_belt: {title: "Bags", text: "{{ name }}: bags on belt {{ current }}."}
"""
        }
    )
    assert text_of(renderer, news("gate", "B2")).startswith("UA1018: go to B2.")
    assert "bags on belt 9" in text_of(renderer, news("baggage_belt", "9"))
    assert "is cancelled" in text_of(renderer, news("cancelled"))


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ("", "More has changed: please check your booking."),
        ("{% if left_out %} +{{ left_out }} more{% endif %}", " more"),
        ("{% if news|length > 30 %}{{ 1 / 0 }}{% endif %}", "More has changed: check your booking."),
    ],
    ids=["a layout that ignores left_out", "a layout with its own words", "the plain notice"],
)
def test_every_crowded_text_says_once_that_changes_are_missing_and_counts_them(with_files, ending, said):
    gates = [news("gate", f"G{n}x", segment_id=f"S{n}") for n in range(60)]
    message = with_files({"sms.txt": SMS + ending}).render(notice(*gates), Channel.SMS)
    assert message.segments <= 6
    assert said in message.text
    assert message.text.lower().count("more") == 1
    assert 0 < message.left_out == sum(gate.current not in message.text for gate in gates) < 60


def test_a_region_inherits_its_language_and_a_new_language_can_be_added(with_files, tmp_path):
    shutil.copy(BUILT_IN / "es.yaml", tmp_path / "pt.yaml")
    renderer = with_files({"en_gb.yml": "words: {as_of: Correct at}"})
    assert "Correct at" in text_of(renderer, news("cancelled"), locale="en-GB")
    assert "As of" in text_of(renderer, news("cancelled"), locale="en-US")
    assert renderer.render(notice(news("cancelled"), locale="pt-BR"), Channel.SMS).locale == "pt-BR"


def test_the_version_follows_the_content_however_the_file_was_saved(with_files):
    files = {"sms.txt": '{% include "_top.txt" %}\n' + SMS + "\n", "_top.txt": "Hi!\n\n"}
    clean = with_files(files)
    windows = with_files({name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()} | {".swp": "x"})
    assert text_of(clean, news("cancelled")) == text_of(windows, news("cancelled"))
    assert text_of(clean, news("cancelled")).startswith("Hi!\nFlight")
    assert clean.version == windows.version != with_files({"_top.txt": "Hello!"}).version
    assert clean.render(notice(news("cancelled")), Channel.EMAIL).template_version == clean.version


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("sms.txt", "ok\n{% if %}", "sms.txt: TemplateSyntaxError: line 2"),
        ("sms.txt", SMS + "{{ flihgt }}", "'flihgt' is undefined"),
        ("sms.txt", SMS + "{{ news[0].flight.code }}", "with no known flight"),
        ("sms.txt", SMS + "{{ news.__class__.__mro__ }}", "SecurityError"),
        ("sms.txt", SMS + "{% include '../gatecall.yaml' %}", "TemplateNotFound"),
        ("sms.txt", SMS + "{{ booking_reference|lower }}", "booking_reference can be printed"),
        ("sms.txt", SMS + "{% if action_url == 'x' %}!{% endif %}", "action_url can be printed"),
        ("sms.txt", SMS + " Reply CANCEL for a refund", "the reply CANCEL"),
        ("sms.txt", SMS + "x" * 2000, "longer than messages.max_sms_segments"),
        ("sms.txt", "{{ news[0].text }}", "leaves out as_of"),
        ("sms.txt", "{{ news[0].text }} {{ as_of }}", "leaves out a second change"),
        ("email.txt", SMS, "email.txt: the message leaves out unsubscribe_url"),
        ("subject.txt", " ", "subject.txt: the result is empty"),
        ("sms.txt", "é".encode("cp1252"), "is not UTF-8"),
        ("sms.text", SMS, "sms.text is not a template"),
        ("english.yaml", "", "english.yaml is not a template"),
        (
            "de.yaml",
            "changes: {gate: {text: '{{ name }}: neues Gate'}}",
            "leaves out the new value (tried on gate in de)",
        ),
        ("de.yaml", "changes: {gate: {title: '{{ gate }}'}}", "de.yaml, changes.gate.title"),
        ("de.yaml", "changes: {gate: {txet: x}}", "changes.gate.txet"),
        ("de.yaml", "words: [", "de.yaml, line"),
        ("it.yaml", "words: {as_of: Alle}", "it.yaml: names: Field required"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_faulty_template_stops_start_up_and_is_named(with_files, name, content, complaint):
    with pytest.raises(Mistake, match=re.escape(complaint)):
        with_files({name: content})


@pytest.mark.parametrize("channel", Channel)
def test_a_template_that_fails_on_one_event_yields_a_plain_notice_with_every_fact(with_files, channel):
    renderer = with_files({"en.yaml": "changes: {gate: {advice: \"{{ {'B2': 'Turn left.'}[current] }}\"}}"})
    message = renderer.render(notice(*EVERY_KIND, acknowledge_url=LINK), channel)
    assert message.fault == "en.yaml, changes.gate.advice: UndefinedError"
    assert message.template_version == "plain-1"
    for words in "UA1018 JFK-LAX 2027-03-01 17:00 EST: cancelled.", "gate, now B22", "UA3344", "01:30 EST", "19:00:07":
        assert words in message.text
    assert LINK in message.text
    assert renderer.render(notice(news("gate", "B2")), channel).fault is None
