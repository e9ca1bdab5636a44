"""Which column names the entity."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.columns import is_bookkeeping
from oddfleet.data.cells.distinct import combined, distinct, share, spread
from oddfleet.data.cells.numbers import read_numbers
from oddfleet.data.cells.text import as_text, is_text
from oddfleet.data.cells.times import DAY_TICKS, read_clock, read_times, to_ticks
from oddfleet.data.files.header import UNNAMED
from oddfleet.data.notes import counted, listed
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_SAMPLE_ROWS, _SAMPLE_TIMES = 100_000, 6


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    codes: np.ndarray
    count: int
    textual: bool

    @property
    def hinted(self) -> bool:
        return self.name in words.ENTITY or self.name in words.CODE

    @property
    def preference(self) -> tuple[bool, ...]:
        """Among columns that split the rows alike, such as a shop's number and its name."""
        name = self.name
        return name in words.ENTITY, name in words.CODE, not UNNAMED.fullmatch(name), self.textual

    def pairs(self, other: np.ndarray) -> int:
        return pl.Series(combined(other, self.codes, int(self.codes.max()) + 1)).n_unique()


def find_row_id(frame: pl.DataFrame) -> str | None:
    """In a table with a row per entity, the column that tells the rows apart best."""
    candidates = [found for column in frame if (found := _candidate(column))]
    most = max((found.count for found in candidates if found.textual or found.hinted), default=0)
    most = most or max((found.count for found in candidates), default=0)
    best = [found for found in candidates if found.count >= 0.95 * most]
    return max(sorted(best, key=lambda found: found.name), key=lambda found: found.preference).name if best else None


def find_id(frame: pl.DataFrame, times: pl.Series) -> str | None:
    """In a table with a row per entity and time, or per event: the id's column, or None if there is none."""
    if not frame.width:
        return None
    moments, when = distinct(times)
    rows = middle_rows(when, moments.count())
    sample, when = frame[rows], when[rows]
    different = np.flatnonzero(
        sample.with_columns(pl.Series("\x1fwhen", when)).select(pl.struct(pl.all()).is_first_distinct()).to_series()
    )
    sample, when = sample[different], when[different]
    size, moment_count = sample.height, len(np.unique(when))
    found = [_candidate(column) for column in sample]
    candidates = sorted(
        (one for one in found if one and (one.count <= size / 2 or one.hinted)), key=lambda one: one.name
    )

    if size >= 1.3 * moment_count and (key := _best_key(candidates, when, moment_count)):
        return key
    ticks = to_ticks(moments.drop_nulls())
    return _among_events(
        candidates, ticks[when] // (1 if times.dtype.is_integer() else DAY_TICKS), times, size >= 1.3 * moment_count
    )


def _best_key(candidates: list[_Candidate], when: np.ndarray, moments: int) -> str | None:
    """The id gives each time one row, and each entity most of the times."""
    keys, size = [], len(when)
    for one in candidates:
        pairs = one.pairs(when)
        alone, full = pairs / size, pairs / (one.count * moments)
        named = one.textual or one.hinted
        clashes_by_chance = size * (size / moments - 1) / (2 * one.count)
        recurs = full >= 0.3 or pairs >= 2.5 * one.count  # Unlike a row's own number.
        perfect = alone >= 0.999 and recurs and (named or clashes_by_chance >= 10)
        nearly = alone >= (0.75 if one.count > 3 else 0.95) and full >= (0.3 if named else 0.6)
        finer = any(other.name in words.ENTITY and other.count > one.count for other in candidates)
        if one.count > 1 and (perfect or (nearly and (one.hinted or not finer))):
            keys.append((named, alone * full, one))
    keys = [key for key in keys if key[0]] or keys
    best = max((fit for _, fit, _ in keys), default=0)
    return (
        max((one for _, fit, one in keys if fit >= 0.9 * best), key=lambda one: one.preference).name if keys else None
    )


