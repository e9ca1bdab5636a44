"""What scoring tells the reasons. It says where to look; what is then said comes from the readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from oddfleet.fleet.reasons.clauses import Clause
from oddfleet.fleet.reasons.clauses.history import Oddity


@dataclass(frozen=True)
class Grounds:
    ordinary: np.ndarray
    """bool, for each entity. An ordinary one gets a short reason, and its marks stand as they are."""
    lifelong: np.ndarray
    """The share of each score that comes from the whole history, not from a change."""
    credit: np.ndarray
    """Entities x signals: each signal's part in the evidence of a change. Only their proportions count."""
    oddities: Mapping[int, Sequence[Oddity]] = field(default_factory=dict)
    """By row: how the whole history differs most from the fleet's, the strongest first."""
    clauses: Mapping[int, Sequence[Clause]] = field(default_factory=dict)
    """By row: what is known from beyond the entity's own readings, and is a reason to look."""
    direction: int = 0
    """-1 if only drops were asked about, 1 if only rises."""
    since: int = 0
    """The step that a period must reach, to be asked about."""
    shared: Mapping[int, Clause] = field(default_factory=dict)
    """By row: the change that it shares with many others, which what is expected of it allows for."""
    marks: Mapping[int, np.ndarray] = field(default_factory=dict)
    """By row: marks that replace the score's, which were misled by such a change."""
    lines: Mapping[int, Sequence[Clause]] = field(default_factory=dict)
    """By row: what its receipt lines show, where that goes first. Of an `ordinary` entity, it is what the marks are."""
