"""What the numbers in a detector's column stand for, and how to write and read them."""

from dataclasses import dataclass
from datetime import datetime, time
from typing import Literal

import numpy as np
import polars as pl

DAY = 86_400
_LONGEST_TEXT = 60


@dataclass(frozen=True)
class TableColumn:
    """A date or a moment is held as days since 1970, a clock time as hours, a category as its place in `categories`."""

    name: str
    kind: Literal["number", "category", "date", "moment", "clock"] = "number"
    categories: tuple[str, ...] = ()
    part_of: str | None = None
    """The user's column, if this is only an aspect of it, such as the weekday of a date."""

    @property
    def source(self) -> str:
        return self.part_of or self.name

    def texts(self, values: np.ndarray, digits: int = 6) -> pl.Series:
        """The values as an analyst would write them; whole numbers are never rounded."""
        series = pl.Series(values, dtype=pl.Float64, nan_to_null=True)
        if self.kind == "category":
            texts = shortened(pl.Series(self.categories, dtype=pl.String).gather(series.cast(pl.UInt32)))
        elif self.kind == "number":
            rounded = series.round(0).zip_with(series.abs() >= 10.0**digits, series.round_sig_figs(digits))
            texts = (series.zip_with(series == series.round(0), rounded) + 0.0).cast(pl.String).str.strip_suffix(".0")
        else:
            seconds = series / 24 * DAY if self.kind == "clock" else series.clip(-7e5, 2.9e6) * DAY
            pattern = {"date": "%Y-%m-%d", "moment": "%Y-%m-%d %H:%M", "clock": "%H:%M"}[self.kind]
            texts = (seconds.round(0) * 1000).cast(pl.Int64).cast(pl.Datetime("ms")).dt.to_string(pattern)
        return texts.fill_null("missing")

    def value(self, text: str) -> float:
        """The reverse of `texts`. A category that is not there gives -1; other bad text raises ValueError."""
        if self.kind == "category":
            if text in self.categories:
                return self.categories.index(text)
            return next((code for code, name in enumerate(self.categories) if name.casefold() == text.casefold()), -1)
        if self.kind == "number":
            return float(text)
        if self.kind == "clock":
            clock = time.fromisoformat(text)
            return (clock.hour * 3600 + clock.minute * 60 + clock.second) / 3600
        return (datetime.fromisoformat(text).replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds() / DAY


def shortened(texts: pl.Series) -> pl.Series:
    return texts.zip_with(texts.str.len_chars() <= _LONGEST_TEXT, texts.str.head(_LONGEST_TEXT - 1) + "…")
