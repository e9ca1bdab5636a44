"""Which columns are channels, which are attributes, and which are neither."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.columns import is_bookkeeping
from oddfleet.data.cells.distinct import spread
from oddfleet.data.cells.numbers import holds_numbers
from oddfleet.data.cells.text import as_text, is_text, tidied
from oddfleet.data.files.header import UNNAMED
from oddfleet.data.layout.rows import KeyedRows, own_columns
from oddfleet.data.layout.settled import ENTITY, TIME, Shape
from oddfleet.data.notes import Note, listed, noted, quoted
from oddfleet.data.options import ReadOptions
from oddfleet.errors import InputError

_LABEL, _CODE, _SHARED, _SWITCH = (
    "labels, not readings",
    "codes, not readings",
    "the same for every entity",
    "only 0 or 1",
)


@dataclass(frozen=True)
class ColumnUses:
    channels: tuple[str, ...]
    attributes: tuple[str, ...]
    notes: tuple[Note, ...]
    context: tuple[str, ...]
    """Those of the channels that only explain the others."""


def find_column_uses(
    rows: KeyedRows,
    sample: pl.DataFrame,
    shape: Shape,
    options: ReadOptions,
    taken: set[str],
    group: str | None,
    context: Sequence[str] = (),
) -> ColumnUses:
    """`sample` holds whole entities. `taken` are columns that have a role already; if any, they give the channels."""
    columns = own_columns(rows.frame)
    if options.values and shape.form != "long" and len(columns) == 1 and len(words.split_names(options.values)) == 1:
        given: tuple[str, ...] = tuple(columns)  # A wide table has one channel, and --values names it.
    elif shape.channel and (
        asked := [name for name in own_columns(rows.beside) if name in words.split_names(options.values)]
    ):
        # --values names the columns of numbers, of which each register has its own.
        given = tuple(name for one in asked for name in columns if name.endswith(f" {one}")) or tuple(columns)
        given = _in_order_of_registers(sample, given)
    else:
        given = words.find_columns(columns, options.values, "--values")
    left_out: dict[str, list[str]] = defaultdict(list)
    attributes, channels = [], [name for name in given if name not in context]
    columns = list(_in_order_of_registers(sample, columns)) if shape.channel else columns
    for name in dict.fromkeys([*own_columns(rows.beside), *columns]):
        if name in given or name in taken or name == group or name in context:
            continue
        beside = name in rows.beside and not (name in columns and shape.form != "long")
        column = (rows.beside if beside else rows.frame)[name]
        if beside and (not column.count() or (column.dtype.is_float() and column.is_nan().all())):
            left_out["empty"].append(name)
        elif beside and _is_label(column):
            left_out[_LABEL].append(name)
        elif beside and shape.form != "long" and (name in words.TOTAL or UNNAMED.fullmatch(name)):
            left_out["totals or row numbers"].append(name)
        elif beside and (name not in sample or _is_static(sample, name)) and _is_static(rows.beside, name):
            attributes.append(name)
        elif given or taken or name not in columns:
            left_out["not asked for" if given else "not readings"].append(name)
        elif beside and (fault := _why_no_channel(sample, column)):
            left_out[fault].append(name)
        else:
            channels.append(name)
    for weak in (_SWITCH, _SHARED):  # Better than nothing.
        if not channels and not taken:
            channels = left_out.pop(weak, [])
    if not channels and not taken:
        channels = [
            name
            for name in attributes
            if name in columns and holds_numbers(rows.frame[name]) and name not in words.CODE
        ][:1]
        attributes = [name for name in attributes if name not in channels]
    if not channels and not taken:
        raise InputError(
            "no readings: no column beside the id and the time holds numbers "
            f"({listed(columns) or 'there is none'}); name one with --values"
        )
    if options.finds_context and not taken:
        # Whole numbers that all share, such as the weekday's, only repeat the calendar.
        context = [name for name in left_out[_SHARED] if words.is_average(name) or rows.frame[name].dtype.is_float()]
        left_out[_SHARED] = [name for name in left_out[_SHARED] if name not in context]
    notes = [
        noted("unused", "Left out {column:listed}: {why}.", column=sorted(names), why=why)
        for why, names in sorted(left_out.items())
        if names
    ]
    if attributes:
        wording = "Kept {column:listed} as attributes: the same in all rows of an entity."
        notes.append(noted("attributes", wording, column=sorted(attributes)))
    return ColumnUses((*channels, *context), tuple(sorted(attributes)), tuple(notes), tuple(context))


def find_additive(
    raw: pl.DataFrame, typed: pl.DataFrame, channels: tuple[str, ...], options: ReadOptions, unit: str
) -> dict[str, bool]:
    """For each channel, main one first: does it add up over time? `unit` is what the file says they are measured in."""
    sums, means = (
        words.find_columns(channels, names, flag) for names, flag in ((options.sum, "--sum"), (options.mean, "--mean"))
    )
    if both := set(sums) & set(means):
        raise InputError(f"{quoted(min(both))} is in both --sum and --mean; choose one")

    def averages(name: str) -> bool:
        if words.POWER.is_all_of(name) and "gas" in map(words.folded, channels) and not unit:  # Electricity, that is.
            return False
        if words.is_average(f"{name} {unit}"):
            return True
        if is_text(raw[name]) and spread(raw[name], 20).cast(pl.String).str.contains("[%°]").any():
            return True
        fraction = typed[name].dtype.is_float() and typed[name].is_between(0, 1).all() and (typed[name] % 1 != 0).any()
        return fraction and len(channels) > 1 and name not in words.AMOUNT

    additive = {name: name in sums or (name not in means and not averages(name)) for name in channels}
    if options.values:
        return additive

    def weight(name: str) -> tuple[bool, ...]:
        return (
            not additive[name],
            words.is_returned(name),
            not words.is_amount(name),
            name in words.COUNT or name in words.ASIDE,
        )

    def size(name: str) -> float:
        return float(typed[name].cast(pl.Float64).abs().quantile(0.75) or 0) * (-1 if additive[name] else 1)

    # The others go by kind and size, so that neither the columns' order nor their language can change a ranking.
    main = min(channels, key=weight)
    others = sorted(set(channels) - {main}, key=lambda name: (not additive[name], size(name), name))
    return {name: additive[name] for name in (main, *others)}


def stated_unit(rows: KeyedRows, shape: Shape) -> str:
    """The one unit that a column of units gives, or else the name of the numbers that the registers share."""
    texts = [column for column in rows.beside.select(own_columns(rows.beside)[:100]) if is_text(column)]
    for column in (column for column in texts if column.name in words.REGISTER):
        if len(cells := spread(column, 200).unique()) == 1 and words.POWER_UNIT.is_all_of(cells[0]):
            return str(cells[0])
    shared = [name for name in own_columns(rows.beside) if words.is_measure(name) or words.is_average(name)]
    return shared[0] if shape.channel and shape.form == "long" and len(shared) == 1 else ""


def _in_order_of_registers(sample: pl.DataFrame, names: Sequence[str]) -> tuple[str, ...]:
    """What is used comes before what is returned, and then what more rows have."""
    return tuple(
        sorted(
            names, key=lambda name: (words.is_returned(name), -sample[name].count(), -(sample[name].sum() or 0), name)
        )
    )


def _is_label(column: pl.Series) -> bool:
    return (
        column.name in words.LABEL
        and column.name not in words.COUNT
        and column.n_unique() <= 5
        and ("class" not in words.folded(column.name) or column.drop_nulls().n_unique() <= 2 and holds_numbers(column))
    )


def _is_static(frame: pl.DataFrame, name: str) -> bool:
    pairs = frame.select(ENTITY, name).drop_nulls().unique()
    if is_text(pairs[name]) and pairs[ENTITY].n_unique() < pairs.height <= 2 * pairs[ENTITY].n_unique():
        pairs = pairs.with_columns(tidied(as_text(pairs[name])).str.to_lowercase()).unique()
    return pairs[ENTITY].n_unique() == pairs.height


def _why_no_channel(sample: pl.DataFrame, whole: pl.Series) -> str | None:
    name = whole.name
    if whole.dtype == pl.Boolean:
        return _SWITCH
    if is_bookkeeping(whole):
        return "the export's own bookkeeping"
    if not holds_numbers(whole):
        units = as_text(sample[name]).str.strip_chars().str.to_lowercase().drop_nulls().unique().sort()
        if len(units) > 1 and units.str.contains(r"^[kmg]?wh$").all():
            raise InputError(f"column {quoted(name)} shows that readings change unit ({listed(units)}); convert them")
        return "not numbers"
    column = sample[name].drop_nulls()
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.has_nulls() and all(
        cell in words.CONFIRMED or cell in words.CLEARED or cell in "01" for cell in as_text(column).unique()[:9]
    ):
        return _SWITCH
    integral = not numbers.has_nulls() and (numbers % 1 == 0).all()
    measured = words.is_measure(name) or (name in words.COUNT and not words.folded(name).endswith(" id"))
    named = words.folded(name).split()
    coded = words.ENTITY.is_all_of(name) or (named and named[-1] in words.CODE) or words.RECEIPT.is_all_of(name)
    coded = coded or words.SHIFT.is_all_of(name)
    if coded and not measured and (numbers % 1 == 0).all():
        return _CODE
    unnamed = UNNAMED.fullmatch(name) or words.folded(name) in ("index", "unnamed 0", "row", "index level 0")
    if integral and (unnamed or (name in words.CODE and not measured)) and numbers.n_unique() == len(numbers):
        return "row numbers"
    if len(column) and integral and numbers.is_in([0.0, 1.0]).all() and not measured and whole.n_unique() <= 3:
        return _SWITCH
    times = sample.select(TIME, name).drop_nulls()
    if (
        times.height >= 3 * times[TIME].n_unique()
        and times.n_unique() == times[TIME].n_unique()
        and column.n_unique() > 1
    ):
        return _SHARED
    return None
