"""A fleet's hypothesis features as a table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from oddfleet.data.notes import worded
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_panel
from oddfleet.features.custom import CustomFeature, catalogue_with
from oddfleet.features.ratios import panel_features
from oddfleet.parallel import check_process
from oddfleet.store.results import Placed, write_results


@dataclass(frozen=True)
class FleetFeatures:
    table: pl.DataFrame
    """A row per entity: `entity`, then a column per feature. An undefined feature is null."""
    catalogue: pl.DataFrame
    """A row per feature column: feature, hypothesis, description."""
    notes: tuple[str, ...]
    """What was read and found."""

    def save(self, out: str | os.PathLike[str], format: str = "csv") -> list[Path]:
        """Write `features` and `catalogue` into the folder `out`, and return their paths."""
        return list(self.write(out, format).paths)

    def write(self, out: str | os.PathLike[str], format: str = "csv") -> Placed:
        """As `save`, with notes on the files that were in the way."""
        return write_results(out, "features", {f"features.{format}": self.table, f"catalogue.{format}": self.catalogue})


def extract_features(data: Any, *, features: Sequence[CustomFeature] = (), **reading: Any) -> FleetFeatures:
    """Every hypothesis feature, and the user's own `features`, for each channel and ratio of each entity.

    `data` is a path, a list of paths or a table, and `reading` takes the options of `ReadOptions`, such as `id`.
    """
    check_process()
    descriptions = [feature.description for feature in catalogue_with(features)]
    panel = read_panel(data, ReadOptions(**reading))
    matrix, names, hypotheses = panel_features(panel, features)
    table = pl.DataFrame(matrix, schema=names, orient="row").fill_nan(None)
    table.insert_column(0, pl.Series("entity", panel.entities.tolist(), pl.String))
    descriptions *= len(names) // len(descriptions)
    catalogue = pl.DataFrame({"feature": names, "hypothesis": hypotheses, "description": descriptions})
    return FleetFeatures(table, catalogue, worded(panel.notes))
