"""One score from all sources: rehearsal and outlyingness, of changes and of whole histories; and two gauges."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.evidence.outlyingness import Outlyingness
from oddfleet.fleet.measures import changes
from oddfleet.fleet.measures.observer import BREADTH, BURDEN, Observer
from oddfleet.fleet.rehearsal.copies import Copies
from oddfleet.fleet.rehearsal.trees import Rehearsal, Stage, rehearse
from oddfleet.learning.calibration import TAIL_SHARE, Tail

_CORE = (changes.RISE, changes.DROP, changes.CHANGE, changes.STEP_UP, changes.STEP_DOWN, changes.LATEST)
NUDGE = 0.28
"""How much outlyingness adds to rehearsal's log-odds. Trees level off where their copies do; distance does not."""
UNFORESEEN = -3.5
"""The log of the weight that outlyingness has beside rehearsal, as an explanation of its own."""
LIFELONG = -2.7
"""Likewise for schemes that ran from the first reading, in a fleet that shows as many of them as of changes."""
EVENTS = -1.0
"""Likewise for rare events."""
LIFT = 4.5
"""The most that an odd history gains, and lifelong schemes lose, in a fleet where rehearsal sees nothing."""
EXCUSE = 1.5
"""What an honest story takes off a score."""

Source = tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]
"""Log-odds, and the columns behind them with their parts."""


@dataclass(frozen=True)
class Gauge:
    """Evidence that rises steadily with one feature, or with its log."""

    column: int
    logged: bool
    start: float
    """The value at which the evidence is 0."""
    scale: float

    def read(self, features: np.ndarray) -> np.ndarray:
        values = features[:, self.column].astype(float)
        return np.where(values > 0, ((np.log1p(values) if self.logged else values) - self.start) / self.scale, -np.inf)


@dataclass(frozen=True)
class _Odd:
    """A batch's outlyingness."""

    rarity: np.ndarray
    beyond: np.ndarray
    columns: np.ndarray
    parts: np.ndarray

    @classmethod
    def of(cls, outlyingness: Outlyingness, features: np.ndarray, excused: np.ndarray | bool) -> "_Odd":
        found = outlyingness.explain(features)
        parts = found.rarity[:, None] * found.shares
        return cls(found.rarity, np.where(excused, 0, found.beyond), outlyingness.columns, parts)

    def nudging(
        self, trees: Rehearsal, features: np.ndarray, seen: np.ndarray, fold: np.ndarray, weight: float
    ) -> Source:
        odds, parts = trees.explain(features[:, seen], fold)
        nudge = NUDGE * (self.rarity - 1 + self.beyond)
        return odds + nudge + weight, [(seen, parts), (self.columns, NUDGE * self.parts)]


