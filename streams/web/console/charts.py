"""The geometry of the overview's plots. Coordinates run from 0 to 100, with y downwards, as in SVG."""

from collections.abc import Sequence
from typing import NamedTuple

from streams.web.console.figures import Age, Objective
from streams.web.console.formats import duration

_FLOORS = (0.996, 0.98, 0.96, 0.9, 0.8, 0.5, 0)
_CEILINGS = (10, 30, 60, 120, 240, 600, 1200, 3600, 7200, 6 * 3600, 12 * 3600, 86400)
_BAR_HEIGHT = 36


class Plot(NamedTuple):
    labels: tuple[str, str, str]
    """For the top, the middle and the bottom of the y axis."""
    line: str
    area: str = ""
    target: float | None = None
    met: str = ""
    missed: str = ""


def objective_plot(objective: Objective) -> Plot:
    """The ratio since the window began, which ends at the headline figure, over bars of the cases decided."""
    width = 100 / len(objective.series)
    scale = _BAR_HEIGHT / max(1, *(each.met + each.missed for each in objective.series))
    ratios, met_bars, missed_bars = [], "", ""
    met = decided = 0
    for number, each in enumerate(objective.series):
        met, decided, x = met + each.met, decided + each.met + each.missed, number * width
        if decided:
            ratios += [(x, met / decided), (x + width, met / decided)]
        missed_height = max(2, each.missed * scale) if each.missed else 0
        missed_bars += _bar(x, width, 100, missed_height)
        met_bars += _bar(x, width, 100 - missed_height, max(1, each.met * scale) if each.met else 0)
    lowest = min([objective.target, *(ratio for _, ratio in ratios)])
    floor = next(floor for floor in _FLOORS if floor <= lowest)

    def y(ratio: float) -> float:
        return round(100 * (1 - ratio) / (1 - floor), 2)

    labels = ("100%", f"{50 + 50 * floor:.4g}%", f"{100 * floor:.4g}%")
    return Plot(labels, _path([(x, y(ratio)) for x, ratio in ratios]), "", y(objective.target), met_bars, missed_bars)


def age_plot(ages: Sequence[Age]) -> Plot:
    greatest = max(age.seconds for age in ages)
    top = next((ceiling for ceiling in _CEILINGS if ceiling >= greatest), greatest)
    line = _path([(100 * number / (len(ages) - 1), 100 - 100 * age.seconds / top) for number, age in enumerate(ages)])
    return Plot((duration(top), duration(top / 2), "0"), line, f"{line}V100H0Z")


def _path(points: Sequence[tuple[float, float]]) -> str:
    return "M" + "L".join(f"{x:.2f} {y:.2f}" for x, y in points) if points else ""


def _bar(x: float, width: float, base: float, height: float) -> str:
    return f"M{x:.2f} {base:.2f}v{-height:.2f}h{0.8 * width:.2f}v{height:.2f}Z" if height else ""
