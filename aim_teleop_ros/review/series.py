"""Holds the data of plots, downsampled as it is collected so that a bag of any length fits in memory."""

import math
from dataclasses import dataclass, field

MAX_BUCKETS = 600
TRACKING = "Target against actual"  # the first section of the plots


class Series:
    """Keeps the lowest and the highest value in each time bucket, so that no spike is lost."""

    def __init__(self) -> None:
        self.width = 0.04  # s; doubles whenever there are too many buckets
        self._buckets: dict[int, list[float]] = {}  # time and value of the lowest, then the highest

    def add(self, time: float, value: float) -> None:
        if math.isfinite(value):
            self._keep(time, value)
        while len(self._buckets) > MAX_BUCKETS:
            points = self.points()
            self.width, self._buckets = self.width * 2, {}
            for point in points:
                self._keep(*point)

    def _keep(self, time: float, value: float) -> None:
        bucket = self._buckets.get(index := int(time / self.width))
        if bucket is None:
            self._buckets[index] = [time, value, time, value]
        elif value < bucket[1]:
            bucket[:2] = time, value
        elif value > bucket[3]:
            bucket[2:] = time, value

    def points(self) -> list[tuple[float, float]]:
        return sorted({p for b in self._buckets.values() for p in ((b[0], b[1]), (b[2], b[3]))})


@dataclass(slots=True)
class Chart:
    section: str
    title: str
    unit: str = ""
    lines: dict[str, Series] = field(default_factory=dict)
    wanted: dict[str, Series] = field(default_factory=dict)  # dashed, beside the line of that name
    bounds: dict[str, Series] = field(default_factory=dict)  # upper limits for the lines
    levels: list[str] = field(default_factory=list)  # if any, values are indexes into these

    def add(self, name: str, time: float, value: float, wanted: bool = False) -> None:
        lines = self.wanted if wanted else self.lines
        (lines.get(name) or lines.setdefault(name, Series())).add(time, value)

    def add_bound(self, name: str, time: float, value: float) -> None:
        (self.bounds.get(name) or self.bounds.setdefault(name, Series())).add(time, value)
