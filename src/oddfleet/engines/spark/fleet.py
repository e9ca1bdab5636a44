"""A fleet on Spark. The driver sees the ids, a sample, the scores, and the leading entities' readings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from oddfleet.data.known.circumstances import in_circumstances
from oddfleet.data.layout.ids import loose_ids
from oddfleet.data.notes import Note, merged, noted
from oddfleet.data.panel.array import Panel
from oddfleet.engines.fleet import sample_ids
from oddfleet.engines.large import COUNT, FILE, T
from oddfleet.engines.spark.table import SparkTable
from oddfleet.engines.survey import Reader, Survey
from oddfleet.fleet.run import Run
from oddfleet.store.history import SHARD_CELLS, History, shard_size, write_shard
from oddfleet.store.runs import StoredReadings

KEPT_ENTITIES, KEPT_CELLS = 5000, 20_000_000
"""The leading entities whose readings come to the driver, for the report and the review."""


class SparkFleet:
    def __init__(self, table: SparkTable, survey: Survey) -> None:
        self.table, self.survey, self.notes, self.ids = table, survey, survey.notes, survey.id_columns
        layout, everyone = survey.reader.layout, survey.entities.drop_nulls().unique().sort()
        self.calendar, self.channels, self.encoding = survey.reader.calendar, layout.judged, layout.encoding
        self.layout, self.known = layout, survey.reader.known
        self.entities = everyone.to_numpy()
        if loose_ids(everyone).is_duplicated().any():  # Only their readings tell whether 007 and 7 are one.
            self.entities = np.sort(np.concatenate(list(self.map(lambda panel: panel.entities))))

    def __call__(self, entities: Sequence[str]) -> Panel:
        return in_circumstances(self._as_read(entities), self.layout, self.known)

    def _as_read(self, entities: Sequence[str]) -> Panel:
        panel, wanted = self.survey.reader.panel(self.table.rows_of(self.survey.spellings(entities))), set(entities)
        return panel.take(np.flatnonzero([entity in wanted for entity in panel.entities]))

    def map(self, function: Callable[[Panel], T]) -> Iterator[T]:
        ids, table = self.survey.ids, self.table
        cells = int(ids[COUNT].sum()) * len(table.columns.names)
        count = len(self.entities) // shard_size(len(self.channels), len(self.calendar))
        count = max(count + 1, cells // (2 * SHARD_CELLS) + 1, min(8, len(self.entities) // 50))
        keys = table.columns.of(ids.drop(COUNT).columns)
        named, notes = SparkTable(table.rows.dropna(subset=keys), table.columns, table.origin), []
        for results, own in named.map_groups(partial(_on_panel, self.survey.reader, function), self._key(keys), count):
            notes.append(own)
            yield from results
        self.notes = merged([*self.survey.notes, *(note for own in sorted(notes, key=str) for note in own)])
        if lost := int(ids[COUNT].sum()) - int(ids.drop_nulls()[COUNT].sum()):
            self.notes = (*self.notes, noted("no id", "Left out {count:#row} with no id.", count=lost))

    def _key(self, columns: Sequence[str]) -> Any:
        """Equal for all spellings of an id: it ignores case, spaces, marks and zeros."""
        from pyspark.sql import functions

        rows, keys = self.table.rows, []
        for name, column in zip(self.survey.ids.drop(COUNT).columns, columns, strict=True):
            key = functions.col(column)
            if name == FILE:
                key = functions.get(functions.lit(list(self.table.origin.stems)), key.cast("int"))
            if name == FILE or dict(rows.dtypes)[column] not in ("int", "bigint", "smallint"):
                key = functions.regexp_replace(functions.lower(key.cast("string")), r"[^\p{L}1-9]", "")
            keys.append(key)
        return functions.xxhash64(*keys)

    def with_leading_readings(self, run: Run) -> Run:
        """The run, cut loose from Spark: it keeps the readings of the sample and of the first entities alone."""
        size = min(KEPT_ENTITIES, max(100, KEPT_CELLS // (len(self.channels) * len(self.calendar))))
        sample = sample_ids(self.entities, self.channels, self.calendar, run.model.seed)
        panel, reader = self._as_read([*run.ranking["entity"][:size], *sample, *run.labels]), self.survey.reader
        scratch = TemporaryDirectory(prefix="oddfleet-")
        place = Path(scratch.name)
        history = History.of(place, panel, reader.layout, reader.known, [write_shard(panel, place)])
        history = replace(history, contents=replace(history.contents, complete=False))
        return replace(run, readings_of=StoredReadings(history, self.calendar, scratch))


def _on_panel(reader: Reader, function: Callable[[Panel], T], rows: pl.DataFrame) -> tuple[list[T], tuple[Note, ...]]:
    panel = reader.panel(rows)
    return [function(in_circumstances(panel, reader.layout, reader.known))] if len(panel) else [], panel.notes
