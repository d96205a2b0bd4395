"""Redraws docs/console.png from a simulated storm: `python -m tests.console.picture`."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from streams.sandbox.kafka import local_kafka
from streams.sandbox.registry import RegistryStandIn
from tests.console.serving import Served, browsing, deploy, sign_in
from tests.console.stage import Stage, storm
from tests.support.waiting import wait_for

FLIGHTS = [f"UA{number}" for number in range(203, 2400, 47)]
SMS = {"deliver": 900, "late": 55, "reject": 28, "invalid": 10, "unknown": 7}
EMAIL = {"deliver": 93, "reject": 7}


def main(out):
    with (
        TemporaryDirectory() as name,
        local_kafka(Path(name, "kafka")) as kafka,
        RegistryStandIn() as registry,
        deploy(Path(name), kafka, registry, prefix="gatecall") as deployment,
    ):
        storm(Stage(deployment.settings, deployment.prepare()), time.time(), FLIGHTS, 120, SMS, EMAIL).publish()
        with Served(deployment.settings, Path(name, "index")) as served, browsing() as browser:
            wait_for(lambda: served.get("status")["current"])
            page = sign_in(browser.new_page(viewport={"width": 1440, "height": 1000}), served, "operator")
            page.screenshot(path=out)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "docs/console.png")
