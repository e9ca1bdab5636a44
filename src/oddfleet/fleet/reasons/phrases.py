"""Dates, lengths of time and amounts, as a reader would say them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddfleet.data.panel.calendar import MONTH, Calendar
from oddfleet.fleet.baseline.timeline import Timeline

Runs = Sequence[Sequence[int]]
"""The start and stop of some runs of steps, in order."""

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays")
MOST_PERIODS_NAMED = 3


def amount(value: float, digits: int = 3) -> str:
    """
    >>> amount(12345.6), amount(-0.000123456), amount(-0.0)
    ('12,346', '-0.000123', '0')
    """
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(round(value, 12) + 0.0, digits, fractional=False, trim="-")


def percent(share: float) -> str:
    """Never 0% of something, nor 100% of less than all."""
    return "under 1%" if 0 < share <= 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share + 0.0:.0%}"


def against(seen: float, usual: float, relative: bool) -> str:
    """A level beside the expected one. Only a `relative` signal is put in percentages."""
    side = "above" if seen > usual else "below"
    if seen == usual:
        return "as expected"
    if abs(seen - usual) < 0.02 * abs(usual):
        return f"{amount(abs(seen - usual), 2)} {side} an expected {amount(usual)}"
    if not relative or usual <= 0 or not 0 <= seen < 100 * usual:
        return f"at {amount(seen)} against an expected {amount(usual)}"
    if seen >= 2 * usual:
        return f"{seen / usual:.1f} times the expected level"
    return f"{percent(abs(seen / usual - 1))} {side} expected"


def counted(number: float, thing: str) -> str:
    return f"{amount(number)} {thing}{'' if number == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def clock(hour: float) -> str:
    minutes = round(60 * hour) % 1440
    return f"{minutes // 60:02}:{minutes % 60:02}"


@dataclass(frozen=True)
class Phrases:
    """Names the steps of one calendar."""

    calendar: Calendar
    timeline: Timeline

    @cached_property
    def starts(self) -> np.ndarray:
        """When each step begins: a date, wherever a step is a day or more."""
        times = self.calendar.times[:: self.timeline.stride]
        whole_days = self.calendar.dated and self.timeline.stride >= self.calendar.per_day
        return times.astype("datetime64[D]") if whole_days else times

    @cached_property
    def ends(self) -> np.ndarray:
        """As `starts`, but a week or a month gives its last day."""
        days, calendar = self.starts, self.calendar
        if not calendar.dated or calendar.days_per_step <= 1:
            return days
        if (months := round((calendar.seconds or 0) / MONTH, 6)) >= 1 and months.is_integer():
            first = days.astype("datetime64[M]")
            return np.where(days == first, (first + int(months)).astype("datetime64[D]") - 1, days)
        return days + (round(calendar.days_per_step) - 1)

    @cached_property
    def dates(self) -> list[str]:
        """A name for each step."""
        return self._named(self.starts)

    @cached_property
    def last_dates(self) -> list[str]:
        return self._named(self.ends)

    @cached_property
    def unit(self) -> str:
        names = {1: "day", 7: "week", 30: "month"} if self.calendar.seconds else {}
        days = self.timeline.days_per_step
        return names.get(round(days), "step") if days >= 1 else "step"

    def steps(self, count: int) -> str:
        return counted(count, self.unit)

    def about(self, steps: int) -> str:
        """A length of time that is known only roughly."""
        days = steps * self.timeline.days_per_step
        if self.calendar.seconds:
            for length, name in ((365.25, "year"), (30.4375, "month"), (7, "week")):
                if days >= 2.5 * length:
                    return f"about {counted(round(days / length), name)}"
        return f"about {self.steps(steps)}"

    def when(self, runs: Runs) -> str:
        if len(runs) > MOST_PERIODS_NAMED:
            return f"in {len(runs)} periods {self.when([(runs[0][0], runs[-1][1])])}"
        return listed([self._period(start, stop) for start, stop in runs])

    def each(self, steps: Sequence[int]) -> str:
        """A year is named once, after its last date."""
        names = [self.dates[step] for step in steps]
        return listed([*map(self._without_year, names[:-1], names[1:]), names[-1]])

    def phase(self, step: int) -> str:
        """The steps that share this one's place in the short cycle, such as "on Mondays"."""
        if not self.calendar.dated:
            return f"at {self.dates[step]} and every {self.steps(self.timeline.rhythm)} after"
        time = self.starts[step].item()
        return f"on {_WEEKDAYS[time.weekday()]}" if self.unit == "day" else f"at {time:%H:%M}"

    def _period(self, start: int, stop: int) -> str:
        first, last = self.dates[start], self.last_dates[stop - 1]
        if first != last:
            return f"from {self._without_year(first, last)} to {last}"
        return f"{({'day': 'on', 'month': 'in'}).get(self.unit, 'at')} {first}"

    def _without_year(self, name: str, later: str) -> str:
        return name[:-5] if self.calendar.dated and self.unit != "step" and name[-5:] == later[-5:] else name

    def _named(self, times: np.ndarray) -> list[str]:
        if not self.calendar.dated:
            return [f"step {time}" for time in times.tolist()]
        monthly = (self.calendar.seconds or 0) >= MONTH
        timed = self.calendar.per_day > self.timeline.stride
        return [
            ("" if monthly else f"{time.day} ")
            + f"{_MONTHS[time.month - 1]} {time.year}"
            + (f" {time:%H:%M}" if timed else "")
            for time in times.tolist()
        ]
