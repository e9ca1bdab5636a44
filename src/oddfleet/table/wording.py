"""Causes in words, with the user's values quoted as they stand."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells.text import nulled
from oddfleet.data.notes import counted
from oddfleet.detectors.columns import TableColumn
from oddfleet.table.causes import Cause, CellCause, InGroup, MeetsRule, Rare, Repeated, Split, Unexpected
from oddfleet.table.source import SourceTable

NOTHING = "nothing stands out"
_NO_ONE_VALUE = "no one value is at fault, but together they are unusual"
_NAMED_ROWS = 3


@dataclass(frozen=True)
class BlamedCell:
    column: str
    """The user's column."""
    place: int
    """Among the encoded columns."""
    seen: float
    expected: float
    """NaN if the cause expects no other value."""
    seen_text: str
    expected_text: str | None


@dataclass(frozen=True)
class RowReason:
    sentence: str
    """Such as "amount is 9500, expected about 120; country is KP, as in no other row"."""
    cells: list[BlamedCell]


@dataclass(frozen=True)
class Wording:
    source: SourceTable
    rows: np.ndarray
    columns: Sequence[TableColumn]

    def reasons(self, causes: dict[int, tuple[Cause, ...]], flagged: np.ndarray) -> dict[int, RowReason]:
        told = [(row, cause) for row, own in causes.items() for cause in own if not isinstance(cause, MeetsRule)]
        terms, reasons = zip(self._cells(told), self._contexts(told), strict=True), {}
        for row, own in causes.items():
            clauses, cells = [], []
            for cause in own:
                if isinstance(cause, MeetsRule):
                    clauses.append(f"meets the rule {cause.text}")
                else:
                    cell, context = next(terms)
                    clauses.append(self._clause(cause, cell, context))
                    cells.append(cell)
            reasons[row] = RowReason("; ".join(clauses) or (_NO_ONE_VALUE if flagged[row] else NOTHING), cells)
        return reasons

    def _cells(self, told: Sequence[tuple[int, CellCause]]) -> list[BlamedCell]:
        """For each row and cause. They are written a column at a time, which is far faster."""
        found: dict[int, BlamedCell] = {}
        for place, ats in _positions([cause.place for _, cause in told]).items():
            column, rows = self.columns[place], np.array([told[at][0] for at in ats])
            seen = self.rows[rows, place]
            expected = np.array([getattr(told[at][1], "expected", np.nan) for at in ats])
            seen_texts = column.texts(seen) if column.part_of else self.source.quoted(column.name, rows)
            # Three digits are enough for an expectation, unless they hide how it differs.
            rounded = pl.Series(expected).round_sig_figs(3).to_numpy() if column.kind == "number" else expected
            is_close = pl.Series(np.abs(seen - expected) < 0.02 * np.abs(expected))
            texts = column.texts(expected, 6).zip_with(is_close, column.texts(rounded, 3))
            texts = self.source.styled(column.source, texts) if column.kind == "number" else texts
            texts = nulled(texts, pl.Series(np.isnan(expected)))
            for at, *cell in zip(
                ats, seen.tolist(), expected.tolist(), seen_texts.to_list(), texts.to_list(), strict=True
            ):
                found[at] = BlamedCell(column.source, place, *cell)
        return [found[at] for at in range(len(told))]

    def _contexts(self, told: Sequence[tuple[int, CellCause]]) -> list[str]:
        """The other cells that each cause rests on, such as "quantity 3 and product paper"."""
        contexts = [""] * len(told)
        for names, ats in _positions([self._context_names(cause) for _, cause in told]).items():
            rows = np.array([told[at][0] for at in ats])
            for at, *texts in zip(ats, *(self._texts(name, rows).to_list() for name in names), strict=True):
                contexts[at] = " and ".join(map(_named, names, texts))
        return contexts

    def _context_names(self, cause: CellCause) -> tuple[str, ...]:
        if isinstance(cause, Unexpected) and cause.given:
            return (cause.given,) if cause.per is None else (self.columns[cause.per].name, cause.given)
        return (cause.party,) if isinstance(cause, Repeated | Split) else ()

    def _texts(self, name: str, rows: np.ndarray) -> pl.Series:
        for place, column in enumerate(self.columns):
            if column.part_of and column.name == name:
                return column.texts(self.rows[rows, place])
        return self.source.quoted(name, rows)

    def _clause(self, cause: CellCause, cell: BlamedCell, context: str) -> str:
        column = self.columns[cell.place]
        start, given = f"{column.name} is {cell.seen_text}", f" for {context}" if context else ""
        match cause:
            case Unexpected():
                return f"{start}, expected {'' if column.kind == 'category' else 'about '}{cell.expected_text}{given}"
            case Rare(others=others):
                return f"{start}, as in {'only ' + counted(others, 'other row') if others else 'no other row'}"
            case InGroup(size=size):
                return f"{start}, in a group of {size:,} rows that are like each other and unlike the rest"
            case Repeated():
                return f"{start}{given}, as {self._elsewhere(cause)}: perhaps paid twice"
            case Split(limit=limit):
                under = self.source.styled(column.source, column.texts(np.array([limit])))[0]
                return f"{start}{given}, just under {under}, as {self._elsewhere(cause)}: perhaps a split payment"

    def _elsewhere(self, cause: Repeated | Split) -> str:
        rows = ", ".join(map(self.source.where, cause.others[:_NAMED_ROWS]))
        more = f" and {len(cause.others) - _NAMED_ROWS} more" if len(cause.others) > _NAMED_ROWS else ""
        return f"in {rows}{more}, " + (f"within {counted(cause.days, 'day')}" if cause.days else "on the same day")


def _named(name: str, text: str) -> str:
    return text if text.lower().startswith(f"{name.lower()} ") else f"{name} {text}"


def _positions(keys: Sequence[Hashable]) -> dict[Any, list[int]]:
    found = defaultdict(list)
    for at, key in enumerate(keys):
        found[key].append(at)
    return found
