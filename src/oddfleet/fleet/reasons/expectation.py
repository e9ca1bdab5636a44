"""What was expected of each entity in the user's units, had it gone on as it did outside its periods."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.baseline.filters import mean_of
from oddfleet.fleet.reasons.record import Record
from oddfleet.parallel import kernel

FEWEST_USUAL = 3
"""With fewer steps of work outside its periods, nothing can be expected of an entity."""


@dataclass(frozen=True)
class Expectation:
    """Of several entities or of one, as its record is."""

    record: Record
    outside: np.ndarray
    """The steps that it rests on."""
    course: np.ndarray
    """Signals x steps: the expected value of a step on which the entity works."""
    activity: np.ndarray
    """The chance of a step to which `course` applies."""
    due: np.ndarray
    """The chance that it works. It is less than `activity` where a zero is only a low count."""

    def take(self, row: int) -> "Expectation":
        return Expectation(
            self.record.take(row), self.outside[row], self.course[row], self.activity[row], self.due[row]
        )

    @property
    def founded(self) -> np.ndarray:
        return np.asarray((self.outside & (self.record.read > 0)).sum(axis=-1) >= FEWEST_USUAL)

    def main_steps(self, inside: np.ndarray, missed: np.ndarray | bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Each step's part in the main channel's expected and observed totals; in its means, if it does not add up.

        A lost row alone is no shortfall. Only where the reason tells of `missed` work is that work expected too.
        """
        record = self.record
        inside, level = inside & record.counted, record.signals[..., 0, :]
        if record.plan.additive[0]:
            weight = np.where(missed, self.activity, np.where(record.working | (level == level), record.read, 0))
            return self.course[..., 0, :] * weight * inside, record.total * inside
        inside = inside & (level == level)
        weight = inside / np.maximum(inside.sum(axis=-1, keepdims=True), 1)
        return self.course[..., 0, :] * weight, np.where(inside, level, 0) * weight

    def level(
        self, signal: int, inside: np.ndarray, missed: np.ndarray | bool = False
    ) -> tuple[str, float, float, bool]:
        """Of one entity: a signal's name, its mean seen and expected, and whether they compare as a percentage."""
        record = self.record
        if signal == 0 and record.plan.additive[0]:
            usual, seen = self.main_steps(inside, missed)
            count = int(np.count_nonzero(usual) or np.count_nonzero(inside))
        else:
            there = inside & ~np.isnan(record.signals[signal])
            usual, seen = self.course[signal, there].astype(float), record.signals[signal, there]
            count = len(seen)
        count = max(count, 1)
        return record.name(signal), float(seen.sum()) / count, float(usual.sum()) / count, bool(self.relative[signal])

    @property
    def relative(self) -> np.ndarray:
        """For each signal, whether a percentage means anything: not for counts of events, nor around zero."""
        plan = self.record.plan
        scales = plan.relative
        scales[: len(plan.additive)] &= plan.event_size == 0
        signals = self.record.signals
        return np.asarray(scales & (10 * (signals < 0).sum(axis=-1) <= (signals > 0).sum(axis=-1)))

    def band(self) -> tuple[np.ndarray, np.ndarray]:
        """The range, in the user's units, that holds about 19 of 20 ordinary steps."""
        record = self.record
        shift = usual_departure(record.departure, self.outside, record.plan.timeline.rhythm)
        strays = np.where(self.outside[..., None, :], np.abs(record.departure - shift), np.nan)
        width = 2 * np.maximum(1.25 * mean_of(strays), record.noise)[..., None]
        low, high = (record.plan.expand(record.expected + shift + side * width, record.knee) for side in (-1, 1))
        return np.where((record.signals < 0).any(axis=-1, keepdims=True), low, np.maximum(low, 0)), high


def expectation_of(record: Record, inside: np.ndarray) -> Expectation:
    plan, outside = record.plan, record.counted & ~inside
    course = plan.expand(
        record.expected + usual_departure(record.departure, outside, plan.timeline.rhythm), record.knee
    )
    # The mean of logs lies under the log of the mean. Scale the course so that it adds up outside the periods.
    usual = np.where(outside[..., None, :], record.signals, np.nan)
    seen, due = mean_of(usual), mean_of(course + 0 * usual)
    course = course * np.where(plan.relative & (seen * due > 0), seen / (due + (due == 0)), 1).clip(0.2, 5)[..., None]
    reports, busy = (
        course[..., plan.habit("reporting"), :].clip(0, 1),
        1 - course[..., plan.habit("idle"), :].clip(0, 1),
    )
    works = reports * busy if plan.additive[0] else reports
    # On a day off or a holiday, the trace of a chance that the fit leaves must add nothing to a total.
    reports, works = (np.where(p < 0.1 * p.mean(axis=-1, keepdims=True), 0, p) for p in (reports, works))
    return Expectation(record, outside, course, works if plan.zero_is_closed else reports, works)


def usual_departure(departure: np.ndarray, outside: np.ndarray, rhythm: int) -> np.ndarray:
    """The mean departure on the steps `outside`, at each step's place in the short cycle.

    The baseline's own cycle was learnt from the periods too, and so has taken on some of their rhythm.
    """
    usual = np.empty(departure.shape, np.float32)
    shape = -1, *departure.shape[-2:]
    series = np.ascontiguousarray(departure, np.float32).reshape(shape)
    _usual_departure(series, np.ascontiguousarray(outside).reshape(-1, shape[2]), rhythm, usual.reshape(shape))
    return usual


@kernel
def _usual_departure(departure: np.ndarray, outside: np.ndarray, rhythm: int, usual: np.ndarray) -> None:
    totals, counts = np.zeros(rhythm), np.zeros(rhythm)
    for entity in range(departure.shape[0]):
        for signal in range(departure.shape[1]):
            series, total, count = departure[entity, signal], 0.0, 0.0
            for phase in range(rhythm):
                totals[phase] = counts[phase] = 0.0
                for t in range(phase, len(series), rhythm):
                    if outside[entity, t] and series[t] == series[t]:
                        totals[phase] += series[t]
                        counts[phase] += 1
                total, count = total + totals[phase], count + counts[phase]
            mean = total / max(count, 1.0)
            for phase in range(rhythm):
                level = (totals[phase] + 2 * mean) / (counts[phase] + 2)  # A few steps say little about their phase.
                for t in range(phase, len(series), rhythm):
                    usual[entity, signal, t] = level
