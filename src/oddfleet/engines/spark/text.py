"""Text files on Spark. Spark only cuts them into lines: the executors read those with the ordinary reader."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from typing import Any

import polars as pl

from oddfleet.data.files.delimited import read_blocks, with_newlines
from oddfleet.data.files.dialect import Dialect, find_dialect, head_of
from oddfleet.data.files.encoding import decoded
from oddfleet.data.files.sources import Source
from oddfleet.data.files.stacking import common_names
from oddfleet.data.notes import Note, naming
from oddfleet.data.options import FileOptions
from oddfleet.engines.spark.table import ROW
from oddfleet.errors import InputError

PLACE, FOUND = "oddfleet_file", "oddfleet_found"
_BLOCK_LINES = 500_000

Split = tuple[int, int, bool]
"""A stretch of a file that one task reads: the file's place, its first byte, and whether it ends the file."""


def read_text(lines: Any, sources: Sequence[Source], options: FileOptions) -> tuple[Any, list[str], list[Note]]:
    """From each line's `value`, PLACE and `_metadata`: rows of text, their columns' names, and notes on those.

    Rows that are not null in FOUND hold no data, but a block's file, its `Cells` and its height; or a refusal.
    """
    from pyspark.sql import functions

    start, length = (functions.col(f"_metadata.file_block_{name}") for name in ("start", "length"))
    ends = start + length >= functions.col("_metadata.file_size")
    lines = lines.select(functions.col("value").cast("binary"), PLACE, start.alias("start"), ends.alias("ends"))
    files = [source.name for source in sources]

    def settle(split: Split, chunks: Iterator[bytes]) -> Iterator[dict[str, Any]]:
        if not split[1] and (text := with_newlines(next(decoded(chunks, options.encoding))[0])).strip():
            yield {FOUND: [pickle.dumps((split[0], find_dialect(head_of(text), options)))]}

    dialects: dict[int, Dialect] = dict(sorted(found_in(_map_splits(lines, settle, files, {FOUND: "binary"}))))
    if not dialects:
        raise InputError(f"{files[0]}: it is empty, with no rows of data; export it again")
    spelled, notes = common_names([files[at] for at in dialects], [dialect.names for dialect in dialects.values()])
    names = list(dict.fromkeys(chain.from_iterable(spelled)))
    columns = {name: f"c{place}" for place, name in enumerate(names)}
    renames = {
        at: dict(zip(dialect.names, map(columns.__getitem__, own), strict=True))
        for (at, dialect), own in zip(dialects.items(), spelled, strict=True)
    }

    def read(split: Split, chunks: Iterator[bytes]) -> Iterator[dict[str, Any]]:
        at, row, ends = split
        for cells in read_blocks(chunks, options, dialects[at] if row else None, ends) if at in dialects else ():
            frame, about = cells.frame, replace(cells, frame=pl.DataFrame(), lines=None)
            yield {FOUND: [pickle.dumps((at, about, frame.height))]}
            own = {column: frame[name] for name, column in renames[at].items() if name in frame}
            yield own | {PLACE: [at] * frame.height, ROW: range(row, row := row + frame.height)}

    schema = dict.fromkeys(columns.values(), "string") | {PLACE: "long", ROW: "long", FOUND: "binary"}
    return _map_splits(lines, read, files, schema), names, notes


def found_in(rows: Any) -> list[Any]:
    found = [pickle.loads(row[0]) for row in rows.select(FOUND).dropna().collect()]
    for one in found:
        if isinstance(one, InputError):
            raise one
    return found


def _map_splits(
    lines: Any,
    function: Callable[[Split, Iterator[bytes]], Iterator[dict[str, Any]]],
    files: Sequence[str],
    schema: dict[str, str],
) -> Any:
    """The function gets each split's bytes in chunks of whole lines, and gives some columns of the schema."""

    def on_executor(batches: Iterator[Any]) -> Iterator[Any]:
        types = {"string": pl.String, "long": pl.Int64, "binary": pl.Binary}
        empty = pl.DataFrame(schema={name: types[kind] for name, kind in schema.items()})

        def arrow(columns: dict[str, Any]) -> list[Any]:
            return pl.concat([empty, pl.DataFrame(columns)], how="diagonal_relaxed").to_arrow().to_batches()

        runs = (run for batch in batches for run in pl.DataFrame(batch).partition_by(PLACE, "start"))
        for split, own in groupby(runs, lambda run: run.drop("value").row(0)):
            try:
                with naming(files[split[0]]):
                    for columns in function(split, _chunks(chain.from_iterable(run["value"].to_list() for run in own))):
                        yield from arrow(columns)
            except InputError as error:
                yield from arrow({FOUND: [pickle.dumps(error)]})

    return lines.mapInArrow(on_executor, ", ".join(f"{name} {kind}" for name, kind in schema.items()))


def _chunks(lines: Iterator[bytes]) -> Iterator[bytes]:
    while block := list(islice(lines, _BLOCK_LINES)):
        # In UTF-16, half of the last line break is left over as a line.
        yield b"\n".join(block) + (b"" if block[-1] == b"\0" else b"\n")
