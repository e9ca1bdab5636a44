"""From alarms to events: one for each oddity, cut down to the readings that are odd."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.series.channel import Channel
from oddfleet.series.events.expectation import Expectation, expect, expect_usual
from oddfleet.series.gaps import runs
from oddfleet.series.scoring.default import Alarm

ANY_CHANNEL = -1
"""An alarm's channel, when its detector looked at all of them together."""

_LASTING = ("stuck", "level", "unrest")
_NEAR = 256


@dataclass(frozen=True)
class Stretch:
    """The steps `start` to `stop - 1` of one channel, the view that found them, and what was expected of them."""

    channel: int
    start: int
    stop: int
    aspect: str
    window: int
    strength: float
    expectation: Expectation
    others: tuple[int, ...] = ()

    @property
    def evidence(self) -> float:
        return float(np.sum(self.expectation.deviates**2 - 1))


def find_stretches(channels: Sequence[Channel], alarms: Sequence[Alarm]) -> list[Stretch]:
    """The odd stretches after the training one, in time order."""
    found: list[Stretch] = []
    for number in [*range(len(channels)), ANY_CHANNEL]:
        own = [alarm for alarm in alarms if alarm.channel == number and alarm.aspect != "accord"]
        found += _one_channel(channels, own, np.zeros(len(channels[0]), bool))
    # A channel is out of step whenever another one misbehaves, so that counts only where none does.
    found += _one_channel(channels, [a for a in alarms if a.aspect == "accord"], covered(found, len(channels[0]), 4))
    return _across_channels([stretch for stretch in found if stretch.stop > channels[0].train])


def covered(stretches: Sequence[Stretch], length: int, margin: int = 0) -> np.ndarray:
    mask = np.zeros(length, bool)
    for stretch in stretches:
        mask[max(stretch.start - margin, 0) : stretch.stop + margin] = True
    return mask


def _one_channel(channels: Sequence[Channel], alarms: Sequence[Alarm], taken: np.ndarray) -> list[Stretch]:
    """Take the strongest alarms first: their window fits the oddity best. They explain the windows that touch them."""
    groups = [group for alarm in alarms for group in _groups(alarm, np.ones(len(alarm.starts), bool))]
    groups.sort(key=lambda group: ((*_LASTING, group.aspect).index(group.aspect), -group.strength.max()))
    suspect, shifted = np.zeros(len(taken), bool), np.zeros(len(taken), bool)
    for group in groups:
        if group.window <= 16 or group.aspect in _LASTING:
            suspect[group.starts[0] : group.starts[-1] + group.window] = True
    found: list[Stretch] = []
    for group in groups:
        # A spike at a new level is still an event of its own.
        barred = taken | shifted if group.aspect in _LASTING or group.window > 16 else taken
        for part in _groups(group, _untouched(group, barred)):
            if not _untouched(part, taken).any():
                continue
            numbers = range(len(channels)) if part.channel == ANY_CHANNEL else [part.channel]
            cuts = (_cut(channels[number], replace(part, channel=number), suspect) for number in numbers)
            stretch = max(cuts, key=lambda cut: cut.evidence)
            found.append(stretch)
            if stretch.aspect == "level":
                shifted[stretch.start : stretch.stop] = True
                edges = [(edge - part.window, edge + part.window) for edge in (stretch.start, stretch.stop)]
            else:
                edges = [(stretch.start - 1, stretch.stop + 1)]
            for start, stop in edges:
                taken[max(start, 0) : stop] = True
    return _joined(channels, sorted(found, key=lambda stretch: stretch.start), suspect)


def _untouched(alarm: Alarm, taken: np.ndarray) -> np.ndarray:
    low = max(alarm.starts[0] - alarm.reach, 0)
    totals = np.concatenate([[0], np.cumsum(taken[low : alarm.starts[-1] + alarm.window + alarm.reach])])
    edges = np.clip(
        [alarm.starts - alarm.reach - low, alarm.starts + alarm.window + alarm.reach - low], 0, len(totals) - 1
    )
    return totals[edges[0]] == totals[edges[1]]


def _groups(alarm: Alarm, keep: np.ndarray) -> list[Alarm]:
    """The alarm's kept windows, in groups that overlap."""
    starts, strength = alarm.starts[keep], alarm.strength[keep]
    cuts = np.flatnonzero(np.diff(starts) > alarm.window + 1) + 1
    parts = zip(np.split(starts, cuts), np.split(strength, cuts), strict=True)
    return [replace(alarm, starts=starts, strength=strength) for starts, strength in parts if len(starts)]


