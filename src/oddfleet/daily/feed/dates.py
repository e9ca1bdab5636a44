"""When a feed's readings claim to be from. A mistyped date must not move the horizon past the whole fleet."""

from dataclasses import replace

import numpy as np

from oddfleet.daily.feed.ids import reporting
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.notes import Note, counted, noted
from oddfleet.data.panel.span import first_slot
from oddfleet.data.readings import Readings
from oddfleet.store.history import History

STRAY_STEPS, OUTAGE_STEPS, FAR_STEPS = 3, 8, 180
"""The longest leaps that pass: by a few entities, by the whole fleet, and back from the history's start."""


def without_strays(readings: Readings, history: History) -> tuple[Readings, list[Note], str | None]:
    """The readings less a typo's rows, with a note; and why the others' dates are suspect, if they are."""
    step, frame, stored = readings.layout.step, readings.frame, history.contents.calendar
    first, slots, fleet = first_slot(stored, step), step.slots(to_ticks(frame["time"])), len(reporting(history))
    usual, notes = int(np.diff(np.flatnonzero(history.contents.filled)).max(initial=1)), []
    for side, edge in ((1, first + len(stored) - 1), (-1, first)):
        beyond = np.unique(np.maximum(side * (np.append(slots, edge) - edge), 0))
        for at in np.flatnonzero(np.diff(beyond) > max(STRAY_STEPS * stored.per_day, usual)):
            stray, leap = side * (slots - edge) > beyond[at], (beyond[at + 1] - beyond[at]) / stored.per_day
            rows = frame.filter(stray)
            count, example = rows["entity"].n_unique(), rows["time"].min() if side > 0 else rows["time"].max()
            if count <= max(1, fleet // 100) < fleet / 3 and not stray.all():
                wording = "Left out {count:#row} far from the history, such as at {example}."
                notes.append(noted("stray", wording, count=len(rows), example=example))
                frame, slots = frame.filter(~stray), slots[~stray]
                break
            if (2 * count < fleet or leap > OUTAGE_STEPS) if side > 0 else leap > FAR_STEPS:
                cause = (
                    f"{counted(len(rows), 'row')} of {counted(count, 'entity')}, such as at {example!s}, are far from "
                    f"the history, which runs from {stored.times[0]} to {stored.times[-1]}, with no readings in between"
                )
                return readings, [], cause
    return replace(readings, frame=frame), notes, None
