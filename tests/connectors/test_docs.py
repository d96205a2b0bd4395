import re
from pathlib import Path

import yaml

from connectors.catalogue import BUILT_IN
from connectors.vocabulary import Channel, Verdict
from tests.connectors.contract import message
from tests.connectors.server import Say

PAGE = (Path(__file__).parents[2] / "docs" / "providers.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


async def test_every_connector_has_an_example_that_loads(connect):
    accounts = [account for text in examples("yaml") for account in yaml.safe_load(text)["providers"].values()]
    assert {connect(account).settings.type for account in accounts} == BUILT_IN.keys()


def test_no_example_holds_an_optional_secret_that_would_let_any_reader_forge_callbacks():
    for text in examples("yaml"):
        for account in yaml.safe_load(text)["providers"].values():
            assert not account.keys() & {"public_key", "webhook_secret", "report_secret"}


async def test_the_example_connector_works(server):
    module = {"__name__": __name__}
    exec(*examples("python"), module)
    acme = module["Acme"](module["AcmeSettings"](type="acme", api_key="key", url=server.url))
    server.will(Say(200, {"id": "m-1"}), Say(400, {"error": {"code": "stopped"}}))
    verdicts = [(await acme.send(message(Channel.SMS), 10)).verdict for _ in range(2)]
    await acme.aclose()
    assert verdicts == [Verdict.ACCEPTED, Verdict.OPTED_OUT]
