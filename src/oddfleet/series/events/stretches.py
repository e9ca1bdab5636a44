"""From alarms to events: one for each oddity, cut down to the readings that are odd."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddfleet.series.channel import Channel
from oddfleet.series.events.expectation import ExpectedLine, expect, expect_usual
from oddfleet.series.events.reasons import BRIEF
from oddfleet.series.gaps import runs
from oddfleet.series.scoring.alarms import Alarm, Detection

ANY_CHANNEL = -1
"""An alarm's channel, when its detector looked at all of them together."""

_LASTING = ("stuck", "level", "unrest")
_NEAR = 256


@dataclass(frozen=True, eq=False)
class OddStretch:
    """The steps `start` to `stop - 1` of one channel, the view that found them, and what was expected of them."""

    channel: int
    start: int
    stop: int
    aspect: str
    window: int
    strength: float
    expectation: ExpectedLine

    @property
    def evidence(self) -> float:
        return float(np.sum(self.expectation.deviates**2 - 1))


def find_stretches(channels: Sequence[Channel], detection: Detection) -> list[OddStretch]:
    """The odd stretches of each channel after the training one. Each begins and ends with a reading."""
    found: list[OddStretch] = []
    length, alarms = len(channels[0]), detection.alarms
    for number in [*range(len(channels)), ANY_CHANNEL]:
        spikes = _spikes(channels[number], number, detection.spikes[number]) if number in detection.spikes else []
        own = [alarm for alarm in alarms if alarm.channel == number and alarm.aspect != "accord"]
        stretches = _one_channel(channels, own, covered(spikes, length, 1))
        if number in detection.beneath:
            calm, hidden = detection.beneath[number]
            without = [calm if at == number else channel for at, channel in enumerate(channels)]
            stretches += _one_channel(without, hidden, covered(stretches, length, 1), covered(stretches, length))
        found += _joined(channels, stretches + spikes)
    # A channel is out of step whenever another one misbehaves, so that counts only where none does.
    accords = [alarm for alarm in alarms if alarm.aspect == "accord"]
    found += _joined(channels, _one_channel(channels, accords, covered(found, length, 4)))
    return [part for stretch in found if (part := _judged(stretch, channels[stretch.channel]))]


def _spikes(channel: Channel, number: int, due: np.ndarray) -> list[OddStretch]:
    noise = max(float(np.median(np.abs(np.diff(channel.readings[~channel.missing])))), channel.least_noise)
    stretches = []
    for start, stop in runs(~np.isnan(due)):
        observed, course = channel.readings[start:stop], due[start:stop]
        expectation = ExpectedLine(start, observed, course, min(noise, np.abs(observed - course).max() / 7))
        stretches.append(OddStretch(number, start, stop, "spike", 1, 1.0, expectation))
    return stretches


def _judged(stretch: OddStretch, channel: Channel) -> OddStretch | None:
    """The readings after the training stretch; None if there are none, or they do not bear the alarm out."""
    steps = np.arange(max(stretch.start, channel.train), stretch.stop)
    if not len(steps := steps[~channel.missing[steps]]):
        return None
    start, stop = int(steps[0]), int(steps[-1]) + 1
    part = _part(stretch.expectation, start - stretch.start, stop - stretch.start)
    # A faint alarm, or one about a few readings, needs a reading that is off.
    doubtful = stretch.strength < 2 or (len(steps) <= BRIEF and stretch.aspect != "accord")
    if doubtful and stretch.aspect not in (*_LASTING, "labels") and not part.shift and np.abs(part.deviates).max() < 3:
        return None
    if len(steps) <= BRIEF and _slips(channel, start, stop, float(np.abs(part.observed - part.course).max())):
        return None
    return replace(stretch, start=start, stop=stop, expectation=replace(part, observed=channel.readings[start:stop]))


def _slips(channel: Channel, start: int, stop: int, error: float) -> bool:
    """Is it a jump that came a little early or late, as jumps often do in a cycle of no whole number of steps?"""
    readings, period = channel.bridged, channel.period
    edges = np.diff(readings[max(start - 1, 0) : stop + 1])[[0, -1]]
    if not period or np.abs(edges).min() > error / 4:
        return False
    near = readings[max(start - 16 * period, 0) : stop + 16 * period]
    early, same, late = (np.abs(near[period + 1 :] - near[lag : lag - period - 1]) for lag in range(3))
    return bool(np.sum((same > error / 2) & (np.minimum(early, late) < error / 4)) > 2)


def covered(stretches: Sequence[OddStretch], length: int, margin: int = 0) -> np.ndarray:
    mask = np.zeros(length, bool)
    for stretch in stretches:
        mask[max(stretch.start - margin, 0) : stretch.stop + margin] = True
    return mask


