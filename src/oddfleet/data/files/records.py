"""JSON as a table."""

import json
import re
from contextlib import suppress
from dataclasses import replace

import polars as pl

from oddfleet.data.cells.distinct import blocks
from oddfleet.data.files import limits
from oddfleet.data.files.frames import flat
from oddfleet.data.files.grid import Cells
from oddfleet.data.notes import first_line
from oddfleet.errors import InputError


def read_json(content: bytes) -> Cells:
    """JSON Lines, or one array of rows."""
    keys: set[bytes] = set()
    rows = content.count(b"{")
    for block in blocks(len(content)):  # Every key becomes a column, however late it comes.
        keys.update(re.findall(rb'"([^"]{0,200})"\s*:', content[block]))
        limits.check_rectangle(rows, len(keys), len(content))
    lines = not content.lstrip().startswith(b"[")
    try:
        if lines:
            frame = pl.read_ndjson(content, infer_schema_length=None)
        else:
            frame = pl.read_json(content, infer_schema_length=None)
    except (pl.exceptions.PolarsError, TypeError, RuntimeError) as error:
        frame = _read_json_slowly(content, lines, error)
    lists = [name for name, kind in frame.schema.items() if isinstance(kind, pl.List) and kind.inner == pl.Struct]
    if frame.height == 1 and len(lists) == 1:  # An envelope around the rows.
        frame = frame[lists[0]][0].struct.unnest()
    return replace(flat(frame), written=True)


def _read_json_slowly(content: bytes, lines: bool, cause: Exception) -> pl.DataFrame:
    """For NaN, which programs write though JSON has none; for one object over many lines; and to name a bad line."""
    with suppress(ValueError, RecursionError, pl.exceptions.PolarsError):
        return pl.read_json(json.dumps(json.loads(content, parse_constant=str)).encode(), infer_schema_length=None)
    rows = []
    for number, line in enumerate(content.splitlines() if lines else (), 1):
        try:
            rows += [json.dumps(json.loads(line, parse_constant=str))] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"line {number:,} is not JSON ({first_line(error)}); mend or remove it") from error
    with suppress(pl.exceptions.PolarsError):
        if rows:
            return pl.read_ndjson("\n".join(rows).encode(), infer_schema_length=None)
    raise InputError(f"cannot be read as JSON ({first_line(cause)}); give one object for each row") from cause
