"""Who is flagged from one update to the next.

A scan's cut is made for one look. Looking daily would in time flag too many of an honest fleet, so it takes more to be
flagged than to stay so. The ledger remembers each entity's flag, and the period that has been dealt with: one that
was cleared or has ended is no evidence a second time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.timeline import Timeline
from oddfleet.fleet.model import SAMPLE_CELLS
from oddfleet.fleet.reasons.clauses import PARTS
from oddfleet.fleet.reasons.status import ACTIVE, STOPPED, missed_since
from oddfleet.fleet.run import Run
from oddfleet.fleet.scoring import apply
from oddfleet.fleet.watched import WatchedRun

NOTABLE, HOLD = 0.1, 0.02
"""How rare a score must be for its flag to stay: after an update that brought nothing new, and after any other."""
CALM_STEPS, RECENT_STEPS, BRIEFEST_STEPS = 14, 7, 5
LASTING_DAYS, FAR = 3, 2.0
"""A score raises a flag once it has stayed above the scan's cut for this long, or at once if it is this far above."""
SILENT_DAYS, RARELY_SILENT = 14, 0.03
"""So do silence or zeros of this length, if no more than this share of the fleet had them within the horizon."""
_DESCRIPTION = ("reason", "start", "end", "ongoing", "expected", "observed", "shortfall", PARTS)


@dataclass(frozen=True)
class Watch:
    """One update's view of the fleet."""

    run: Run
    sample: Panel
    previous: np.generic
    """The last time of the horizon before."""
    touched: pl.DataFrame
    """Each `entity` with new or changed readings, and `since` when."""

    def decide(self, rows: pl.DataFrame) -> pl.DataFrame:
        """For scored rows joined to the ledger: whether the flag is `raised`, by which rule, `over`, and `below`."""
        run, scores = self.run, rows["score"].to_numpy()
        chance, above = run.model.tail.p_values(scores), scores >= run.cut
        previous = pl.lit(self.previous.item()).cast(rows["below"].dtype)
        rows = rows.with_columns(below=pl.when(pl.Series(above)).then(pl.col("below").fill_null(previous)))
        start, end, seen = map(self.steps, rows["start", "end", "last_seen"])
        first, below = map(self.steps, rows["first_flagged", "below"])
        days = self.timeline.days_per_step
        lasting = ((self.last - below) * days >= LASTING_DAYS) & (seen - end < RECENT_STEPS)
        shown = end - start + 1 >= min(BRIEFEST_STEPS, BRIEFEST_STEPS / days + 1)
        rules = {
            "a score far above the cut": (scores >= run.cut + FAR) & shown,
            f"a score above the cut for {LASTING_DAYS} days": above & lasting & shown,
            "a long silence, or zeros, which are rare in this fleet": self._fell_silent(rows),
        }
        rule = np.select(list(rules.values()), list(rules), "")
        status, up = rows["status"].to_numpy(), rows["flagged"].fill_null(False).to_numpy()
        least = NOTABLE if self.touched.is_empty() else HOLD  # The same file twice lowers no flag.
        holds = (chance <= least) | above | (status == STOPPED)
        # A flag that was raised for a period long past has nothing to recover from: it waits for a verdict.
        over = up & (status == ACTIVE) & (seen - end >= CALM_STEPS) & (end >= first - CALM_STEPS)
        return rows.with_columns(raised=np.where(up, holds & ~over, rule != ""), raised_by=rule, over=over)

    def _fell_silent(self, rows: pl.DataFrame) -> np.ndarray:
        """Whose silence has just become long, in a fleet where that is rare."""
        long = max(4, SILENT_DAYS / self.timeline.days_per_step)
        fell = (rows["status"] == STOPPED).to_numpy(writable=True)
        if not fell.any() or np.mean(self._silences(self.sample).max(axis=1) >= long) > RARELY_SILENT:
            return np.zeros(len(rows), bool)
        silence = np.vstack([self._silences(part) for part in self.panels(rows.filter(fell))])
        fell[fell] = (silence[:, -1] >= long) & (silence[:, max(0, self.last - self.new_steps)] < long)
        return fell

    def _silences(self, panel: Panel) -> np.ndarray:
        """Entities x steps: the steps since the last reading that was not zero, less the exempt ones."""
        reported = self.timeline.by_step((np.abs(panel.values) > 0).any(axis=1)).any(axis=-1)
        missed = np.logical_or.accumulate(reported, axis=1) & ~reported
        if panel.exempt is not None:
            missed &= ~self.timeline.by_step(panel.exempt).any(axis=-1)
        return missed_since(missed, np.asarray(reported))

    def recheck(self, settled: pl.DataFrame) -> pl.DataFrame:
        """Decide on the ledger's settled entities from what they did since. Their rows then describe that alone."""
        rows = self.decide(self._scored(settled, "settled"))
        since, began, start, end = map(self.steps, rows["settled", "settled_start", "start", "end"])
        is_new = rows["raised"].to_numpy() & (start > since - RECENT_STEPS) & (end > since)
        # The end of a lasting period is no news: what follows must also differ from what came before it.
        if len(doubtful := np.flatnonzero(is_new & rows["lasting"].to_numpy() & (began >= CALM_STEPS))):
            until = self.run.calendar.times[(start[doubtful].astype(int) - 1) * self.timeline.stride]
            whole = settled[doubtful].with_columns(settled_end=until)
            is_new[doubtful] = self.run.model.tail.p_values(self._scored(whole, "lasting")["score"].to_numpy()) <= HOLD
        return rows.with_columns(raised=pl.col("raised") & (pl.col("flagged") | pl.Series(is_new)))

    @property
    def timeline(self) -> Timeline:
        return self.run.model.observer.plan.timeline

    @property
    def last(self) -> int:
        return len(self.run.calendar) // self.timeline.stride - 1

    @property
    def new_steps(self) -> int:
        return int((self.run.calendar.times > self.previous).sum()) // self.timeline.stride

    def panels(self, rows: pl.DataFrame, mask: str | None = None) -> Iterator[Panel]:
        """The readings of these rows, which are sorted by entity.

        The mask "settled" hides the settled period; or, if that was lasting, all before it, so that it is the new
        normal. The mask "lasting" always hides the period itself.
        """
        run = self.run
        times = np.arange(len(run.calendar)) // self.timeline.stride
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
        return np.where(times.is_null().to_numpy(), np.nan, places // self.timeline.stride)

    def _scored(self, settled: pl.DataFrame, mask: str) -> pl.DataFrame:
        run = self.run
        scored = pl.concat(apply(run.model, run.course, part, run.since).frame for part in self.panels(settled, mask))
        return scored.hstack(settled.drop("entity"))


def with_flags(run: Run, decided: pl.DataFrame) -> WatchedRun:
    """One that has returned is described by its new period, and a silent one by that. Both keep their scores."""
    raised = decided.filter("raised")
    blind = run.blind.update(
        raised.filter(pl.col("settled").is_not_null()).select("entity", *_DESCRIPTION), on="entity"
    )
    silent = raised.filter(run.model.tail.p_values(raised["score"].to_numpy()) > HOLD, status=STOPPED)
    silent = silent.select(
        "entity",
        *(pl.lit(None, blind.schema[name]).alias(name) for name in _DESCRIPTION if name not in ("reason", "ongoing")),
        reason=pl.format("has stopped; its last reading was for {}", "last_seen"),
        ongoing=pl.lit(False),
    )
    blind = blind.update(silent, on="entity", include_nulls=True)
    return WatchedRun.of(replace(run, blind=blind), raised["entity"])
