"""The columns of receipt lines beyond the money: what was sold, who rang it up, and what was voided or discounted."""

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import distinct, spread
from oddfleet.data.cells.numbers import holds_numbers
from oddfleet.data.cells.text import as_text, is_text, tidied
from oddfleet.data.layout.rows import own_columns
from oddfleet.data.notes import listed, quoted
from oddfleet.data.options import ReadOptions
from oddfleet.errors import InputError

NONE = "none"
DETAILS = {"product": words.PRODUCT, "operator": words.OPERATOR, "discount": words.DISCOUNT}
_MOST_STATES = 20


def find_details(sample: pl.DataFrame, options: ReadOptions, taken: set[str]) -> dict[str, str]:
    """By role, the columns that the options name, and others by their names."""
    columns, found = own_columns(sample), {}
    for role in DETAILS:
        if (name := getattr(options, role)) and (name != NONE or name in columns):
            found[role] = words.find_column(columns, name, f"--{role}")
    for role, kind in DETAILS.items():
        free = [name for name in columns if name in kind and name not in (*taken, *found.values())]
        if role != "discount":
            free = [name for name in free if _may_name_things(sample[name])]
        if free and not getattr(options, role):
            # A name says more than its code, and a product more than its category.
            found[role] = min(free, key=lambda name: (name in words.CODE, -sample[name].n_unique(), name))
    return found


def _may_name_things(column: pl.Series) -> bool:
    name = column.name
    if not column.count() or name in words.TIME or name in words.SERIAL or words.is_measure(name):
        return False
    return name in words.CODE or name in words.OPERATOR or not holds_numbers(column)


def find_void(frame: pl.DataFrame, options: ReadOptions, taken: set[str]) -> tuple[str, ...]:
    """A column, then its values on voided lines. With no value, they are the words for a void: see `is_void`."""
    columns = own_columns(frame)
    if options.void == NONE and NONE not in columns:
        return ()
    if options.void:
        name, _, values = options.void.partition("=")
        column = frame[words.find_column(columns, name.strip(), "--void")]
        given, held = tuple(value.lower() for value in words.split_names(values)), _states(column)
        if not set(given) & set(held) and (seeming := [state for state in held if is_void(column.name, state)]):
            if given:
                raise InputError(f"no line has {listed(given)} in {quoted(name)}; did you mean {listed(seeming)}?")
        elif not given and column.name not in words.VOID:
            raise InputError(f"--void must be COLUMN=VALUE; column {quoted(name)} holds {listed(held)}")
        return column.name, *given
    marking, states = [], []
    for column in frame.select(name for name in columns if name not in taken):
        named = column.name in words.VOID or column.name in words.STATE
        if not (named or is_text(column)) or spread(column, 500).n_unique() > _MOST_STATES:
            continue
        held = _states(column)
        if len(held) <= _MOST_STATES and any(is_void(column.name, state) for state in held):
            marking.append(column.name)
        elif (
            column.name in words.STATE
            and (doubtful := sorted({"v", "x"} & set(held)))
            and _is_code(column, doubtful[0])
        ):
            raise _unclear(f"{quoted(doubtful[0])} in column {quoted(column.name)}", f"{column.name}={doubtful[0]}")
        elif named and (is_text(column) or column.name in words.VOID):
            states.append(column.name)
    if len(marking) > 1:
        raise _unclear(f"each of {listed(marking)}", "COLUMN=VALUE")
    # No void may have come yet, so the likeliest column is watched for one.
    return tuple(marking or sorted(states, key=lambda name: (name not in words.VOID, name not in words.STATUS))[:1])


def _is_code(column: pl.Series, letter: str) -> bool:
    """A status may be any letter. Of a sale's types, voids are one of the rarer."""
    return column.name in words.STATUS or (letter == "v" and is_among(column, (letter,)).mean() < 0.3)


def has_voids(frame: pl.DataFrame, void: tuple[str, ...]) -> bool:
    return bool(void) and (len(void) > 1 or any(is_void(void[0], state) for state in _states(frame[void[0]])))


def is_void(column: str, state: str) -> bool:
    """A word for a void; or a yes, in a column that is named for voids."""
    if column in words.VOID and (state in ("1", "-1") or words.YES.is_all_of(state)):
        return True
    return state in words.VOID and state not in words.NOT


def lowered(column: pl.Series) -> pl.Series:
    return tidied(as_text(column)).str.to_lowercase()


def is_among(column: pl.Series, wanted: tuple[str, ...]) -> np.ndarray:
    values, codes = distinct(column)
    return lowered(values).is_in(wanted).fill_null(False).to_numpy()[codes]


def _states(column: pl.Series) -> list[str]:
    return lowered(column.drop_nulls().unique()).drop_nulls().unique().sort().to_list()


def _unclear(what: str, cure: str) -> InputError:
    return InputError(f"{what} may mark voided lines; give --void {cure!r} if so, or --void none")