def _one_channel(
    channels: Sequence[Channel], alarms: Sequence[Alarm], taken: np.ndarray, told: np.ndarray | None = None
) -> list[OddStretch]:
    """Take the strongest alarms first: their window fits the oddity best. They explain the windows that touch them.

    `taken` steps are explained already. A lasting oddity may hold some, but none that are `told`.
    """
    groups = [group for alarm in alarms for group in alarm.groups()]
    groups.sort(key=lambda group: ((*_LASTING, group.aspect).index(group.aspect), -group.strength.max()))
    suspect, lasting = taken.copy(), np.zeros(len(taken), bool) if told is None else told
    for group in groups:
        if group.window <= 16 or group.aspect in _LASTING:
            suspect[group.starts[0] : group.starts[-1] + group.window] = True
    found: list[OddStretch] = []
    for group in groups:
        # A spike at a new level is still an event of its own.
        lasts = group.aspect in _LASTING
        barred = lasting if lasts else taken | lasting if group.window > 16 else taken
        for part in group.only(group.clear_of(barred)).groups():
            numbers = range(len(channels)) if part.channel == ANY_CHANNEL else [part.channel]
            cuts = (_cut(channels[number], replace(part, channel=number), suspect) for number in numbers)
            stretch = max(cuts, key=lambda cut: cut.evidence)
            found.append(stretch)
            for start, stop in _explained(channels[stretch.channel], stretch, suspect):
                taken[max(start, 0) : stop] = True
                lasting[max(start, 0) : stop] |= lasts
            lasting[stretch.start : stretch.stop] |= lasts
    return found


def _explained(channel: Channel, stretch: OddStretch, suspect: np.ndarray) -> list[tuple[int, int]]:
    """Where a stretch accounts for other alarms. A level does so at its edges, unless they go far beyond it."""
    if stretch.aspect != "level":
        return [(stretch.start - 1, stretch.stop + 1)]
    ends, most = (stretch.start, stretch.stop), 2 * abs(stretch.expectation.deviates.mean()) + 6
    edges = [(max(end - stretch.window, 0), min(end + stretch.window, len(channel))) for end in ends]
    return [edge for edge in edges if np.abs(expect_usual(channel, *edge, suspect).deviates).max() < most]


def _cut(channel: Channel, alarm: Alarm, suspect: np.ndarray) -> OddStretch:
    start, stop, half = int(alarm.starts[0]), int(alarm.starts[-1]) + alarm.window, alarm.window // 2
    strength = float(alarm.strength.max())
    if alarm.aspect in _LASTING:
        expectation = expect_usual(channel, start, stop, suspect)
        low, high = (half, max(stop - start - half, half + 1)) if alarm.aspect == "unrest" else (0, stop - start)
        if alarm.aspect == "level":
            departure = expectation.deviates * np.sign(expectation.deviates.mean())
            low, high = _richest(departure - departure.mean() / 2)
    else:
        margin = alarm.reach + 2
        expectation = expect(channel, max(start - margin, 0), min(stop + margin, len(channel)), suspect)
        odd = None if alarm.aspect == "accord" else _odd_part(expectation)
        # No reading stands out by itself: keep what the windows that were most sure have in common.
        sure = alarm.starts[alarm.strength >= min(strength, (1 + strength) / 2)] - expectation.start
        low, high = odd or (int(sure[0]) + half // 2, int(sure[-1]) + alarm.window - half // 2)
    part = _part(expectation, low, high)
    return OddStretch(alarm.channel, part.start, part.start + high - low, alarm.aspect, alarm.window, strength, part)


def _part(whole: ExpectedLine, low: int, high: int) -> ExpectedLine:
    return replace(whole, start=whole.start + low, observed=whole.observed[low:high], course=whole.course[low:high])


def _odd_part(expectation: ExpectedLine) -> tuple[int, int] | None:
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


def _joined(channels: Sequence[Channel], stretches: list[OddStretch]) -> list[OddStretch]:
    """Join neighbours that touch, or that have odd readings between them, such as the two edges of a plateau."""
    joined: list[OddStretch] = []
    suspect = covered(stretches, len(channels[0]))
    shifts = [stretch for stretch in stretches if stretch.aspect in _LASTING]
    for stretch in sorted(stretches, key=lambda stretch: stretch.start):
        if stretch.aspect in _LASTING:
            continue
        last = joined[-1] if joined else None
        alike = last and (last.channel == stretch.channel or stretch.aspect == "accord")
        if (
            last
            and alike
            and (gap := stretch.start - last.stop) <= (0 if last.aspect == stretch.aspect == "spike" else _NEAR)
        ):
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


def _share(whole: OddStretch, part: OddStretch) -> float:
    """How much of `whole` lies in `part`."""
    return (min(whole.stop, part.stop) - max(whole.start, part.start)) / (whole.stop - whole.start)
