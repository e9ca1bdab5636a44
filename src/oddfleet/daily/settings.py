"""A scan's options, as its folder remembers them and later runs follow them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.cells.times import parse_times
from oddfleet.data.files.databases import beside, public_name
from oddfleet.data.layout.settled import Layout
from oddfleet.data.options import SIDE_TABLES, FileOptions, ReadOptions, flag
from oddfleet.data.panel.calendar import Calendar
from oddfleet.errors import InputError
from oddfleet.store.disk import Folder

Settings = Mapping[str, Any]

OPENING = (*(option.name for option in fields(FileOptions)), *SIDE_TABLES)
"""The reading options that may differ from the scan's. It has settled the others."""
_INPUTS = ("files", "labels", *SIDE_TABLES)


def settings_of(**options: Any) -> dict[str, Any]:
    """Options as JSON values. A table stands as its type's name, and a URL loses its password."""

    def plain(value: Any, is_input: bool) -> Any:
        if isinstance(value, np.generic):
            return plain(value.item(), is_input)
        if isinstance(value, str | os.PathLike):
            return public_name(value) if is_input else os.fspath(value)
        if isinstance(value, list | tuple):
            return [plain(item, is_input) for item in value]
        if hasattr(value, "total_seconds"):
            return f"{int(value.total_seconds())}s"
        return value if value is None or isinstance(value, int | float) else f"<{type(value).__name__}>"

    listed = isinstance(options.get("labels"), list | tuple)
    return {name: plain(value, name in _INPUTS) for name, value in options.items()} | (
        {"labels": "<list>"} if listed else {}
    )


def files_of(data: Any) -> list[Any]:
    return [
        item for item in (data if isinstance(data, list | tuple) else [data]) if isinstance(item, str | os.PathLike)
    ]


def with_side_tables(reading: dict[str, Any], data: Any) -> dict[str, Any]:
    """Sites and events that are given as bare SQL come from the readings' database."""
    return {name: beside(value, data) if name in _INPUTS else value for name, value in reading.items()}


def reading_as_before(
    settings: Settings, layout: Layout | None, reading: dict[str, Any]
) -> tuple[ReadOptions, Layout | None]:
    """The scan's ways of opening files, and its layout, but for what `reading` says."""
    given = {name: value for name, value in reading.items() if value is not None}
    if layout and (settled := [name for name in given if name not in OPENING]):
        raise InputError(f"{flag(settled[0])} was settled by the scan; leave it out, or scan again")
    earlier = {option.name: settings.get(option.name) for option in fields(FileOptions)}
    options = ReadOptions(**(earlier | given))
    if layout is None:
        return options, None
    if options.context_columns:
        raise InputError("--context takes a file here: the scan settled the columns. Leave it out, or scan again")
    written = {name: given[name] for name in ("decimal", "date_order", "date_format", "timezone") if name in given}
    return options, replace(layout, shape=replace(layout.shape, **written))


def position_of(since: Any, calendar: Calendar, options: ReadOptions) -> int:
    """Where `since`, a date or a step's number, falls on the calendar."""
    if since is None:
        return 0
    text = str(since).strip()
    if calendar.dated:
        parsed = parse_times(pl.Series("--since", [text]), options)
        time = parsed.to_numpy()[0] if parsed is not None and parsed.dtype.is_temporal() else None
    else:
        time = int(text) if text.isdecimal() else None
    if time is None or time > calendar.times[-1]:
        kind = "a date" if calendar.dated else "a step"
        raise InputError(f"--since must be {kind} up to the last reading, {calendar.times[-1]}, not {text!r}")
    return max(0, int(np.searchsorted(calendar.times, time, side="right")) - 1)


def check_reusable(folder: Folder, settings: Settings) -> None:
    if settings.get("detector"):
        raise InputError(f"{folder}: a named detector's model is not saved; scan without --detector to use it again")


def not_passed(settings: Settings, option: str, given: Sequence[Any]) -> list[str]:
    """The scan's own `schemes` or `features` that are not among these. A folder holds only their names."""
    return [name for name in settings.get(option) or () if name not in {one.name for one in given}]
