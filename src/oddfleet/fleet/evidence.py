"""One score from three sources: rehearsal, odd changes, and an odd history as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddfleet.fleet import changes
from oddfleet.fleet.copies import Copies
from oddfleet.fleet.observer import Column
from oddfleet.fleet.outlyingness import Outlyingness
from oddfleet.fleet.rehearsal import Rehearsal, Stage, rehearse
from oddfleet.learning.calibration import Tail

_CORE = (
    changes.RISE,
    changes.DROP,
    changes.CHANGE,
    changes.CLARITY,
    changes.STEP_UP,
    changes.STEP_DOWN,
    changes.LATEST,
)
NUDGE = 0.28
"""How much odd changes add to rehearsal's log-odds. Trees level off where their copies do; distance does not."""
UNFORESEEN = -3.5
"""The log of the weight that each kind of outlyingness has beside rehearsal, as an explanation of its own."""
LIFT = 4.5
"""The most that an odd history gains on that, in a fleet where rehearsal sees nothing."""
EXCUSE = 1.5
"""What an honest story takes off a score."""


@dataclass(frozen=True)
class Evidence:
    """The score is a log likelihood ratio of a mixture: whichever source explains an entity best decides."""

    rehearsed: np.ndarray
    """The columns that rehearsal sees."""
    rehearsal: Rehearsal
    changes: Outlyingness
    history: Outlyingness
    history_weight: float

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
        ]
        scores = np.logaddexp.reduce(sources, axis=0)
        say = np.exp(sources - scores)[:, :, None]
        parts = np.zeros(features.shape)
        parts[:, self.rehearsed] = say[0] * rehearsed
        parts[:, self.changes.columns] += (NUDGE * say[0] + say[1]) * changed.rarity[:, None] * changed.shares
        parts[:, self.history.columns] += say[2] * odd.rarity[:, None] * odd.shares
        return scores - EXCUSE * np.asarray(excused), parts


def learn_evidence(
    features: np.ndarray,
    fold: np.ndarray,
    columns: Sequence[Column],
    stories: Copies,
    copies: Copies,
    family: np.ndarray,
    seed: int,
) -> tuple[Evidence, Tail]:
    """Learn from a sample and its copies. Also return the tail of the ordinary scores."""
    core = [changes.MEASURES[measure] for measure in _CORE]
    whole = np.array([column.signal >= 0 for column in columns])
    custom = np.array([column.custom for column in columns])
    rehearsed = np.flatnonzero(~whole | custom)
    changed = Outlyingness.of(
        features, copies.features, np.flatnonzero([c.measure in core for c in columns]), 8, least=0.7
    )
    history = Outlyingness.of(features, copies.features, np.flatnonzero(whole), 4)
    stage = Stage.of(features, fold, stories, copies, family, rehearsed, custom[rehearsed], seed)
    rarity = changed.explain(stage.features).rarity
    oddness = np.maximum(rarity[: len(features)], history.explain(features).rarity - 1)
    rehearsal = rehearse(stage, oddness, NUDGE * (rarity - 1), seed)
    # Where even planted schemes hardly show, as in a short and noisy history, plain outlyingness gets more say.
    skill = max(0.0, rehearsal.explain(copies.features[::5, rehearsed], fold[copies.source[::5]])[0].mean())
    evidence = Evidence(rehearsed, rehearsal, changed, history, UNFORESEEN - 0.8 + LIFT * float(np.exp(-(skill**2))))
    return evidence, Tail.of_log_odds(evidence.explain(features, fold)[0])
