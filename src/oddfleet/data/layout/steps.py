"""The step between readings: parsed, found from the times, and used to put times in slots."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.data.cells.times import DAY_TICKS, to_ticks
from oddfleet.data.notes import counted, quoted
from oddfleet.data.panel.calendar import DAY, MONTH
from oddfleet.errors import InputError

SECOND = 1_000_000
WEEK = 7 * DAY

_UNITS = {
    1: "s sec second",
    60: "m min minute",
    3600: "h hr hour hourly",
    DAY: "d day daily",
    WEEK: "w wk week weekly",
    MONTH: "mo mon month monthly",
    3 * MONTH: "q quarter quarterly",
    12 * MONTH: "y yr year yearly",
}
_USUAL = np.array(
    [1, 2, 5, 10, 15, 30, *(60 * m for m in (1, 2, 5, 10, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720)), DAY]
)
_MONDAY = 4 * DAY_TICKS


@dataclass(frozen=True)
class Step:
    """Slots on a line of ticks: microseconds since 1970 if `dated`, else the data's own step numbers."""

    seconds: float | None
    dated: bool = True
    width: int = 0
    """Ticks in a slot; 0 for months."""
    origin: int = 0
    """A tick at which a slot starts."""
    lead: int = 0
    """Ticks added to each time first, so that readings taken a little early or late share a slot."""

    @classmethod
    def of(cls, seconds: float) -> "Step":
        if seconds % MONTH == 0:
            return cls(seconds)
        return cls(seconds, width=round(seconds * SECOND), origin=_MONDAY if seconds % WEEK == 0 else 0)

    def slots(self, ticks: np.ndarray) -> np.ndarray:
        """The number of the slot that each time falls in."""
        if self.width:
            return (ticks + (self.lead - self.origin)) // self.width
        return (ticks + self.lead).astype("M8[us]").astype("M8[M]").astype(np.int64) // self._months

    def starts(self, slots: np.ndarray) -> np.ndarray:
        if self.width:
            return slots * self.width + self.origin
        return (slots * self._months).astype("M8[M]").astype("M8[us]").astype(np.int64)

    def labels(self, slots: np.ndarray) -> np.ndarray:
        """The slots' starts, as a calendar holds them."""
        starts = self.starts(slots)
        if not self.dated:
            return starts
        return starts.astype("M8[us]").astype("M8[D]" if (self.seconds or DAY) >= DAY else "M8[us]")

    @property
    def _months(self) -> int:
        return round((self.seconds or MONTH) / MONTH)

    def __str__(self) -> str:
        return "unknown length" if self.seconds is None else step_text(self.seconds)


