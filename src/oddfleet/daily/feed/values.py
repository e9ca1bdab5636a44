"""Whether a feed's numbers are of the history's kind.

Each reading is held against its own entity's usual one, and the share of entities that are far off against the worst
day that the history has seen. A few cheats, a holiday or a season therefore pass, and an export's mistake does not.
"""

import warnings
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from oddfleet.daily.feed.suspicions import COLUMNS, REWRITES, UNITS
from oddfleet.data.notes import quoted
from oddfleet.data.panel.calendar import Calendar
from oddfleet.hashing import id_keys, stable_sample
from oddfleet.store.history import History

ENTITIES, CELLS, SHARDS, YEAR = 500, 4_000_000, 4, 365
"""What is compared is bounded, so that the check costs the same in any fleet."""
OTHER_UNIT, MUCH_MORE, MUCH_LESS = np.log(30), np.log(5), np.log(8)
"""The first is suspect in a tenth of the feed, the others in most of it."""
PROVISIONAL_STEPS = 3
"""The latest stored steps may be revised throughout."""


def odd_values(before: History, after: History, touched: pl.DataFrame, unfinished: bool) -> dict[str, str | None]:
    """The causes for suspicion in what `after` changed. An `unfinished` last step is low for a good reason."""
    known = touched.join(before.index, on="entity").sort("entity")
    if len(known) < (fewest := max(2, min(5, len(before.index) // 2), len(before.index) // 50)):
        return {}
    whole, per_day = after.contents.calendar, after.contents.calendar.per_day
    start = min(
        whole.times.searchsorted(known["since"].to_numpy().min()) // per_day * per_day, len(whole) - YEAR * per_day
    )
    calendar = Calendar(whole.times[max(0, start) :], whole.seconds)
    shards = known["shard"].unique().sort()
    ids = known.filter(pl.col("shard").is_in(shards.gather_every(-(-len(shards) // SHARDS)).implode()))["entity"]
    size = int(np.clip(CELLS // (len(calendar) * len(after.contents.channels)), 30, ENTITIES))
    drawn = ids.gather(stable_sample(id_keys(ids), size)).to_list()
    old, new = (history.panel(drawn, calendar).values for history in (before, after))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Days and entities with no reading.
        feed = _Feed.of(old, new, calendar, before, min(5, fewest), unfinished)
        return {COLUMNS: feed.swapped(), UNITS: feed.other_unit(), REWRITES: feed.rewritten()}


@dataclass(frozen=True)
class _Feed:
    """Logs of readings, as entities x channels x days. NaN where there is none, and in `new` where nothing changed."""

    old: np.ndarray
    new: np.ndarray
    """How far each day lies from the entity's usual readings."""
    level: np.ndarray
    revised: np.ndarray
    """How far a stored day was moved."""
    history: History
    days: np.ndarray
    fewest: int

    @classmethod
    def of(
        cls, old: np.ndarray, new: np.ndarray, calendar: Calendar, history: History, fewest: int, unfinished: bool
    ) -> "_Feed":
        new = np.where(new == old, np.nan, new)
        signed = (old < 0).sum(axis=(0, 2)) > 0.05 * (old == old).sum(axis=(0, 2))  # Its ratios mean nothing.
        old, new = (
            np.log(np.where((values > 0) & ~signed[:, None], values, np.nan)).reshape(
                *old.shape[:2], -1, calendar.per_day
            )
            for values in (old, new)
        )
        usual = np.nanmedian(old, axis=2, keepdims=True)
        old_off, new_off, revised = (np.nanmean(logs, axis=3) for logs in (old - usual, new - usual, new - old))
        if unfinished:
            new_off[..., -1] = np.maximum(new_off[..., -1], 0)
        days = calendar.times[:: calendar.per_day].astype("M8[D]" if calendar.dated else np.int64)
        return cls(old_off, new_off, np.nanmean(usual, axis=3), revised, history, days, fewest)

    def swapped(self) -> str | None:
        moved = np.flatnonzero((np.abs(np.nanmedian(self.new, axis=0)) > 0.2).any(axis=1)).tolist()
        for one, other in combinations(moved, 2):
            apart = self.level[:, other] - self.level[:, one]
            old, new = (
                np.abs(off[:, one])
                + np.abs(off[:, other])
                - 2 * (np.abs(off[:, one] - apart) + np.abs(off[:, other] + apart))
                for off in (self.old, self.new)
            )
            if (day := self._unheard_of(old, new, 0.7)) is not None:
                return f"its columns {self._name(one)} and {self._name(other)} look swapped on {self.days[day]}"
        return None

    def other_unit(self) -> str | None:
        additive = np.array(self.history.contents.additive)
        for channel in range(len(additive)):
            old, new = self.old[:, channel], self.new[:, channel]
            limits = [(1, OTHER_UNIT, 0.1), (-1, OTHER_UNIT, 0.1), (1, MUCH_MORE, 0.5), (-1, MUCH_LESS, 0.5)]
            for sign, limit, share in limits if additive[channel] else limits[:2]:
                far = sign * new - limit
                if limit < OTHER_UNIT and additive.sum() > 1:  # When trade itself moves, all its totals do.
                    far[:, (sign * np.nanmedian(self.new[:, additive], axis=0) > np.log(2)).all(axis=0)] = np.nan
                if (day := self._unheard_of(sign * old - limit, far, share)) is not None:
                    off = far[:, day] > 0
                    return (
                        f"its {self._name(channel)} is about {_times(np.median(new[off, day]))} the usual on "
                        f"{self.days[day]}, for {off.sum() / (new[:, day] == new[:, day]).sum():.0%} of its entities, "
                        "as if in another unit"
                    )
        return None

    def rewritten(self) -> str | None:
        """Other values for nearly all of a stored day, unless they are more like the usual ones: that is a repair."""
        stored = self.old == self.old
        moved = (np.abs(self.revised) > 0.02).sum(axis=0) >= np.maximum(0.7 * stored.sum(axis=0), self.fewest)
        settled = np.flatnonzero(stored.any(axis=(0, 1)))[:-PROVISIONAL_STEPS]
        for channel, day in np.argwhere(moved):
            by = self.revised[:, channel, day]
            was, now = (np.nanmean(np.abs(off[by == by, channel, day])) for off in (self.old, self.new))
            low, middle, high = np.nanquantile(by, [0.25, 0.5, 0.75])
            alike = high - low < 0.005
            if now > 0.7 * was and (alike or day in settled):
                how = f", each about {_times(middle)} the stored one" if alike else ""
                return f"it has other values of {self._name(channel)} for nearly all entities on {self.days[day]}{how}"
        return None

    def _unheard_of(self, old: np.ndarray, new: np.ndarray, least: float) -> int | None:
        """The first day on which a far larger share of the entities is above zero than on any stored day."""
        then, now = ((far > 0).sum(axis=0) / np.maximum((far == far).sum(axis=0), self.fewest) for far in (old, new))
        least = max(least, min(2 * then.max() + 0.1, then.max() + 0.3))
        days = np.flatnonzero((now >= least) & ((new > 0).sum(axis=0) >= self.fewest))
        return int(days[0]) if len(days) else None

    def _name(self, channel: int) -> str:
        return quoted(self.history.contents.channels[channel])


def _times(log: float) -> str:
    factor = f"{float(f'{np.exp(abs(log)):.2g}'):,.10g}"
    return f"{factor} times" if log > 0 else f"1/{factor} of"
