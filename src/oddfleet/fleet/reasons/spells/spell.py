"""A period with its form; and the forms of a change of level, a step or a drift."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from oddfleet.fleet.periods import joined, marks_of, runs_of
from oddfleet.fleet.reasons.clauses import Kind
from oddfleet.fleet.reasons.record import Record
from oddfleet.fleet.reasons.spells.edges import Contrast, onset_of, sharpened, strongest_run

CLEAR, PLAIN = 3.0, 6.0
"""The t statistics from which a change is worth a word where the marks point to it, and where they do not."""
PLAIN_CHANGE = 0.1


@dataclass(frozen=True)
class Spell:
    steps: np.ndarray
    form: Kind
    """BREAK, GAPS, ODD_STEPS, DRIFT, STEP; or LEVEL, where the readings do not show how it began."""
    signal: int = 0
    """The one that changed most."""
    side: int = 0
    clarity: float = np.inf
    """The t statistic of that signal's change of level."""
    strength: float = np.inf
    """The greatest such statistic of any signal."""
    slight: bool = False
    """Whether that change is too small to be plain in a chart, however sure it is."""
    fading: bool = False


def steps_of(spells: list[Spell], steps: int) -> np.ndarray:
    return np.asarray(np.logical_or.reduce([np.zeros(steps, bool), *(spell.steps for spell in spells)]))


