"""Known personal data goes down every path, and must then be nowhere in the clear."""

import json
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from streams.sandbox.config import gateway_providers, web_settings
from streams.sandbox.provider import new_webhook_secret
from tests.evidence.support import cancellation, exported, found_in, recorded, run
from tests.support.deployment import CONSOLE_LOGIN
from tests.support.waiting import wait_for

BEHAVIOURS = ["deliver", "reject", "bounce", "opt_out", "invalid", "refuse", "error", "reset", "no_id", "throttle"]
CONTACTS = [
    {"contact_id": behaviour, "phone": f"+120255501{40 + n}", "email": f"quillon{n}@example.com", "sms_consent": "form"}
    for n, behaviour in enumerate(BEHAVIOURS)
]
FIRST = CONTACTS[0]
SECRETS = [*(contact["phone"][2:] for contact in CONTACTS), "555 0199", "quillon", "QX7P2L", "qx7p2l", "is cancelled"]
NEEDLES = {secret.encode() for secret in SECRETS}


def test_no_phone_address_booking_or_message_is_in_a_topic_a_disk_a_log_or_a_metric(deployment, provider):
    secret = new_webhook_secret()
    destinations = {contact["phone"]: [contact["contact_id"]] for contact in CONTACTS}
    provider.script(webhook_secret=secret, destinations=destinations, retry_after="600")
    providers = gateway_providers(provider.url, webhook_secret=secret)
    deployment.configure(
        partitions=1, providers=providers, policy={"fallback_after": 2, "poll_after": 0.2}, **web_settings()
    )
    service = deployment.run()
    topics = deployment.settings.topics

    flawed = {"contact_id": "flawed", "phone": "call 555 0199", "email": "quillon at home", "sms_consent": "form"}
    good = cancellation("trip", FIRST, flawed)
    broken = [good[:-9], good.replace(b'"ORD"', f'"{FIRST["phone"]}"'.encode()), b"\0\0\0\0\x63" + good]
    others = [cancellation(f"trip-{contact['contact_id']}", contact) for contact in CONTACTS[1:]]
    deployment.produce(good, good, *broken, *others, key=FIRST["phone"], headers={"traveller": FIRST["email"]})
    recorded(deployment, len(CONTACTS) - 1, type="delivery_observed", channel="email", status="delivered")
    wait_for(lambda: len(deployment.read(topics.dead_letters)) == len(broken))

    with httpx.Client(trust_env=False) as client:
        reply, now = json.dumps({"from": FIRST["phone"], "text": "STOP"}), datetime.now(UTC)
        signed = {"webhook-id": "r1", "webhook-timestamp": str(int(now.timestamp()))}
        signed["webhook-signature"] = Webhook(secret).sign("r1", now, reply)
        callbacks = f"{service.url('ingress')}/callbacks/sms"
        assert client.post(callbacks, content=reply, headers=signed).is_success
        assert client.post(callbacks, content=reply).is_client_error
        assert client.post(provider.taken(FIRST["phone"])[0].message.text.split()[-1]).is_success

        def search(term):
            return client.post(f"{service.url('console')}/api/v1/search", json={"term": term}, auth=CONSOLE_LOGIN).text

        for term in (FIRST["phone"], FIRST["email"], "QX7P2L"):
            wait_for(lambda term=term: '"trip"' in search(term))
        bundle = exported(deployment, "--booking", "QX7P2L")
        assert run(deployment, "erase", "--phone", FIRST["phone"]).code == 0
        recorded(deployment, 1, type="contact_erased")
        metrics = client.get(f"{service.url('monitoring')}/metrics").raise_for_status().content
    service.stop()

    # The search for needles is not blind: it finds them where they belong.
    assert {needle for needle in NEEDLES if needle in bundle} == NEEDLES - {b"555 0199", b"qx7p2l"}
    places = {"log": service.output().encode(), "metrics": metrics}
    for topic in (name for name in vars(topics).values() if isinstance(name, str)):
        places[topic] = repr([(each.key(), each.value(), each.headers()) for each in deployment.read(topic)]).encode()
        assert places[topic] != b"[]" or topic == topics.delayed_polls
    assert [(place, needle) for place, content in places.items() for needle in NEEDLES if needle in content] == []
    assert found_in([service.data_dir], NEEDLES | {b"trip-bounce"}) == {b"trip-bounce"}
