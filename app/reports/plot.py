"""The geometry of the error plot: worst error and breaches across the first input's range."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from kernels.report import Band, Finding, Kind, LoweringReport

WIDTH, HEIGHT = 960, 330
LEFT, RIGHT, TOP, BOTTOM = 84, 940, 34, 236
_MIDDLE = (LEFT + RIGHT) / 2
_COLUMN = 3
_ZERO_GAP = 8
"""Half the room that zero takes between the two logarithmic halves of the x axis."""


@dataclass(frozen=True)
class Tick:
    at: float
    label: str


@dataclass(frozen=True)
class Region:
    """A run of neighbouring bands that hold breaches of one kind."""

    kind: Kind
    left: float
    width: float
    count: int


@dataclass(frozen=True)
class Side:
    name: str
    path: str
    regions: list[Region]


@dataclass(frozen=True)
class Mark:
    """The failing input of least magnitude."""

    at: float
    status: str
    label: str


@dataclass(frozen=True)
class Plot:
    sides: list[Side]
    marks: list[Mark]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


@dataclass(frozen=True)
class _Scale:
    least: float
    most: float
    """The powers of ten at the two ends of each half of the x axis."""
    highest: int
    """The power of ten at the top of the y axis."""

    @classmethod
    def covering(cls, bands: Sequence[Band]) -> "_Scale":
        edges = [abs(edge) for band in bands for edge in (band.low, band.high)]
        powers = [math.log10(edge) for edge in edges if 0 < edge < math.inf] or [0]
        worst = max((band.worst_ulp for band in bands if band.worst_ulp < math.inf), default=0)
        highest = min(max(math.ceil(math.log10(1 + worst)), 1), 18)
        return cls(min(powers), max(*powers, min(powers) + 1), highest)

    def x(self, value: float) -> float:
        if not value:
            return _MIDDLE
        power = self.most if math.isnan(value) else math.log10(abs(value))
        share = min(max((power - self.least) / (self.most - self.least), 0), 1)
        distance = _ZERO_GAP + share * (RIGHT - _MIDDLE - _ZERO_GAP)
        return round(_MIDDLE + math.copysign(distance, value), 1)

    def y(self, ulp: float) -> float:
        share = min(math.log10(1 + ulp) / math.log10(1 + 10**self.highest), 1)
        return round(BOTTOM - share * (BOTTOM - TOP), 1)

    def x_ticks(self) -> list[Tick]:
        step = next(each for each in (1, 2, 5, 15, 50, 150) if (self.most - self.least) / each < 7)
        margin = step / 2  # keeps a label clear of zero's
        first, last = math.ceil((self.least + margin) / step), math.floor(self.most / step)
        ticks = [Tick(_MIDDLE, "0")]
        for power in range(first * step, last * step + 1, step):
            ticks.append(Tick(self.x(10.0**power), _power_label(power)))
            ticks.append(Tick(self.x(-(10.0**power)), f"-{_power_label(power)}"))
        return sorted(ticks, key=lambda tick: tick.at)

    def y_ticks(self) -> list[Tick]:
        step = math.ceil(self.highest / 5)
        powers = range(0 if step == 1 else step, self.highest + 1, step)
        return [Tick(BOTTOM, "0"), *(Tick(self.y(10**each), _power_label(each)) for each in powers)]


def plot(lowering: LoweringReport) -> Plot | None:
    """None where the sweep kept no bands."""
    sweeps = {"base": lowering.base_accuracy, "candidate": lowering.accuracy}
    bands = {name: sweep.bands for name, sweep in sweeps.items() if sweep and sweep.bands}
    if not bands:
        return None
    scale = _Scale.covering([band for side in bands.values() for band in side])
    return Plot(
        sides=[
            Side(name, _path(side, scale), _regions(side, scale)) for name, side in bands.items()
        ],
        marks=[
            _mark(finding, lowering.dtype, scale)
            for finding in lowering.findings
            if finding.examples and finding.status != "inherited"
        ],
        x_ticks=scale.x_ticks(),
        y_ticks=scale.y_ticks(),
    )


def _power_label(power: int) -> str:
    return f"{10.0**power:g}" if -2 <= power <= 3 else f"1e{power}"


def _path(bands: Sequence[Band], scale: _Scale) -> str:
    """A step line of the worst error in each column, broken where no result is finite."""

    def column_of(band: Band) -> tuple[bool, float, bool]:
        left, right = scale.x(band.low), scale.x(band.high)
        finite = bool(band.worst_ulp) or not band.breaches.keys() & {"nan", "infinity"}
        return finite, left // _COLUMN, right - left > _COLUMN

    steps: list[str] = []
    height = None
    for (finite, _, _), group in groupby(bands, key=column_of):
        if not finite:
            height = None
            continue
        column = list(group)
        y = scale.y(max(band.worst_ulp for band in column))
        if height is None:
            steps.append(f"M{scale.x(column[0].low)} {y}")
        elif y == height:
            steps.pop()
        else:
            steps.append(f"V{y}")
        steps.append(f"H{scale.x(column[-1].high)}")
        height = y
    return "".join(steps)


def _regions(bands: Sequence[Band], scale: _Scale) -> list[Region]:
    runs: list[tuple[Kind, list[Band]]] = []
    growing: dict[Kind, list[Band]] = {}
    for band in bands:
        growing = {kind: growing.get(kind, []) for kind, count in band.breaches.items() if count}
        for kind, run in growing.items():
            if not run:
                runs.append((kind, run))
            run.append(band)
    regions = []
    for kind, run in runs:
        left, right = scale.x(run[0].low), scale.x(run[-1].high)
        count = sum(band.breaches[kind] for band in run)
        regions.append(Region(kind, left, round(max(right - left, 3), 1), count))
    return regions


def _mark(finding: Finding, dtype: str, scale: _Scale) -> Mark:
    value = _decode(finding.examples[0].inputs[0], dtype)
    where = "at" if finding.count == 1 else "from"
    return Mark(scale.x(value), finding.status, f"{finding.kind} {where} {value:.7g}")


def _decode(pattern: str, dtype: str) -> float:
    raw = bytes.fromhex(pattern.removeprefix("0x") + ("0000" if dtype == "bf16" else ""))
    return float(struct.unpack({2: ">e", 4: ">f", 8: ">d"}[len(raw)], raw)[0])
