"""A typed table as one array of numbers, with what each column of it stands for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from oddfleet.data.cells.text import as_text
from oddfleet.data.notes import counted, listed, quoted
from oddfleet.detectors.columns import DAY, TableColumn
from oddfleet.detectors.ordinary.regression import BLOCK_WIDTH
from oddfleet.detectors.sampling import content_mix
from oddfleet.table.roles import Roles

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_INDICATORS = 12


@dataclass(frozen=True)
class Encoded:
    rows: np.ndarray
    """NaN is missing. Categories are numbered from the commonest down."""
    columns: tuple[TableColumn, ...]
    as_given: np.ndarray
    """The places of the columns, in the order of the user's table."""
    keys: dict[str, np.ndarray]
    """Codes of the ids that repeat, such as a product's number. They group rows, and are never blamed."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray | slice) -> "Encoded":
        return replace(self, rows=self.rows[rows], keys={name: codes[rows] for name, codes in self.keys.items()})

    @cached_property
    def groupings(self) -> dict[str, np.ndarray]:
        """Each way to group the rows, by name: the categories, then the keys. The code -1 is missing."""
        codes = {self.columns[place].name: self.rows[:, place] for place in self.categorical}
        return {name: np.nan_to_num(own, nan=-1).astype(np.int32) for name, own in codes.items()} | self.keys

    @property
    def categorical(self) -> tuple[int, ...]:
        return tuple(place for place, column in enumerate(self.columns) if column.kind == "category")

    def as_numbers(self, rows: np.ndarray) -> np.ndarray:
        """For methods that know no categories: a 0 or 1 for each of the commonest, and how rare the others are."""
        if not (categorical := self.categorical):
            return rows
        parts = [np.delete(rows, categorical, axis=1)]
        for place in categorical:
            count, codes = len(self.columns[place].categories), rows[:, place]
            parts.append(codes[:, None] == np.arange(1 if count <= 2 else min(count, _INDICATORS)))
            if count > _INDICATORS:
                parts.append(np.log1p(np.nan_to_num(codes, nan=count))[:, None])
        return np.hstack(parts)


def encode(frame: pl.DataFrame, roles: Roles, dated: bool = True) -> Encoded:
    """A time gives its weekday, its time of day and, if `dated`, its place in the calendar."""
    notes: list[str] = []
    parts = [part for name in roles.scored for part in _parts(frame[name], name in roles.categorical, dated, notes)]
    # Samples and random cuts follow the columns' order, so that order must come from what they hold.
    order = list(range(len(parts)))
    if len(parts) <= BLOCK_WIDTH:  # In a wider table, adjacent columns are taken to be related.
        order.sort(key=lambda place: _signature(*parts[place]))
    parts = [parts[place] for place in order]
    columns = [column for column, _ in parts]
    numbers = pl.DataFrame([values.cast(pl.Float64).alias(str(place)) for place, (_, values) in enumerate(parts)])
    rows = numbers.to_numpy(order="c", writable=True)
    if (infinite := np.isinf(rows)).any():
        rows[infinite] = np.nan
        names = [columns[place].name for place in np.flatnonzero(infinite.any(axis=0))]
        notes.append(f"Took {counted(int(infinite.sum()), 'infinite value')} as missing, in {listed(names)}.")
    renumbered = tuple(_renumbered(rows, columns))
    keys = {name: _key_codes(frame[name], rows) for name in roles.keys}
    return Encoded(rows, renumbered, np.argsort(order), keys, tuple(notes))


def _key_codes(ids: pl.Series, rows: np.ndarray) -> np.ndarray:
    """Numbered by what their rows hold, so that neither the ids' spelling nor the rows' order counts."""
    firsts = pl.DataFrame({"id": ids, "mix": content_mix(rows)}).select(pl.min("mix").over("id"), "id")
    codes = firsts.select(pl.when(pl.col("id").is_not_null()).then(pl.struct("mix", "id").rank("dense") - 1))
    return codes.to_series().cast(pl.Int32).fill_null(-1).to_numpy()


def _signature(column: TableColumn, values: pl.Series) -> tuple[float, str]:
    """The same in any units, row order or naming of the categories. The name only breaks ties."""
    if column.kind == "category":
        return float((values.unique_counts().to_numpy() ** 2.0).sum()), column.name
    numbers = values.cast(pl.Float64).to_numpy()
    numbers = numbers[np.isfinite(numbers)] / 2
    return round(float(((numbers - numbers.min()) / (np.ptp(numbers) or 1)).mean()), 9), column.name


def _one_spelling(texts: pl.Series, notes: list[str]) -> pl.Series:
    """`Chair` and `chair.` become the commoner `chair`. Codes such as `a` and `A` stay apart."""
    key = pl.col("text").str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    spellings = texts.alias("text").drop_nulls().value_counts().sort("count", "text", descending=True)
    spellings = spellings.filter(key.str.contains(r"\p{L}{3}")).with_columns(usual=pl.first("text").over(key))
    if (others := spellings.filter(pl.col("text") != pl.col("usual"))).is_empty():
        return texts
    notes.append(
        f"Merged {counted(len(others), 'spelling')} in {quoted(texts.name)}, such as "
        f"{quoted(others['text'][0])} into {quoted(others['usual'][0])}."
    )
    return texts.replace(others["text"], others["usual"])


def _parts(values: pl.Series, is_code: bool, dated: bool, notes: list[str]) -> Iterator[tuple[TableColumn, pl.Series]]:
    name, kind = values.name, values.dtype
    if is_code or not (kind.is_numeric() or kind.is_temporal()):
        texts = _one_spelling(as_text(values), notes)
        names = texts.unique().drop_nulls().sort()
        yield TableColumn(name, "category", tuple(names)), texts.cast(pl.Enum(names)).to_physical()
    elif kind.is_numeric():
        yield TableColumn(name), values
    elif kind == pl.Duration:
        yield TableColumn(f"{name} (seconds)", part_of=name), values.dt.total_microseconds().cast(pl.Float64) / 1e6
    elif kind == pl.Time:
        yield TableColumn(name, "clock"), values.cast(pl.Int64) / 3.6e12
    else:
        seconds = values.cast(pl.Datetime("ms")) if kind == pl.Date else values.dt.replace_time_zone(None)
        seconds = seconds.dt.epoch("ms") / 1000
        has_clock = bool((seconds % DAY != 0).any())
        if dated:
            yield TableColumn(name, "moment" if has_clock else "date"), seconds / DAY
        yield TableColumn(f"weekday of {name}", "category", _WEEKDAYS, name), values.dt.weekday() - 1
        if has_clock:
            yield TableColumn(f"time of {name}", "clock", part_of=name), seconds % DAY / 3600


def _renumbered(rows: np.ndarray, columns: list[TableColumn]) -> Iterator[TableColumn]:
    """Number the categories, in place, by how common they are and what their rows hold: never by their names."""
    codes = {
        place: np.nan_to_num(rows[:, place], nan=len(column.categories)).astype(np.int32)
        for place, column in enumerate(columns)
        if column.kind == "category"
    }
    counts = {place: np.bincount(own, minlength=len(columns[place].categories) + 1) for place, own in codes.items()}
    for place, own in codes.items():
        rows[:, place] = counts[place][own]
    company = np.unique(content_mix(rows), return_inverse=True)[1] if codes else None
    for place, column in enumerate(columns):
        if place in codes:
            order = np.lexsort((np.bincount(codes[place], company, len(counts[place]))[:-1], -counts[place][:-1]))
            rows[:, place] = np.append(np.argsort(order), np.nan)[codes[place]]
            column = replace(column, categories=tuple(column.categories[code] for code in order))
        yield column
