"""Say in the user's units what drove each score. A clause is written only if the period really shows it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddfleet.data.panel.calendar import MONTH, Calendar
from oddfleet.fleet.baseline.counters import burdens
from oddfleet.fleet.baseline.day_shape import SHARES
from oddfleet.fleet.baseline.peers import FEWEST_PEERS
from oddfleet.fleet.measures.changes import CHANGE
from oddfleet.fleet.measures.closures import Closures
from oddfleet.fleet.measures.observer import BURDEN, FOLLOWING, NOISE, Observation
from oddfleet.fleet.model import FleetModel
from oddfleet.fleet.reasons.expectation import Expectation

CLEAR = 2.5
"""The t statistic from which a change is worth a word."""
_HABITS = {"idle": "read zero", "repeated": "exactly repeated an earlier reading", "round": "was a round number"}
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 0.001 else "0"


def sum_by(parts: np.ndarray, owner: np.ndarray, count: int) -> np.ndarray:
    """Add up each row's parts by their owner, a number below `count`."""
    slots = owner + count * np.arange(len(parts))[:, None]
    return np.bincount(slots.ravel(), parts.ravel(), count * len(parts)).reshape(-1, count)


@dataclass(frozen=True)
class _Found:
    """One entity's period: each stream's t statistic, and each signal's mean, seen and due."""

    change: list[float]
    seen: list[float]
    due: list[float]

    def is_steady(self, at: int) -> bool:
        return abs(self.change[at]) < 1.5 and abs(self.seen[at] - self.due[at]) < 0.05 * abs(self.due[at])


@dataclass(frozen=True)
class Kinds:
    """For each entity, what kind of score it has."""

    ordinary: np.ndarray
    eventful: np.ndarray
    """It comes from rare events."""
    odd_history: np.ndarray
    """It comes from the whole history."""
    lifelong: np.ndarray
    """It is a high one from the whole history, with no change that is clear enough to give it a date."""


