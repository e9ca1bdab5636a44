"""What a stretch should have read: what followed, at other times, when the readings around it looked the same."""

from dataclasses import dataclass

import numpy as np

from oddfleet.series.channel import Channel
from oddfleet.series.gaps import window_counts
from oddfleet.series.scoring.likeness import running_mean

_MATCHES = 9
_LONGEST = 1 << 13


@dataclass(frozen=True)
class ExpectedLine:
    """For the steps from `start` on, in the user's units.

    `noise` is the ordinary error of `course`. `shift` is how much higher the level is after the stretch than before
    it, where that is far more than elsewhere, and otherwise 0; `course` then keeps the earlier level.
    """

    start: int
    observed: np.ndarray
    course: np.ndarray
    noise: float
    shift: float = 0.0

    @property
    def deviates(self) -> np.ndarray:
        return np.nan_to_num((self.observed - self.course) / self.noise)


def expect(channel: Channel, start: int, stop: int, suspect: np.ndarray) -> ExpectedLine:
    """Steps marked in `suspect` serve as no example."""
    if stop - start > _LONGEST:
        return expect_usual(channel, start, stop, suspect)
    flank = int(np.clip(channel.period or 0, 12, 128))
    first, last = max(start - flank, 0), min(stop + flank, len(channel))
    size, sides = last - first, [slice(0, start - first), slice(stop - first, last - first)]
    sides = [side for side in sides if side.stop - side.start >= 3]
    reach = max(3000, 8 * size, 8 * (channel.period or 0))
    low, high = max(first - reach, 0), min(last + reach, len(channel))
    unfit = suspect[low:high].copy()
    unfit[start - low : stop - low] = True
    near = channel.bridged[low:high]
    usable = (window_counts(unfit, size) == 0) & (window_counts(channel.missing[low:high], size) <= size // 4)
    misfit = np.where(usable, _misfit(channel.values[low:high], first - low, size, sides), np.inf)
    matches: list[np.ndarray] = []
    while sides and len(matches) < _MATCHES and np.isfinite(misfit[best := int(misfit.argmin())]):
        matches.append(near[best : best + size])
        if len(matches) == 3:  # Far poorer matches, such as those out of phase, would pass for noise.
            misfit[misfit > 4 * misfit[best] + 1e-6] = np.inf
        apart = max(min(size, channel.period or size) // 2, 1)
        misfit[max(best - apart, 0) : best + apart] = np.inf
    if len(matches) < 3:
        return expect_usual(channel, start, stop, suspect)

    own, examples, inside = channel.bridged[first:last], np.array(matches), slice(start - first, stop - first)
    offsets = np.array([np.median(own[side] - examples[:, side], axis=1) for side in sides])
    examples = examples + offsets.mean(axis=0)[:, None]
    course = np.median(examples, axis=0)
    flanks = np.concatenate([(own - course)[side] - np.median((own - course)[side]) for side in sides])
    within = 1.2 * np.median(np.std(examples - course, axis=0)[inside])
    noise = max(1.48 * np.median(np.abs(flanks)), within, channel.least_noise)
    steps = offsets[-1] - offsets[0]
    shift = float(np.median(steps)) if abs(np.median(steps)) > max(3 * noise, 4 * steps.std()) else 0.0
    return ExpectedLine(start, channel.readings[start:stop], course[inside] - shift / 2, float(noise), shift)


def expect_usual(channel: Channel, start: int, stop: int, suspect: np.ndarray) -> ExpectedLine:
    """The ordinary level and cycle, for a stretch too long to have a match."""
    steps, observed = ordinary_steps(channel, suspect), channel.readings[start:stop]
    level, noise = channel.readings[steps].mean(), channel.readings[steps].std()
    course = np.full(stop - start, level)
    if period := channel.period:
        steps = steps[max(np.searchsorted(steps, start) - 8 * period, 0) :][: 16 * period]
        usual = channel.readings[steps] - level
        cycle = np.bincount(steps % period, usual, period) / np.maximum(np.bincount(steps % period, None, period), 1)
        own, due = channel.bridged[start:stop], cycle[np.arange(start, stop) % period]
        rest = usual - cycle[steps % period]
        # A cycle that does not keep its phase is no guide.
        if len(steps) >= 3 * period and (np.var(own - due) < np.var(own) or 4 * rest.var() < usual.var()):
            course, noise = level + due, rest.std()
    return ExpectedLine(start, observed, course, max(float(noise), channel.least_noise))


def ordinary_steps(channel: Channel, suspect: np.ndarray) -> np.ndarray:
    """Those of the training stretch, or else those that nothing points at."""
    clean = ~channel.missing & (np.arange(len(channel)) < channel.train if channel.train else ~suspect)
    return np.flatnonzero(clean if clean.sum() > 2 else ~channel.missing)


def _misfit(values: np.ndarray, first: int, size: int, sides: list[slice]) -> np.ndarray:
    """How unlike each window's flanks are to those of the window at `first`, whatever their levels."""
    misfit = np.zeros(len(values) - size + 1)
    for side in sides:
        flank = values[first:][side] - values[first:][side].mean()
        squares = len(flank) * (running_mean(values**2, len(flank)) - running_mean(values, len(flank)) ** 2)
        misfit += (squares - 2 * np.correlate(values, flank) + flank @ flank)[side.start :][: len(misfit)]
    return misfit
