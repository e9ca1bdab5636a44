"""What an analyst had before them: a verdict keeps it, so that it is never applied to other evidence."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.layout.ids import match_ids
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.fleet.ranking import RECOVERY
from oddfleet.fleet.run import Run
from oddfleet.store.runs import StoredReadings
from oddfleet.store.verdicts import Verdict

ReadingsOf = Callable[[Sequence[str]], Panel]

STANDS_OUT = 0.02
"""How rare a score must be among ordinary entities for its period to mean something."""
_SPREAD, _LATEST = 13, 3
"""The readings that are kept: some from all over, and the latest, which stay longest in a moving horizon."""
_AT_ONCE = 2000
_TIMES = ("period_start", "period_end", "last_seen")


def as_seen(run: Run, verdicts: Sequence[Verdict]) -> list[Verdict]:
    """These verdicts on entities of the run, each with the evidence that the run shows."""
    rows = run.ranking.filter(pl.col("entity").is_in([verdict.entity for verdict in verdicts]))
    rare = pl.Series(run.model.tail.p_values(rows["score"].to_numpy()) <= STANDS_OUT)
    rows = rows.select(
        "entity", "last_seen", period_start=pl.when(pl.col("flagged") | rare).then("start"), period_end="end",
        predicted=pl.col(RECOVERY).fill_nan(None) if has_recovery(rows) else None,
    )  # fmt: skip
    seen = {row["entity"]: row for row in rows.iter_rows(named=True)}

    def with_period(verdict: Verdict) -> Verdict:
        row = seen[verdict.entity]
        start, end, last = (None if row[name] is None else str(row[name]) for name in _TIMES)
        until, predicted = str(run.calendar.times[-1].item()), verdict.predicted or row["predicted"]
        return replace(verdict, period_start=start, period_end=end, last_seen=last, until=until, predicted=predicted)

    return _with_readings(run.readings_of, list(map(with_period, verdicts)))


def has_recovery(ranking: pl.DataFrame) -> bool:
    return RECOVERY in ranking.columns and ranking[RECOVERY].dtype.is_float()


def anchored(verdicts: Sequence[Verdict], readings_of: ReadingsOf) -> list[Verdict]:
    """Schema 1 kept no readings with a verdict. Those that its folder holds stand in for them."""
    tied = {v.id: v for v in _with_readings(readings_of, [v for v in verdicts if v.channel is None])}
    return [tied.get(verdict.id, verdict) for verdict in verdicts]


def respelled(verdicts: Sequence[Verdict], entities: Sequence[str] | np.ndarray | pl.Series) -> list[Verdict]:
    """The verdicts on these entities, under the ids as they are spelled now."""
    known = pl.Series(entities, dtype=pl.String)
    ids = pl.Series(list({verdict.entity for verdict in verdicts}), dtype=pl.String)
    spelling = {id: id for id in ids.filter(ids.is_in(known.implode()))}
    if others := [id for id in ids if id not in spelling]:
        places = match_ids(pl.Series(others), known)[0].tolist()
        spelling |= {id: known[place] for id, place in zip(others, places, strict=True) if place >= 0}
    return [v if id == v.entity else replace(v, entity=id) for v in verdicts if (id := spelling.get(v.entity))]


def shown_by(run: Run, verdicts: Sequence[Verdict]) -> dict[int, bool]:
    """By each verdict's id, whether the run's history holds readings that it was given on."""
    found = _with_panels(run.readings_of, verdicts)
    if isinstance(stored := run.readings_of, StoredReadings):  # Updates move the horizon on, but keep every reading.
        whole = StoredReadings(stored.history, stored.history.contents.calendar)
        found = chain(found, _with_panels(whole, [verdict for verdict in verdicts if is_before(run, verdict)]))
    return {verdict.id: _is_shown(verdict, panel, row) for verdict, panel, row in found}


def is_before(run: Run, verdict: Verdict) -> bool:
    """Whether all that it saw lies before the run's first reading."""
    return position(run.calendar, verdict.until or verdict.last_seen) < 0


def position(calendar: Calendar, time: object) -> float:
    """The reading that a time falls in, or the last one of a date: -1 before the calendar, NaN if it has no place."""
    if time is None or (text := str(time)).lstrip("-").isdecimal() == calendar.dated:
        return np.nan
    if not calendar.dated:
        return float(np.searchsorted(calendar.times, int(text), "right") - 1)
    return float(np.searchsorted(calendar.times, np.datetime64(text) + 1) - 1)  # One day, or one second, later.


def _with_readings(readings_of: ReadingsOf, verdicts: Sequence[Verdict]) -> list[Verdict]:
    found: dict[str, dict[str, Any]] = {}
    for verdict, panel, row in _with_panels(readings_of, verdicts):
        values = panel.values[row, 0]
        at = np.flatnonzero(np.abs(values) > 0)  # Any two entities share their zeros.
        if len(at):
            at = np.union1d(at[np.linspace(0, len(at) - 1, _SPREAD, endpoint=False).astype(int)], at[-_LATEST:])
        readings = np.array([panel.calendar.times[at].astype(np.int64), values[at]], "<f8").tobytes()
        found[verdict.entity] = {"channel": panel.channels[0], "step": panel.calendar.seconds, "readings": readings}
    return [replace(verdict, **found[verdict.entity]) for verdict in verdicts]


def _with_panels(readings_of: ReadingsOf, verdicts: Sequence[Verdict]) -> Iterator[tuple[Verdict, Panel, int]]:
    ordered = sorted(verdicts, key=lambda verdict: verdict.entity)
    for start in range(0, len(ordered), _AT_ONCE):
        some = ordered[start : start + _AT_ONCE]
        panel = readings_of(sorted({verdict.entity for verdict in some}))
        rows = {entity: row for row, entity in enumerate(panel.entities)}
        yield from ((verdict, panel, rows[verdict.entity]) for verdict in some)


def _is_shown(verdict: Verdict, panel: Panel, row: int) -> bool:
    """Most readings must agree in some channel, whatever it is called now. A few may have been corrected."""
    calendar, until = panel.calendar, verdict.until or verdict.last_seen
    if until and not position(calendar, until) >= 0:
        return False
    if verdict.readings and verdict.step == calendar.seconds:
        ticks, then = np.frombuffer(verdict.readings, "<f8").reshape(2, -1)
        _, kept, at = np.intersect1d(ticks, calendar.times.astype(np.int64), True, return_indices=True)
        now = panel.values[row][:, at]
        if any(_agree(then[kept], channel) for channel in now):
            return True
        if not np.isnan(now).all():
            return False
    # With no readings to compare, as at another step, the channel's name is all that tells fleets apart.
    return verdict.channel is None or verdict.channel.casefold() in map(str.casefold, panel.channels)


def _agree(then: np.ndarray, now: np.ndarray) -> bool:
    """But for rounding, and for a unit that is a power of ten of the other."""
    then, now = then[now == now], now[now == now]
    if not now.any():
        return False
    unit = 10 ** np.round(np.median(np.log10(np.abs(now / then)[now != 0])))
    return bool(np.isclose(now / unit, then, rtol=1e-6, atol=0.02 * then.std()).mean() > 0.5)
