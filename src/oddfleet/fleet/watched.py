"""A run whose flags come from the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property

import polars as pl

from oddfleet.fleet.run import Run


@dataclass(frozen=True)
class WatchedRun(Run):
    """A run in daily use, where the daily rules take the place of the cut."""

    flags: tuple[str, ...] = ()

    @classmethod
    def of(cls, run: Run, flags: Iterable[str]) -> "WatchedRun":
        return cls(**{field.name: getattr(run, field.name) for field in fields(Run)}, flags=tuple(sorted(flags)))

    @cached_property
    def ranking(self) -> pl.DataFrame:
        cleared = {entity for entity, label in self.labels.items() if not label}
        flags = pl.Series([entity for entity in self.flags if entity not in cleared], dtype=pl.String)
        return super().ranking.with_columns(flagged=pl.col("entity").is_in(flags.implode()))
