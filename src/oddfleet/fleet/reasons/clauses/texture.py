"""Readings that look made up or that move in a new way, whatever their level.

Each test takes one entity's expectation, a channel and the steps of a period, and gives a clause or None.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.expectation import Expectation
from oddfleet.fleet.reasons.phrases import Phrases, against, amount, percent
from oddfleet.fleet.reasons.record import channel_of

FEWEST = 5
PROBES = 24
"""The steps on which the lag of a replay is sought."""


class MadeUp(Clause):
    @abstractmethod
    def odds(self, days: np.ndarray) -> np.ndarray:
        """For a channel's steps x readings: roughly the log-odds that each step is made up in this way."""


@dataclass(frozen=True)
class Flat(MadeUp):
    kind = Kind.FLAT
    share: float
    """Of the readings, those that equal the one before."""
    usual_share: float
    value: float | None
    """What every reading was, if they were all the same."""

    def odds(self, days: np.ndarray) -> np.ndarray:
        if self.value is not None:
            return np.where((days == self.value).mean(axis=1) > 0.5, 3.0, -3.0)
        same = np.diff(days.ravel(), prepend=np.nan, append=np.nan) == 0
        share = (same[1:] | same[:-1]).reshape(days.shape).mean(axis=1)
        return np.where(share > (self.share + self.usual_share) / 2, 3.0, -3.0)

    def words(self, phrases: Phrases) -> str:
        if self.value is not None:
            return f"{self.signal} stuck at {amount(self.value, 6)}{self.dates(phrases)}"
        shares = f"{percent(self.share)} of readings equal the one before (usually {percent(self.usual_share)})"
        return f"{self.signal} flat{self.dates(phrases)}: {shares}"


@dataclass(frozen=True)
class Capped(MadeUp):
    kind = Kind.CAPPED
    cap: float
    share: float
    usual_share: float

    def odds(self, days: np.ndarray) -> np.ndarray:
        return np.select([(days > self.cap).any(axis=1), (days == self.cap).any(axis=1)], [-20.0, 3.0], 0.0)

    def words(self, phrases: Phrases) -> str:
        shares = f"{percent(self.share)} of readings are exactly that, where usually {percent(self.usual_share)}"
        return f"{self.signal} capped at {amount(self.cap, 6)}{self.dates(phrases)}: {shares} are higher"


@dataclass(frozen=True)
class Replayed(MadeUp):
    kind = Kind.REPLAYED
    lag: int
    share: float

    def odds(self, days: np.ndarray) -> np.ndarray:
        repeats = (days[self.lag :] == days[: -self.lag]).mean(axis=1) > 0.5
        return np.where(np.concatenate([np.zeros(self.lag, bool), repeats]), 3.0, -1.5)

    def words(self, phrases: Phrases) -> str:
        repeats = (
            f"exactly repeated that of {phrases.steps(self.lag)} before on {percent(self.share)} of {phrases.unit}s"
        )
        return f"{self.signal} {repeats}{self.dates(phrases)}"


@dataclass(frozen=True)
class Rounded(MadeUp):
    kind = Kind.ROUNDED
    unit: float
    share: float
    usual_share: float

    def odds(self, days: np.ndarray) -> np.ndarray:
        return np.where((_is_whole(days / self.unit) | np.isnan(days)).all(axis=1), 2.0, -3.0)

    def words(self, phrases: Phrases) -> str:
        shares = f"{percent(self.share)} of readings are multiples of {amount(self.unit)}"
        return f"{self.signal} in round numbers{self.dates(phrases)}: {shares} (usually {percent(self.usual_share)})"


@dataclass(frozen=True)
class Rhythm(Clause):
    """The places in the short cycle that rose most and fell most, each with its mean seen and expected."""

    kind = Kind.RHYTHM
    phases: list[tuple[int, float, float]]
    relative: bool

    def words(self, phrases: Phrases) -> str:
        weekly = "weekly " if phrases.unit == "day" else ""
        told = [f"{against(seen, usual, self.relative)} {phrases.phase(phase)}" for phase, seen, usual in self.phases]
        return f"{self.signal} had another {weekly}rhythm{self.dates(phrases)}: {', '.join(told)}"


@dataclass(frozen=True)
class Scatter(Clause):
    kind = Kind.SCATTER
    times: float
    """How far it strayed about its own level, as a multiple of how far it usually does."""
    unfollowing: bool
    """Whether that is because it no longer rose and fell when it used to."""

    def words(self, phrases: Phrases) -> str:
        if self.unfollowing:
            return f"{self.signal} no longer had the ups and downs of similar entities{self.dates(phrases)}"
        how = f"{self.times:.1f} times as erratic as" if self.times > 1 else "much steadier than"
        return f"{self.signal} {how} usual from {phrases.unit} to {phrases.unit}{self.dates(phrases)}"


def made_up(expectation: Expectation, channel: int, inside: np.ndarray) -> MadeUp | None:
    """Flat, capped, replayed or rounded readings. Zeros are none of these."""
    record = expectation.record
    days, name = record.plan.timeline.by_step(record.values[channel]), record.name(channel)
    now, usual = (part[np.abs(part) > 0] for part in (days[inside & record.counted], days[expectation.outside]))
    if min(len(now), len(usual)) < FEWEST:
        return None
    same, usually_same = (_share(part[1:] == part[:-1]) for part in (now, usual))
    top = float(now.max())
    at_top, higher = _share(now == top), _share(usual > top)
    # Small counts are often equal, or at their highest, by chance. Then the next lower value is as common.
    runner_up = _share(now == np.where(now < top, now, -np.inf).max())
    if at_top == 1 and usually_same ** (len(now) - 1) < 1e-3 and usually_same < 0.6:
        return Flat(name, 1.0, usually_same, top)
    if at_top * len(now) >= FEWEST and at_top >= max(0.08, 5 * runner_up, 5 * _share(usual == top)) and higher >= 0.05:
        return Capped(name, top, at_top, higher)
    if same >= 0.7 and usually_same < same - 0.4 and same > _chance_of_equals(now) + 0.3:
        return Flat(name, same, usually_same, None)
    series = record.signals[channel] + 0 * np.fmax.reduce(days, axis=1)
    return _replayed(name, series, inside) or _rounded(name, now, usual)


