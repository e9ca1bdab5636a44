"""Hold reasons against the raw readings, with none of the product's own baseline.

What was expected is worked out naively here: the entity's level elsewhere, times the fleet's median course. So a figure
that rests on it is checked for its direction, and a figure of the readings alone exactly.
"""

import re
import warnings

import numpy as np

from oddfleet.fleet.periods import marks_of
from oddfleet.fleet.reasons.clauses import Kind
from oddfleet.fleet.reasons.clauses.levels import Level
from oddfleet.fleet.reasons.stored import reasons_in

JARGON = (
    r"mode gap|share in|smoothness|roughness|swing|likeness|course|idle share"
    r"|\bnan\b|\binf\b|(?<![\w.-])-0(?![.\d])|\de[-+]"
)
WHOLE = (Kind.LEVEL, Kind.STEP, Kind.DRIFT, Kind.ODD_STEPS, Kind.GAPS, Kind.IN_ALL)


def untruths(panel, plan, phrases, rows):
    """(entity, what is wrong, reason) for scored rows, whose entities are in the panel."""
    place, found = {entity: at for at, entity in enumerate(panel.entities)}, []
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        days = plan.timeline.by_step(panel.values)
        levels = np.where(np.array(plan.additive)[:, None], np.nansum(days, axis=-1), np.nanmean(days, axis=-1))
        levels[np.isnan(days).all(axis=-1)] = np.nan
        ratios = [
            levels[:, [over]] / np.where(levels[:, [under]] > 0, levels[:, [under]], np.nan)
            for over, under in plan.ratios
        ]
        levels = np.concatenate([levels, *ratios], axis=1)
        working = np.where(levels != 0, levels, np.nan) if plan.zero_is_closed else levels
        beside_fleet = working / np.nanmedian(working / np.nanmean(working, axis=-1, keepdims=True), axis=0)
        names = [signal.name for signal in plan.signals]
        for row, reason in zip(rows.iter_rows(named=True), reasons_in(rows, phrases), strict=True):
            at, steps = place[row["entity"]], levels.shape[-1]
            counted = ~marks_of(reason.aside, steps)
            inside = marks_of(reason.periods, steps) & counted
            wrong = list(_of_columns(row, reason, levels[at, 0], inside, plan.additive[0], names[0], phrases))
            when = inside
            for clause in reason.clauses:
                when = (
                    marks_of(clause.when, steps) & counted
                    if clause.when
                    else inside
                    if clause.kind in (Kind.IN_ALL, Kind.LIFELONG)
                    else when
                )
                if (when & ~inside).any():
                    wrong.append("a clause's dates lie outside the periods")
                if clause.signal in names[: levels.shape[1]]:
                    signal = names.index(clause.signal)
                    readings = days[at, signal] if signal < len(panel.channels) else None
                    checks = _of_clause(
                        clause, readings, levels[at, signal], beside_fleet[at, signal], when, counted & ~inside
                    )
                    wrong += [f"{clause.kind}: {what}" for what, holds in checks if not holds]
            found += [(row["entity"], what, row["reason"]) for what in wrong]
    return found


def _of_columns(row, reason, main, inside, adds_up, name, phrases):
    text, expected, observed = row["reason"], row["expected"], row["observed"]
    if re.search(JARGON, text):
        yield "jargon, or a number that is none"
    if not reason.periods:
        if row["start"] is not None:
            yield "dates without a period"
        return
    start, stop = reason.periods[0][0], reason.periods[-1][1]
    if (row["start"], row["end"]) != (phrases.starts[start].item(), phrases.ends[stop - 1].item()):
        yield "start and end are not the periods'"
    if observed is not None and not np.isclose(
        observed, (np.nansum if adds_up else np.nanmean)(main[inside]), 1e-4, 1e-4
    ):
        yield "observed is not the readings' total"
    if not row["ongoing"] and np.isnan(main[stop:]).all() and stop < len(main) and row["last_seen"] <= row["end"]:
        yield "over, though never seen again"
    if expected is None:
        return
    if not np.isclose(row["shortfall"], expected - observed, 1e-6, 1e-4) or str(row["shortfall"]) == "-0.0":
        yield "shortfall is not expected less observed"
    told = [clause for clause in reason.clauses if clause.signal == name and clause.kind in WHOLE]
    if (
        told
        and isinstance(told[-1], Level)
        and told[-1].relative
        and expected > 0
        and (adds_up or told[-1].kind != Kind.GAPS)
    ):
        words, share = told[-1].words(phrases), observed / expected
        figure = re.search(
            r"(?<!over )\b(\d+)% (above|below)|([\d.]+) times the|an expected|over 99|as expected", words
        )
        said = (
            1 + int(figure[1]) / 100 * (1 if figure[2] == "above" else -1) if figure[1] else float(figure[3] or share)
        )
        if words not in text or abs(said - share) > (0.051 if figure[3] else 0.0051):
            yield "the reason's figure is not that of the totals"
    large = abs(observed - expected) > 0.11 * expected > 0 and adds_up and (main[inside] >= 0).all()
    if large and not told and not any(clause.kind in (Kind.BREAK, Kind.RARE_EVENTS) for clause in reason.clauses):
        yield "a large shortfall goes unmentioned"


