"""Rough marks -> spells: one entity's periods, each with exact edges and the form that its readings have."""

from dataclasses import dataclass, replace

import numpy as np

from oddfleet.fleet.periods import marks_of, runs_of
from oddfleet.fleet.reasons.clauses import Kind
from oddfleet.fleet.reasons.clauses.absence import DUE, breaks_of, missed_steps
from oddfleet.fleet.reasons.edges import Contrast, onset_of, sharpened, strongest_run
from oddfleet.fleet.reasons.expectation import Expectation
from oddfleet.fleet.reasons.record import Record

CLEAR, PLAIN = 3.0, 6.0
"""The t statistics from which a change is worth a word where the marks point to it, and where they do not."""
SPIKE = 4.0
"""In standard deviations."""
PLAIN_CHANGE = 0.1
MOST_RUNS = 6
"""Of more marked runs than this, the closest are looked at together."""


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
    fading: bool = False


def outline(expectation: Expectation, marks: np.ndarray, credit: np.ndarray) -> list[Spell]:
    """`expectation` rests on the steps that are not marked."""
    record = expectation.record
    if not marks.any():
        return []
    if not _misses_work(expectation, marks) and (odd := odd_steps(record, marks, credit)):
        return [odd]
    # Repeats and round numbers come and go with the level, and would only blur its edges.
    signals = [at for at in range(record.plan.habit("idle") + 1) if at not in record.plan.rare]
    sharp = np.zeros_like(marks)
    for run in _joined(runs_of(marks), MOST_RUNS):
        sharp |= sharpened(record, marks_of([run], record.steps), expectation.outside, signals)
    spells = _absences(expectation, sharp)
    taken = steps_of(spells, record.steps)
    rest, outside = sharp & ~taken, record.counted & ~sharp & ~taken
    for run in _joined(runs_of(rest), MOST_RUNS):
        steps = _trimmed(record, marks_of([run], record.steps) & ~taken)
        # The day before a closure and the day after are often short ones.
        if steps.sum() > (2 if taken[max(0, run[0] - 1) : run[1] + 1].any() else 0):
            spells.append(_shaped(record, steps, outside, credit))
            taken, outside = taken | spells[-1].steps, outside & ~spells[-1].steps
    return _grouped(spells)


def plain_change(record: Record, taken: np.ndarray) -> Spell | None:
    """A change of the main channel that anyone would see in its chart, on the steps that are not yet told of.

    Beside one that is told of, it must be large, or at least half as large.
    """
    if 0 in record.plan.rare:
        return None
    free, rhythm = record.counted & ~taken, record.plan.timeline.rhythm
    run = marks_of(
        [strongest_run(np.where(free, record.departure[0], np.nan), max(3, min(2 * rhythm, 14)))], record.steps
    )
    if not (run := run & free).any() or not _is_plain(record, Contrast.of(record, run, free & ~run), 0.8):
        return None
    run = _trimmed(record, sharpened(record, run, free & ~run, [0]) & ~taken)
    if not run.any() or not _is_plain(record, contrast := Contrast.of(record, run, free & ~run), 1):
        return None
    told = Contrast.of(record, taken & record.working, free & ~run).shift[0]
    if abs(contrast.shift[0]) < min(0.5 * abs(told), 3 * PLAIN_CHANGE):
        return None
    main = np.arange(len(record.noise)) == 0
    return _shaped(record, run, free & ~run, main.astype(float), [0])


def _is_plain(record: Record, contrast: Contrast, strictness: float) -> bool:
    least = max(1.5 * record.noise[0], 0.8 * contrast.usual_spread[0], PLAIN_CHANGE * record.plan.signals[0].relative)
    return bool(contrast.clarity[0] >= strictness * PLAIN and abs(contrast.shift[0]) >= strictness * least)


