"""Inflicts faults on a loaded rig one after another, lets it calm down, and judges what happened."""

import time
import traceback
from bisect import bisect_right
from dataclasses import dataclass
from itertools import pairwise

from tests.faults.checker import check, grouped
from tests.faults.faults import FAULTS, Harm
from tests.faults.observed import Run
from tests.faults.rig import POLICY

_UNKNOWN = "send_answered", "unknown"
SILENCE = 1
"""Under load, a partition that records nothing for this long has no owner, no broker or no input."""


@dataclass
class Incident:
    name: str
    began: float
    ended: float
    """When every partition was sending fresh news again."""
    harm: Harm
    unknown: int = 0


@dataclass
class Report:
    run: Run
    incidents: list[Incident]
    broken: dict[str, list[str]]
    """As from `check`, with the promises about the faults themselves."""

    @property
    def notifications(self):
        return sum(step.type == "notification_opened" and step.route != "none" for step in self.run.audit)

    @property
    def takeovers(self):
        return [incident.harm.takeover for incident in self.incidents if incident.harm.takeover]


def drill(rig, names, *, grace=60, notifications=0, on_incident=lambda incident: None):
    """The load must have started. The default `grace` for a fallback allows for a busy machine."""
    incidents, stuck = [], []
    rig.wait_recovered()
    started = time.time()
    for name in names:
        began = time.time()
        try:
            harm = FAULTS[name].inflict(rig)
            rig.wait_recovered()
        except Exception as failure:  # Whatever it is, what is left of the run can still be judged.
            traceback.print_exc()
            stuck.append(f"{name}: {type(failure).__name__}: {failure}")
            incidents.append(Incident(name, began, time.time(), Harm()))
            rig.mend()
            break
        incidents.append(Incident(name, began, time.time(), harm))
        on_incident(incidents[-1])
    while not stuck and rig.load.news < notifications:
        rig.let_load_run(1)

    audit = rig.calm()
    outages = [(0, started), *excuses(audit, incidents)]
    run = Run(rig.load.changes, rig.ledger, audit, rig.count_dead_letters(), POLICY["fallback_after"], grace, outages)
    _count_unknown(audit, incidents)
    broken = {
        "no_recovery": stuck,
        "too_many_unknown": [
            f"{each.name} left {each.unknown} unknown with {each.harm.in_flight} in flight"
            for each in incidents
            if each.harm.in_flight is not None and each.unknown > each.harm.in_flight
        ],
    }
    return Report(run, incidents, check(run) | {name: cases for name, cases in broken.items() if cases})


def excuses(audit, incidents):
    """When a fallback could not be expected. Not every fault's whole length, since one follows another at once."""
    if not incidents:
        return
    silences = [
        (before.at, step.at)
        for steps in grouped(audit, lambda step: step.partition).values()
        for before, step in pairwise(steps)
        if step.at - before.at > SILENCE
    ]
    backlogs = [(each.began, each.ended) for each in incidents if FAULTS[each.name].backlog]
    covered = incidents[0].began
    for start, end in sorted(silences + backlogs):
        start, end = max(start, covered), min(end, incidents[-1].ended)
        if start < end:
            yield start, end
            covered = end


def _count_unknown(audit, incidents):
    """Each request counts once, against the latest fault, even if its answer turned up afterwards."""
    starts = [incident.began for incident in incidents]
    first_doubts = {step.key: step.at for step in reversed(audit) if (step.type, step.status) == _UNKNOWN}
    for at in first_doubts.values() if incidents else ():
        incidents[max(0, bisect_right(starts, at) - 1)].unknown += 1
