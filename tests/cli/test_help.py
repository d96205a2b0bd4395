import re
import subprocess
import sys
from importlib.metadata import version

from streams.cli import COMMANDS


def gatecall(*arguments):
    return subprocess.run([sys.executable, "-m", "streams", *arguments], capture_output=True, text=True)


def test_the_version_needs_no_command():
    shown = gatecall("--version")
    assert (shown.returncode, shown.stdout) == (0, f"gatecall {version('gatecall')}\n")


def test_help_describes_every_command_in_whole_sentences():
    listing = gatecall("-h").stdout.partition("Commands:")[2]
    described = dict(entry.split(maxsplit=1) for entry in re.split(r"\n  (?=\S)", listing)[1:])
    assert described.keys() == set(COMMANDS)
    assert all(re.search(r"\w\.$", words) for words in described.values())


def test_a_flag_is_not_shown_as_taking_a_value():
    assert re.search(r"--storm +Replay", gatecall("demo", "--help").stdout)


def test_a_misspelt_command_is_a_usage_error():
    refused = gatecall("dmeo")
    assert refused.returncode == 2
    assert "No such command" in refused.stderr
