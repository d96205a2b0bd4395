"""What recording costs, and the time and memory of export and verify.

    python -m benchmarks.evidence --notifications 1000000

It needs about 23 kB of disk a notification, and exits 1 if a command passes 300 MB.
"""

import argparse
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.archive import archive, scattered
from benchmarks.history import START, Historian, cancellation, traveller

LIMIT_MB = 300
SAMPLE = 2000


def recording_cost(historian: Historian) -> float:
    """Microseconds of CPU in the recorder for one notification: six steps, a signature, a key and three outcomes."""
    travellers = [traveller(number) for number in range(SAMPLE)]
    work = [(who.itinerary_id, decision) for who in travellers for decision in cancellation(who, START)]
    for who in travellers:
        historian.admit(who)
    began = time.process_time()
    for itinerary_id, decision in work:
        historian.decide(itinerary_id, decision, START, at_rest=False)
    return round((time.process_time() - began) / SAMPLE * 1e6, 1)


def measure(*arguments: str | Path) -> dict[str, float]:
    began = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "streams", "evidence", *arguments], stdout=sys.stderr)
    # Sampled, because the kernel's own peak for a child includes this process's memory at the fork.
    watched, peak_bytes = psutil.Process(process.pid), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak_bytes = max(peak_bytes, watched.memory_info().rss)
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"gatecall evidence {arguments[0]} exited {process.returncode}")
    return {"seconds": round(time.monotonic() - began, 1), "peak_mb": round(peak_bytes / 1e6)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--notifications", type=int, default=100_000)
    parser.add_argument("--partitions", type=int, default=12)
    options = parser.parse_args()
    with archive(options.notifications, options.partitions) as history:
        config, bundle = history.config, history.config.with_name("bundle.jsonl")
        cost = recording_cost(Historian(history.settings, history.schema_ids))
        export = ("export", "--config", config, "--force", "--out", bundle)
        commands = {
            "export_one_itinerary": measure(*export, "--itinerary", scattered(0).itinerary_id),
            "export_one_person": measure(*export, "--phone", scattered(0).phone),
            "export_one_flight": measure(*export, "--flight", scattered(0).flight),
            "export_everything": measure(*export, "--since", "2000-01-01"),
        }
        with ThreadPoolExecutor() as pool:  # Each takes one core.
            of_topic = pool.submit(measure, "verify", "--topic", "--config", config)
            commands["verify_bundle"] = measure("verify", bundle, "--config", config)
            commands["verify_topic"] = of_topic.result()
        sizes = {"notifications": options.notifications, "bundle_mb": round(bundle.stat().st_size / 1e6)}
    print(json.dumps(sizes | {"record_microseconds": cost} | commands, indent=2))
    sys.exit(any(command["peak_mb"] > LIMIT_MB for command in commands.values()))


if __name__ == "__main__":
    main()
