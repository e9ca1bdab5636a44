"""Numbers as people write them: either decimal mark, thousands marks, currencies, units, accountants' minus signs."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import distinct, share, spread
from oddfleet.data.cells.text import NO_VALUE, is_text, nulled
from oddfleet.data.notes import Note, listed, noted, quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

PLAIN_WHOLE = r"^(?:0|-?[1-9][0-9]{0,14})$"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|(?:EUR|USD|GBP|CHF|RUB|CNY|RMB|JPY|INR|BRL|PLN|SEK|NOK|DKK|CZK|CAD|AUD|Fr|kr|Rs)\.?)"
_UNIT = rf"{_CURRENCY}|%|[kKMG]?Wh?|kwh|kg|m3|°[CF]?|元|円|zł|руб\.?|р\.| \p{{L}}[\p{{L}}\d/·*.]{{0,7}}"
_CELL = (
    rf"^(?<open>\()?(?<sign>[-+])? ?(?<before>{_CURRENCY}|(?<letters>\p{{L}}{{1,3}}[./]{{0,2}}))? ?(?<inner>[-(])?"
    r"(?<digits>[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)(?:[eE](?<power>[-+]?[0-9]{1,3}))?"
    rf"(?<minus>-)?\)? ??(?<after>{_UNIT})?(?<last>-)?\)?$"
)
# Thousands come in threes, or in India's twos and a three.
_WITH_POINT = r"^(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?$"
_WITH_COMMA = r"^(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?$"
# Accountants' zero: a currency sign and a dash.
_NOUGHT = r"^(\p{Sc}) *-$|^- *(\p{Sc})$"
_NO_CENTS = r"(\d[.,])--?( ?\p{Sc})?$"
# These change a number's size or sign, so a cell that has one is not in the unit of a cell that has none.
_SCALING = r"(?i)^(?:k|m|mn|mio|mil|bn|tsd|тыс|млн|cr|dr|s|h)\.?$"
_PLACEHOLDERS = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -9999.99, -99_999.0, -999_999.0)
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


@dataclass(frozen=True)
class Numbers:
    values: pl.Series
    notes: tuple[Note, ...] = ()
    mark: str | None = None
    """The decimal mark, if some cell depended on it."""


def parse_numbers(column: pl.Series, options: FileOptions | None = None) -> pl.Series | None:
    """The whole column as numbers, or None if it does not hold numbers."""
    found = read_numbers(column, options.decimal if options else None)
    return found.values if found else None


def read_numbers(
    column: pl.Series, decimal: str | None, hint: str | None = "usual", least: float = 0.9
) -> Numbers | None:
    """Read a column if at least the share `least` of its cells are numbers.

    Only cells such as 1,234 depend on the decimal mark. It is `decimal`, else what the column's other cells show, else
    the table's `hint`: a mark that other columns show ("." or ","), "usual" where a point is the custom, or None.
    """
    if column.dtype.is_numeric():
        return Numbers(column.cast(pl.Float64) if column.dtype.is_decimal() else column)
    if not is_text(column):
        return None
    column = column.cast(pl.String)
    probe = spread(column, 60)
    if probe.cast(pl.Float64, strict=False).has_nulls():
        if not probe.str.contains(r"\d").any() and not probe.str.contains(NO_VALUE).all():
            return None
        cells = _split(probe).filter(~pl.col("missing"))
        if len(cells) and share(cells["valid"]) < least / 2:
            return None
    elif (plain := _plain(column, probe, decimal)) is not None:
        return Numbers(plain)
    return _read_written(column, decimal, hint, least)


def holds_numbers(column: pl.Series) -> bool:
    """Mostly, whichever their decimal mark and unit."""
    try:
        return read_numbers(spread(column, 500), ".", least=0.5) is not None
    except InputError:
        return True


def decimal_hint(columns: Iterable[pl.Series], separator: str | None) -> str | None:
    """What a table as a whole says about its decimal mark."""
    probes = [spread(column, 200) for column in islice((one for one in columns if one.dtype == pl.String), 200)]
    text = pl.concat([pl.Series(dtype=pl.String), *(probe.alias("") for probe in probes)])
    text = text.filter(text.str.contains(r"\d[.,]\d"))
    if not text.cast(pl.Float64, strict=False).has_nulls():
        shown = ["."] if shows_point(text) else []
    else:
        shown = _marks_shown(_split(text))
    if len(shown) == 1:
        return shown[0]
    return "usual" if separator in (",", None) else None


def without_placeholders(column: pl.Series, notes: list[Note], refunds: bool = False) -> pl.Series:
    """Loggers write -9999 where they have no reading. It stays only as one among many true readings of its size.

    Where there may be `refunds`, it also stays if some sale is as large.
    """
    if not column.dtype.is_numeric() or not column.count() or column.min() > -999:  # type: ignore[operator]
        return column
    low = column.filter(column < -499).cast(pl.Float64).round(2)
    for placeholder in _PLACEHOLDERS:
        count = int((low == placeholder).sum())
        near = int((low.is_between(2 * placeholder, placeholder / 2) & ~low.is_in(_PLACEHOLDERS)).sum())
        piled = count > near or count >= 5 + 10 * near / -placeholder
        if piled and not (refunds and (column >= -placeholder).any()):
            wording = "Took {count:#cell} of {column:quoted} as absent: {value:g}, which stands for no reading."
            notes.append(noted("placeholders", wording, count=count, column=column.name, value=placeholder))
            column = nulled(column, column.cast(pl.Float64).round(2) == placeholder)
    return column


def _plain(column: pl.Series, probe: pl.Series, decimal: str | None) -> pl.Series | None:
    """The quick way, for numbers as programs write them."""
    if not probe.cast(pl.Int64, strict=False).has_nulls():
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == column.null_count():
            return whole
    if decimal == "." or (decimal is None and shows_point(probe)):
        numbers = column.cast(pl.Float64, strict=False)
        if numbers.null_count() == column.null_count() and numbers.is_finite().all():
            return numbers
    return None


def shows_point(text: pl.Series) -> bool:
    return bool(with_decimal_point(text).any())


def with_decimal_point(text: pl.Series) -> pl.Series:
    """Which plain numbers have a point that cannot be a thousands mark?"""
    return text.str.contains(".", literal=True) & ~text.str.contains(_EITHER)


def _split(text: pl.Series) -> pl.DataFrame:
    cleaned = pl.col("text").str.normalize("NFKC").str.replace_many(["−", "–", "’", "\0"], ["-", "-", "'", ""])
    cleaned = cleaned.str.strip_chars().str.replace(r"""^'|^="(.*)"$""", "${1}")
    digits = pl.col("digits")
    # Any letters may be a currency before an amount such as R 12.50; elsewhere they make a code such as R12.
    priced = digits.str.contains(r"[.,]").any() & (text.name == "value" or words.is_measure(text.name))
    return (
        text.to_frame("text")
        .with_columns(cleaned=cleaned.str.replace(_NOUGHT, "${1}0${2}").str.replace(_NO_CENTS, "${1}00${2}"))
        .with_columns(pl.col("cleaned").str.extract_groups(_CELL).struct.unnest())
        .with_columns(digits=pl.when(pl.col("letters").is_null() | priced).then(digits))
        .with_columns(
            missing=pl.col("cleaned").str.contains(NO_VALUE).fill_null(True),
            point=digits.str.contains(_WITH_POINT).fill_null(False),
            comma=digits.str.contains(_WITH_COMMA).fill_null(False),
            either=digits.str.contains(_EITHER).fill_null(False),
            unit=pl.coalesce("before", "after").str.strip_chars(),
        )
        .with_columns(valid=pl.col("point") | pl.col("comma"))
    )