def step_text(seconds: float) -> str:
    seconds = MONTH if seconds == 31 * DAY else seconds  # The usual gap between months.
    units = {"month": MONTH, "week": WEEK, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
    name = next((name for name, size in units.items() if seconds % size == 0), None)
    return counted(int(seconds // units[name]), name) if name else f"{seconds:g} seconds"


def usual_gap(gaps: np.ndarray) -> float | None:
    """The gap that most of these, in any unit, are equal or near to, or else multiples of. None if there is none."""
    if exact := _exact_gap(gaps):
        return exact
    middle = float(np.quantile(gaps, 0.5, method="lower"))
    return middle if np.mean(np.abs(gaps / middle - np.maximum(np.rint(gaps / middle), 1)) < 0.25) >= 0.75 else None


def even_gap(times: pl.Series, share: float) -> float:
    """The gap, in ticks, that this `share` of the distinct times keep to within a tenth; 0 if there is none."""
    gaps = np.diff(to_ticks(times.drop_nulls().unique().sort()))
    usual = float(np.median(gaps)) if len(gaps) else 0.0
    return usual if usual and np.mean(np.abs(gaps - usual) <= 0.11 * usual) >= share else 0.0


def nearest_months(seconds: float) -> float:
    return MONTH * min((1, 2, 3, 4, 6, 12), key=lambda months: abs(np.log(months * MONTH / seconds)))


def parse_step(text: object, option: str) -> float:
    """Seconds, from text such as `15min`, `1d` or `weekly`, or from a timedelta."""
    if hasattr(text, "total_seconds"):
        text = f"{int(text.total_seconds())}s"
    found = re.fullmatch(
        r"(\d{0,9}(?:\.\d+)?)\s*([a-z]+)", re.sub(r"(?<![a-zA-Z])MS?$", "mo", str(text).strip()).lower()
    )
    spellings = {spelling: size for size, names in _UNITS.items() for spelling in names.split()}
    unit = found and (spellings.get(found[2]) or spellings.get(found[2].removesuffix("s")))
    seconds = float(found[1] or 1) * unit if found and unit else 0
    whole_days = seconds % DAY == 0 or seconds % MONTH == 0
    if not 1 <= seconds <= 120 * MONTH or seconds % 1 or not (DAY % seconds == 0 or whole_days):
        raise InputError(
            f"{option} {quoted(text)} is no step; give one that divides a day or is whole days, such as "
            "15min, 1d, 1w or 1mo"
        )
    return seconds


def find_step(entities: np.ndarray, ticks: np.ndarray, given: float | None) -> tuple[Step, bool]:
    """The step of dated readings, and whether they come at regular times. Rows are distinct, by entity and time."""
    gaps = np.diff(ticks)[entities[1:] == entities[:-1]] / SECOND
    if not len(gaps):
        gaps = np.diff(np.unique(ticks)) / SECOND
    found = _regular_step(gaps) if len(gaps) else DAY
    regular = found is not None
    if found is not None and found < DAY and len(gaps) and (entities[1:] == entities[:-1]).any():
        found = max(found, _coarsest_step(entities[1:][entities[1:] == entities[:-1]], gaps))
    if found is None:
        finer = _USUAL[min(np.searchsorted(_USUAL, 3 * np.median(gaps)), len(_USUAL) - 1)]
        found = DAY if np.ptp(ticks) >= 14 * DAY_TICKS else max(60.0, float(finer))
    step = Step.of(given or found)
    return (_aligned(step, ticks) if regular and step.seconds == found else step), regular


def numbered_step(entities: np.ndarray, ticks: np.ndarray, given: float | None) -> Step:
    gaps = np.diff(ticks)[entities[1:] == entities[:-1]]
    return Step(given, dated=False, width=max(1, int(np.gcd.reduce(gaps))), origin=int(ticks.min()))


def longer_step(step: Step, seconds: float) -> Step:
    """The step of `--every`."""
    if step.seconds is None:
        raise InputError("--every needs the length of the numbered steps; give --step too")
    if seconds < step.seconds or (seconds % step.seconds and not (step.dated and seconds % MONTH == 0)):
        raise InputError(f"--every must be a multiple of the step, which is {step}")
    if seconds == step.seconds:
        return step
    if step.dated:
        return replace(Step.of(seconds), lead=step.lead)
    return replace(step, seconds=seconds, width=step.width * round(seconds / step.seconds))


def _exact_gap(gaps: np.ndarray) -> float | None:
    values, counts = np.unique(gaps, return_counts=True)
    commonest = float(values[counts.argmax()])
    return commonest if counts.max() >= 0.2 * len(gaps) and np.mean(gaps % commonest == 0) >= 0.9 else None


def _regular_step(gaps: np.ndarray) -> float | None:
    """The usual gap, as a step that a calendar can have."""
    short, exact = float(np.quantile(gaps, 0.25, method="lower")), _exact_gap(gaps)
    if short >= 25 * DAY and not (exact in (28 * DAY, 30 * DAY) and len(gaps) > 3):
        return nearest_months(short)
    if exact and exact % 1 == 0 and (DAY % exact == 0 or exact % DAY == 0):
        return exact
    if short >= 0.75 * DAY:
        return WEEK if np.mean(np.abs(gaps - WEEK) <= 1.5 * DAY) >= 0.6 else DAY
    nearest = float(_USUAL[np.abs(np.log(_USUAL / np.median(gaps))).argmin()])
    return (
        nearest
        if np.mean(np.abs(gaps - nearest) <= 0.25 * nearest) >= 0.5 or np.isin(gaps, _USUAL).mean() > 0.95
        else None
    )


def _coarsest_step(entities: np.ndarray, gaps: np.ndarray) -> float:
    """Where some meters are hourly, or were for a time, and others quarter-hourly, only hours can be compared."""
    starts = np.flatnonzero(np.r_[True, (entities[1:] != entities[:-1]) | (gaps[1:] != gaps[:-1])])
    steady = starts[(np.diff(starts, append=len(gaps)) >= 20) & np.isin(gaps[starts], _USUAL[:-1])]
    steps, users = np.unique(np.unique(np.c_[gaps[steady], entities[steady]], axis=0)[:, 0], return_counts=True)
    return float(steps[(steps <= 3600) | (users >= 0.05 * len(np.unique(entities[starts])))].max(initial=0))


def _aligned(step: Step, ticks: np.ndarray) -> Step:
    """Start slots where the readings are: on their weekday, and half a step before times that wander."""
    if not step.width:  # Read around the turn of the month, as now the 30th and now the 2nd.
        moments = ticks.astype("M8[us]")
        day = (moments - moments.astype("M8[M]")).astype(np.int64) // DAY_TICKS
        early, late = np.mean(day < 10), np.mean(day >= 20)
        return replace(step, lead=14 * DAY_TICKS) if min(early, late) > 0.02 and early + late > 0.95 else step
    if step.width > DAY_TICKS:
        days = np.bincount(ticks % step.width // DAY_TICKS)
        lead = 0 if days.max() >= 0.98 * len(ticks) else step.width // DAY_TICKS // 2 * DAY_TICKS
        return replace(step, origin=int(days.argmax()) * DAY_TICKS, lead=lead)
    phases = ticks % step.width
    centre = np.exp(2j * np.pi * phases / step.width).mean()
    if np.unique(phases, return_counts=True)[1].max() >= 0.995 * len(ticks) or abs(centre) < 0.75:
        return step
    early = 1 / 48 if step.width == DAY_TICKS else 1 / 4  # Due just before midnight, a reading belongs to its own day.
    phase = (np.angle(centre) / (2 * np.pi) + early) % 1 - early
    return replace(step, lead=round((0.5 - phase) * 48) * step.width // 48)
