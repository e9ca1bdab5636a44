"""A fleet that fits in memory."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from oddfleet.data.known.circumstances import in_circumstances
from oddfleet.data.panel.array import Panel
from oddfleet.data.panel.calendar import Calendar
from oddfleet.data.readings import Readings
from oddfleet.engines.fleet import ScoredPart
from oddfleet.parallel import map_threads
from oddfleet.store.history import History, Written, kept_rows, shard_size, write_shard


class HeldFleet:
    def __init__(self, panel: Panel, readings: Readings, ids: dict[str, bool]) -> None:
        self.panel, self.layout, self.known = panel, readings.layout, readings.known
        self.calendar, self.channels, self.entities = panel.calendar, self.layout.judged, panel.entities
        self.notes, self.ids, self.encoding = panel.notes, ids, self.layout.encoding
        self._rows = kept_rows(readings, panel.calendar)

    def __call__(self, entities: Sequence[str]) -> Panel:
        ids = np.array(entities, object)
        places = np.searchsorted(self.entities, ids).clip(0, len(self.entities) - 1)
        panel = self.panel.take(np.unique(places[self.entities[places] == ids]))
        return in_circumstances(panel, self.layout, self.known)

    def map(self, function: Callable[[Panel], ScoredPart]) -> Iterator[ScoredPart]:
        return (function(in_circumstances(shard, self.layout, self.known)) for shard in self._shards())

    def on(self, calendar: Calendar) -> "HeldFleet":
        """The same readings on a calendar that contains their own."""
        before = int(np.searchsorted(calendar.times, self.calendar.times[0]))
        added, fleet = (before, len(calendar) - len(self.calendar) - before), copy(self)
        values = np.pad(self.panel.values, ((0, 0), (0, 0), added), constant_values=np.nan)
        exempt = None if self.panel.exempt is None else np.pad(self.panel.exempt, ((0, 0), added))
        fleet.panel, fleet.calendar = replace(self.panel, calendar=calendar, values=values, exempt=exempt), calendar
        return fleet

    def stored(self, place: Path) -> History:
        def write(shard: Panel) -> Written:
            ids = pl.Series(shard.entities, dtype=pl.String).implode()
            rows = None if self._rows is None else self._rows.filter(pl.col("entity").is_in(ids))
            return write_shard(shard, place, rows)

        return History.of(place, self.panel, self.layout, self.known, map_threads(write, self._shards()))

    def _shards(self) -> list[Panel]:
        size = shard_size(len(self.panel.channels), len(self.calendar))
        return [self.panel.take(slice(start, start + size)) for start in range(0, len(self.panel), size)]
