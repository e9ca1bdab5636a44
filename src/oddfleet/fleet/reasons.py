"""Say in the user's units what drove each score. A clause is written only if the period really shows it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddfleet.data.calendar import MONTH, Calendar
from oddfleet.fleet.changes import CHANGE
from oddfleet.fleet.closures import Closures
from oddfleet.fleet.expectation import Expectation
from oddfleet.fleet.model import FleetModel
from oddfleet.fleet.observer import Observation
from oddfleet.fleet.peers import FEWEST_PEERS

CLEAR = 2.5
"""The t statistic from which a change is worth a word."""
_HABITS = {"idle": "read zero", "repeated": "exactly repeated an earlier reading", "round": "was a round number"}
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


def amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 0.001 else "0"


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
        self, seen: Observation, expectation: Expectation, closures: Closures, parts: np.ndarray, ordinary: np.ndarray
    ) -> list[str]:
        """`parts` is each feature's part in the score; `ordinary` marks scores that are nothing out of the way."""
        observer, change = self.model.observer, seen.measures[:, CHANGE]
        owner = np.array([column.stream for column in observer.columns])
        credit = np.stack([parts[:, owner == at].sum(axis=1) for at in range(len(observer.streams))], axis=1)
        # What the trees pooled over all streams belongs to those that changed most.
        pooled = np.maximum(parts[:, [c.stream < 0 and c.signal < 0 for c in observer.columns]].sum(axis=1), 0) + 1
        credit = np.maximum(credit, 0) + pooled[:, None] * change**2 / ((change**2).sum(axis=1, keepdims=True) + 1e-9)
        credit *= np.abs(change) >= CLEAR
        leading = np.argsort(-credit, axis=1, kind="stable")[:, :3]
        history = self.model.evidence.history
        whole = parts[:, history.columns]
        odd = np.where(whole.sum(axis=1) > 0.5 * np.maximum(parts, 0).sum(axis=1), whole.argmax(axis=1), -1)
        texts = []
        for row, (_, start, stop, _) in enumerate(seen.spans.tolist()):
            own = credit[row].tolist()
            streams = [at for at in leading[row].tolist() if own[at] > 0.3 * max(own)]
            if closures.explains[row]:
                text = self._closure(closures, row)
            else:
                text = self._change(streams, change[row].tolist(), expectation, row, start, stop)
            if ordinary[row]:
                text = f"nothing unusual; its largest change: {text}" if text else "nothing unusual"
            elif odd[row] >= 0 or not text:
                text = "; ".join(filter(None, [self._history(int(whole[row].argmax()), seen.features[row]), text]))
            texts.append(text)
        return texts

    def _change(
        self, streams: list[int], change: list[float], expectation: Expectation, row: int, start: int, stop: int
    ) -> str:
        if not streams:
            return ""
        plan, seen, due = self.model.observer.plan, expectation.seen[row].tolist(), expectation.due[row].tolist()
        clauses = list(dict.fromkeys(self._clause(at, change[at], seen, due) for at in streams))[:2]
        when = f"from {self.dates[start]} to {self.dates[stop - 1]}" if stop - start > 1 else f"on {self.dates[start]}"
        clauses[0] += f" {when}"
        named = {self.model.observer.streams[at].signal for at in streams[:2]}
        for at in [at for at in range(min(2, len(plan.additive))) if at not in named]:
            if at == 0 and abs(change[0]) >= CLEAR:
                clauses.append(self._clause(0, change[0], seen, due))
            elif (
                abs(change[at]) < 1.5
                and due[at]
                and abs(seen[at] / due[at] - 1) < 0.05
                and max(named) < plan.habit("reporting")
            ):
                clauses.append(f"{plan.signals[at].name} as usual")
                break
        return "; ".join(clauses)

    def _clause(self, at: int, change: float, seen: list[float], due: list[float]) -> str:
        observer, unit = self.model.observer, self.unit
        stream = observer.streams[at]
        signal, value, usual = observer.plan.signals[stream.signal], seen[stream.signal], due[stream.signal]
        if stream.aspect == "spread":
            return f"{signal.name} {'more erratic' if change > 0 else 'steadier'} from {unit} to {unit} than usual"
        if stream.aspect == "following":
            return f"{signal.name} moved {'more' if change > 0 else 'less'} with its peers' ups and downs than usual"
        if stream.aspect == "rhythm":
            return f"{signal.name} changed its {'weekly' if unit == 'day' else 'usual'} rhythm"
        usually = f"(usually {min(max(usual, 0), 1):.0%})"
        if signal.kind == "habit":
            if signal.name == "reporting":
                return f"reported {value:.0%} of the time {usually}"
            return f"{observer.plan.signals[0].name} {_HABITS[signal.name]} on {value:.0%} of {unit}s {usually}"
        if signal.relative and usual > 0 and value >= 0 and value < 100 * usual:
            course = "its peers' course" if len(self.model.peers.entities) >= FEWEST_PEERS else "its usual level"
            if value >= 2 * usual:
                return f"{signal.name} {value / usual:.1f} times {course}"
            return f"{signal.name} {abs(value / usual - 1):.0%} {'above' if value > usual else 'below'} {course}"
        return f"{signal.name} {amount(value)} against an expected {amount(usual)}"

    def _closure(self, closures: Closures, row: int) -> str:
        back = "higher" if closures.rise[row] > 0.05 else "at about its old level"
        when = f"from {self.dates[closures.start[row]]} to {self.dates[closures.stop[row] - 1]}"
        return f"no activity {when}, then came back {back}, as after a refit or a holiday"

    def _history(self, at: int, features: np.ndarray) -> str:
        history = self.model.evidence.history
        column, value = self.model.observer.columns[history.columns[at]], features[history.columns[at]]
        name, measure = self.model.observer.plan.signals[column.signal].name, column.measure.replace("_", " ")
        what = f"{measure} of {name}"
        if part := re.fullmatch(r"share in (top|bottom) (\d+)", measure):
            what = f"share of {name} in the {part[1]} {int(part[2]) / 365:.0%} of its readings"
        return f"{what} is {amount(value)} over its whole history, against {amount(history.middle[at])} for most"
