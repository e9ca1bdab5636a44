"""A fleet's readings as one array: entities x channels x time."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from oddfleet.data.notes import Note
from oddfleet.data.panel.calendar import Calendar

if TYPE_CHECKING:
    from oddfleet.data.panel.tallies import Tallies


@dataclass(frozen=True)
class Panel:
    """Readings on one calendar. NaN is an absent reading, never a zero."""

    entities: np.ndarray
    """Ids as Python strings (dtype object), sorted and distinct."""
    channels: tuple[str, ...]
    """The main channel comes first."""
    calendar: Calendar
    values: np.ndarray
    """float64, C order, entities x channels x time."""
    additive: tuple[bool, ...]
    """For each channel: do its readings add up over time (revenue), or average (a share, a price, a temperature)?"""
    longest_wait: int = field(default=0, kw_only=True)
    """As in the layout: 0 unless amounts were spread over uneven gaps."""
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Static columns, a row per entity in the same order; no columns if there are none."""
    exempt: np.ndarray | None = None
    """bool, entities x time: known events and gaps in a dial's readings, which count as no evidence."""
    notes: tuple[Note, ...] = ()
    """What was read, found, dropped or retyped, for the run's summary."""
    opening: np.ndarray | None = None
    """float64, entities x channels: a running total's first reading, else NaN. None if no channel is one."""
    tallies: "Tallies | None" = None
    """What the receipt lines held, if the readings were made of lines."""
    context: np.ndarray | None = None
    """float32, entities x columns x time: what explains the readings, such as the weather."""
    moved: np.ndarray | None = None
    """bool, entities x time: the declared moves, from which an entity may have another level."""

    def __len__(self) -> int:
        return len(self.entities)

    def take(self, rows: np.ndarray | slice) -> "Panel":
        """The entities at these positions."""
        return replace(
            self,
            entities=self.entities[rows],
            values=self.values[rows],
            attributes=self.attributes[rows] if self.attributes.width else self.attributes,
            exempt=None if self.exempt is None else self.exempt[rows],
            context=None if self.context is None else self.context[rows],
            moved=None if self.moved is None else self.moved[rows],
            opening=None if self.opening is None else self.opening[rows],
        )
