"""The default detector: many cheap views at many window lengths, each trusted as far as its peak stands out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddfleet.parallel import map_threads
from oddfleet.series.channel import Channel, Scale, View
from oddfleet.series.gaps import runs
from oddfleet.series.scoring.alarms import CERTAIN, HINT, Alarm, Detection, alarms_of, borne_out
from oddfleet.series.scoring.lasting import HABIT, departure_views, stuck_stretches
from oddfleet.series.scoring.likeness import running_mean
from oddfleet.series.scoring.spikes import Spikes, find_spikes
from oddfleet.series.scoring.views import NEIGHBOURS, disagreements, jolts, likeness_view, residual_view

WINDOWS = {
    "course": (4, 8, 16, 32, 64, 128, 256, 512),
    "swing": (4, 8, 16, 32, 64, 128, 256, 512),
    "shape": (32, 64, 128, 256, 512),
    "texture": (8, 16, 32, 64, 128, 256, 512),
    "jolt": (1, 16),
}
_SPIKE = 8.0  # The least score of a faulty spike.
_UNREMARKABLE = 2.0  # A new level adds to the score only by what it has beyond this normal deviate.
_LASTING = 96  # And only as its mean over this many steps.


def find_oddities(channels: Sequence[Channel], seed: int = 0) -> Detection:
    """What is common lifts the views' limits, so channels with many spikes are viewed again without them."""
    whole, spikes = _view(channels, seed), map_threads(find_spikes, channels)
    due = {
        number: np.where(own.faults, Scale.of(channels[number].readings).undo(own.base), np.nan)
        for number, own in enumerate(spikes)
        if own.faults.any()
    }
    # A window of a few steps that holds a habit says no more than that it is there.
    alarms = [a.only(a.clear_of(spikes[a.channel].habits)) if a.window <= 16 else a for a in whole.alarms]
    scores, beneath = whole.scores.copy(), {}
    for number, (channel, own) in enumerate(zip(channels, spikes, strict=True)):
        if len(runs(own.strength > 0)) >= HABIT:
            calm = _without(own, channel)
            again = _view([calm], seed)
            # This is a second chance to be wrong, so it takes a wider margin.
            sure = [a for a in again.alarms if a.strength.max() > CERTAIN or a.aspect in ("level", "stuck")]
            beneath[number] = calm, [replace(alarm, channel=number) for alarm in sure]
    for own in spikes:  # A faulty spike outranks the habits, and the neighbours that share its windows.
        least = whole.scores[own.habits].max(initial=0)
        for start, stop in runs(own.faults):
            around = whole.scores[max(start - NEIGHBOURS, 0) : stop + NEIGHBOURS].max()
            scores[start:stop] = 1.01 * max(least, around, _SPIKE * np.sqrt(own.strength[start]))
    return Detection(scores, alarms, due, beneath)


def _without(spikes: Spikes, channel: Channel) -> Channel:
    base = Scale.of(channel.readings).undo(spikes.base)
    return Channel.of(np.where(spikes.strength > 0, base, channel.readings), channel.train)


def _view(channels: Sequence[Channel], seed: int) -> Detection:
    length, train = len(channels[0]), channels[0].train
    residuals = {"jolt": np.array(map_threads(lambda channel: jolts(channel, seed), channels))}
    if len(channels) > 1:
        residuals["accord"] = disagreements(channels, seed)

    def look(plan: tuple[str, int]) -> tuple[np.ndarray, float, list[Alarm]]:
        aspect, window = plan
        if aspect in residuals:
            reach = NEIGHBOURS if aspect == "jolt" else 0
            pairs = zip(channels, residuals[aspect], strict=True)
            views = [residual_view(channel, aspect, own, window, reach) for channel, own in pairs]
        else:
            views = [likeness_view(channel, aspect, window, seed) for channel in channels]
        scores = over_channels(views, length, train)
        return scores.astype(np.float32), _trust(np.nan_to_num(scores[train:]), window), alarms_of(views, train, HINT)

    looks = map_threads(look, _plans(channels))
    scores, heard = np.zeros(length), np.zeros(length)
    for own, trust, _ in looks:
        scores += trust * np.nan_to_num(own)
        heard += trust * ~np.isnan(own)
    # Beside a gap the longer windows are silent. The others then count for more, but not without bound.
    scores /= np.maximum(heard, sum(trust for _, trust, _ in looks) / 3 or 1)
    lasting = _lasting(channels)
    scores += lasting.scores
    return Detection(scores, borne_out([alarm for *_, alarms in looks for alarm in alarms], scores) + lasting.alarms)


