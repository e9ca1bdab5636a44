"""A fleet's hypothesis features as a table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from oddfleet.data.files.writing import write_frame
from oddfleet.data.notes import worded
from oddfleet.data.options import ReadOptions
from oddfleet.data.readings import read_panel
from oddfleet.features.custom import CustomFeature, catalogue_with
from oddfleet.features.ratios import panel_features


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
        paths = [Path(out) / f"{name}.{format}" for name in ("features", "catalogue")]
        for frame, path in zip((self.table, self.catalogue), paths, strict=True):
            write_frame(frame, path)
        return paths


def extract_features(data: Any, *, features: Sequence[CustomFeature] = (), **reading: Any) -> FleetFeatures:
    """Every hypothesis feature, and the user's own `features`, for each channel and ratio of each entity.

    `data` is a path, a list of paths or a table, and `reading` takes the options of `ReadOptions`, such as `id`.
    """
    descriptions = [feature.description for feature in catalogue_with(features)]
    panel = read_panel(data, ReadOptions(**reading))
    matrix, names, hypotheses = panel_features(panel, features)
    table = pl.DataFrame(matrix, schema=names, orient="row").fill_nan(None)
    table.insert_column(0, pl.Series("entity", panel.entities.tolist(), pl.String))
    descriptions *= len(names) // len(descriptions)
    catalogue = pl.DataFrame({"feature": names, "hypothesis": hypotheses, "description": descriptions})
    return FleetFeatures(table, catalogue, worded(panel.notes))