@dataclass(frozen=True)
class Wording:
    """Writes the reasons for one model and calendar."""

    model: FleetModel
    calendar: Calendar

    @cached_property
    def dates(self) -> list[str]:
        """A name for each step."""
        stride = self.model.observer.plan.timeline.stride
        times, seconds = self.calendar.times[::stride].tolist(), (self.calendar.seconds or 0) * stride
        if not self.calendar.dated:
            return [f"step {time}" for time in times]
        months = [f"{_MONTHS[time.month - 1]} {time.year}" for time in times]
        if seconds >= MONTH:
            return months
        clock = self.calendar.per_day > stride
        return [
            f"{time.day} {month}" + (f" {time:%H:%M}" if clock else "")
            for time, month in zip(times, months, strict=True)
        ]

    @cached_property
    def unit(self) -> str:
        timeline = self.model.observer.plan.timeline
        names = {1: "day", 7: "week", 30: "month"} if self.calendar.seconds else {}
        return names.get(round(timeline.days_per_step), "step") if timeline.days_per_step >= 1 else "step"

    def reasons(
        self, seen: Observation, expectation: Expectation, closures: Closures, parts: np.ndarray, kinds: Kinds
    ) -> list[str]:
        """`parts` is each feature's part in the score."""
        change, history = seen.measures[:, CHANGE], self.model.evidence.history
        credit = self._credit(change, expectation, parts)
        whole = parts[:, history.columns]
        whole = np.where(history.deviations(seen.features) > 1.5, np.maximum(whole, 0) + 1e-9, 0)
        ordinary, eventful, texts = kinds.ordinary, kinds.eventful, []
        for row, (_, start, stop, _) in enumerate(seen.spans.tolist()):
            own, period = credit[row].tolist(), self.period(start, stop)
            found = _Found(change[row].tolist(), expectation.seen[row].tolist(), expectation.due[row].tolist())
            if eventful[row]:
                text = self._events(seen, row)
            elif closures.explains[row]:
                text = self._closure(closures, row)
            elif not max(own) or kinds.lifelong[row]:
                text = ""
            elif ordinary[row]:
                text = f"{self._clause(own.index(max(own)), found)} {period}"
            else:
                text = self._change(own, found, period)
            if ordinary[row] and eventful[row]:
                text = f"nothing unusual; {text}"
            elif ordinary[row]:
                text = f"nothing unusual; its largest change: {text}" if text else "nothing unusual"
            elif (kinds.odd_history[row] or not text) and whole[row].any():
                text = "; ".join(filter(None, [self._history(int(whole[row].argmax()), seen.features[row]), text]))
            texts.append(text or "a little odd in several ways, none of which stands out")
        return texts

    def kinds(self, seen: Observation, parts: np.ndarray, scores: np.ndarray) -> Kinds:
        gains, ordinary = np.maximum(parts, 0), self.model.tail.p_values(scores) > 0.1
        total = gains.sum(axis=1)
        odd = gains[:, self.model.evidence.history.columns].sum(axis=1) > 0.5 * total
        undated = np.abs(seen.measures[:, CHANGE]).max(axis=1) < 2 * CLEAR
        return Kinds(ordinary, parts[:, self._burden].sum(axis=1) > 0.4 * total, odd, odd & undated & ~ordinary)

    @cached_property
    def _burden(self) -> list[int]:
        return [at for at, column in enumerate(self.model.observer.columns) if column.name == BURDEN]

    def period(self, start: int, stop: int) -> str:
        first, last = self.dates[start], self.dates[stop - 1]
        if stop - start <= 1:
            return f"on {first}"
        same_year = self.calendar.dated and self.unit != "step" and first[-5:] == last[-5:]
        return f"from {first[:-5] if same_year else first} to {last}"

    def _credit(self, change: np.ndarray, expectation: Expectation, parts: np.ndarray) -> np.ndarray:
        """Each stream's part in the score; 0 where the period does not plainly show its change."""
        observer = self.model.observer
        credit = np.maximum(sum_by(parts, self._owners, len(observer.streams) + 2), 0)
        # What the trees pooled over all streams belongs to those that changed most.
        share = change**2 / ((change**2).sum(axis=1, keepdims=True) + 1e-9)
        credit = (credit[:, :-2] + (credit[:, [-2]] + 1) * share) * (np.abs(change) >= CLEAR)
        # Levels come first among the streams. They can be put in numbers, so they are preferred.
        levels, moved = len(observer.plan.signals), expectation.seen - expectation.due
        least = np.minimum(0.02, observer.floor) * np.abs(expectation.due) * observer.plan.relative
        shown = (moved * change[:, :levels] > 0) & (np.abs(moved) > least)
        credit[:, :levels] *= 2 * shown
        reporting = observer.plan.habit("reporting")  # More reporting than before mostly echoes an earlier gap.
        credit[:, reporting] *= np.where(change[:, reporting] > 0, 0.1, 1)
        return credit

    @cached_property
    def _owners(self) -> np.ndarray:
        """Each feature's stream; after the streams come the pooled features, and then those of the whole history."""
        count = len(self.model.observer.streams)
        return np.array([c.stream if c.stream >= 0 else count + (c.signal >= 0) for c in self.model.observer.columns])

    def _events(self, seen: Observation, row: int) -> str:
        plan, clauses = self.model.observer.plan, []
        counts = seen.signals[row, plan.rare]
        burden = burdens(np.log1p(np.abs(counts) / plan.event_size[plan.rare, None])[None])[0]
        for at in np.argsort(-burden, kind="stable")[: min(3, np.count_nonzero(burden))]:
            steps = np.flatnonzero(np.abs(counts[at]) > 0)
            when, most = self.period(steps[0], steps[-1] + 1), amount(max(counts[at, steps], key=abs))
            told = f"up to {most} on {len(steps)} {self.unit}s" if len(steps) > 1 else most
            clauses.append(f"{plan.signals[plan.rare[at]].name} {told} {when}")
        return "; ".join(clauses) + " (most entities have none)"

    def _change(self, credit: list[float], found: _Found, period: str) -> str:
        plan, streams = self.model.observer.plan, self.model.observer.streams
        leading = [at for at in np.argsort(credit, kind="stable")[::-1][:3] if credit[at] > 0.3 * max(credit)]
        others = [
            at
            for at in leading[1:]
            if streams[at].aspect == "level" or streams[at].aspect != streams[leading[0]].aspect
        ]
        told = [leading[0], *others[:1]]
        clauses = [self._clause(at, found) for at in told]
        clauses[0] += f" {period}"
        if credit[0] and 0 not in told:
            clauses.append(self._clause(0, found))
        named = {streams[at].signal for at in told}
        steady = [at for at in range(min(2, len(plan.additive))) if at not in named and found.is_steady(at)]
        if steady and max(named) < plan.habit("reporting"):
            whole = f" per {self.unit}" if plan.timeline.stride > 1 else ""
            clauses.append(f"{plan.signals[steady[0]].name}{whole} as usual")
        return "; ".join(clauses)

    def _clause(self, at: int, found: _Found) -> str:
        observer, unit, change = self.model.observer, self.unit, found.change[at]
        stream = observer.streams[at]
        signal, value, usual = observer.plan.signals[stream.signal], found.seen[stream.signal], found.due[stream.signal]
        if stream.aspect == "spread":
            return f"{signal.name} {'more erratic' if change > 0 else 'steadier'} from {unit} to {unit} than usual"
        if stream.aspect == "following":
            return f"{signal.name} moved {'more' if change > 0 else 'less'} with its peers' ups and downs than usual"
        if stream.aspect == "rhythm":
            return f"{signal.name} changed its {'weekly' if unit == 'day' else 'usual'} rhythm"
        usually = f"(usually {min(max(usual, 0), 1):.0%})"
        if signal.kind == "habit":
            return f"{self._habit(signal.name, value)} {usually}"
        if signal.kind == "shape" and signal.name.endswith(SHARES):
            return f"{signal.name} {value:.0%} {usually}"
        if signal.kind == "shape" and not signal.relative:
            return f"{signal.name} {value:.2f} (usually {usual:.2f})"
        if abs(value - usual) < 0.02 * abs(usual):
            side = "above" if value > usual else "below"
            return f"{signal.name} {amount(abs(value - usual))} {side} an expected {amount(usual)}"
        counted = stream.signal in np.flatnonzero(observer.plan.event_size)
        if signal.relative and not counted and usual > 0 and value >= 0 and value < 100 * usual:
            course = "its peers' course" if len(self.model.peers.entities) >= FEWEST_PEERS else "its usual level"
            if value >= 2 * usual:
                return f"{signal.name} {value / usual:.1f} times {course}"
            return f"{signal.name} {abs(value / usual - 1):.0%} {'above' if value > usual else 'below'} {course}"
        return f"{signal.name} {amount(value)} against an expected {amount(usual)}"

    def _closure(self, closures: Closures, row: int) -> str:
        back = f"{np.expm1(closures.rise[row]):.0%} higher" if closures.rise[row] > 0.05 else "at about its old level"
        when = self.period(closures.start[row], closures.stop[row])
        return f"no activity {when}, then came back {back}, as after a refit or a holiday"

    def _history(self, at: int, features: np.ndarray) -> str:
        history = self.model.evidence.history
        column, value = self.model.observer.columns[history.columns[at]], features[history.columns[at]]
        signal, usual = self.model.observer.plan.signals[column.signal], history.middle[at]
        name, measure = signal.name, column.measure.replace("_", " ")
        if measure == NOISE:
            return f"{name} is {value / usual:.1f} times as erratic as in most entities, over its whole history"
        if measure == FOLLOWING:
            return (
                f"{name} moves {'more' if value > usual else 'less'} with its peers than most, over its whole history"
            )
        if signal.kind == "habit":
            return f"{self._habit(name, value)} over its whole history, against {usual:.0%} for most"
        what = name if signal.kind == "shape" else f"{measure} of {name}"
        if part := re.fullmatch(r"share in (top|bottom) (\d+)", measure):
            what = f"share of {name} in the {part[1]} {int(part[2]) / 365:.0%} of its readings"
        return f"{what} is {amount(value)} over its whole history, against {amount(usual)} for most"

    def _habit(self, name: str, share: float) -> str:
        if name == "reporting":
            return f"reported {share:.0%} of the time"
        return f"{self.model.observer.plan.signals[0].name} {_HABITS[name]} on {share:.0%} of {self.unit}s"