def odd_steps(record: Record, marks: np.ndarray, credit: np.ndarray) -> Spell | None:
    """If the marks come down to a few steps that stand out from ordinary neighbours: all such steps of the life."""
    if not (signals := record.measured):
        return None
    sizes = np.abs(np.nan_to_num(record.departure[signals][:, marks])).max(axis=1, initial=0) / record.noise[signals]
    signal = signals[int((sizes * _favour(credit, signals) ** 0.5).argmax())]
    series = record.departure[signal]
    there = series == series
    usual = np.sort(series[there & ~marks] if (there & ~marks).sum() >= 10 else series[there])
    if len(usual) < 8 or not (marked := there & marks).any():
        return None
    low, middle, high = usual[len(usual) * np.arange(1, 4) // 4]
    away = np.where(there, series - middle, 0) / max((high - low) / 1.35, 0.4 * record.noise[signal])
    # One spike lifts what is expected on its weekday, which must not make dips of the ordinary ones.
    own = record.expected[signal] + series
    away[
        (np.abs(away) >= SPIKE) & ((own - np.median(own[there])) * (series - middle) < 0.25 * (series - middle) ** 2)
    ] = 0
    side = 1 if (away[marked] ** 3).sum() > 0 else -1
    # Beside towering spikes, the small ones that any entity has are not worth an inspector's time.
    spikes, calm = side * away >= max(SPIKE, 0.4 * (side * away[marked]).max()), np.abs(away) < SPIKE
    known, longest = np.flatnonzero(there), max(1, min(4, record.steps // 12))
    runs = [known[start:stop] for start, stop in runs_of(spikes[there])]
    found = [len(run) for run in runs if marks[run].any()]
    if not found or max(found) > (longest if len(found) > 1 else min(2, longest)):
        return None
    # The spikes must be what was marked: they hold most of the departure, and no signal moved between them.
    between = Contrast.of(record, marks & calm, ~marks & calm).clarity[: record.plan.habit("reporting")]
    shapes = np.array([signal.kind == "shape" for signal in record.plan.signals[: len(between)]])
    weight = np.minimum(away[marks & spikes] ** 2, 4 * SPIKE**2).sum()  # One towering spike must not outweigh a step.
    if (between >= np.where(shapes, 4, max(4, 0.4 * weight**0.5))).any():
        return None
    if (away[marks & spikes] ** 2).sum() < 1.5 * (away[marked & ~spikes] ** 2 - 1).sum():
        return None
    if (others := there & ~marks).sum() >= 10 and spikes[marked].mean() < 2 * spikes[others].mean():
        return None
    steps = np.zeros_like(marks)
    steps[np.concatenate([run for run in runs if len(run) <= longest])] = True
    return Spell(steps if len(runs) <= 2 * len(found) + 2 else steps & marks, Kind.ODD_STEPS, signal, side)


def steps_of(spells: list[Spell], steps: int) -> np.ndarray:
    return np.asarray(np.logical_or.reduce([np.zeros(steps, bool), *(spell.steps for spell in spells)]))


def _misses_work(expectation: Expectation, steps: np.ndarray) -> bool:
    """Is far more work missed on these steps than is usual for the entity?"""
    due = steps & expectation.record.counted & (expectation.due > DUE)
    missed, usual = np.count_nonzero(due & ~expectation.record.working), float((1 - expectation.due[due]).sum())
    return bool(missed and missed - usual >= min(0.6 * due.sum(), max(3.5 * (usual + 0.5) ** 0.5, 0.15 * due.sum())))


def _absences(expectation: Expectation, marks: np.ndarray) -> list[Spell]:
    """One or a few breaks in or beside the marks, or else a time of work on and off."""
    record, missed = expectation.record, missed_steps(expectation)
    breaks = [(start, stop) for start, stop in breaks_of(expectation) if marks[max(0, start - 2) : stop + 2].any()]
    # A stop for good is no evidence by itself, so it is a period only where it was marked.
    final = [run for run in breaks if run[1] == record.steps and not (marks & missed)[run[0] :].any()]
    broken = marks_of([run for run in breaks if run not in final], record.steps)
    absent = np.zeros_like(marks)
    for run in runs_of(marks | broken):
        if _misses_work(expectation, steps := marks_of([run], record.steps)) or (broken & steps).sum() >= 14:
            absent |= steps
    if not (missed := missed & absent).any():
        return []
    broken &= absent
    first, last = np.flatnonzero(missed)[[0, -1]]
    starts, stops = np.array(runs_of(broken), int).reshape(-1, 2).T
    few = bool((starts[1:] - stops[:-1] > np.minimum(14, np.diff([starts, stops], axis=0).max(initial=0))).all())
    few &= len(starts) < 3 or broken.sum() < 0.4 * (last - first)
    if few and (missed & broken).sum() >= 0.75 * missed.sum():
        return [Spell(broken, Kind.BREAK, side=-1)]
    if not (record.working & absent).any():
        return [Spell(absent & (np.arange(record.steps) >= first), Kind.BREAK, side=-1)]
    # Short bursts of work just before the first gap or after the last belong to it.
    for start, stop in runs_of(marks & ~absent):
        absent[start:stop] = stop - start <= 21 and absent[max(0, start - 4) : stop + 4].any()
    runs = runs_of(absent)
    runs = _joined(runs, 1) if len(runs) > 2 or runs[-1][0] - runs[0][1] < 14 else runs
    if not record.working[runs[-1][1] :].any():
        runs[-1] = runs[-1][0], record.steps
    return [Spell(marks_of(runs, record.steps), Kind.GAPS, side=-1)]


def _shaped(
    record: Record, steps: np.ndarray, outside: np.ndarray, credit: np.ndarray, signals: list[int] | None = None
) -> Spell:
    """A step or a drift, whichever fits the signals that changed."""
    contrast = Contrast.of(record, steps, outside)
    voting = signals or [at for at in range(record.plan.habit("reporting")) if at not in record.plan.rare]
    if not (signals := signals or record.measured):
        return Spell(steps, Kind.LEVEL, clarity=0, strength=0)
    clarity = contrast.clarity[signals]
    signal = signals[int((clarity * _favour(credit, signals)).argmax())]
    side, strength = int(np.sign(contrast.shift[signal])), float(contrast.clarity[voting].max())
    spell = Spell(steps, Kind.LEVEL, signal, side, float(contrast.clarity[signal]), strength)
    if spell.clarity < CLEAR or steps.sum() < 3:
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
        if fit.is_gradual and free[slice(*run)].all() and _builds_up(series, run, outside, fading):
            return replace(spell, form=Kind.DRIFT, steps=marks_of([run], record.steps), fading=fading)
    sudden = (
        outside[:start].sum() >= min(10, record.steps // 4)
        and len(runs_of(steps)) == 1
        and onset.sudden > onset.gradual + 2
    )
    return replace(spell, form=Kind.STEP) if sudden else spell


def _builds_up(series: np.ndarray, run: tuple[int, int], outside: np.ndarray, fading: bool) -> bool:
    """Is the far end of a drift clearly farther out than its average?"""
    usual, part = series[outside & ~marks_of([run], len(series))], series[slice(*run)]
    if not (usual == usual).any():
        return False
    part = part[part == part][:: 1 if fading else -1] - np.nanmean(usual)
    return bool(part[: max(2, len(part) // 6)].mean() > 1.15 * part.mean() > 0)


def _favour(credit: np.ndarray, signals: list[int]) -> np.ndarray:
    """Other things being equal, tell of the signals that scored, and of the main channel, which the totals are of."""
    return np.asarray((1 + credit[signals] / (credit.max() + 1e-12)) * np.where(np.array(signals) == 0, 4, 1))


def _trimmed(record: Record, steps: np.ndarray) -> np.ndarray:
    """Without the steps at either end that have no reading."""
    read = steps & record.reported & record.counted
    return np.asarray(steps & np.logical_or.accumulate(read) & np.logical_or.accumulate(read[::-1])[::-1])


def _joined(runs: list[tuple[int, int]], most: int) -> list[tuple[int, int]]:
    """At most so many runs, by closing the shortest gaps."""
    kept = sorted(sorted(range(1, len(runs)), key=lambda at: runs[at - 1][1] - runs[at][0])[: most - 1])
    return [
        (runs[first][0], runs[after - 1][1])
        for first, after in zip([0, *kept], [*kept, len(runs)], strict=True)
        if runs
    ]


def _grouped(spells: list[Spell]) -> list[Spell]:
    """Runs on which the same signal moved the same way are told together."""
    groups: dict[object, Spell] = {}
    for at, spell in enumerate(spells):
        key = (spell.signal, spell.side, spell.clarity >= CLEAR) if spell.form in (Kind.STEP, Kind.LEVEL) else at
        if other := groups.get(key):
            form = spell.form if spell.form == other.form else Kind.LEVEL
            spell = replace(
                spell, steps=spell.steps | other.steps, form=form, clarity=float(np.hypot(spell.clarity, other.clarity))
            )
        groups[key] = spell
    return list(groups.values())
