"""Headers that are times: dates, times of day, or numbered steps."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.dates import month_number, possible_dates
from oddfleet.data.cells.times import DAY_TICKS, Times, read_clock, read_times
from oddfleet.data.files.header import UNNAMED
from oddfleet.data.layout.steps import even_gap
from oddfleet.data.notes import listed
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_DATE = r"\d{1,4}[-/._]\d\d?[-/._]\d{1,4}|(?:19|20)\d\d-?[01]\d(?:[0-3]\d)?"
_LEAST_NUMBERED = 5


@dataclass(frozen=True)
class DatedHeader:
    columns: list[str]
    times: Times
    channels: list[str]
    """What stands beside each date, as in `revenue 2024-01-31`."""


def dated_header(columns: Sequence[str], options: FileOptions, least: int = 2) -> DatedHeader | None:
    names, texts, channels = [], [], []
    for name in columns:
        if not re.search(r"\d\d", name) or UNNAMED.fullmatch(name):
            continue
        text, channel = re.sub(r" \(\d+\)$|(?<=[-/]\d\d)\.\d$|(?<=/\d{4})\.\d$", "", name.strip()), ""
        if not possible_dates(text) and (found := re.fullmatch(rf"(\D+?)[ _]*({_DATE})|({_DATE})[ _]+(\D+)", text)):
            text, channel = found[2] or found[3], found[1] or found[4]
        names.append(name)
        texts.append(text)
        channels.append(channel)
    if len(names) < least:
        return None
    header = pl.Series("header", texts)
    years = header.cast(pl.Int32, strict=False)
    if len(years) < 100 and years.count() == len(years) >= 3 and years.is_between(1950, 2100).all():
        header += "-01-01"
    times = read_times(header, options, 0.6)
    if times is None or times.values.count() < least:
        return None
    # Meter numbers can be the size of serial or epoch times.
    if times.form != "written" and times.values.count() > 1 and even_gap(times.values, 0.6) < 60e6:
        return None
    kept = times.values.is_not_null()
    if mistyped := [
        name for name, text, ok in zip(names, texts, kept, strict=True) if not ok and re.fullmatch(_DATE, text)
    ]:
        raise InputError(f"the header has {listed(mistyped)} among its dates, which is no date; mend it")
    return DatedHeader(
        pl.Series(names).filter(kept).to_list(),
        Times(times.values.filter(kept), times.notes[:1], times.order, form=times.form),
        pl.Series(channels).filter(kept).to_list(),
    )


def are_times_of_day(slots: Mapping[str, int]) -> bool:
    """Unlike M1, M2 and so on, which may be meters or sensors."""
    first = next(iter(slots), "")
    return ":" in first or (len(slots) >= 24 and words.SLOT.is_all_of(re.sub(r"\d", " ", first)))


def clock_header(columns: Sequence[str]) -> dict[str, int]:
    """Columns named after times of day, each with the start of its interval."""
    names = [name for name in columns if re.search(r"\d:\d\d", name)]
    clock = read_clock(pl.Series(names, dtype=pl.String)) if len(names) >= 4 else None
    if clock is None or clock.has_nulls():
        return {}
    ticks = clock.to_numpy().copy()
    if ticks[-1] == 0 and ticks[0] < ticks[1]:
        ticks[-1] = DAY_TICKS
    if ticks.max() == DAY_TICKS:  # 00:30 ... 24:00 name the ends of the intervals.
        ticks -= ticks.min()
    return dict(zip(names, ticks.tolist(), strict=True))


def numbered_header(columns: Sequence[str]) -> dict[str, int]:
    """The longest run of columns such as d0, d1, d2 or Jan, Feb, Mar, each with its number, in order."""
    runs: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for name in columns:
        if found := re.fullmatch(r"(\D*)(\d{1,9})(\D*)", name):
            runs[found[1].lower(), found[3].lower()][name] = int(found[2])
        elif month := month_number(name):
            runs["", "month"][name] = month
    run = max(runs.values(), key=len, default={})
    numbers = set(run.values())
    if len(run) < _LEAST_NUMBERED or len(numbers) < len(run) or max(numbers) - min(numbers) >= 1.2 * len(run):
        return {}
    if run is runs.get(("", "month")):  # A financial year starts with any month.
        return {name: number for number, name in enumerate(run, 1)}
    return dict(sorted(run.items(), key=lambda item: item[1]))