def _marks_shown(cells: pl.DataFrame) -> list[str]:
    point, comma = (cells["point"] & ~cells["comma"]).sum(), (cells["comma"] & ~cells["point"]).sum()
    return [mark for mark, own, other in ((".", point, comma), (",", comma, point)) if own > other / 20]


def _read_written(column: pl.Series, decimal: str | None, hint: str | None, least: float) -> Numbers | None:
    texts, codes = distinct(column)
    cells = _split(texts)
    valid, missing = cells["valid"].gather(codes), cells["missing"].gather(codes)
    if not valid.any() or share(valid.filter(~missing)) < least:
        return None
    units = cells.filter("valid")["unit"].drop_nulls().unique().sort()
    bare = cells.filter(pl.col("valid") & pl.col("unit").is_null() & pl.col("digits").str.contains("[1-9]"))
    if len(bare) and units.str.contains(_SCALING).any():
        units = units.append(pl.Series(["none"]))
    if units.str.to_lowercase().n_unique() > 1:
        if least >= 0.9:
            return None
        raise InputError(f"column {quoted(column.name)} mixes the units {listed(units)}; convert it to one unit")
    mark = decimal or _settle_mark(cells, hint, column.name)
    values = _values(cells, mark).gather(codes).alias(column.name)

    notes, name = [], column.name
    rewritten = cells.filter(
        pl.col("valid") & pl.col("text").str.strip_chars().cast(pl.Float64, strict=False).is_null()
    )
    rewritten = rewritten if len(rewritten) or mark == "." else cells.filter("either")
    if len(rewritten):
        wording = "Read {count:#cell} of {column:quoted} as numbers: {text:quoted} is {value}."
        text, value = rewritten["text"][-1], _values(rewritten.tail(1), mark)[0]
        notes.append(noted("numbers", wording, count=int(valid.sum()), column=name, text=text, value=value))
    if len(lost := column.filter(~valid).drop_nulls()):
        wording = "Took {count:#cell} of {column:quoted} as absent: not numbers, such as {text:quoted}."
        notes.append(noted("not numbers", wording, count=len(lost), column=name, text=lost.max()))
    return Numbers(values, tuple(notes), mark if cells["either"].any() else None)


