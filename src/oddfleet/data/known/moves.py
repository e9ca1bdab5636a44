"""Sites with several rows for an entity, each from its own date."""

import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.text import NO_VALUE, as_text
from oddfleet.data.known.dated import FOR_EVER, side_ticks
from oddfleet.data.layout.settled import ENTITY, Layout
from oddfleet.data.notes import quoted
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError

_FROM = "\x1ffrom"


def date_column(columns: list[str]) -> str | None:
    """Of several, such as `customer since` and `valid from`, the one that only dates its row."""
    named = [name for name in columns if name in words.START]
    return min(named, key=lambda name: ("from" not in words.folded(name), len(name)), default=None)


def spelling_of(text: pl.Expr) -> pl.Expr:
    """What two ways of writing an owner, address or phone have in common. Null for a cell that names none."""
    bare = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}]+", "")
    nothing = text.str.strip_chars().str.contains(NO_VALUE) | bare.str.contains("^(?:0*|unknown|other|tbd)$")
    return pl.when(~nothing).then(bare)


def split_moves(cells: pl.DataFrame, date: str, layout: Layout, options: FileOptions) -> tuple[pl.Series, pl.DataFrame]:
    """Whether each row is its entity's latest; and the moves: ENTITY, `from`, `column`, `old` and `new`.

    A row with no date holds from the start. An empty cell, or another spelling, is no move.
    """
    rows = cells.with_columns(side_ticks(cells, [date], layout, options).fill_null(-FOR_EVER).alias(_FROM))
    if len(twice := rows.filter(rows.select(ENTITY, _FROM).is_duplicated())):
        raise InputError(f"the id {quoted(twice[ENTITY].min())} has two rows from one date; correct {quoted(date)}")
    latest = rows.select(pl.col(_FROM) == pl.col(_FROM).max().over(ENTITY)).to_series()
    rows = rows.filter(pl.col(ENTITY).is_duplicated()).sort(ENTITY, _FROM)
    moves = [
        pl.DataFrame(schema={ENTITY: pl.String, "from": pl.Int64, **dict.fromkeys(("column", "new", "old"), pl.String)})
    ]
    for name in cells.drop(ENTITY, date).columns:
        if not (name in words.END or name in words.DATE or name in words.REMARK):
            values = pl.DataFrame(
                {ENTITY: rows[ENTITY], "from": rows[_FROM], "column": name, "new": as_text(rows[name])}
            )
            values = values.filter(spelling_of(pl.col("new")).is_not_null()).with_columns(
                old=pl.col("new").shift().over(ENTITY)
            )
            moves.append(values.filter(spelling_of(pl.col("old")) != spelling_of(pl.col("new"))))
    return latest, pl.concat(moves).sort(ENTITY, "from", "column")


def own_moves(moves: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Without changes of parent, which are the network's doing and change nothing about the entity."""
    parent = [name for name in moves["column"].unique() if words.same_name(name, layout.parent or "")]
    return moves.filter(~pl.col("column").is_in(parent))
