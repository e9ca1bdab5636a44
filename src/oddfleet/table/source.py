"""The user's table: typed for scoring, and as it stands for quoting."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells.columns import typed_columns
from oddfleet.data.cells.text import as_text
from oddfleet.data.files.table import read_cells
from oddfleet.data.notes import naming, worded
from oddfleet.data.options import FileOptions
from oddfleet.detectors.columns import shortened

_DIGITS = 15
"""As a spreadsheet shows them. The others are a binary fraction's noise."""
_NUMBERED_DATE = r"^\d{5}(?:[.,]\d+)?$|^\d{10,}$"
"""A spreadsheet's serial or an epoch time, which nobody can read as it stands."""
_DECIMAL_COMMA = r",(?:\d{1,2}|\d{4,})(?:\D|$)|\.\d{3}[.,]"


@dataclass(frozen=True)
class SourceTable:
    name: str
    frame: pl.DataFrame
    """Each column has its type."""
    written: pl.DataFrame
    """The same cells as the input had them: text is still text."""
    notes: tuple[str, ...]
    origins: pl.DataFrame
    """Each row's `file`, and its `line` there; no columns if it came from no file."""

    def quoted(self, name: str, rows: np.ndarray) -> pl.Series:
        """Those cells of a column, as they stand."""
        cells = self.written[name].gather(rows)
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
            texts = pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)
        elif (typed := self.frame[name]).dtype.is_temporal() and (
            cells.dtype != pl.String or cells.str.contains(_NUMBERED_DATE).any()
        ):
            texts = typed.gather(rows).cast(pl.String).str.replace(r"(:\d\d)(?::00)?\.0+\b|(:\d\d):00$", "$1$2")
        else:
            texts = as_text(cells.round_sig_figs(_DIGITS) if cells.dtype == pl.Float64 else cells).str.strip_chars()
        return shortened(texts).replace("", None).fill_null("missing").alias(name)

    def styled(self, name: str, numbers: pl.Series) -> pl.Series:
        """Numbers such as 12300.5, with the decimal mark of that column, and its thousands marks if it has any."""
        if (cells := self.written[name]).dtype != pl.String:
            return numbers
        some = cells.gather_every(1 + len(cells) // 2000).drop_nulls()
        point, mark = (",", ".") if some.str.contains(_DECIMAL_COMMA).any() else (".", ",")
        numbers = numbers.str.replace(".", point, literal=True)
        if some.str.contains(rf"\d[{mark}]\d{{3}}(?:\D|$)").any():
            for _ in range(4):
                numbers = numbers.str.replace(r"^(-?\d+)(\d{3})\b", f"${{1}}{mark}${{2}}")
        return numbers

    def where(self, row: int) -> str:
        if self.origins.is_empty():
            return f"row {row}"
        files, line = self.origins["file"], self.origins["line"][row]
        return f"line {line}" if files[0] == files[-1] else f"line {line} of {files[row]}"


def read_source(data: Any, options: FileOptions) -> SourceTable:
    cells = read_cells(data, options)
    with naming(cells.name):
        frame, notes = typed_columns(cells.frame, options, cells.separator, cells.written)
    is_file = any(isinstance(part, str | os.PathLike) for part in (data if isinstance(data, list | tuple) else [data]))
    origins = cells.origins() if is_file else pl.DataFrame()
    return SourceTable(cells.name, frame, cells.frame, worded([*cells.notes, *notes]), origins)