@dataclass(frozen=True)
class Evidence:
    """The score is a log likelihood ratio of a mixture: whichever source explains an entity best decides."""

    rehearsed: np.ndarray
    """The columns that `rehearsal` sees. `lifelong` sees those of `history`."""
    rehearsal: Rehearsal
    changes: Outlyingness
    history: Outlyingness
    lifelong: Rehearsal | None
    history_weight: float
    lifelong_weight: float
    gauges: tuple[Gauge, ...]
    """Small changes in many signals at once; and rare events, if the fleet counts any."""

    def explain(
        self, features: np.ndarray, fold: np.ndarray, history: bool = True, excused: np.ndarray | bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and each feature's part in them.

        Without `history`, only changes count. An `excused` entity has an honest story for being odd.
        """
        changed = _Odd.of(self.changes, features, excused)
        sources = [
            changed.nudging(self.rehearsal, features, self.rehearsed, fold, 0),
            (changed.rarity + changed.beyond + UNFORESEEN, [(changed.columns, changed.parts)]),
        ]
        if history:
            odd = _Odd.of(self.history, features, excused)
            alone = odd.rarity + np.log1p(odd.beyond) / 2 + self.history_weight
            sources.append((alone, [(odd.columns, odd.parts)]))
            if self.lifelong:
                sources.append(odd.nudging(self.lifelong, features, odd.columns, fold, self.lifelong_weight))
        for gauge in self.gauges:
            reading = np.where(excused, -np.inf, gauge.read(features))
            sources.append((reading, [(np.array([gauge.column]), np.maximum(reading - UNFORESEEN, 0)[:, None])]))
        scores, parts = np.logaddexp.reduce([odds for odds, _ in sources], axis=0), np.zeros(features.shape)
        for odds, behind in sources:
            for columns, part in behind:
                parts[:, columns] += np.exp(odds - scores)[:, None] * part
        return scores - EXCUSE * np.asarray(excused), parts


@dataclass(frozen=True)
class Cast:
    """The copies of a sample."""

    stories: Copies
    tampered: Copies
    family: np.ndarray
    """The family of each tampered copy's scheme."""
    lifelong: Copies | None


def learn_evidence(
    features: np.ndarray, fold: np.ndarray, observer: Observer, cast: Cast, seed: int
) -> tuple[Evidence, Tail]:
    """Learn from a sample and its copies. Also return the tail of the ordinary scores."""
    columns, core, copies = observer.columns, [changes.MEASURES[measure] for measure in _CORE], cast.tampered
    whole = np.array([column.signal >= 0 for column in columns])
    custom = np.array([column.custom for column in columns])
    regular = np.array([c.name != BURDEN and (c.stream < 0 or observer.regular[c.stream]) for c in columns])
    rehearsed = np.flatnonzero(regular & ~whole | custom)
    changing = np.flatnonzero(regular & [column.measure in core for column in columns])
    changed = Outlyingness.of(features, copies.features, changing, 8, least=0.7)
    history = Outlyingness.of(features, copies.features, np.flatnonzero(whole), 4)
    gauges = _gauges(features, [column.name for column in columns])

    def train(copies: Copies, family: np.ndarray, seen: np.ndarray, odd: Outlyingness, hints: np.ndarray) -> Rehearsal:
        stage = Stage.of(features, fold, cast.stories, copies, family, seen, custom[seen], seed)
        rarity = odd.explain(stage.features).rarity
        return rehearse(stage, np.maximum(rarity[: len(features)], hints), NUDGE * (rarity - 1), seed)

    hints = np.maximum(history.explain(features).rarity - 1, gauges[0].read(features) - UNFORESEEN)
    rehearsal, lifelong, weight = train(copies, cast.family, rehearsed, changed, hints), None, LIFELONG
    if cast.lifelong and len(cast.lifelong.source):
        family = np.full(len(cast.lifelong.source), "lifelong")
        lifelong = train(cast.lifelong, family, history.columns, history, np.zeros(len(features)))
        odds = rehearsal.explain(features[:, rehearsed], fold)[0], lifelong.explain(features[:, whole], fold)[0]
        _, changing_share, lifelong_share = _shares(np.stack([np.zeros(len(features)), *odds]))
        weight = float(np.clip(LIFELONG + np.log(lifelong_share / changing_share), UNFORESEEN, -0.5))
    # Where even planted schemes hardly show, as in a short and noisy history, plain outlyingness gets more say.
    skill = max(0.0, rehearsal.explain(copies.features[::5, rehearsed], fold[copies.source[::5]])[0].mean())
    lift = LIFT * float(np.exp(-(skill**2)))
    evidence = Evidence(
        rehearsed, rehearsal, changed, history, lifelong, UNFORESEEN - 0.8 + lift, weight - lift, gauges
    )
    return evidence, Tail.of_log_odds(evidence.explain(features, fold)[0])


def _shares(log_odds: np.ndarray) -> np.ndarray:
    """The share of the entities that each row of log likelihood ratios explains, by expectation-maximisation."""
    likelihood, shares = np.exp(log_odds), np.array([0.9, 0.05, 0.05])
    for _ in range(30):
        weighed = shares[:, None] * likelihood
        shares = ((weighed / weighed.sum(axis=0)).sum(axis=1) + 1) / (likelihood.shape[1] + len(shares))
    return shares


def _gauges(features: np.ndarray, names: list[str]) -> tuple[Gauge, ...]:
    """Each reads minus the log of the chance that an ordinary entity gets so far, plus the log of its weight."""
    at = names.index(BREADTH)
    tail = Tail.of(np.log1p(features[:, at]))
    scale = max(tail.scale, 0.04 + 0.4 / len(features) ** 0.5)  # The bulk of a small fleet can be tight by chance.
    broad = Gauge(at, True, tail.anchor + scale * (np.log(TAIL_SHARE) - UNFORESEEN), scale)
    if BURDEN not in names or not (burdens := features[:, (at := names.index(BURDEN))]).any():
        return (broad,)
    # A few events are ordinary among the entities that have any.
    scale = min(float(np.median(burdens[burdens > 0])), 1 + 0.1 * np.count_nonzero(burdens)) / 1.5
    return broad, Gauge(at, False, scale * (np.log(np.mean(burdens > 0)) - EVENTS), scale)
