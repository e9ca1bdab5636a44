"""What each column of a table is for: to be scored, to name the row, or neither."""

from dataclasses import dataclass

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.files.grid import UNNAMED
from oddfleet.data.notes import listed
from oddfleet.data.options import Names
from oddfleet.errors import InputError

_FEW = 50
_ANSWERS = words.Words("label labels verdict target class fraud isfraud anomaly outlier")
_COUNTING = words.Words("of count total")


@dataclass(frozen=True)
class Roles:
    scored: tuple[str, ...]
    categorical: frozenset[str]
    """Scored columns of numbers that are codes, not amounts."""
    ids: tuple[str, ...]
    """Carried into the ranking."""
    keys: tuple[str, ...]
    """The ids that several rows share."""
    notes: tuple[str, ...]


def find_roles(frame: pl.DataFrame, id: Names, values: Names, ignore: Names, categorical: Names) -> Roles:
    """Whatever the user named is taken as named; the other columns are judged by their content and name."""
    ids, chosen, ignored, codes = (
        words.find_columns(frame.columns, names, option)
        for names, option in ((id, "--id"), (values, "--values"), (ignore, "--ignore"), (categorical, "--categorical"))
    )
    found: dict[str, list[str]] = {role: [] for role in ("scored", "code", "id", "label", "empty", "nested")}
    aside, wanted, coded = {*ids, *ignored}, set(chosen), set(codes)
    for column in frame:
        if column.name in aside:
            continue
        role = _role(column)
        if role not in ("empty", "nested") and (column.name in wanted or column.name in coded):
            role = "code" if column.name in coded else "scored"
        if not wanted or column.name in wanted or role == "id":
            found[role].append(column.name)
    notes = [
        sentence.format(listed(names))
        for names, sentence in (
            ([*ids, *found["id"]], "Carried along as ids, and not scored: {}."),
            (found["code"], "Numbers taken as categories: {}."),
            (found["label"], "Not scored, as it looks like a label (--labels learns from it, --values scores it): {}."),
            (found["empty"], "Left out as empty: {}."),
            (found["nested"], "Left out, as the cells hold lists, records or bytes: {}."),
        )
        if names
    ]
    used = {*found["scored"], *found["code"]}
    if not used:
        raise InputError(f"no column is left to score among {listed(frame.columns)}; name some with --values")
    scored = tuple(name for name in frame.columns if name in used)
    carried = (*ids, *found["id"])
    keys = tuple(name for name in carried if _repeats(frame[name]))
    return Roles(scored, frozenset(found["code"]), carried, keys, tuple(notes))


def _repeats(ids: pl.Series) -> bool:
    return _role(ids) not in ("empty", "nested") and ids.n_unique() < 0.9 * ids.count()


def _role(column: pl.Series) -> str:
    kind, present = column.dtype, column.count()
    if not present or (kind.is_float() and not column.is_finite().any()):
        return "empty"
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        return "nested"
    if kind.is_temporal():
        return "scored"
    if column.name in _ANSWERS and _ANSWERS.is_all_of(words.folded(column.name).removeprefix("is ")):
        return "label" if column.drop_nulls().n_unique() <= 2 else "scored"
    if kind.is_numeric():
        return _role_of_numbers(column.drop_nulls())
    distinct = column.drop_nulls().n_unique()
    mostly_distinct = distinct > max(present / 2, 10) or distinct == len(column) > 2
    return "id" if mostly_distinct or (distinct > _FEW and _named_as_id(column.name)) else "scored"


def _role_of_numbers(column: pl.Series) -> str:
    named = _named_as_id(column.name)
    if not (column.dtype.is_integer() or (named and (column.cast(pl.Float64).fill_nan(0) % 1 == 0).all())):
        return "scored"
    if named:
        distinct = column.n_unique()
        return "id" if distinct > min(_FEW, len(column) / 2) else "code"
    # A counter: every row has its own number, and few numbers are skipped.
    span = int(column.max()) - int(column.min())  # type: ignore[arg-type]
    is_dense = len(column) >= (3 if UNNAMED.fullmatch(column.name) else 10) and span < 1.2 * len(column)
    return "id" if is_dense and column.n_unique() == len(column) else "scored"


def _named_as_id(name: str) -> bool:
    """`customer_id` and `order no` are; `number of items` and `num_logins` are not."""
    parts = words.folded(name).split()
    return bool(parts) and (parts[0] == "id" or parts[-1] in words.CODE) and name not in _COUNTING
