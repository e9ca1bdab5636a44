"""Entities up close, as plain data: the rows of the ranked list, and each one's case."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from oddfleet.fleet.cases import Cases, cases_of
from oddfleet.fleet.periods import runs_of
from oddfleet.fleet.ranking import COLUMNS, RECOVERY
from oddfleet.fleet.reasons.clauses import Kind
from oddfleet.fleet.reasons.clauses.levels import GradualDrift
from oddfleet.fleet.reasons.clauses.lines import LineClause
from oddfleet.fleet.reasons.status import ACTIVE
from oddfleet.fleet.run import Run
from oddfleet.fleet.verdicts import is_published
from oddfleet.report.fleet.heat import HeatLayout
from oddfleet.report.fleet.lines import lines_of
from oddfleet.report.fleet.sample import Sample, main_by_step, ordinary_steps, within_life
from oddfleet.report.packing import coarse, exact, mean_along, means, stretch_of, whole_means

MOST_CHARTS = 12
MOST_CHOICES = 300
LONGEST_ATTRIBUTE = 200
SPARK_POINTS = 60
HONEST_SHARE = 0.7
"""An honest peer was cleared, or scores among this lowest share of the fleet."""
_OURS = (*COLUMNS, RECOVERY, "known")


def row_of(ranked: Mapping[str, Any]) -> dict[str, Any]:
    """A row of the ranking, with the site's own columns set apart."""
    site = [(name, value) for name, value in ranked.items() if name not in _OURS and value is not None]
    attributes = [(name, str(value)[:LONGEST_ATTRIBUTE]) for name, value in site]
    return {**{name: ranked.get(name) for name in _OURS}, "attributes": attributes}


def site_choices(ranking: pl.DataFrame) -> dict[str, list[str]]:
    """Each site column's values as text, for a menu. Where they are too many, those of the leading rows."""
    sites = (column.cast(pl.String) for column in ranking.iter_columns() if column.name not in _OURS)
    return {site.name: site.drop_nulls().unique(maintain_order=True).head(MOST_CHOICES).to_list() for site in sites}


