"""A fleet in shards on disk, of which a few are in memory at a time."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from oddfleet.data.notes import Note
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.engines.fleet import ScoredPart
from oddfleet.store.history import History
from oddfleet.store.runs import StoredReadings


class StoredFleet(StoredReadings):
    """A history over a stretch of its calendar. Entities whose readings ended before that are no part of it."""

    def __init__(self, history: History, calendar: Calendar, notes: tuple[Note, ...], scratch: object = None) -> None:
        super().__init__(history, calendar, scratch)
        start = int(history.contents.calendar.times.searchsorted(calendar.times[0]))
        self._index = history.index.filter(pl.col("last") >= start) if start else history.index
        self.channels, self.entities, self.notes = history.judged, self._index["entity"].to_numpy(), notes
        self.layout, self.known = history.layout, history.known
        self.ids: dict[str, bool] = {}
        self.encoding: str | None = None
        self._sample: Panel | None = None

    def __call__(self, entities: Sequence[str]) -> Panel:
        """The first panel asked for is the sample. It is kept, and for a small fleet it answers all that follow."""
        if self._sample is None:
            self._sample = super().__call__(entities)
            return self._sample
        wanted = set(entities)
        rows = np.flatnonzero([entity in wanted for entity in self._sample.entities])
        return self._sample.take(rows) if len(rows) == len(wanted) else super().__call__(entities)

    def map(self, function: Callable[[Panel], ScoredPart]) -> Iterator[ScoredPart]:
        return (function(self(shard["entity"].to_list())) for shard in self._index.partition_by("shard"))
