"""The reason for a stretch, taken from its readings. The view that found it only suggests where to look."""

import numpy as np

from oddfleet.series.channel import Channel
from oddfleet.series.events.reasons import (
    BRIEF,
    BesideUsual,
    EventReason,
    NewLevel,
    OddLevel,
    OddPattern,
    OddReading,
    OutOfStep,
    Stuck,
    Unrest,
    UsualRange,
)
from oddfleet.series.events.stretches import OddStretch

_SETTLED = 16  # Steps, or whole cycles of at least as many, over which a level is measured.


def explain(stretch: OddStretch, channel: Channel, ordinary: UsualRange) -> EventReason | None:
    """The first statement that the readings bear out, if any. The stretch begins and ends with a reading."""
    expectation, noise = stretch.expectation, stretch.expectation.noise
    present = ~np.isnan(expectation.observed)
    observed, course = expectation.observed[present], expectation.course[present]
    count, errors = len(observed), observed - course
    peak = int(np.abs(errors).argmax())
    worst = BesideUsual(observed[peak], course[peak], noise)
    if stretch.aspect == "stuck":
        return Stuck(float(np.median(observed)), count)
    if stretch.aspect == "accord" and abs(errors[peak]) < 6 * noise:
        return OutOfStep(count <= 2 * stretch.window)
    if expectation.shift and (change := _new_level(stretch, channel, abs(errors[peak]))):
        return change
    if count <= BRIEF:
        return OddReading(worst, ordinary) if abs(errors[peak]) > noise else None
    # One wild reading moves a mean, but is no level.
    shifted = abs(errors.mean()) > max(noise, errors.std()) or stretch.aspect == "level"
    if shifted and np.median(errors) * np.sign(errors.mean()) > abs(errors.mean()) / 2:
        return OddLevel(BesideUsual(observed.mean(), course.mean(), noise), count)
    moves, usual, factor = np.abs(np.diff(observed)).mean(), ordinary.move, 1.25
    if stretch.aspect != "unrest":
        usual, factor = max(np.abs(np.diff(course)).mean(), min(usual, 1.13 * noise)), 2
    if stretch.aspect in ("unrest", "texture", "jolt") and not usual / factor <= moves <= factor * usual:
        return Unrest(BesideUsual(moves, usual, max(min(moves, usual), max(moves, usual) / 100)), count)
    return OddPattern(worst, count, stretch.aspect == "labels")


def _new_level(stretch: OddStretch, channel: Channel, largest_error: float) -> NewLevel | None:
    """None unless the level holds for a while, and its change is the main thing that happened."""
    width = channel.period * -(-_SETTLED // channel.period) if channel.period else _SETTLED
    width = min(width, stretch.start, len(channel) - stretch.stop)
    if width < 3:
        return None
    later = channel.bridged[stretch.stop :]
    levels = np.median(later[: len(later) // width * width].reshape(-1, width), axis=1)
    before = float(np.median(channel.bridged[stretch.start - width : stretch.start]))
    change, noise = abs(levels[0] - before), stretch.expectation.noise
    held = int(np.append(np.abs(levels - levels[0]) < change / 2, False).argmin())
    if change < max(2 * noise, largest_error / 2) or held < min(2, len(levels)):
        return None
    after = float(np.median(levels[:held]))
    return NewLevel(BesideUsual(after, before, noise), None if held == len(levels) else held * width)
