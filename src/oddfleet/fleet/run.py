"""Everything that one scan found: what verdicts, the report and the store work from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.notes import Note
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.fleet.baseline.peers import Course
from oddfleet.fleet.linked import Linked, spread_verdicts
from oddfleet.fleet.model import FleetModel
from oddfleet.fleet.ranking import rank
from oddfleet.fleet.reasons.phrases import Phrases
from oddfleet.fleet.recovery import with_recovery
from oddfleet.fleet.scoring import NO_EVIDENCE
from oddfleet.learning.chances import Chances
from oddfleet.learning.saved_classifier import SavedClassifier
from oddfleet.learning.verdicts import Taught


@dataclass(frozen=True)
class Run:
    model: FleetModel
    course: Course
    calendar: Calendar
    since: int
    """The calendar position from which periods count."""
    blind: pl.DataFrame
    """Every entity, sorted by id, as `apply` scored it before any verdict; then its attributes."""
    pool: np.ndarray
    """Rising positions in `blind` of the entities whose features are kept: all, unless the fleet is very large."""
    features: np.ndarray
    """Pool x `model.observer.columns`."""
    drivers: np.ndarray
    """Pool x `model.observer.hypotheses`."""
    scores: np.ndarray
    """The final score of each row of `blind`; NaN for none."""
    cut: float
    """The least score that is flagged."""
    settings: Mapping[str, Any]
    """The options that reproduce the run, as JSON values. `fdr`, `top`, `sort` and `seed` are always there."""
    notes: tuple[Note | str, ...]
    readings_of: Callable[[Sequence[str]], Panel] = field(repr=False)
    """The panel of these entities, sorted by id, on the run's calendar."""
    labels: Mapping[str, int] = field(default_factory=dict)
    """The verdicts that `scores` has learnt from: 1 confirmed, 0 cleared."""
    taught: Taught | SavedClassifier | None = None
    """What the default method, or the published one, learnt from verdicts."""
    chances: Chances | None = None
    """The probability of a case at each score."""
    blind_cut: float | None = None
    """The cut before verdicts, once they have moved it."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """By entity, the reasons that verdicts have changed."""
    linked: Linked = field(default_factory=Linked)

    @cached_property
    def phrases(self) -> Phrases:
        return Phrases(self.calendar, self.model.observer.plan.timeline)

    @cached_property
    def spread(self) -> pl.DataFrame | None:
        """What verdicts add along links. Other methods' scores are no log odds, and take nothing."""
        other = self.settings.get("detector") or isinstance(self.taught, SavedClassifier)
        if other or self.linked.ties is None or not any(self.labels.values()):
            return None
        return spread_verdicts(self.linked.ties, self.labels, len(self.blind))

    def with_spread(self, scores: np.ndarray) -> np.ndarray:
        if self.spread is None:
            return scores
        rows, scores = self.blind["entity"].search_sorted(self.spread["entity"]).to_numpy(), scores.copy()
        scores[rows] += self.spread["gain"].to_numpy() * (scores[rows] > NO_EVIDENCE)
        return scores

    @cached_property
    def ranking(self) -> pl.DataFrame:
        chances = self.chances.of(self.scores) if self.chances else np.full(len(self.scores), np.nan)
        frame = self.blind.with_columns(
            score=pl.Series(self.scores).fill_nan(None), probability=pl.Series(chances).fill_nan(None)
        )
        if self.reasons:
            frame = frame.with_columns(reason=pl.col("entity").replace_strict(self.reasons, default=pl.col("reason")))
        if self.spread is not None:
            mates = self.spread.select("entity", pl.format("shares its {} with the confirmed {}", "link", "mate"))
            told = pl.col("entity").replace_strict(mates[:, 0], mates[:, 1], default=None)
            frame = frame.with_columns(reason=pl.concat_str("reason", told, separator="; ", ignore_nulls=True))
        if self.labels:
            verdicts = {entity: "confirmed" if label else "cleared" for entity, label in self.labels.items()}
            frame = frame.with_columns(known=pl.col("entity").replace_strict(verdicts, default=None))
            settled = pl.col("known").eq("confirmed").cast(pl.Float64)
            frame = frame.with_columns(probability=pl.coalesce(settled, "probability"))
        ranking = rank(with_recovery(frame, self.settings), self.cut, self.settings["top"], self.settings["sort"])
        if self.labels:
            return ranking.with_columns(pl.col("flagged") & pl.col("known").ne_missing("cleared"))
        return ranking