class Close:
    """Some rows of a run's ranking, with their readings and what was expected of them."""

    def __init__(self, run: Run, ranked: pl.DataFrame) -> None:
        self.run, self.plan = run, run.model.observer.plan
        self.cases: Cases = cases_of(run, ranked["entity"].to_list())
        self.place = {entity: at for at, entity in enumerate(self.cases.panel.entities)}
        by_id = {row["entity"]: row for row in ranked.iter_rows(named=True)}
        self.ranked = [by_id[entity] for entity in self.place]
        self.inside = self.cases.inside & np.array([row["start"] is not None for row in self.ranked])[:, None]
        self.stretch = stretch_of(self.inside.shape[1])
        self.due = (self.cases.activity > 0.5) & ~self.cases.aside

    def spark(self, entity: str) -> dict[str, Any]:
        """The first thing that its reason names, by whole weeks, as a share of the largest value."""
        at, steps, rhythm = self.place[entity], self.inside.shape[1], self.plan.timeline.rhythm
        signal, stretch = self._signals(at)[0], stretch_of(steps, SPARK_POINTS)
        stretch = -(-stretch // rhythm) * rhythm if stretch > 1 and steps >= 12 * rhythm else stretch
        observed, expected = self.cases.observed[at, signal], self.cases.expected[at, signal]
        begun = np.logical_or.accumulate(observed == observed)
        due = begun & ((observed == observed) | self.due[at])
        if signal < len(self.plan.additive) and self.plan.additive[signal]:
            observed = np.where(due & self.inside[at], np.nan_to_num(observed), observed)
            due &= (np.abs(observed) > 0) | self.due[at]
        lines = whole_means(np.where(due, np.stack([observed, expected]), np.nan), stretch)
        return {
            "name": self.plan.signals[signal].name,
            "lines": coarse(lines),
            "periods": (np.array(runs_of(self.inside[at])) / steps).round(3),
            "timing": self._timing(at),
        }

    def details(self, sample: Sample) -> dict[str, dict[str, Any]]:
        """Each entity's case."""
        run, heat = self.run, HeatLayout.of(self.run.calendar, self.plan.timeline)
        main = main_by_step(run, self.cases.panel)
        nearest = sample.closest(main, self.inside, self._fair_peers(sample))
        ordinary = ordinary_steps(main, self.inside)
        rows = run.blind["entity"].search_sorted(pl.Series(list(self.place), dtype=pl.String))
        due, details = means(self.due & ~sample.closed(self.plan.timeline.rhythm), self.stretch) > 0.5, {}
        lines = lines_of(run, self.cases.panel, self.inside)
        for entity, at in self.place.items():
            readings, signals = self.cases.panel.values[at], self._signals(at)
            shown = signals[0] if signals[0] < len(readings) else 0
            compared = np.vstack([main[at], sample.main[nearest[at]]])
            details[entity] = {
                "periods": runs_of(self.inside[at]),
                **self._left_out(at),
                "missed": runs_of(self._missed(at, due[at])),
                "charts": [self._chart(at, signal, due[at]) for signal in signals[:MOST_CHARTS]],
                "uncharted": max(0, len(signals) - MOST_CHARTS),
                "heat": {"name": run.model.channels[shown], **heat.cells(readings[shown])},
                "day": self._average_days(at, readings[shown], heat),
                "peers": self._peers(sample.panel.entities[nearest[at]], compared, ordinary[at], self.inside[at]),
                "timing": self._timing(at),
                "weighing": asdict(self.cases.weighings[at]),
                "drivers": self._drivers(rows[at]),
            }
            if entity in lines:
                leads = any(isinstance(clause, LineClause) for clause in self.cases.reasons[at].clauses[:1])
                details[entity]["lines"] = lines[entity] | {"leads": leads}
        return details

    def _timing(self, at: int) -> dict[str, Any]:
        """How to word its period: as so many odd steps or periods, or with an edge that is only an estimate."""
        reason = self.cases.reasons[at]
        drifts = [clause for clause in reason.clauses[:1] if isinstance(clause, GradualDrift)]
        return {
            "steps": self.inside[at].sum(),
            "periods": len(runs_of(self.inside[at])),
            "scattered": reason.kind == Kind.ODD_STEPS,
            "rough": next(("end" if drift.fading else "start" for drift in drifts), None),
        }

    def _signals(self, at: int) -> list[int]:
        """The signals that the reason names, in its order, then the other channels. A habit shows in the main one."""
        named = [signal if signal < self.plan.habit("reporting") else 0 for signal in self.cases.named[at]]
        return list(dict.fromkeys([*named, *range(len(self.plan.additive))]))

    def _left_out(self, at: int) -> dict[str, Any]:
        """The exempt steps, and what the totals leave out between the period's start and end: steps, and their sum."""
        panel, by_step, inside = self.cases.panel, self.plan.timeline.by_step, self.inside[at]
        exempt = np.zeros_like(inside) if panel.exempt is None else by_step(panel.exempt[at]).max(axis=-1)
        spanned, read = within_life(inside[None])[0], np.nansum(by_step(panel.values[at, 0]), axis=-1)
        uncounted = spanned & (self.cases.aside[at] | ~inside)
        read = read - self.cases.totals[1, at]
        parts = {"exempt": spanned & exempt, "other": uncounted & ~exempt}
        return {
            "exempt": runs_of(exempt),
            "leftOut": {
                name: {"steps": steps.sum(), "read": read[steps].sum().round(2)} for name, steps in parts.items()
            },
        }

    def _missed(self, at: int, due: np.ndarray) -> np.ndarray:
        """The points of a chart at which a reading was due, and none came."""
        absent = np.isnan(means(self.cases.observed[at, 0], self.stretch))
        return absent & np.logical_or.accumulate(~absent) & due

    def _chart(self, at: int, signal: int, due: np.ndarray) -> dict[str, Any]:
        cases = self.cases
        observed, *course = (
            means(series[at, signal], self.stretch)
            for series in (cases.observed, cases.expected, cases.low, cases.high)
        )
        if not (observed < 0).any():
            course = [np.maximum(line, 0) for line in course]
        drawn = np.logical_or.accumulate(observed == observed)
        drawn &= (np.abs(observed) > 0) | due
        return {
            "name": self.plan.signals[signal].name,
            "kind": self.plan.signals[signal].kind,
            "observed": exact(observed),
            "course": coarse(np.where(drawn, np.stack(course), np.nan)),
        }

    def _average_days(self, at: int, readings: np.ndarray, heat: HeatLayout) -> dict[str, Any] | None:
        """For sub-daily readings: the average day inside the period, and outside it."""
        if heat.kind != "hours" or not self.inside[at].any():
            return None
        inside, per_day = np.repeat(self.inside[at], self.plan.timeline.stride), self.run.calendar.per_day
        days = np.where(np.stack([inside, ~inside]), readings, np.nan).reshape(2, -1, per_day)
        return exact(means(mean_along(days, axis=1), heat.merged))

    def _fair_peers(self, sample: Sample) -> np.ndarray:
        """Cases x sample: who may be shown as an honest peer."""
        run, ids = self.run, sample.panel.entities
        ordinary = pl.col("score") <= run.ranking["score"].quantile(HONEST_SHARE)
        fair = run.ranking.filter(pl.col("entity").is_in(ids.tolist()), ordinary, ~pl.col("flagged"), status=ACTIVE)
        honest = set(fair["entity"])
        allowed = np.array([run.labels.get(entity, entity not in honest) == 0 for entity in ids], bool)
        allowed = allowed & (self.cases.panel.entities[:, None] != ids)
        if run.model.peers.column is None:
            return allowed
        alike = allowed & (self.cases.group[:, None] == sample.groups)
        return np.where(alike.any(axis=1, keepdims=True), alike, allowed)

    def _peers(self, ids: np.ndarray, main: np.ndarray, ordinary: np.ndarray, inside: np.ndarray) -> dict[str, Any]:
        """`main` holds the entity, then its peers. Their lines are averaged over the short cycle."""
        rhythm, steps = self.plan.timeline.rhythm, main.shape[1]
        stretch = max(stretch_of(steps, 400), rhythm if steps >= 12 * rhythm else 1)
        usual, during = (mean_along(np.where(steps, main, np.nan)) for steps in (ordinary, inside))
        lines = 100 * whole_means(main, stretch) / np.where(usual > 0, usual, np.nan)[:, None]
        return {"entities": ids, "usual": usual, "during": during, "stretch": stretch, "lines": coarse(lines)}

    def _drivers(self, row: int) -> list[tuple[str, float]] | None:
        """What each hypothesis added to the score. None if its features were not kept, or did not make the score."""
        run = self.run
        place = int(np.searchsorted(run.pool, row))
        other_method = run.settings.get("detector") or is_published(run.settings)
        if place == len(run.pool) or run.pool[place] != row or other_method:
            return None
        parts = list(zip(run.model.observer.hypotheses, run.drivers[place].tolist(), strict=True))
        parts.append(("links", run.linked.gain_of(run.blind["entity"][row])))
        parts.append(("verdicts", float(run.scores[row]) - (run.blind["score"][row] or 0)))
        return [
            (name, round(part, 2))
            for name, part in sorted(parts, key=lambda p: -p[1])
            if part >= 0.05 or (name in ("links", "verdicts") and part <= -0.05)
        ]
