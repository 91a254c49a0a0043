"""Laying out the chart of coverage against precision."""

from math import floor
from typing import NamedTuple

from nermend.repair import Fit
from nermend.repair.recall import Point, operating_point

_TARGETS = 0.9, 0.95, 0.97, 0.98, 0.99
_STEPS = 1, 2, 5, 10, 20


class Chart(NamedTuple):
    """Places are percentages of its width and height, from the top left."""

    line: list[tuple[float, float]]
    ticks: list[tuple[float, int]]
    """Each with its coverage."""
    targets: list[tuple[float, Point, tuple[float, float]]]
    """Those that the labels support."""


def chart_of(fit: Fit) -> Chart | None:
    if not fit.curve:
        return None
    gap = 100 * (1 - fit.curve[0].coverage)
    step = next(each for each in _STEPS if 5 * each >= gap)
    low = min(100 - step, step * floor((100 - gap) / step))

    def place(point: Point) -> tuple[float, float]:
        across = (100 * point.coverage - low) / (100 - low)
        return round(100 * across, 1), round(100 - 100 * point.precision, 1)

    points = ((each, fit.curve[operating_point(fit.curve, each)]) for each in _TARGETS)
    return Chart(
        list(dict.fromkeys(map(place, fit.curve))),
        [(100 * (tick - low) / (100 - low), tick) for tick in range(low, 101, step)],
        [(target, point, place(point)) for target, point in points if point.supported >= target],
    )
