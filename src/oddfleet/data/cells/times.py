"""A whole column as times on the local wall clock."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddfleet.data.cells.dates import ORDERS, check_one_order, possible_dates, read_dates
from oddfleet.data.cells.distinct import distinct, share, spread
from oddfleet.data.cells.text import NO_VALUE, as_text, is_text, nulled
from oddfleet.data.notes import Note, first_line, noted, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

MOMENT = pl.Datetime("us")
DAY_TICKS = 86_400_000_000

_CLOCK = (
    r"(?<hour>[01]?\d|2[0-4])(?:{mark}(?<minute>[0-5]\d)(?:{mark}(?<second>[0-5]\d(?:[.,]\d+)?))?)"
    r"\s*(?:(?<half>[ap])\.? ?m\.?)?"
)
_ZONE = r"\s*(?<zone>z|utc|gmt|[cew]es?t|[ecmp][sd]t|bst|msk)?\s*(?:(?<sign>[-+])(?<ahead>\d\d?):?(?<extra>\d\d)?)?"
_WRITTEN = rf"^(?<date>.*?\d.*?)(?:[\st_,]+{_CLOCK.format(mark='[-:.h]')}{_ZONE})?$"
# Spreadsheets hold a bare time of day as a moment of their day zero.
_CLOCK_ALONE = rf"^(?:1899-12-3[01] |(?<next>1900-01-01 ))?{_CLOCK.format(mark=':')}(?:\s*[-–]\s*\d\d?:\d\d)?$"
_RESPELLED = {
    r"^(\d{8})[t ](\d\d)(\d\d)(\d\d)": "$1 $2:$3:$4",
    r"^(\d\d[a-z]{3}\d{2,4}):": "$1 ",
    r"(?:上午|午前|오전) ?(\S+)$": "$1 am",
    r"(?:下午|午後|오후) ?(\S+)$": "$1 pm",
    r" \([a-z ]{5,}\)$": "",  # The zone's name.
    # An interval goes by its start.
    r"^(.*?\d:\d\d(?: ?[ap]m)?) (?:[-–]|to) \d.*|^(.{8,}) (?:[-–]|to) \d+[-./]\d+[-./]\d+$": "${1}${2}",
}
_ISO = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S", 23: "%Y-%m-%d %H:%M:%S%.f"}
_PACKED = {6: "01000000", 8: "000000", 10: "0000", 12: "00", 14: ""}
_SERIAL_OF_1970 = 25_569


@dataclass(frozen=True)
class Times:
    values: pl.Series
    """Date or naive Datetime("us"); Int64 for numbered steps."""
    notes: tuple[Note, ...] = ()
    order: str | None = None
    offsets: pl.Series | None = None
    """Minutes ahead of UTC, which tell apart the two hours that share a name when clocks go back."""
    form: str = "written"


def parse_times(column: pl.Series, options: FileOptions | None = None) -> pl.Series | None:
    """The whole column as Date or naive Datetime("us"), or None if it does not hold times.

    Numbers are read as yyyymmdd, spreadsheet serials or epoch times where their size fits.
    """
    found = read_times(column, options or FileOptions())
    return found.values if found else None


def read_times(column: pl.Series, options: FileOptions, least: float = 0.9, numeric: bool = True) -> Times | None:
    """Read a column if at least the share `least` of its cells are times."""
    if column.dtype == pl.Date:
        return Times(column)
    if column.dtype == pl.Datetime:
        return _on_wall_clock(column, options.timezone)
    if options.date_format == "steps" or not (is_text(column) or (numeric and column.dtype.is_numeric())):
        return None
    column = column.cast(pl.String) if is_text(column) else column
    probe = as_text(spread(column, 40)).str.strip_chars()
    probe = probe.filter(~probe.str.contains(NO_VALUE))
    if probe.is_empty():
        return None
    if options.date_format and "%" in options.date_format and _by_pattern(probe, options):
        reader = _by_pattern
    elif share(probe.str.contains(r"^\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?$")) > 0.5:
        if not numeric or _from_numbers(probe, options) is None:
            return None
        reader = (
            _from_text
            if any(possible_dates(text) for text in probe if "/" in text or text.count(".") == 2)
            else _from_numbers
        )
    elif (quick := _from_iso(column, probe[0])) is not None:
        return Times(quick)
    elif np.mean([bool(possible_dates(text or "")) for text in _parts(probe, _WRITTEN)["date"]]) >= least / 2:
        reader = _from_text
    else:
        return None
    texts, codes = distinct(column)
    found = reader(as_text(texts), options)
    if found and found.order in ("dmy", "mdy") and not options.date_order:
        days = (
            pl.DataFrame({"day": found.values.cast(pl.Date), "rows": np.bincount(codes)})
            .drop_nulls()
            .group_by("day")
            .sum()
        )
        check_one_order(days["day"].to_list(), days["rows"].to_list(), column.name)
    return _for_rows(found, column, as_text(texts), codes, least) if found else None


def read_clock(column: pl.Series) -> pl.Series | None:
    """Times of day as microseconds from midnight, where 24:00 is the next one; None for any other column."""
    if column.dtype == pl.Time:
        return column.to_physical() // 1000
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds()
    if not is_text(column) or not spread(column, 40).cast(pl.String).str.contains(":", literal=True).any():
        return None
    if share(_parts(spread(column, 40).cast(pl.String), _CLOCK_ALONE)["hour"].is_null()) > 0.2:
        return None
    texts, codes = distinct(column.cast(pl.String))
    ticks = _parts(texts, _CLOCK_ALONE).select(_clock_ticks() + pl.col("next").is_not_null() * DAY_TICKS)
    return ticks.to_series().gather(codes).alias(column.name)


def to_ticks(times: pl.Series) -> np.ndarray:
    """Times as microseconds since 1970, and numbered steps as they are."""
    return (times if times.dtype.is_integer() else times.cast(MOMENT)).to_physical().cast(pl.Int64).to_numpy()


def _for_rows(found: Times, column: pl.Series, texts: pl.Series, codes: np.ndarray, least: float) -> Times | None:
    values = found.values
    if values.dtype == pl.Datetime and (values.to_physical() % DAY_TICKS == 0).all():
        values = values.cast(pl.Date)
    rows = values.gather(codes).alias(column.name)
    lost = column.filter((values.is_null() & ~texts.str.strip_chars().str.contains(NO_VALUE)).gather(codes))
    if not rows.count() or rows.count() < least * (rows.count() + len(lost)):
        return None
    last, name = values.arg_max() or 0, column.name
    how = f", {ORDERS[found.order]}" if found.order else ""
    wording = "Read {count:#cell} of {column:quoted} as times{how}: {text:quoted} is {value}."
    notes = [
        noted("times", wording, count=rows.count(), column=name, how=how, text=texts[last], value=str(values[last]))
    ]
    if len(lost):
        wording = "Took {count:#cell} of {column:quoted} as absent: not times, such as {text:quoted}."
        notes.append(noted("not times", wording, count=len(lost), column=name, text=lost.max()))
    offsets = None if found.offsets is None else found.offsets.gather(codes)
    return Times(rows, (*notes, *found.notes), found.order, offsets, found.form)


def _from_iso(column: pl.Series, example: str) -> pl.Series | None:
    """The quick way, for times as programs write them."""
    pattern = _ISO.get(23 if len(example) > 20 else len(example))
    if pattern is None or example[4] != "-" or not example[:4].isdigit():
        return None
    pattern = pattern.replace(" ", "T") if "T" in example else pattern
    times = column.str.strptime(pl.Date if len(example) == 10 else MOMENT, pattern, strict=False)
    return times if times.null_count() == column.null_count() and times.dt.year().min() >= 1000 else None  # type: ignore[operator]


def _parts(texts: pl.Series, pattern: str) -> pl.DataFrame:
    cleaned = texts.str.normalize("NFKC").str.to_lowercase().str.strip_chars().str.strip_prefix("'")
    for spelling, usual in _RESPELLED.items():
        cleaned = cleaned.str.replace(spelling, usual)
    return cleaned.str.extract_groups(pattern).struct.unnest()


def _clock_ticks() -> pl.Expr:
    hour = pl.col("hour").cast(pl.Int64, strict=False)
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    seconds = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    return (hour * 60 + pl.col("minute").cast(pl.Int64, strict=False)) * 60_000_000 + (seconds * 1e6).round().cast(
        pl.Int64
    )


def _from_text(texts: pl.Series, options: FileOptions) -> Times:
    parts = _parts(texts, _WRITTEN)
    written, codes = distinct(parts["date"].fill_null(""))
    days, order, notes = read_dates(written.to_list(), options.date_order, texts.name)
    midnights = pl.Series(days, dtype=pl.Date).gather(codes).cast(MOMENT).to_physical()
    ahead = pl.col("ahead").cast(pl.Int32) * 60 + pl.col("extra").cast(pl.Int32).fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-ahead).when(pl.col("sign") == "+").then(ahead)
    clock, offsets = parts.select(
        clock=_clock_ticks().fill_null(0), offset=offset.when(pl.col("zone").is_in(["z", "utc", "gmt"])).then(0)
    )
    wall = (midnights + clock).cast(MOMENT).alias(texts.name)
    serial = texts.str.strip_chars().str.contains(r"^[3-5]\d{4}(?:[.,]\d+)?$")  # Cells that lost their format.
    if serial.any() and (numbered := _from_numbers(nulled(texts, ~serial), options)):
        wall = wall.fill_null(numbered.values)
    if offsets.count() == 0:
        return Times(wall, notes, order)
    if options.timezone is None:
        return Times(wall, (*notes, _zone_note(texts.name, bool((offsets == 0).all()))), order, offsets)
    moved = _from_utc((wall.to_physical() - offsets.cast(pl.Int64) * 60_000_000), options)
    return replace(moved, values=moved.values.zip_with(offsets.is_not_null(), wall), order=order)


def _by_pattern(texts: pl.Series, options: FileOptions) -> Times | None:
    try:
        times = texts.str.strip_chars().str.to_datetime(options.date_format, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"--date-format {quoted(options.date_format)} is no pattern: {first_line(error)}") from error
    return _on_wall_clock(times, options.timezone) if times.count() else None


def _from_numbers(texts: pl.Series, options: FileOptions) -> Times | None:
    numbers = texts.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    numbers = nulled(numbers, ~numbers.is_finite())
    if not numbers.count():
        return None
    usual = float(numbers.quantile(0.5, "lower") or 0)
    digits = len(str(int(usual)))
    if (
        options.date_format not in ("excel", "epoch")
        and digits in _PACKED
        and 1950 <= usual / 10 ** (digits - 4) < 2100
    ):
        packed = as_text(numbers) + _PACKED[digits]
        times = nulled(packed, packed.str.len_bytes() != 14).str.to_datetime(
            "%Y%m%d%H%M%S", time_unit="us", strict=False
        )
        if times.count() >= 0.9 * numbers.count():
            return Times(times, form="packed")
    if options.date_format == "excel" or (options.date_format != "epoch" and 25_569 <= usual < 73_051):
        days = nulled(numbers, ~numbers.is_between(61, 2_958_465)) - _SERIAL_OF_1970
        return Times(((days * 86_400).round().cast(pl.Int64) * 1_000_000).cast(MOMENT), form="serial")
    for per_second in (1, 10**3, 10**6, 10**9):
        if (0 if options.date_format == "epoch" else 3e8) <= usual / per_second < 4.2e9:
            ticks = nulled(numbers, ~(numbers / per_second).is_between(0, 2.5e11)) * (1e6 / per_second)
            return replace(_from_utc(ticks.round().cast(pl.Int64), options), form="epoch")
    return None


def _from_utc(ticks: pl.Series, options: FileOptions) -> Times:
    return _on_wall_clock(ticks.cast(MOMENT).dt.replace_time_zone("UTC"), options.timezone)


def _on_wall_clock(moments: pl.Series, zone: str | None) -> Times:
    moments = moments.dt.cast_time_unit("us")
    own = getattr(moments.dtype, "time_zone", None)
    if own is None:
        return Times(moments)
    try:
        wall = moments.dt.convert_time_zone(zone or own).dt.replace_time_zone(None)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"--timezone {quoted(zone)} is unknown; use a name such as Europe/Zurich") from error
    offsets = ((wall.to_physical() - moments.to_physical()) // 60_000_000).cast(pl.Int32)
    return Times(wall, (_zone_note(moments.name, (zone or own) == "UTC"),), offsets=offsets)


def _zone_note(name: str, universal: bool) -> Note:
    if universal:
        return noted(
            "zone", "The times of {column:quoted} are in UTC; --timezone puts them on a local clock.", column=name
        )
    return noted("zone", "The times of {column:quoted} are on the local clock, without their offsets.", column=name)