def _share(marks: np.ndarray) -> float:
    return int(np.count_nonzero(marks)) / max(marks.size, 1)


def _is_whole(numbers: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(numbers - np.rint(numbers)) < 1e-6)


def _chance_of_equals(values: np.ndarray) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float((counts * (counts - 1)).sum() / (len(values) * max(len(values) - 1, 1)))


def _replayed(name: str, series: np.ndarray, inside: np.ndarray) -> Replayed | None:
    steps = np.flatnonzero(inside & (np.abs(series) > 0))
    probes = steps[:: -(-len(steps) // PROBES) or 1]
    probe, earlier = np.nonzero(series[probes, None] == series)
    lags = probes[probe] - earlier
    if len(lags := lags[lags > 0]) < FEWEST:
        return None
    lag = int(np.bincount(lags).argmax())
    share = _share((series[steps] == series[np.maximum(steps - lag, 0)]) & (steps >= lag))
    by_chance = share < 0.7 or _chance_of_equals(series[steps]) ** (share * len(steps)) * len(series) > 1e-6
    return None if by_chance or len(np.unique(series[steps])) < 4 else Replayed(name, lag, share)


def _rounded(name: str, now: np.ndarray, usual: np.ndarray) -> Rounded | None:
    units = 10.0 ** np.floor(np.log10(np.abs(now).max())) * np.array([1, 0.5, 0.1, 0.05, 0.01, 0.005, 0.001])[:, None]
    inside = _is_whole(now / units).mean(axis=1)
    if inside[at := int((inside >= 0.9).argmax())] < 0.9:
        return None
    usually = _share(_is_whole(usual / units[at]))
    if usually > 0.4 or max(usually, 0.1) ** (0.9 * len(now)) > 1e-5:
        return None
    return Rounded(name, float(units[at, 0]), float(inside[at]), usually)


def movement(expectation: Expectation, signal: int, inside: np.ndarray, least: float) -> Clause | None:
    """Another rhythm; or else more, less or other movement from step to step, with a t statistic of `least`."""
    record = expectation.record
    departure = record.departure[signal]
    now, usual = (np.flatnonzero(part & (departure == departure)) for part in (inside, expectation.outside))
    if min(len(now), len(usual)) < 2 * FEWEST:
        return None
    if np.isnan(record.plan.timeline.by_step(record.values[channel_of(record.plan, signal)])[now]).mean() > 0.5:
        return None  # Amounts that were spread over gaps move with the days on which they were read.
    if rhythm := _rhythm(expectation, signal, now, usual):
        return rhythm
    moves, usual_moves = (np.diff(departure[steps]) for steps in (now, usual))
    times = float(np.abs(moves).mean() / max(np.abs(usual_moves).mean(), 1e-9))
    clear = abs(np.log(max(times, 1e-9))) > max(0.45, least * (1 / len(now) + 1 / len(usual)) ** 0.5)
    if not clear or not usual_moves.any():
        return None
    # Had it gone on following them, its departures would owe nothing to their ups and downs.
    theirs = np.diff(record.expected[signal, now])
    unfollowing = times > 1 and moves @ theirs < -0.75 * np.sqrt((moves @ moves) * (theirs @ theirs))
    return Scatter(record.name(signal), times, bool(unfollowing and moves @ theirs < -0.6 * theirs @ theirs))


def _rhythm(expectation: Expectation, signal: int, now: np.ndarray, usual: np.ndarray) -> Rhythm | None:
    record = expectation.record
    rhythm, departure = record.plan.timeline.rhythm, record.departure[signal]
    if rhythm < 2:
        return None
    counts = np.array([np.bincount(steps % rhythm, minlength=rhythm) for steps in (now, usual)])
    if (known := counts.min(axis=0) >= 2).sum() < 3:
        return None
    counts = np.maximum(counts, 1)
    means = np.array([np.bincount(steps % rhythm, departure[steps], rhythm) for steps in (now, usual)]) / counts
    spread = [
        np.mean((departure[steps] - mean[steps % rhythm]) ** 2) for steps, mean in zip((now, usual), means, strict=True)
    ]
    weight = known / (spread[0] / counts[0] + spread[1] / counts[1] + 1e-12)
    moved = means[0] - means[1]
    moved -= moved @ weight / weight.sum()
    extremes = [int(np.where(known, side * moved, -np.inf).argmax()) for side in (1, -1)]
    if moved**2 @ weight < 5 * known.sum() or np.ptp(moved[extremes]) < 2 * spread[1] ** 0.5:
        return None
    phases, steps = [], np.zeros(record.steps, bool)
    for phase in extremes:
        steps[now] = now % rhythm == phase
        name, seen, due, relative = expectation.level(signal, steps)
        phases.append((phase, seen, due))
    (_, high, above), (_, low, below) = phases
    return None if relative and high * below < 1.2 * low * above else Rhythm(name, phases, relative)
