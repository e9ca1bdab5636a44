"""What can be wrong with a row, as values. `wording` puts them into words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Unexpected:
    """A value that differs from what rows like this one have. Places are among the encoded columns."""

    place: int
    expected: float
    given: str | None = None
    """The category or key that sets the expectation, if one alone does."""
    per: int | None = None
    """The place of the quantity that the value is proportional to."""


@dataclass(frozen=True)
class Rare:
    """A category that few rows have, in a column that nothing predicts."""

    place: int
    others: int


@dataclass(frozen=True)
class InGroup:
    """The value names a group of rows that are strange together."""

    place: int
    size: int


@dataclass(frozen=True)
class Repeated:
    """The same amount went to the same party in other rows, within days."""

    place: int
    party: str
    others: tuple[int, ...]
    days: int


@dataclass(frozen=True)
class Split:
    """This payment and others to the same party, within days, are each just under a round limit."""

    place: int
    party: str
    others: tuple[int, ...]
    days: int
    limit: float


@dataclass(frozen=True)
class MeetsRule:
    text: str


CellCause = Unexpected | Rare | InGroup | Repeated | Split
Cause = CellCause | MeetsRule


@dataclass(frozen=True)
class Departures:
    """The rows that break one relation."""

    surprises: np.ndarray
    """For each row, minus the log of the chance that an honest row departs so far; 0 if it does not depart."""
    cause: Callable[[int], CellCause]
    """For a row that departs."""
