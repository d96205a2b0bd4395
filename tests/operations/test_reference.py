import re

from streams.operations.reference import regenerated, settings_tables
from tests.operations.tooling import ROOT


def test_the_generated_settings_and_metrics_are_current():
    stale = [page.name for page, text in regenerated(ROOT / "docs").items() if page.read_text("utf-8") != text]
    assert not stale, "run `python -m streams.operations.reference` in the repository's root"


def test_every_setting_says_what_it_means():
    rows = re.findall(r"^\| `(\w+)` \| (?!section).*\|  \|$", settings_tables(), re.M)
    assert rows == []
