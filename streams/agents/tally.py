"""Counts what decisions did, for the metrics."""

from connectors.vocabulary import Verdict
from schemas.evidence import StepType
from streams import metrics
from streams.core.effects import Decision
from streams.operations.settings import CANARY_PREFIX


def tally(itinerary_id: str, decision: Decision, now: float) -> None:
    for step in decision.steps:
        if step.type is StepType.SEND_ANSWERED and step.status == Verdict.UNKNOWN:
            metrics.UNKNOWN_OUTCOMES.labels(step.channel).inc()
        elif step.type is StepType.FALLBACK_STARTED:
            metrics.FALLBACKS.labels(step.reason).inc()
    if itinerary_id.startswith(CANARY_PREFIX):
        return
    for standing in decision.standings:
        if standing.reached_at == now:
            metrics.TIME_TO_REACH.labels(standing.urgency).observe(max(0, now - standing.occurred_at))
        if standing.closed:
            metrics.OUTCOMES.labels(standing.urgency, standing.outcome).inc()