def shaped(
    record: Record, steps: np.ndarray, outside: np.ndarray, credit: np.ndarray, signals: list[int] | None = None
) -> Spell:
    """A step or a drift, whichever fits the signals that changed."""
    contrast = Contrast.of(record, steps, outside)
    voting = signals or [at for at in range(record.plan.habit("reporting")) if at not in record.plan.rare]
    if not (signals := signals or record.measured):
        return Spell(steps, Kind.LEVEL, clarity=0, strength=0)
    clarity = contrast.clarity[signals]
    clear = clarity >= min(clarity.max(), CLEAR)
    signal = signals[int((clarity * clear * favour(credit, signals)).argmax())]
    side, strength = int(np.sign(contrast.shift[signal])), float(contrast.clarity[voting].max())
    slight = bool(abs(contrast.shift[signal]) < PLAIN_CHANGE * record.plan.signals[signal].relative)
    spell = Spell(steps, Kind.LEVEL, signal, side, float(contrast.clarity[signal]), strength, slight)
    if clarity.max() < max(CLEAR, 0.3 * strength) or steps.sum() < 3:
        return spell
    moved = [at for at in voting if contrast.clarity[at] >= max(CLEAR, 0.5 * spell.clarity)]
    series, shift = record.departure[moved] - contrast.usual[moved, None], contrast.shift[moved, None]
    # A steady fade is a straight line in the user's units, and in logs a sudden plunge at its end.
    series = np.where(record.plan.relative[moved, None] & (shift < 0), np.expm1(np.minimum(series, 1)), series)
    series = (series * shift / contrast.usual_spread[moved, None] ** 2).sum(axis=0, dtype=float)
    series[~(steps | outside)] = np.nan
    if len(known := series[series == series]) < 8:
        return spell
    series /= max(0.9 * np.abs(np.diff(known)).mean(), 1e-12)
    start, stop = (int(at) for at in np.flatnonzero(steps)[[0, -1]] + [0, 1])
    onset, ending = onset_of(series, start, stop), onset_of(series[::-1], record.steps - stop, record.steps - start)
    free = steps | outside | ~record.counted
    for fit, fading in sorted([(onset, False), (ending, True)], key=lambda pair: -pair[0].gradual):
        run = (start, record.steps - fit.start) if fading else (fit.start, stop)
        if fit.is_gradual and _is_blurred(record, run):
            return spell
        if fit.is_gradual and free[slice(*run)].mean() > 0.97 and _edge_to_mean(series, run, outside, fading) > 1.15:
            return replace(spell, form=Kind.DRIFT, steps=marks_of([run], record.steps), fading=fading)
    sudden = (
        steps.sum() >= 5
        and outside[:start].sum() >= min(10, record.steps // 4)
        and len(runs_of(steps)) == 1
        and onset.sudden > onset.gradual + 2
        and _edge_to_mean(series, (start, stop), outside, first=True) > 0.6
    )
    return replace(spell, form=Kind.STEP) if sudden else spell


def _is_blurred(record: Record, run: tuple[int, int]) -> bool:
    """A step between two readings that are far apart looks like a drift, once their difference is spread."""
    totals = record.total[slice(*run)]
    alike = runs_of(np.isclose(totals[1:], totals[:-1], 1e-9, 0) & (totals[1:] != 0)) if record.plan.spread else []
    return any(5 * (stop + 1 - start) >= len(totals) for start, stop in alike)


def _edge_to_mean(series: np.ndarray, run: tuple[int, int], outside: np.ndarray, first: bool) -> float:
    """How far the first or last sixth of a run is raised, as a multiple of how far all of it is."""
    usual, part = series[outside & ~marks_of([run], len(series))], series[slice(*run)]
    if not (usual == usual).any() or not (part == part).any():
        return 0
    part = part[part == part][:: 1 if first else -1] - np.nanmean(usual)
    return float(part[: max(2, len(part) // 6)].mean() / part.mean()) if part.mean() > 0 else 0


def bridged(record: Record, marks: np.ndarray, credit: np.ndarray) -> np.ndarray:
    """Two periods are one if the level between them had not come back: a drift that wavers is still one drift."""
    runs, signals = runs_of(marks), record.measured
    if len(runs) < 2 or not signals:
        return marks
    beyond = record.counted & ~marks_of([(runs[0][0], runs[-1][1])], record.steps)
    contrast = Contrast.of(record, marks, beyond)
    signal = signals[int((contrast.clarity[signals] * favour(credit, signals)).argmax())]
    for (start, gap), (again, stop) in pairwise(runs):
        parts = (marks_of([run], record.steps) for run in ((start, gap), (gap, again), (again, stop)))
        before, between, after = (Contrast.of(record, part, beyond).shift[signal] for part in parts)
        if before * after > 0 and between / min(before, after, key=abs) > 0.4:
            marks = marks | marks_of([(gap, again)], record.steps)
    return marks


def plain_change(record: Record, taken: np.ndarray) -> Spell | None:
    """A change of the main channel that anyone would see in its chart, on the steps that are not yet told of.

    Beside a lasting one that is told of, it must be large, or at least half as large.
    """
    if 0 in record.plan.rare:
        return None
    free, rhythm = record.counted & ~taken, record.plan.timeline.rhythm
    run = marks_of(
        [strongest_run(np.where(free, record.departure[0], np.nan), max(3, min(2 * rhythm, 14)))], record.steps
    )
    if not (run := run & free).any() or not _is_plain(record, Contrast.of(record, run, free & ~run), 0.8):
        return None
    main = np.where(np.arange(len(record.noise)) == 0, 1.0, 0.0)
    run = trimmed(record, bridged(record, sharpened(record, run, free & ~run, [0]), main) & ~taken)
    run = marks_of(joined(runs_of(run), record.steps, 2), record.steps)  # An odd step or two do not split it.
    if not run.any() or not _is_plain(record, contrast := Contrast.of(record, run, free & ~run), 1):
        return None
    told = Contrast.of(record, taken & record.working, free & ~run).shift[0]
    if 4 * taken.sum() > run.sum() and abs(contrast.shift[0]) < min(0.5 * abs(told), 3 * PLAIN_CHANGE):
        return None
    return shaped(record, run, free & ~run, main, [0])


def _is_plain(record: Record, contrast: Contrast, strictness: float) -> bool:
    # Over a long time the eye sees a change that single steps hide.
    noise = max(1.5 * record.noise[0], 0.8 * contrast.usual_spread[0]) * (contrast.clarity[0] < 2.5 * PLAIN)
    least = max(noise, PLAIN_CHANGE * record.plan.signals[0].relative)
    return bool(contrast.clarity[0] >= strictness * PLAIN and abs(contrast.shift[0]) >= strictness * least)


def favour(credit: np.ndarray, signals: list[int]) -> np.ndarray:
    """Other things being equal, tell of the signals that scored, and of the main channel, which the totals are of."""
    return np.asarray((1 + credit[signals] / (credit.max() + 1e-12)) * np.where(np.array(signals) == 0, 4, 1))


def trimmed(record: Record, steps: np.ndarray) -> np.ndarray:
    """Without the steps at either end that have no reading."""
    read = steps & record.reported & record.counted
    return np.asarray(steps & np.logical_or.accumulate(read) & np.logical_or.accumulate(read[::-1])[::-1])
