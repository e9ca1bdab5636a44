"""Who is flagged from one update to the next.

A scan's cut is made for one look. Looking daily would in time flag a fifth of an honest fleet, so it takes more to be
flagged than to stay so. The ledger remembers each entity's flag, and the period that has been dealt with: one that
was cleared or has ended is no evidence a second time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from oddfleet.data.panel import Panel
from oddfleet.fleet.model import SAMPLE_CELLS
from oddfleet.fleet.onsets import Onsets
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import apply
from oddfleet.fleet.status import ACTIVE, STOPPED

ONSET_BAR, ONSET_HOLD = 11.0, 8.0
"""The evidence of a fresh scheme that raises a flag at an `fdr` of 0.1, and that keeps it."""
DAILY_CHANCE = 1e-3
"""Times `fdr` and the days since the last look: how rare among ordinary entities a score must be to raise a flag."""
NOTABLE, HOLD = 0.1, 0.02
"""How rare a score must be for the entity's latest steps to be looked at, and for its flag to stay."""
CALM_STEPS, RECENT_STEPS = 14, 7
_DESCRIPTION = ("reason", "start", "end", "ongoing", "expected", "observed", "shortfall")


@dataclass(frozen=True)
class WatchedRun(Run):
    """A run in daily use, where the rule of this module takes the place of the cut."""

    flags: tuple[str, ...] = ()

    @cached_property
    def ranking(self) -> pl.DataFrame:
        cleared = {entity for entity, label in self.labels.items() if not label}
        flags = pl.Series([entity for entity in self.flags if entity not in cleared], dtype=pl.String)
        return Run.ranking.func(self).with_columns(flagged=pl.col("entity").is_in(flags.implode()))


@dataclass(frozen=True)
class Look:
    """One update's view of the fleet."""

    run: Run
    onsets: Onsets | None
    new_steps: int
    touched: pl.DataFrame
    """Each `entity` with new or changed readings, and `since` when."""

    def decide(self, rows: pl.DataFrame, mask: str | None = None) -> pl.DataFrame:
        """For scored rows joined to the ledger: `raised`, whether the flag is up now, and `over`, its period."""
        run, fdr = self.run, self.run.settings["fdr"]
        scores, (end, seen, first) = (
            rows["score"].to_numpy(),
            map(self.steps, rows["end", "last_seen", "first_flagged"]),
        )
        chance, evidence = run.model.tail.p_values(scores), np.full(len(rows), -np.inf)
        steps = len(run.calendar) // run.model.observer.plan.timeline.stride
        touched = self.steps(rows.select("entity").join(self.touched, "entity", "left", maintain_order="left")["since"])
        touched = np.fmin(np.maximum(touched, 0), steps - 1)
        if self.onsets and len(notable := np.flatnonzero((chance <= NOTABLE) & (end >= touched - RECENT_STEPS))):
            parts, known = self.panels(rows[notable], mask), touched[notable]
            evidence[notable] = self.onsets.evidence(run.model, run.course, parts, known)
        evidence -= np.log(0.1 / fdr)
        days = max(1, self.new_steps * run.model.observer.plan.timeline.days_per_step)
        alarm = (evidence >= ONSET_BAR) | ((scores >= run.cut) & (chance <= fdr * DAILY_CHANCE * days))
        status, up = rows["status"].to_numpy(), rows["flagged"].fill_null(False).to_numpy()
        holds = (chance <= HOLD) | (scores >= run.cut) | (evidence >= ONSET_HOLD) | (status == STOPPED)
        # A flag that was raised for a period long past has nothing to recover from: it waits for a verdict.
        over = up & (status == ACTIVE) & (seen - end >= CALM_STEPS) & (end >= first - CALM_STEPS)
        return rows.with_columns(raised=np.where(up, holds & ~over, alarm), over=over)

    def recheck(self, settled: pl.DataFrame) -> pl.DataFrame:
        """Decide on the ledger's settled entities from what they did since. Their rows then describe that alone."""
        rows = self.decide(self._scored(settled, "settled"), "settled")
        since, began, start, end = map(self.steps, rows["settled", "settled_start", "start", "end"])
        is_new = rows["raised"].to_numpy() & (start > since - RECENT_STEPS) & (end > since)
        # The end of a lasting period is no news: what follows must also differ from what came before it.
        if len(doubtful := np.flatnonzero(is_new & rows["lasting"].to_numpy() & (began >= CALM_STEPS))):
            until = self.run.calendar.times[(start[doubtful].astype(int) - 1) * self.stride]
            whole = settled[doubtful].with_columns(settled_end=until)
            is_new[doubtful] = self.run.model.tail.p_values(self._scored(whole, "lasting")["score"].to_numpy()) <= HOLD
        return rows.with_columns(raised=pl.col("raised") & (pl.col("flagged") | pl.Series(is_new)))

    @property
    def stride(self) -> int:
        return self.run.model.observer.plan.timeline.stride

    def panels(self, rows: pl.DataFrame, mask: str | None) -> Iterator[Panel]:
        """The readings of these rows, which are sorted by entity.

        The mask "settled" hides the settled period; or, if that was lasting, all before it, so that it is the new
        normal. The mask "lasting" always hides the period itself.
        """
        run = self.run
        times = np.arange(len(run.calendar)) // run.model.observer.plan.timeline.stride
        for some in rows.iter_slices(max(1, SAMPLE_CELLS // (len(run.model.channels) * len(times)))):
            panel = run.readings_of(some["entity"].to_list())
            if mask:
                start, end = (self.steps(edge)[:, None] for edge in some["settled_start", "settled_end"])
                before = some["lasting"].to_numpy()[:, None] & (mask == "settled")
                hidden = np.where(before, times < start, (times >= start) & (times <= end))
                panel = replace(panel, exempt=hidden if panel.exempt is None else hidden | panel.exempt)
            yield panel

    def steps(self, times: pl.Series) -> np.ndarray:
        """Where times fall on the horizon, in steps: -1 before it, NaN for none."""
        places = np.searchsorted(self.run.calendar.times, times.to_numpy(), "right") - 1
        return np.where(times.is_null().to_numpy(), np.nan, places // self.run.model.observer.plan.timeline.stride)

    def _scored(self, settled: pl.DataFrame, mask: str) -> pl.DataFrame:
        run = self.run
        scored = pl.concat(apply(run.model, run.course, part, run.since).frame for part in self.panels(settled, mask))
        return scored.hstack(settled.drop("entity"))


def with_flags(run: Run, decided: pl.DataFrame) -> WatchedRun:
    """An entity that has returned is described by its new period, and keeps the score of its whole horizon."""
    raised = decided.filter("raised")
    blind = run.blind.update(
        raised.filter(pl.col("settled").is_not_null()).select("entity", *_DESCRIPTION), on="entity"
    )
    fields = {name: getattr(run, name) for name in Run.__dataclass_fields__}
    return WatchedRun(**fields | {"blind": blind}, flags=tuple(raised["entity"].sort()))
