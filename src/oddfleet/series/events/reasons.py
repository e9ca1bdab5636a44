"""What kind of event a stretch is, and why it is odd, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddfleet.series.events.stretches import Stretch

KINDS = ("point", "contextual", "collective", "stuck")
BRIEF = 3
"""An event of more readings than this is collective."""

_WINDOW_REASONS = {
    "accord": "out of step with the other channels",
    "labels": "like the stretches labelled odd",
}


@dataclass(frozen=True)
class Event:
    """An odd stretch, from its first reading to its last. `expected` and `observed` are means over it."""

    start: Any
    end: Any
    channel: str
    kind: str
    score: float
    reason: str
    expected: float
    observed: float


@dataclass(frozen=True)
class Ordinary:
    """The range of a channel's ordinary readings, and their mean move from one to the next."""

    low: float
    high: float
    move: float

    @classmethod
    def of(cls, readings: np.ndarray) -> "Ordinary":
        return cls(float(readings.min()), float(readings.max()), float(np.abs(np.diff(readings)).mean()))


def rounded(value: float, noise: float) -> str:
    """A reading, to the digit that the noise leaves meaningful."""
    if abs(value) >= 1e15 or noise < 1e-9:
        return f"{value:.6g}"
    decimals = max(0, 1 - int(np.floor(np.log10(noise))))
    text = f"{round(value, decimals) + 0.0:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def brief_reason(observed: float, expected: float, noise: float, usual: Ordinary) -> tuple[str, str]:
    """A point is odd anywhere; a contextual reading only where it stands."""
    seen, due, low, high = (rounded(value, noise) for value in (observed, expected, usual.low, usual.high))
    text = f"reads {seen} where about {due} was expected"
    if usual.low <= observed <= usual.high:
        return "contextual", f"{text}, though {low} to {high} is usual at other times"
    return "point", f"{text}, outside the usual {low} to {high}" if low != high else text


def stuck_reason(value: float, readings: int) -> str:
    return f"stuck at {value:,.7g} for {readings:,} readings"


def explain(stretch: Stretch, ordinary: Ordinary, names: Sequence[str]) -> tuple[str, str]:
    """The kind and the reason of a stretch without gaps."""
    kind, reason = _explain(stretch, ordinary)
    others = [names[other] for other in sorted(stretch.others)]
    if others:
        reason += f"; also in {', '.join(others[:3])}" + (f" and {len(others) - 3} more" if len(others) > 3 else "")
    return kind, reason


def _explain(stretch: Stretch, ordinary: Ordinary) -> tuple[str, str]:
    expectation, noise = stretch.expectation, stretch.expectation.noise
    observed, course = expectation.observed, expectation.course
    count, errors = len(observed), observed - course
    span, peak = f"for {count:,} readings", int(np.abs(errors).argmax())
    if stretch.aspect == "stuck":
        return "stuck", stuck_reason(float(np.median(observed)), count)
    if stretch.aspect == "accord":
        return "contextual" if count <= 2 * stretch.window else "collective", _WINDOW_REASONS["accord"]
    if expectation.shift:
        way = "rises" if expectation.shift > 0 else "falls"
        return "collective", f"the level {way} by about {rounded(abs(expectation.shift), noise)} and stays there"
    if count <= BRIEF:
        return brief_reason(observed[peak], course[peak], noise, ordinary)
    if stretch.aspect == "level" or (abs(errors.mean()) > max(noise, errors.std()) and stretch.aspect != "unrest"):
        seen, due = rounded(observed.mean(), noise), rounded(course.mean(), noise)
        return "collective", f"averages {seen} {span} where about {due} was expected"
    moves = np.abs(np.diff(observed)).mean()
    usual = ordinary.move
    if stretch.aspect != "unrest":
        usual = max(np.abs(np.diff(course)).mean(), min(usual, 1.13 * noise))
    if stretch.aspect == "unrest" or (stretch.aspect in ("texture", "jolt") and not usual / 2 <= moves <= 2 * usual):
        word, digit = "jumpier" if moves > usual else "calmer", max(min(moves, usual), max(moves, usual) / 100)
        return (
            "collective",
            f"{word} than usual {span}: moves {rounded(moves, digit)} a step, not {rounded(usual, digit)}",
        )
    pattern = _WINDOW_REASONS.get(stretch.aspect, "a pattern unlike the usual ones")
    if abs(errors[peak]) < 3 * noise:
        return "collective", f"{pattern} {span}, though no one reading stands out"
    seen, due = rounded(observed[peak], noise), rounded(course[peak], noise)
    return "collective", f"{pattern} {span}; at its worst it reads {seen} where about {due} was expected"
