"""Where a change begins and ends, and whether it came at once. All of it works on one entity's departures."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.periods import marks_of, runs_of
from oddfleet.fleet.reasons.expectation import usual_departure
from oddfleet.fleet.reasons.record import Record
from oddfleet.parallel import kernel

GRID = 32
"""How many starts and ends are tried in a rough search."""
TRUST = 0.35
"""What a mark counts for, beside the evidence of an average step of its run."""
MOST_EVIDENCE = 4.0
"""In log-odds, what one signal on one step can say. No lone spike should move an edge."""


@dataclass(frozen=True)
class Contrast:
    """For each signal: a period against the steps outside, on the compressed scale."""

    usual: np.ndarray
    shift: np.ndarray
    spread: np.ndarray
    """The standard deviation inside, and `usual_spread` outside."""
    usual_spread: np.ndarray
    clarity: np.ndarray
    """The size of the shift's t statistic."""

    @classmethod
    def of(cls, record: Record, inside: np.ndarray, outside: np.ndarray) -> "Contrast":
        (count, mean, spread), (others, usual, usual_spread) = (
            _moments(record.departure, s) for s in (inside, outside)
        )
        spread, usual_spread = np.maximum(spread, 0.3 * record.noise), np.maximum(usual_spread, 0.5 * record.noise)
        shift = np.where((count > 0) & (others > 1), mean - usual, 0)
        error = np.sqrt(
            np.maximum(spread, usual_spread) ** 2 / np.maximum(count, 1) + usual_spread**2 / np.maximum(others, 1)
        )
        return cls(usual, shift, spread, usual_spread, np.abs(shift) / error)


