"""How long each command takes, from start to exit, on a small input and a large one.

python -m benchmarks.commands
"""

import subprocess
import sys
import time
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from benchmarks.rig import rig, wait_until
from streams.sandbox import storm

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "cancellation.json"
SCENARIOS = sorted((ROOT / "tests" / "simulator" / "scenarios").glob("*.yaml"))
MANY = 5000


def timed(label: str, *arguments: str | Path) -> None:
    began = time.monotonic()
    subprocess.run([sys.executable, "-m", "streams", *arguments], check=True, stdout=subprocess.DEVNULL)
    print(f"{label:<40}{time.monotonic() - began:>6.2f} s", flush=True)


def main() -> None:
    timed("--help", "--help")
    timed("providers", "providers")
    timed("preview", "preview", EXAMPLE)
    timed("simulate, one scenario", "simulate", SCENARIOS[0])
    timed(f"simulate, {len(SCENARIOS)} scenarios", "simulate", *SCENARIOS)
    with rig() as system:
        config, folder = f"--config={system.sandbox.config}", system.sandbox.directory
        events, bundle = folder / "events.jsonl", folder / "bundle.jsonl"
        burst = islice(storm.events(storm.Burst.STANDARD, datetime.now(UTC)), MANY)
        events.write_text("\n".join(event.model_dump_json() for event in burst))
        timed("setup", "setup", config)
        timed("doctor", "doctor", config)
        timed("dead-letters list", "dead-letters", "list", config)
        timed("publish, one event", "publish", EXAMPLE, "--now", config)
        timed(f"publish, {MANY:,} events", "publish", events, config)
        wait_until(lambda: system.total("gatecall_notifications_closed_total") > MANY)
        timed("evidence show, one itinerary", "evidence", "show", "--itinerary=example-trip", config)
        for size, selection in ("one itinerary", "--itinerary=example-trip"), (f"{MANY:,}", "--since=2000-01-01"):
            timed(f"evidence export, {size}", "evidence", "export", selection, "--force", "--out", bundle, config)
            timed(f"evidence verify, {size}", "evidence", "verify", bundle, config)


if __name__ == "__main__":
    main()
