"""What the network sees of a signal: a few numbers for each step, free of units, and a few for the whole series."""

import numpy as np

from oddfleet.fleet.baseline.departures import Baseline
from oddfleet.fleet.baseline.filters import local_mean, mean_of
from oddfleet.fleet.baseline.signals import HABITS, SignalPlan
from oddfleet.parallel import kernel

STEP_INPUTS, SERIES_INPUTS = 24, 14
MOST_SERIES = 24
"""The network reads this many of the signals."""


def series_count(plan: SignalPlan) -> int:
    return min(len(plan.signals) - len(HABITS), MOST_SERIES)


def block_length(steps: int) -> int:
    """Steps that the network pools: whole weeks once there are enough, so that long histories cost little."""
    return -(-steps // 28) if steps <= 120 else 7 * -(-steps // 420)


def network_inputs(
    signals: np.ndarray, baseline: Baseline, plan: SignalPlan, floor: np.ndarray, wander: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Entities x series x STEP_INPUTS x steps, padded at the front to whole blocks; and the same x SERIES_INPUTS."""
    count, steps, rhythm = series_count(plan), signals.shape[2], plan.timeline.rhythm
    departure, cycle, noise = baseline.departure[:, :count], baseline.cycle[:, :count], baseline.noise[:, :count]
    course = baseline.expected[:, :count] - cycle
    course -= mean_of(course)[..., None]
    reach, relative, block = max(3, rhythm), plan.relative[:count], block_length(steps)
    habits = baseline.departure[:, -len(HABITS) :]
    parts = (departure, local_mean(departure, reach), cycle, course, local_mean(course, reach))
    units = np.where(relative, 1, 0.1 / floor[:count]).astype(np.float32)
    by_step = np.zeros((len(signals), count, STEP_INPUTS, -(-steps // block) * block), np.float32)
    _fill(np.stack(parts, axis=2), np.ascontiguousarray(habits), signals, noise, units, max(rhythm, 2), by_step)
    kinds = [signal.kind for signal in plan.signals[:count]]
    columns = (
        np.log(noise * units).clip(-6, 1) / 2 + 1,
        np.log(noise / floor[:count]).clip(0, 4) - 1,
        np.log(wander[:count] + 0.05) / 2 + 0.5,
        np.log(floor[:count] * units).clip(-6, 1) / 2 + 1,
        mean_of(baseline.expected[:, :count]).clip(0, 5) * relative / 2,
        relative,
        np.arange(count) == 0,
        np.equal(kinds, "ratio"),
        np.equal(kinds, "shape"),
        np.log(block) - 1,
        np.log(steps / 100),
        rhythm > 1,
        np.log(plan.timeline.days_per_step).clip(-2, 4) / 2,
        plan.zero_is_closed,
    )
    return by_step, np.stack(np.broadcast_arrays(*columns), axis=-1, dtype=np.float32)


@kernel(inline=True)
def _squash(value: np.float32) -> np.float32:
    """About half of a small value, and the root of a large one, up to a limit."""
    value = min(max(value, np.float32(-60)), np.float32(60)) if value == value else np.float32(0)
    return value / np.sqrt(np.float32(4) + np.float32(2) * abs(value))


@kernel
def _echo(values: np.ndarray, lag: int, out: np.ndarray) -> None:
    """Each value times the mean of those up to three cycles before and after it: high where the rhythm is another."""
    steps = len(values)
    out[:] = 0
    for cycles in range(1, 4):
        apart = min(cycles * lag, steps)
        early, late, out_early, out_late = values[: steps - apart], values[apart:], out[: steps - apart], out[apart:]
        for t in range(steps - apart):
            out_early[t] += late[t]
        for t in range(steps - apart):
            out_late[t] += early[t]
    for t in range(steps):
        out[t] *= values[t] * np.float32(0.5)


@kernel
def _split(values: np.ndarray, there: np.ndarray, lag: int, out: np.ndarray) -> None:
    """How much what comes from each step on differs from what came before, phase by phase of a cycle of `lag` steps.

    With a lag of 1 it is the t statistic of the difference. Else it is the root of their mean square.
    """
    total, count, so_far, seen, squares = np.zeros((5, lag), np.float32)
    phase = 0
    for t in range(len(values)):
        total[phase] += values[t]
        count[phase] += there[t]
        phase = phase + 1 if phase + 1 < lag else 0
    phase, together = 0, np.float32(0)
    for t in range(len(values)):
        so_far[phase] += values[t]
        seen[phase] += there[t]
        gap = total[phase] * seen[phase] - so_far[phase] * count[phase]
        gap /= np.sqrt(count[phase] * (seen[phase] * (count[phase] - seen[phase]) + np.float32(1)) + np.float32(1e-6))
        together += gap * gap - squares[phase]
        squares[phase] = gap * gap
        out[t] = gap if lag == 1 else np.sqrt(max(together, np.float32(0)) / np.float32(lag))
        phase = phase + 1 if phase + 1 < lag else 0


@kernel
def _fill(
    parts: np.ndarray,
    habits: np.ndarray,
    signals: np.ndarray,
    noise: np.ndarray,
    units: np.ndarray,
    lag: int,
    out: np.ndarray,
) -> None:
    steps = signals.shape[2]
    pad = out.shape[3] - steps
    quick, shared = np.zeros(steps, np.float32), np.zeros((7, steps), np.float32)
    for entity in range(len(out)):
        for habit in range(4):
            for t in range(steps):
                value = habits[entity, habit, t]
                shared[habit, t] = value if value == value else np.float32(0)
        for t in range(steps):
            shared[4, t] = habits[entity, 0, t] == habits[entity, 0, t]
            quick[t] = shared[1, t] - shared[0, t]
        _echo(quick, lag, shared[5])
        _split(quick, shared[4], lag, shared[6])
        for series in range(out.shape[1]):
            x, scale, raw = out[entity, series], np.float32(1) / noise[entity, series], signals[entity, series]
            departure, slow, cycle = parts[entity, series, 0], parts[entity, series, 1], parts[entity, series, 2]
            course, slow_course = parts[entity, series, 3], parts[entity, series, 4]
            level, size, share = x[0, pad:], x[1, pad:], x[2, pad:]
            for t in range(steps):
                level[t] = _squash(departure[t] * scale)
                size[t] = abs(level[t])
            for t in range(steps):
                share[t] = _squash(departure[t] * units[series] * np.float32(4))
                quick[t] = _squash((departure[t] - slow[t]) * scale)
            usual, with_cycle = x[3, pad:], x[4, pad:]
            for t in range(steps):
                usual[t] = _squash(cycle[t] * scale)
                with_cycle[t] = usual[t] * quick[t]
            peers, with_peers, own = x[5, pad:], x[6, pad:], x[7, pad:]
            for t in range(steps):
                peers[t] = _squash(course[t] * scale)
                with_peers[t] = _squash((course[t] - slow_course[t]) * scale) * quick[t]
            for t in range(steps):
                own[t] = _squash((departure[t] + cycle[t] + course[t]) * scale)
            _echo(quick, lag, x[8, pad:])
            there, swing, moved, same, again = x[9, pad:], x[10, pad:], x[11, pad:], x[12, pad:], x[13, pad:]
            last, last_own = np.nan, np.float32(0)
            for t in range(steps):
                swing[t] = abs(quick[t])
                if raw[t] == raw[t]:
                    there[t], same[t], moved[t] = 1, raw[t] == last, abs(own[t] - last_own) * (last == last)
                    again[t] = t >= lag and raw[t] == raw[t - lag]
                    last, last_own = raw[t], own[t]
            for habit in range(7):
                target, source = x[14 + habit, pad:], shared[habit]
                for t in range(steps):
                    target[t] = source[t]
            _split(level, there, 1, x[21, pad:])
            _split(swing, there, 1, x[22, pad:])
            _split(quick, there, lag, x[23, pad:])
            for row in range(21, 23):
                target = x[row, pad:]
                for t in range(steps):
                    target[t] = _squash(np.float32(2) * target[t])