def over_channels(views: Sequence[View], length: int, train: int) -> np.ndarray:
    """One score a step: about 0 where ordinary, NaN where unjudged. Each channel has the same say, however spiky."""
    if len(views) == 1:
        scores = views[0].by_step(length)
    else:
        scores, judged = np.zeros(length), np.zeros(length, bool)
        for view in views:
            own = view.by_step(length)
            judged |= ~np.isnan(own)
            away = _above_usual(own, train)
            scores += (np.maximum(away, 0) / (away.std() + 1e-6)) ** 2
        scores = np.where(judged, np.sqrt(scores), np.nan)
    away = _above_usual(scores, train)
    return np.where(np.isnan(scores), np.nan, away / (np.abs(away).mean() + 1e-6))


def _above_usual(scores: np.ndarray, train: int) -> np.ndarray:
    judged = ~np.isnan(scores)
    if not judged.any():
        return np.zeros(len(scores))
    usual = scores[:train][judged[:train]] if judged[:train].any() else scores[judged]
    return np.where(judged, scores - np.median(usual[:: len(usual) // 50_000 + 1]), 0.0)


def _plans(channels: Sequence[Channel]) -> list[tuple[str, int]]:
    """Windows double up to a fixed length; a longer cycle gets windows of its own."""
    period = max(channel.period or 0 for channel in channels)
    plans = [(aspect, window) for aspect, windows in WINDOWS.items() for window in windows]
    plans += [("swing", period)] if period > max(WINDOWS["swing"]) else []
    plans += [("accord", 4), ("accord", 16)] if len(channels) > 1 else []
    return [(aspect, window) for aspect, window in plans if 4 * window <= len(channels[0])]


def _trust(scores: np.ndarray, window: int) -> float:
    """How far the highest peak stands above the next. A view with many peaks keeps a small say."""
    peak, flank = int(scores.argmax()), max(2 * window, 100)
    if scores[peak] <= 0:
        return 0.1
    runner_up = max(scores[: max(peak - flank, 0)].max(initial=0), scores[peak + flank :].max(initial=0))
    return float(1.1 - runner_up / scores[peak])


def stuck_alarms(channels: Sequence[Channel]) -> list[Alarm]:
    return [
        Alarm(number, "stuck", int(stop - start), 0, np.array([start]), np.ones(1))
        for number, channel in enumerate(channels)
        for start, stop in stuck_stretches(channel)
    ]


def _lasting(channels: Sequence[Channel]) -> Detection:
    length = len(channels[0])
    squares, alarms = np.zeros(length), stuck_alarms(channels)
    for number, views in enumerate(map_threads(departure_views, channels)):
        span = min(_LASTING, length // 8) // 2
        level = running_mean(np.pad(np.nan_to_num(views[0].by_step(length)), span, mode="symmetric"), 2 * span + 1)
        squares += np.maximum(level - _UNREMARKABLE, 0) ** 2
        for view in views:
            # Short departures are left to the other views, which do not assume normal noise.
            for start, stop in runs(view.oddness > view.limit / 2):
                windows = (stop - start) / view.window
                if windows >= 2 and np.median(view.oddness[start:stop]) > view.limit * (0.75 if windows > 8 else 1):
                    strength = view.oddness[start:stop] / view.limit
                    alarms.append(Alarm(number, view.aspect, view.window, 0, view.starts[start:stop], strength))
    raised = np.zeros(length)
    for alarm in alarms:
        flank = 0 if alarm.aspect == "stuck" else alarm.window // 2
        first, last = alarm.starts[0], alarm.starts[-1] + alarm.window
        raised[first + flank * (first > 0) : last - flank * (last < length)] = 1
    return Detection(2 * np.maximum(np.sqrt(squares), raised), alarms)
