"""One score from rehearsal and from what no scheme foresaw: odd changes, an odd history, and rare events."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet import changes
from oddfleet.fleet.copies import Copies
from oddfleet.fleet.observer import BREADTH, BURDEN, Observer
from oddfleet.fleet.outlyingness import Outlyingness
from oddfleet.fleet.rehearsal import Rehearsal, Stage, rehearse
from oddfleet.learning.calibration import TAIL_SHARE, Tail

_CORE = (changes.RISE, changes.DROP, changes.CHANGE, changes.STEP_UP, changes.STEP_DOWN, changes.LATEST)
NUDGE = 0.28
"""How much odd changes add to rehearsal's log-odds. Trees level off where their copies do; distance does not."""
UNFORESEEN = -3.5
"""The log of the weight that each kind of outlyingness has beside rehearsal, as an explanation of its own."""
LIFT = 4.5
"""The most that an odd history gains on that, in a fleet where rehearsal sees nothing."""
EVENTS = -1.0
"""The log of the weight that rare events have."""
EXCUSE = 1.5
"""What an honest story takes off a score."""


@dataclass(frozen=True)
class Gauge:
    """Evidence that rises steadily with one feature, from a threshold up."""

    column: int
    logged: bool
    start: float
    """The value at which the evidence is 0."""
    scale: float

    def read(self, features: np.ndarray) -> np.ndarray:
        values = features[:, self.column].astype(float)
        return np.where(values > 0, ((np.log1p(values) if self.logged else values) - self.start) / self.scale, -np.inf)


@dataclass(frozen=True)
class Evidence:
    """The score is a log likelihood ratio of a mixture: whichever source explains an entity best decides."""

    rehearsed: np.ndarray
    """The columns that rehearsal sees."""
    rehearsal: Rehearsal
    changes: Outlyingness
    history: Outlyingness
    history_weight: float
    gauges: tuple[Gauge, ...]
    """Small changes in many signals at once; and rare events, if the fleet counts any."""

    def explain(
        self, features: np.ndarray, fold: np.ndarray, history: bool = True, excused: np.ndarray | bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores, and each feature's part in them.

        Without `history`, only changes count. An `excused` entity has an honest story for being odd.
        """
        odds, rehearsed = self.rehearsal.explain(features[:, self.rehearsed], fold)
        changed, odd = self.changes.explain(features), self.history.explain(features)
        beyond, far_off = (np.where(excused, 0, source.beyond) for source in (changed, odd))
        sources = [
            odds + NUDGE * (changed.rarity - 1 + beyond),
            changed.rarity + beyond + UNFORESEEN,
            odd.rarity + np.log1p(far_off) / 2 + self.history_weight if history else np.full(len(odds), -np.inf),
            *(np.where(excused, -np.inf, gauge.read(features)) for gauge in self.gauges),
        ]
        scores = np.logaddexp.reduce(sources, axis=0)
        say = np.exp(sources - scores)[:, :, None]
        parts = np.zeros(features.shape)
        parts[:, self.rehearsed] = say[0] * rehearsed
        parts[:, self.changes.columns] += (NUDGE * say[0] + say[1]) * changed.rarity[:, None] * changed.shares
        parts[:, self.history.columns] += say[2] * odd.rarity[:, None] * odd.shares
        for at, gauge in enumerate(self.gauges, 3):
            parts[:, gauge.column] += say[at, :, 0] * np.maximum(sources[at] - UNFORESEEN, 0)
        return scores - EXCUSE * np.asarray(excused), parts


def learn_evidence(
    features: np.ndarray,
    fold: np.ndarray,
    observer: Observer,
    stories: Copies,
    copies: Copies,
    family: np.ndarray,
    seed: int,
) -> tuple[Evidence, Tail]:
    """Learn from a sample and its copies. Also return the tail of the ordinary scores."""
    columns, core = observer.columns, [changes.MEASURES[measure] for measure in _CORE]
    whole = np.array([column.signal >= 0 for column in columns])
    custom = np.array([column.custom for column in columns])
    regular = np.array([c.name != BURDEN and (c.stream < 0 or observer.regular[c.stream]) for c in columns])
    rehearsed = np.flatnonzero(regular & ~whole | custom)
    changing = np.flatnonzero(regular & [column.measure in core for column in columns])
    changed = Outlyingness.of(features, copies.features, changing, 8, least=0.7)
    gauges = _gauges(features, [column.name for column in columns])
    history = Outlyingness.of(features, copies.features, np.flatnonzero(whole), 4)
    stage = Stage.of(features, fold, stories, copies, family, rehearsed, custom[rehearsed], seed)
    rarity = changed.explain(stage.features).rarity
    broad = gauges[0].read(features) - UNFORESEEN
    oddness = np.max([rarity[: len(features)], history.explain(features).rarity - 1, broad], axis=0)
    rehearsal = rehearse(stage, oddness, NUDGE * (rarity - 1), seed)
    # Where even planted schemes hardly show, as in a short and noisy history, plain outlyingness gets more say.
    skill = max(0.0, rehearsal.explain(copies.features[::5, rehearsed], fold[copies.source[::5]])[0].mean())
    weight = UNFORESEEN - 0.8 + LIFT * float(np.exp(-(skill**2)))
    evidence = Evidence(rehearsed, rehearsal, changed, history, weight, gauges)
    return evidence, Tail.of_log_odds(evidence.explain(features, fold)[0])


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
