import random

from streams.runtime.health import STALL, Health
from streams.runtime.timers import Timers


def test_timers_fire_once_at_their_latest_time_and_in_order():
    chance, timers, expected = random.Random(1), Timers(), {}
    for _ in range(20_000):
        key, at = b"%d" % chance.randrange(300), chance.choice([None, chance.uniform(1, 100)])
        timers.set(key, at)
        expected[key] = at

    fired = list(timers.pop_due(50))

    assert fired == sorted((key for key, at in expected.items() if at and at <= 50), key=expected.get)
    assert timers.earliest() == min(at for at in expected.values() if at and at > 50)


async def test_work_is_stalled_only_while_it_neither_beats_nor_rests_nor_is_excused():
    now = 0
    health = Health(lambda: now)
    for name in ("stuck", "busy", "idle", "waiting for the registry"):
        health.beat(name)
    now = STALL + 1
    health.beat("busy")
    health.rest("idle")
    health.excuse(["waiting for the registry", "never started"])

    assert health.stalled() == ["stuck"]
