"""Lays out line charts; the page's template draws them as SVG."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

Point: TypeAlias = tuple[float, float]

WIDTH, HEIGHT = 760, 320
LEFT, RIGHT, TOP, BOTTOM = 72, WIDTH - 24, 12, HEIGHT - 48
_MOST_TICKS = 7


@dataclass(frozen=True)
class Series:
    name: str
    colour: int | None  # of the page's palette; None is grey
    line: Sequence[Point] = ()
    band: Sequence[Point] = ()  # an outline to fill
    dots: Sequence[Point] = ()
    dashed: bool = False


@dataclass(frozen=True)
class Axis:
    title: str
    logarithmic: bool = False
    whole: bool = False  # ticks only at whole numbers
    includes: Sequence[float] = ()


@dataclass
class _Scale:
    axis: Axis
    start: float
    end: float
    ticks: list[tuple[float, str]] = field(init=False)

    def fit(self, values: Iterable[float]) -> None:
        shown = [self._shown(value) for value in (*values, *self.axis.includes)] or [0]
        padding = 0.03 * (max(shown) - min(shown)) or 0.5
        self._low, self._high = min(shown) - padding, max(shown) + padding
        self.ticks = [(self(value), _short(value)) for value in self._tick_values()]

    def __call__(self, value: float) -> float:
        along = (self._shown(value) - self._low) / (self._high - self._low)
        return round(self.start + along * (self.end - self.start), 1)

    def _shown(self, value: float) -> float:
        return math.log10(max(value, 1)) if self.axis.logarithmic else value

    def _tick_values(self) -> list[float]:
        low, high = self._low, self._high
        if self.axis.logarithmic:
            powers = range(max(math.floor(low), 0), math.ceil(high) + 1)
            for leads in ((1,), (1, 3), (1, 2, 5)):
                ticks = [lead * 10.0**power for power in powers for lead in leads]
                if len(ticks := [t for t in ticks if low <= math.log10(t) <= high]) > 3:
                    return ticks
            low, high = 10**low, 10**high
        least = max((high - low) / _MOST_TICKS, float(self.axis.whole))
        power = 10 ** math.floor(math.log10(least))
        step = next(lead * power for lead in (1, 2, 5, 10) if lead * power >= least)
        return [step * at for at in range(math.ceil(low / step), math.floor(high / step) + 1)]


class Chart:
    def __init__(self, title: str, x: Axis, y: Axis, series: list[Series]) -> None:
        self.title, self.series = title, series
        self.x, self.y = _Scale(x, LEFT, RIGHT), _Scale(y, BOTTOM, TOP)
        points = [point for one in series for point in (*one.line, *one.band, *one.dots)]
        self.x.fit(point[0] for point in points)
        self.y.fit(point[1] for point in points)

    def path(self, points: Sequence[Point]) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)


def _short(value: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}"
