"""A finished simulation, for programs."""

from typing import Any

from streams.core.state import Notification, Route
from streams.simulator.simulation import Simulation


def result(simulation: Simulation) -> dict[str, Any]:
    return {
        "title": simulation.scenario.title,
        "policy_version": simulation.world.policy.version,
        "requests": [
            {
                "at": at,
                "channel": message.channel,
                "to": message.to,
                "idempotency_key": message.idempotency_key,
                "text": message.text,
                "subject": message.subject,
                "headers": message.headers,
                "expires_at": round(message.expires_at - simulation.start, 3),
                "answer": answer,
            }
            for at, message, answer in simulation.requests
        ],
        "polls": [{"at": at, "channel": channel} for at, channel in simulation.polls],
        "notifications": [
            {
                "itinerary_id": itinerary_id,
                "itinerary_version": notification.version,
                "contact_id": notification.contact_id,
                "notification_id": notification.id,
                "urgency": notification.urgency.word,
                "outcome": notification.outcome,
                "fallback_reason": notification.fallback_reason,
                "needs_call": notification.needs_call,
            }
            for itinerary_id, notification in notifications(simulation)
        ],
        "dead_letters": [{"at": at, "reason": reason} for at, reason in simulation.dead_letters],
    }


def notifications(simulation: Simulation) -> list[tuple[str, Notification]]:
    """By version. Within one, withheld news comes first, so that a contact's last entry is what they were sent."""
    return [
        (itinerary_id, notification)
        for itinerary_id, itinerary in simulation.itineraries.items()
        for notification in sorted(
            itinerary.notifications.values(), key=lambda n: (n.version, n.route is not Route.NONE, n.number)
        )
    ]
