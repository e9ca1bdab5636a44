"""Text cells: their stray spaces, and the ways of writing that there is no value."""

import polars as pl

# Never a name or a category, unlike "NA" or "None".
NO_TEXT = r"(?i)^(?:|n/a|null|nan|<na>|\\n|#[\p{L}/0 ]{3,12}[!?]|#n/[ad]|#nv|#н/д|#{3,})$"
NO_VALUE = NO_TEXT + r"|^(?:na|n\.a\.?|n\.?/?d\.?|k\.a\.|none|nil|nat|missing|н/д|[-–—?.*]+|[-+]?inf(?:inity)?|-?∞)$"


def tidied(text: pl.Series) -> pl.Series:
    """One spelling for accents and spaces, and no invisible characters at the ends."""
    text = text.str.normalize("NFC").str.replace_all(r"\s+", " ")
    return text.str.strip_chars(" \0\ufeff\u200b\u200e\u200f")


def as_text(column: pl.Series) -> pl.Series:
    """Any column as text; a whole number has no decimal point."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        whole = column.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).zip_with((whole == column).fill_null(False), column.cast(pl.String))
    return column.cast(pl.String)


def nulled(column: pl.Series, where: pl.Series) -> pl.Series:
    return pl.select(pl.when(~where).then(column)).to_series().alias(column.name)


def is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)
