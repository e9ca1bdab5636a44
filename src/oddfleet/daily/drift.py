"""Whether the fleet still looks as it did when the model was fitted, and so whether to fit it again."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.fleet.model import SAMPLE_SIZE, FleetModel
from oddfleet.fleet.reasons.status import ACTIVE
from oddfleet.hashing import id_keys, stable_sample

LEVELS = np.linspace(0.1, 0.9, 9)
MOVED = 0.5
"""A feature has moved if its deciles did so by this share of its range from the first to the ninth."""
DRIFTED_SHARE = 0.05
GROWTH = 4 / 3
"""Many features depend on the history's length, so a model does not suit one that is much longer or shorter."""
OLDEST_STEPS, REST_STEPS = 91, 7
FEWEST_ENTITIES = 10


@dataclass(frozen=True)
class Reference:
    """The deciles of the active entities' features and scores."""

    features: np.ndarray
    scores: np.ndarray
    size: int

    @classmethod
    def of(cls, frame: pl.DataFrame, features: np.ndarray, seed: int) -> "Reference":
        """`frame` has the scored entity of each row of `features`."""
        drawn = stable_sample(id_keys(frame["entity"], seed), SAMPLE_SIZE)
        active = drawn[(frame["status"].gather(drawn) == ACTIVE).to_numpy()]
        rows = np.column_stack([features[active], frame["score"].to_numpy()[active].astype(np.float32)])
        ordered = np.sort(np.pad(rows.T, ((0, 0), (0, 1)), constant_values=np.nan), axis=1)
        places = (np.maximum((ordered == ordered).sum(axis=1, keepdims=True) - 1, 0) * LEVELS).round().astype(int)
        deciles = np.take_along_axis(ordered, places, axis=1).astype(float)
        return cls(deciles[:-1], deciles[-1], len(active))


@dataclass(frozen=True)
class FeatureMove:
    what: str
    was: float
    """The median when the model was fitted."""
    now: float
    shift: float


@dataclass(frozen=True)
class Drift:
    detected: bool
    moved: tuple[FeatureMove, ...]
    """The scores, if they moved, and then the features, the farthest first."""

    def __str__(self) -> str:
        told = "; ".join(f"{move.what} from {move.was:.3g} to {move.now:.3g}" for move in self.moved[:3])
        more = f"; and {len(self.moved) - 3:,} more" if len(self.moved) > 3 else ""
        return f"The fleet has drifted since the model was fitted. Medians: {told}{more}."


def find_drift(model: FleetModel, then: Reference, now: Reference) -> Drift:
    if (size := min(then.size, now.size)) < FEWEST_ENTITIES:
        return Drift(False, ())
    bar, columns = MOVED + 1 / np.sqrt(size), model.observer.columns
    shifts = _shifts(then.features, now.features) * [
        column.hypothesis != "period" and column.block != "network" for column in columns
    ]
    moved = [
        FeatureMove(columns[at].name, then.features[at, 4], now.features[at, 4], shifts[at])
        for at in np.argsort(-shifts, kind="stable")
        if shifts[at] > bar
    ]
    detected = len(moved) >= DRIFTED_SHARE * len(columns)
    if (shift := float(_shifts(then.scores, now.scores, 0))) > bar:
        moved, detected = [FeatureMove("score", then.scores[4], now.scores[4], shift), *moved], True
    return Drift(bool(detected), tuple(moved))


def why_refit(model: FleetModel, times: np.ndarray, drift: Drift | None) -> str | None:
    """The reason why a model no longer suits the horizon with these times, if there is one."""
    age = int((times > model.calendar.times[-1]).sum()) // model.observer.plan.timeline.stride
    if not 1 / GROWTH < len(times) / len(model.calendar) < GROWTH:
        return f"the horizon went from {len(model.calendar):,} to {len(times):,} steps"
    if age >= OLDEST_STEPS:
        return f"the model was {age:,} steps old"
    if drift and drift.detected and age >= REST_STEPS:
        return "the fleet has drifted"
    return None


def _shifts(then: np.ndarray, now: np.ndarray, slack: float = 0.3) -> np.ndarray:
    """A range is at least `slack` of the median; for counts, which move in whole steps, at least 3."""
    ranges = [
        np.maximum(deciles[..., -1] - deciles[..., 0], slack * np.abs(deciles[..., 4])) for deciles in (then, now)
    ]
    counts = (then == then.round()).all(axis=-1) & (now == now.round()).all(axis=-1)
    scale = np.maximum(np.maximum(*ranges), np.where(counts, 3, 0.01))
    return np.nan_to_num(np.abs(now - then).mean(axis=-1) / scale)
