"""How to read the input. Each option is declared here once, for the functions and the commands alike."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from oddfleet.errors import InputError

Names = str | Sequence[str] | None

_FILES, _COLUMNS, _LINES = "Reading files", "Columns and steps", "Receipt lines"
_LINKS = "Links and circumstances"
SIDE_TABLES = ("sites", "exempt", "totals", "restarts", "context")
"""The options that give a table beside the readings."""


def _option(panel: str, help: str, choices: tuple[str, ...] = ()) -> Any:
    return field(default=None, metadata={"help": help, "panel": panel, "choices": choices})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How any file is read. Whatever is None is found from the file."""

    query: str | None = _option(_FILES, "The SQL that selects the rows, where the input is a database URL.")
    sheet: str | int | None = _option(_FILES, "The workbook's sheet: its name, its number from 1, or 'all'.")
    encoding: str | None = _option(_FILES, "The encoding of text that is not Unicode, such as cp1250 or gbk.")
    separator: str | None = _option(_FILES, "The character between cells, or 'tab'.")
    header: int | str | None = _option(_FILES, "The row that names the columns, from 1; 0 if none does.")
    decimal: str | None = _option(_FILES, "The decimal mark: '.' or ','.", (".", ","))
    date_order: str | None = _option(_FILES, "How to read 01/02/03: dmy, mdy or ymd.", ("dmy", "mdy", "ymd"))
    date_format: str | None = _option(_FILES, "A strftime pattern for the times, or 'excel', 'epoch' or 'steps'.")
    timezone: str | None = _option(_FILES, "The zone whose clock UTC and epoch times are put on: Europe/Zurich.")

    def __post_init__(self) -> None:
        for option in fields(self):
            value, choices = getattr(self, option.name), option.metadata["choices"]
            if choices and value is not None and value not in choices:
                raise InputError(f"{flag(option.name)} must be one of {', '.join(map(repr, choices))}, not {value!r}")
        if self.header is not None and not str(self.header).isdecimal():
            raise InputError(f"--header must be a row number from 1, or 0 for no header, not {self.header!r}")
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(f"--separator must be one ASCII character or 'tab', not {self.separator!r}")

    def for_side_files(self) -> "FileOptions":
        """What also holds for the labels, sites and events that come with a file: not its sheet or separator."""
        return FileOptions(
            encoding=self.encoding, decimal=self.decimal, date_order=self.date_order, timezone=self.timezone
        )


@dataclass(frozen=True, kw_only=True)
class ReadOptions(FileOptions):
    """How a fleet's readings are read. Several names are a list, or one string with commas."""

    id: Names = _option(_COLUMNS, "The column that names the entity (or several, with commas).")
    time: Names = _option(_COLUMNS, "The column of times (or the date and time columns, with a comma).")
    values: Names = _option(_COLUMNS, "The columns of readings, with commas; the main one first.")
    channel: str | None = _option(_COLUMNS, "The column that says which channel a row holds, if each has its own row.")
    step: str | None = _option(_COLUMNS, "The time between readings, such as 15min, 1h, 1d, 1w or 1mo.")
    every: str | None = _option(_COLUMNS, "Resample to this longer step, such as 1d or 1w.")
    sum: Names = _option(_COLUMNS, "Channels that add up over time, such as revenue.")
    mean: Names = _option(_COLUMNS, "Channels that average over time, such as a price or a temperature.")
    repeats: str | None = _option(
        _COLUMNS,
        "What rows with the same entity and time mean: 'sum' them, take their 'mean', or keep the 'first' or 'last'.",
        ("sum", "mean", "first", "last"),
    )
    cumulative: Names = _option(_COLUMNS, "Channels that are running totals, such as a meter's dial; or 'none'.")
    sites: Any = _option(_COLUMNS, "A table of attributes by id, carried into the ranking.")
    group: str | None = _option(_COLUMNS, "A column of the data or the sites that names each entity's peer group.")
    exempt: Any = _option(_COLUMNS, "A table of known events (entity or 'all', start, end) that are no evidence.")
    link: Names = _option(_LINKS, "Columns of the sites that tie entities together, such as owner,address.")
    parent: str | None = _option(_LINKS, "The column of the sites that names the meter upstream.")
    totals: Any = _option(_LINKS, "A table of those upstream meters' readings.")
    context: Any = _option(
        _LINKS,
        "Columns that explain and never accuse, such as temperature; a file of them by time and site; or 'none'.",
    )
    restarts: Any = _option(_LINKS, "A table of dates (entity, date, cause) from which an entity is a new one.")
    amount: str | None = _option(_LINES, "The column of each line's amount.")
    price: str | None = _option(_LINES, "The column of unit prices.")
    quantity: str | None = _option(_LINES, "The column of quantities.")
    receipt: str | None = _option(_LINES, "The column of receipt numbers.")
    payment: str | None = _option(_LINES, "The column of payment types.")
    cash: Names = _option(_LINES, "The payment types that mean cash.")
    refund: str | None = _option(_LINES, "COLUMN=VALUE that marks refunds, where their amounts are not negative.")
    void: str | None = _option(_LINES, "COLUMN=VALUE that marks voided lines, which are no revenue; or 'none'.")
    discount: str | None = _option(_LINES, "The column of each line's discount; or 'none'.")
    product: str | None = _option(_LINES, "The column that names the goods; or 'none'.")
    operator: str | None = _option(_LINES, "The column that names the cashier; or 'none'.")
    trade: str | None = _option(_LINES, "The column of the sites that holds each entity's declared trade; or 'none'.")
    embedding: str | None = _option(
        _LINES, "A pretrained model that knows kinds of goods: 'multilingual', a name on the model hub, or a folder."
    )

    @property
    def context_table(self) -> Any:
        """`context`, if it is a table, a file or a query, and not the names of columns."""
        if isinstance(given := self.context, str):
            return given if "://" in given or os.path.isfile(given) else None
        return None if isinstance(given, list | tuple) and all(isinstance(name, str) for name in given) else given

    @property
    def context_columns(self) -> Names:
        return self.context if self.context_table is None and self.context != "none" else None

    @property
    def finds_context(self) -> bool:
        """Whether columns that many entities share are to be taken as context."""
        return self.context is None or self.context_table is not None

    def without_side_tables(self) -> "ReadOptions":
        """A table of context leaves the choice of columns as it was."""
        context = None if self.context_table is not None else self.context
        return replace(self, sites=None, exempt=None, totals=None, restarts=None, context=context)
