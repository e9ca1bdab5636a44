"""Verdicts on entities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oddfleet.data.options import FileOptions
from oddfleet.data.table import read_table


@dataclass(frozen=True)
class Labels:
    values: np.ndarray
    notes: tuple[str, ...] = ()


def read_labels(labels: Any, entities: Any, options: FileOptions | None = None) -> Labels:
    if isinstance(labels, list | tuple | set):
        labels = dict.fromkeys(labels, 1)
    elif not isinstance(labels, dict):
        frame = read_table(labels, options).frame
        labels = dict(zip(frame[:, 0], frame["label"] if "label" in frame else [1] * len(frame), strict=True))
    known = {str(entity): label for entity, label in labels.items()}
    return Labels(np.array([known.get(entity, np.nan) for entity in entities], float))