def _cut(channel: Channel, alarm: Alarm, suspect: np.ndarray) -> Stretch:
    start, stop, half = int(alarm.starts[0]), int(alarm.starts[-1]) + alarm.window, alarm.window // 2
    if alarm.aspect in _LASTING:
        expectation = expect_usual(channel, start, stop, suspect)
        low, high = (half, stop - start - half) if alarm.aspect == "unrest" else (0, stop - start)
        if alarm.aspect == "level":
            departure = expectation.deviates * np.sign(expectation.deviates.mean())
            low, high = _richest(departure - departure.mean() / 2)
    else:
        margin = alarm.reach + 2
        expectation = expect(channel, max(start - margin, 0), min(stop + margin, len(channel)), suspect)
        odd = None if alarm.aspect == "accord" else _odd_part(expectation)
        # No reading stands out by itself: keep what the windows that were most sure have in common.
        sure = alarm.starts[alarm.strength >= (1 + alarm.strength.max()) / 2] - expectation.start
        low, high = odd or (int(sure[0]) + half // 2, int(sure[-1]) + alarm.window - half // 2)
    part = _part(expectation, low, high)
    strength = float(alarm.strength.max())
    return Stretch(alarm.channel, part.start, part.start + high - low, alarm.aspect, alarm.window, strength, part)


def _part(whole: Expectation, low: int, high: int) -> Expectation:
    return replace(whole, start=whole.start + low, observed=whole.observed[low:high], course=whole.course[low:high])


def _odd_part(expectation: Expectation) -> tuple[int, int] | None:
    deviates = expectation.deviates
    if expectation.shift:
        later = deviates - expectation.shift / expectation.noise
        change = int(np.argmin(np.cumsum(deviates**2 - later**2)[:-1])) + 1 if len(deviates) > 1 else 0
        deviates = np.concatenate([deviates[:change], later[change:]])
        odd = runs(np.abs(deviates) > 4)
        return int(odd[:, 0].min(initial=change)), int(odd[:, 1].max(initial=change + 1))
    squares = deviates**2
    peak = int(squares.argmax())
    beside = np.delete(squares, peak)
    if squares[peak] > 20 and np.max(beside, initial=0) < max(12, squares[peak] / 50) and beside.mean() < 3:
        return peak, peak + 1
    gain = np.minimum(squares, 100) - np.clip(np.median(squares) / 2, 3, 10)
    low, high = _richest(gain)
    if gain[low:high].sum() < 16:
        return None
    clear = low + np.flatnonzero(squares[low:high] >= min(max(9, squares[peak] / 100), squares[low:high].max() / 4))
    return int(clear[0]), int(clear[-1]) + 1


def _richest(gains: np.ndarray) -> tuple[int, int]:
    """The stretch with the largest sum."""
    totals = np.concatenate([[0], np.cumsum(gains)])
    stop = int(np.argmax(totals[1:] - np.minimum.accumulate(totals[:-1]))) + 1
    return int(np.argmin(totals[:stop])), stop


def _joined(channels: Sequence[Channel], stretches: list[Stretch], suspect: np.ndarray) -> list[Stretch]:
    """Join neighbours that touch, or that have odd readings between them, such as the two edges of a plateau."""
    joined: list[Stretch] = []
    shifts = [stretch for stretch in stretches if stretch.aspect in _LASTING]
    for stretch in stretches:
        if stretch.aspect in _LASTING:
            continue
        last = joined[-1] if joined else None
        alike = last and (last.channel == stretch.channel or stretch.aspect == "accord")
        if last and alike and (gap := stretch.start - last.stop) <= _NEAR:
            channel, stop = channels[last.channel], max(last.stop, stretch.stop)
            start = max(last.start, last.stop - _NEAR) if stop - last.start > 8 * _NEAR else last.start
            both = expect(channel, start, min(stop, stretch.start + 8 * _NEAR), suspect)
            shorter, longer = sorted([last.stop - last.start, stretch.stop - stretch.start])
            between = both.deviates[last.stop - start :][:gap]
            if gap <= max(min(2 * shorter, longer), 2) or (not both.shift and np.median(between**2) > 3):
                if len(both.course) < stop - last.start:
                    both = expect_usual(channel, last.start, stop, suspect)
                stronger = max(last, stretch, key=lambda each: each.strength)
                joined[-1] = replace(stronger, channel=last.channel, start=last.start, stop=stop, expectation=both)
                continue
        joined.append(stretch)
    return shifts + [stretch for stretch in joined if not any(_share(shift, stretch) > 0.3 for shift in shifts)]


def _share(whole: Stretch, part: Stretch) -> float:
    """How much of `whole` lies in `part`."""
    return (min(whole.stop, part.stop) - max(whole.start, part.start)) / (whole.stop - whole.start)


def _across_channels(stretches: list[Stretch]) -> list[Stretch]:
    """One event for what strikes several channels at once, named after the one that it strikes hardest."""
    events: list[Stretch] = []
    spans = np.zeros((len(stretches), 2), int)
    for stretch in sorted(stretches, key=lambda stretch: -stretch.evidence):
        starts, stops = spans[: len(events)].T
        shared = np.minimum(stops, stretch.stop) - np.maximum(starts, stretch.start)
        either = np.maximum(stops, stretch.stop) - np.minimum(starts, stretch.start)
        same = [at for at in np.flatnonzero(4 * (shared + 1) >= either) if events[at].channel != stretch.channel]
        if same and stretch.aspect != "stuck":
            events[same[0]] = replace(events[same[0]], others=tuple({*events[same[0]].others, stretch.channel}))
        else:
            spans[len(events)] = stretch.start, stretch.stop
            events.append(stretch)
    return sorted(events, key=lambda event: (event.start, event.channel))