@kernel
def _moments(series: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The count, mean and standard deviation of each row, on these steps."""
    out = np.zeros((3, len(series)))
    for row in range(len(series)):
        count = total = squares = 0.0
        for t in range(len(steps)):
            value = np.float64(series[row, t])
            if steps[t] and value == value:
                count, total, squares = count + 1, total + value, squares + value * value
        if count:
            out[0, row], out[1, row] = count, total / count
            out[2, row] = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    return out


def sharpened(record: Record, run: np.ndarray, outside: np.ndarray, signals: list[int]) -> np.ndarray:
    """The steps in and around a rough run that are more like it than like those outside, in runs of their own."""
    allowed, lean = run | outside, np.where(run, TRUST, -TRUST)
    for first in (True, False):
        if (others := allowed & ~run).sum() < 3:
            break
        contrast, series = Contrast.of(record, run, others), record.departure[signals]
        usual, shift, spread, usual_spread = (part[signals, None] for part in list(vars(contrast).values())[:4])
        if first and contrast.clarity[signals].max() >= 8:
            spread = usual_spread  # Ordinary steps among the marked would widen it, and so keep themselves in.
        elif run.sum() < 10:
            spread = np.maximum(spread, usual_spread)
        if (rhythm := record.plan.timeline.rhythm) > 1 and run.sum() >= 3 * rhythm:
            by_phase = usual_departure(series, run, rhythm) - usual
            rhythmic = (((by_phase - shift) / spread)[:, run] ** 2).sum(axis=1, keepdims=True) > 3 * rhythm
            shift, spread = np.where(rhythmic, by_phase, shift), np.where(rhythmic, usual_spread, spread)
        odds = ((series - usual) / usual_spread) ** 2 / 2 - ((series - usual - shift) / spread) ** 2 / 2
        odds = np.where(series == series, (odds + np.log(usual_spread / spread)).clip(-MOST_EVIDENCE, MOST_EVIDENCE), 0)
        told = odds[:, run].sum(axis=1)
        if told.max() < 6:
            break
        odds = odds[told >= max(6, 0.25 * told.max())].sum(axis=0)
        # Where the steps outside are far from Gaussian, most of them would pass for the run's.
        odds -= max(0, odds[run].mean() + odds[others].mean()) / 2 * record.reported
        # A return to normal must last about two weeks to split a period. The marks decide where the readings cannot.
        each = odds[run].mean()
        price = max(3.0, min(7, run.sum() / 4) * each)
        found = best_runs(np.where(allowed, odds + lean * each, -2 * price * record.counted - 1e-9), price)
        if not (found := overlapping(found, run)).any():
            break
        run = found
    return run


def overlapping(found: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The runs that have a mark."""
    return marks_of([run for run in runs_of(found) if marks[slice(*run)].any()], len(found))


@kernel
def best_runs(odds: np.ndarray, price: float) -> np.ndarray:
    """The marks with the greatest sum of odds, when each edge of a run costs `price`."""
    entered, left = np.zeros(len(odds), np.bool_), np.zeros(len(odds), np.bool_)
    out, within = 0.0, -np.inf
    for t in range(len(odds)):
        entered[t], left[t] = out - price > within, within - price > out
        out, within = max(out, within - price), max(within, out - price) + odds[t]
    marks, inside = np.zeros(len(odds), np.bool_), within - price > out
    for t in range(len(odds) - 1, -1, -1):
        marks[t] = inside
        inside = not entered[t] if inside else left[t]
    return marks


@dataclass(frozen=True)
class Onset:
    """How much of a series a sudden start explains, and how much the best gradual one: both as squared t statistics."""

    sudden: float
    gradual: float
    start: int
    """Where the gradual one begins."""

    @property
    def is_gradual(self) -> bool:
        return self.gradual - self.sudden > max(3, 0.03 * self.sudden)


def onset_of(series: np.ndarray, start: int, stop: int) -> Onset:
    """For a series of unit noise that is raised on about these steps, and NaN where it says nothing."""
    known = np.flatnonzero(series == series)
    earliest = int(known[max(3, len(known) // 16)]) if len(known) > 8 else stop
    sudden, gradual, begin = _onsets(series - mean_of(series[None]), min(earliest, start), start, stop)
    return Onset(sudden, gradual if start > known[0] else 0.0, int(begin))


@kernel
def _onsets(centred: np.ndarray, earliest: int, start: int, stop: int) -> tuple[float, float, int]:
    """A ramp rises for at least a third of its period, and may then stay level."""
    sums = np.zeros((5, len(centred) + 1))
    for t in range(len(centred)):
        there, value = (1.0, centred[t]) if centred[t] == centred[t] else (0.0, 0.0)
        for at, term in enumerate((there, there * t, there * t * t, value, value * t)):
            sums[at, t + 1] = sums[at, t] + term
    count, sudden, gradual, begin = sums[0, -1], 0.0, 0.0, start
    for at in range(earliest, stop):
        inside, total = sums[0, stop] - sums[0, at], sums[3, stop] - sums[3, at]
        if 0 < inside < count and total > 0:
            sudden = max(sudden, total * total * count / (inside * (count - inside)))
    for at in range(earliest, min(stop - 5, (start + stop) // 2 + 1), max(1, (stop - earliest) // (2 * GRID))):
        for sixths in range(2, 7):
            top = at + max(6, (stop - at) * sixths // 6)
            n, t1, t2 = sums[0, top] - sums[0, at], sums[1, top] - sums[1, at], sums[2, top] - sums[2, at]
            zero, level = at - 1.0, sums[0, stop] - sums[0, top]
            height = top - zero
            first = t1 - zero * n + height * level
            second = t2 - zero * (2 * t1 - zero * n) + height * height * level
            overlap = sums[4, top] - sums[4, at] - zero * (sums[3, top] - sums[3, at])
            overlap += height * (sums[3, stop] - sums[3, top])
            spread = second - first * first / count
            if n >= 5 and overlap > 0 and spread > 0 and overlap * overlap / spread > gradual:
                gradual, begin = overlap * overlap / spread, at
    return sudden, gradual, begin


def strongest_run(series: np.ndarray, shortest: int) -> tuple[int, int]:
    """Roughly the run whose mean differs most clearly from the rest, of a series with gaps; (0, 0) if it is too short.

    A change is a run that has a beginning. Only a short opening is itself taken for the odd part.
    """
    known = np.flatnonzero(series == series)
    if (count := len(known)) < 2 * shortest:
        return 0, 0
    cuts = np.arange(GRID + 1) * count // GRID
    totals = np.concatenate([[0], np.cumsum(series[known] - series[known].mean())])[cuts]
    length = cuts - cuts[:, None]
    fitting = (length >= shortest) & (length <= count - shortest)
    fitting &= np.where(cuts[:, None] == 0, 4 * length <= count, 4 * length <= 3 * count)
    fit = np.where(fitting, (totals - totals[:, None]) ** 2 / np.maximum(length * (count - length), 1), 0)
    start, stop = np.unravel_index(fit.argmax(), fit.shape)
    return (int(known[cuts[start]]), int(known[cuts[stop] - 1]) + 1) if fit.any() else (0, 0)