def _among_events(candidates: list[_Candidate], days: np.ndarray, times: pl.Series, shared: bool) -> str | None:
    """Rows come at any time, or many at one time, so only a column's kind and name can tell."""
    several = [one for one in candidates if one.count > 1]
    named = [
        one
        for one in several
        if (one.textual or one.hinted) and one.name not in words.PAYMENT and one.name not in words.CHANNEL
    ]
    if np.ptp(days) > 0:  # A receipt lives for one day.
        named = [one for one in named if one.pairs(days - days.min()) > 1.05 * one.count]
    if len(obvious := [one for one in named if one.name in words.ENTITY]) == 1 and (shared or obvious[0].count > 1):
        return obvious[0].name

    if not obvious and len(places := [one for one in named if words.PLACE.is_all_of(one.name)]) == 1:
        return places[0].name

    def describes(coarse: _Candidate, fine: _Candidate) -> bool:
        rank = (coarse.count, coarse.preference, fine.name) < (fine.count, fine.preference, coarse.name)
        return rank and fine.pairs(coarse.codes) == fine.count

    finest = [one for one in named if not any(describes(one, other) for other in named)]
    if len(finest) == 1 and (finest[0].hinted or times.dtype == pl.Datetime):
        finer = [
            one for one in several if one not in named and one.count > finest[0].count and describes(finest[0], one)
        ]
        if finest[0].hinted or not [one for one in finer if one.pairs(days - days.min()) > 1.05 * one.count]:
            return finest[0].name
        named = several
    if not shared and len(finest) <= 1:
        return next((one.name for one in candidates if one.count == 1 and one.name in words.ENTITY), None)
    if times.dtype == pl.Datetime and np.ptp(days) == 0 and times.n_unique() * 2 < len(times):
        raise InputError(
            f"too short a history: its {counted(len(times), 'row')} run only from {times.min()!s} to {times.max()!s}; "
            "give some weeks of data, and name the entity's column with --id"
        )
    if not (choices := named or several):
        return None
    raise InputError(
        f"which column is the entity: {listed((one.name for one in choices), 8)}? Name it with --id (or "
        "several, with commas)"
    )


def middle_rows(when: np.ndarray, known: int) -> np.ndarray:
    """The rows of a stretch of times: a sample that row order cannot change."""
    if len(when) <= 2 * _SAMPLE_ROWS:
        return np.flatnonzero(when < known)
    length = max(_SAMPLE_TIMES, known * _SAMPLE_ROWS // len(when))
    first = max(0, (known - length) // 2)
    chosen = np.zeros(known + 1, bool)
    chosen[first : min(known, first + length)] = True
    return np.flatnonzero(chosen[when])


def _candidate(column: pl.Series) -> _Candidate | None:
    name, probe = column.name, spread(column, 200)
    hinted = name in words.ENTITY or name in words.CODE
    if column.count() < max(1, len(column) / 2) or (name in words.LABEL and not hinted) or is_bookkeeping(column):
        return None
    if is_text(column):
        textual = not _holds_numbers(probe)
        if textual and not hinted and _holds_times(probe):
            return None
    elif column.dtype.is_numeric():
        textual = False
    else:
        return None
    if not textual:
        whole = share(as_text(probe).str.strip_chars().str.contains(r"^\d+(?:\.0)?$")) >= 0.7
        if words.is_measure(name) or not (whole or words.ENTITY.is_all_of(name) or name in words.CODE):
            return None
    values, codes = distinct(column)
    if is_text(values):
        values, merged = distinct(as_text(values).str.strip_chars().str.to_lowercase())
        codes = merged[codes]
    return _Candidate(name, codes, values.count(), textual)


def _holds_numbers(probe: pl.Series) -> bool:
    try:
        padded = probe.cast(pl.String).str.contains(r"^0\d+$").any()
        return not padded and read_numbers(probe, ".", least=0.8) is not None
    except InputError:
        return True


def _holds_times(probe: pl.Series) -> bool:
    try:
        return read_clock(probe) is not None or read_times(probe, FileOptions(), numeric=False) is not None
    except InputError:
        return True
