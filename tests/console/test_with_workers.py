"""The console in `gatecall run`, with real workers on real Kafka."""

import time
from itertools import count

import httpx

from schemas.evidence import OPERATIONS
from streams.evidence.records import evidence_path
from tests.console.stage import change, person
from tests.support.deployment import CONSOLE_LOGIN
from tests.support.waiting import wait_for


def test_an_operator_sees_who_was_not_reached_acts_and_finds_each_action_in_the_evidence(deployment, provider):
    waiting, lost = person(1), person(2)
    provider.script(destinations={waiting["phone"]: ["silent"], lost["phone"]: ["invalid"], lost["email"]: ["invalid"]})
    service = deployment.run()
    name = CONSOLE_LOGIN[0]

    def announce(itinerary_id, who):
        deployment.produce(
            change(itinerary_id, time.time(), who, booking_reference="K7QX2M").model_dump_json().encode()
        )

    with httpx.Client(base_url=service.url("console"), auth=CONSOLE_LOGIN, timeout=30, trust_env=False) as http:

        def post(action, **body):
            return http.post(f"/api/v1/{action}", json=body).raise_for_status().json()

        def calls():
            return http.get("/api/v1/calls").json()["calls"]

        def done_by_operator(itinerary_id):
            events = http.get(evidence_path(itinerary_id)).json().get("events", [])
            return [event["reason"] for event in events if event["actor"] == name]

        announce("waiting", waiting)
        announce("lost", lost)
        [call] = wait_for(calls)
        assert [match["itinerary_id"] for match in post("search", term=lost["phone"])["matches"]] == ["lost"]
        assert post("reveal", itinerary_id="lost")["people"][0]["phone"] == lost["phone"]
        post("reached", itinerary_id="lost", notification_id=call["notification_id"])
        wait_for(lambda: not calls())
        assert done_by_operator("lost") == ["reveal", "phone"]

        [pending] = wait_for(lambda: http.get("/api/v1/completeness").json()["messages"])
        post("email-now", itinerary_id="waiting", notification_id=pending["notification_id"])
        wait_for(lambda: provider.taken(waiting["email"]))
        assert wait_for(lambda: done_by_operator("waiting"))[0] == "email_now"

        post("channel", channel="sms", paused=True)
        assert wait_for(lambda: done_by_operator(OPERATIONS)) == ["pause"]
        numbers = count(10)

        def next_traveller_gets_only_an_email():  # A worker learns of the pause a moment after the console does.
            who = person(number := next(numbers))
            announce(f"later-{number}", who)
            wait_for(lambda: provider.taken(who["email"]) or provider.taken(who["phone"]))
            return not provider.taken(who["phone"])

        wait_for(next_traveller_gets_only_an_email)

    assert service.stop() == 0
    assert [secret for secret in (lost["phone"][2:], lost["email"], "K7QX2M") if secret in service.output()] == []
