"""One entity's readings laid out as a calendar: day by hour, week by weekday, or year by week or month."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddfleet.data.panel.calendar import Calendar
from oddfleet.fleet.baseline.timeline import Timeline
from oddfleet.report.packing import coarse, means, stretch_of

MOST_CELLS = 9000


@dataclass(frozen=True)
class HeatLayout:
    """A cell is the mean of `merged` readings. The page works out each cell's place from its time."""

    kind: str
    """hours, weekdays, years or steps."""
    merged: int
    calendar: Calendar

    @classmethod
    def of(cls, calendar: Calendar, timeline: Timeline) -> "HeatLayout":
        per_day, days = calendar.per_day, len(calendar) // calendar.per_day
        if calendar.dated and per_day > 1 and days <= MOST_CELLS:
            rows = max(n for n in range(1, 49) if per_day % n == 0 and n * days <= MOST_CELLS)
            return cls("hours", per_day // rows, calendar)
        if calendar.dated and len(calendar) <= MOST_CELLS and per_day == 1:
            return cls("weekdays" if timeline.days_per_step == 1 else "years", 1, calendar)
        return cls("steps", stretch_of(len(calendar), MOST_CELLS), calendar)

    def summary(self) -> dict[str, Any]:
        times = self.calendar.times[:: self.merged]
        axis = times.astype("datetime64[s]").astype(np.int64) if self.calendar.dated else times
        return {"kind": self.kind, "merged": self.merged, "times": axis, "rows": self.calendar.per_day // self.merged}

    def cells(self, readings: np.ndarray) -> dict[str, Any]:
        """The shades span all but the most extreme cells, so that one spike cannot wash out the rest."""
        cells = means(readings, self.merged)
        known = np.sort(cells[np.isfinite(cells)])
        if not len(known):
            return coarse(cells)
        least, most = known[len(known) // 200], known[-1 - len(known) // 50]
        return coarse(cells, float(least), float(most)) if most > least else coarse(cells)