def _of_clause(clause, readings, level, beside_fleet, when, outside):
    """Pairs of a claim, and whether it holds."""
    kind, away = clause.kind, beside_fleet / np.nanmean(beside_fleet[outside]) - 1
    if kind in (Kind.LEVEL, Kind.STEP, Kind.DRIFT, Kind.ODD_STEPS) and clause.relative and clause.usual > 0:
        side, own = np.sign(clause.seen - clause.usual), away[when & (away == away)]
        if abs(clause.seen / clause.usual - 1) >= 0.15 and len(own):
            yield "it lies on that side", side * own.mean() > 0
            third = max(1, len(own) // 3)
            near, far = side * own[:third].mean(), side * own[-third:].mean()
            if kind == Kind.STEP:
                yield "it came at once", near > 0.35 * side * own.mean()
            if kind == Kind.DRIFT:
                yield "it grew", near > far if clause.fading else far > near
            if kind == Kind.ODD_STEPS:
                yield "each stands out", (side * (own - np.nanmedian(away[outside])) > 0).all()
    if kind == Kind.AS_USUAL:
        yield "it kept its level", not abs(np.nanmean(away[when])) > 0.2
    if kind == Kind.BREAK:
        yield "it did no work", not (np.abs(level[when]) > 0).any()
        yield "zero or silent", clause.how == "both" or (level[when] == 0).any() == (clause.how == "zero")
        later = level[clause.when[-1][1] :]
        yield (
            "it came back, or not",
            clause.returned == bool((np.abs(later) > 0).any() or (later == later).any() > (level == 0).any()),
        )
    if kind == Kind.GAPS:
        yield "it was idle so often", 0 < clause.idle <= min(clause.working_steps, (~(np.abs(level[when]) > 0)).sum())
    if kind == Kind.STOPPED:
        yield "it did no more work", not (np.abs(level[clause.last + 1 :]) > 0).any()
    if kind == Kind.RARE_EVENTS:
        events = np.abs(level[when & (np.abs(level) > 0)])
        yield "so many, so large", (len(events), events.max()) == (clause.count, abs(clause.most))
    if kind == Kind.LIFELONG and clause.measure == "level":
        yield (
            "that was its mean",
            np.isclose(clause.value, [np.nanmean(level[when | outside]), np.nanmean(level[level != 0])], 0.1).any(),
        )
    if kind == Kind.REPLAYED:
        steps = np.flatnonzero(when & (np.abs(level) > 0))
        yield "it repeated", np.mean(level[steps] == level[steps - clause.lag]) >= clause.share - 0.02
    if readings is not None:
        yield from _of_readings(clause, readings[when], readings[outside])


def _of_readings(clause, days, usual_days):
    kind, values = clause.kind, days[np.abs(days) > 0]
    if kind == Kind.FLAT:
        yield "they were equal", np.isclose(np.mean(values[1:] == values[:-1]), clause.share, atol=0.01)
    if kind == Kind.CAPPED:
        yield "that was the top", values.max() == clause.cap < np.nanmax(usual_days)
    if kind == Kind.ROUNDED:
        yield "they were round", np.mean(np.isclose(values / clause.unit, np.rint(values / clause.unit))) >= 0.9
    day, usual_day = np.nanmean(days, axis=0), np.nanmean(usual_days, axis=0)
    if kind == Kind.IDLE_HOURS:
        idle = (np.isnan(days) if clause.silent else days == 0)[(np.abs(days) > 0).any(axis=1)]
        yield "for so long", np.isclose(24 * idle.mean(), clause.hours, atol=0.1)
    if kind == Kind.HOURS:
        hours = (24 * np.arange(len(day)) / len(day) - clause.start) % 24 < (clause.stop - clause.start) % 24
        inner, outer = (day[part].sum() / usual_day[part].sum() for part in (hours, ~hours))
        yield "in those hours", (inner - outer) * (clause.seen - clause.usual) > 0
    if kind == Kind.CLOCK:
        moved = usual_day[::-1] if clause.later is None else np.roll(usual_day, round(clause.later * len(day) / 24))
        yield "the moved day fits better", np.corrcoef(day, moved)[0, 1] > np.corrcoef(day, usual_day)[0, 1]