def _settle_mark(cells: pl.DataFrame, hint: str | None, name: str) -> str:
    either = cells.filter("either")["digits"]
    shown = _marks_shown(cells)
    if len(shown) == 1 or either.is_empty():
        return shown[0] if shown else "."
    if not shown:
        written = "." if either.str.contains(".", literal=True).all() else ","
        bare = cells["digits"].cast(pl.Int64, strict=False).drop_nulls()
        # 987 beside many such as 1,234: decimals would show as 987,000, or here and there as 1,23.
        if len(either) >= 10 and len(bare) and 100 <= bare.max() < 1000:  # type: ignore[operator]
            return "," if written == "." else "."
        if hint in (".", ","):
            return hint
        # Only fuel is priced in thousandths.
        if cells["unit"].str.contains(r"\p{Sc}").any() and either.str.contains(r"^\d\d").any():
            return "," if written == "." else "."
        if hint == "usual" and written == ".":
            return "."
    raise InputError(
        f"column {quoted(name)} has numbers such as {quoted(either[0])}, whose mark may be for decimals or "
        "thousands; give the decimal mark with --decimal . or --decimal ,"
    )


def _values(cells: pl.DataFrame, mark: str) -> pl.Series:
    digits = pl.col("digits")
    by_comma = pl.col("comma") & (~pl.col("point") | pl.lit(mark == ","))
    bare = (
        pl.when(by_comma)
        .then(digits.str.replace_all(r"[.' ]", "").str.replace(",", ".", literal=True))
        .when("point")
        .then(digits.str.replace_all(r"[,' ]", ""))
    )
    # A percentage moves the exponent, so that 12.3% is the very number that 0.123 is.
    power = pl.col("power").cast(pl.Int32).fill_null(0) - 2 * pl.col("unit").eq_missing("%").cast(pl.Int32)
    negative = pl.any_horizontal(pl.col("open", "inner", "minus", "last").is_not_null()) | pl.col("sign").eq_missing(
        "-"
    )
    size = pl.format("{}e{}", bare, power).cast(pl.Float64, strict=False)
    values = cells.select(pl.when(negative).then(-size).otherwise(size)).to_series()
    values = nulled(values, values.is_infinite())
    whole = cells.select(((power == 0) & ~bare.str.contains(".", literal=True)).all()).item()
    return values.cast(pl.Int64) if whole and (values.abs() < 2**53).all() else values
