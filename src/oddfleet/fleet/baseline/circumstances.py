"""What an entity's context, such as the weather, and its declared moves explain of its departures."""

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.fleet.baseline.filters import fast_part, mean_of, noise_of
from oddfleet.fleet.baseline.timeline import Timeline

SLOW_SAY = 0.1
"""What slow movement counts for in a response, against quick. A theft that begins with a season is slow too."""
RESPONDS = 3.5
"""The t statistic of quick movement at which an entity is as likely to respond to its context as not."""


def circumstances_of(panel: Panel, timeline: Timeline) -> np.ndarray:
    """Entities x rows x steps: the number of moves so far, then each column of context. No rows if there is neither."""
    steps = len(panel.calendar) // timeline.stride
    if panel.moved is None and panel.context is None:
        return np.zeros((len(panel), 0, steps), np.float32)
    moves = np.zeros((len(panel), 1, steps), np.float32)
    if panel.moved is not None:
        moves[:, 0] = timeline.by_step(panel.moved).any(axis=-1).cumsum(axis=1)
    if panel.context is None:
        return moves
    context = timeline.by_step(panel.context)
    return np.concatenate([moves, np.where(np.isnan(context).all(axis=-1), np.nan, mean_of(context))], axis=1)


def explained(
    scaled: np.ndarray, expected: np.ndarray, circumstances: np.ndarray, floor: np.ndarray, timeline: Timeline
) -> np.ndarray:
    """What to add to `expected`."""
    moves, added = circumstances[:, 0].astype(int), np.zeros_like(expected)
    if circumstances.shape[1] > 1:
        between = _levels(scaled - expected, moves, timeline.rhythm)
        added += _response(scaled - between, expected, circumstances[:, 1:], floor, timeline)
    return np.asarray(added + _levels(scaled - expected - added, moves, timeline.rhythm))


def _levels(departure: np.ndarray, moves: np.ndarray, rhythm: int) -> np.ndarray:
    """Between its moves, an entity has a level and a short cycle of their own."""
    levels, phase = np.zeros_like(departure), np.arange(departure.shape[2]) % rhythm
    for row in np.flatnonzero(moves[:, -1]):
        for stay in np.unique(moves[row]):
            there = moves[row] == stay
            levels[row][:, there] = mean_of(departure[row][:, there])[:, None]
            for day in range(rhythm if there.sum() >= 6 * rhythm > 6 else 0):
                same = there & (phase == day)
                levels[row][:, same] += mean_of((departure[row] - levels[row])[:, same])[:, None]
    return levels


def _response(
    scaled: np.ndarray, expected: np.ndarray, context: np.ndarray, floor: np.ndarray, timeline: Timeline
) -> np.ndarray:
    """Each signal's own curve against each column, for the entities whose quick movement follows their context.

    What is expected is a term too: it holds the peers' response to their weather, which the entity's own replaces.
    """
    reach = timeline.reach(scaled.shape[2])
    context = context - mean_of(context)[..., None]
    context = np.nan_to_num(context / (np.sqrt(mean_of(context**2))[..., None] + 1e-12)).clip(-5, 5)
    curves = np.concatenate([context, np.abs(context)], axis=1)
    quick_curves = fast_part(curves, reach, timeline.rhythm)[0]
    quick, quick_expected = (fast_part(series, reach, timeline.rhythm)[0] for series in (scaled, expected))
    noise, response = np.hypot(noise_of(quick - quick_expected), floor), np.zeros_like(scaled)
    for signal in range(scaled.shape[1]):
        there, unit = ~np.isnan(scaled[:, signal, None]), noise[:, signal, None, None]
        terms = np.concatenate([curves, expected[:, signal, None] / unit], axis=1)
        terms -= mean_of(np.where(there, terms, np.nan))[..., None]
        fast = np.concatenate([quick_curves, quick_expected[:, signal, None] / unit], axis=1) * there
        own, departure, fast_departure = (
            np.nan_to_num(series[:, signal, None] / unit)
            for series in (quick, scaled - expected, quick - quick_expected)
        )
        slow = (terms - fast) * there
        gram = _products(fast, fast) + SLOW_SAY * _products(slow, slow) + np.eye(terms.shape[1])
        rates = np.linalg.solve(
            gram, _products(fast, fast_departure) + SLOW_SAY * _products(slow, departure - fast_departure)
        )
        # A change in one leap looks quick for a few steps. Its signs alone cannot make a response.
        signs, leads = np.sign(own), np.sign(fast[:, :-1])
        shown = np.maximum(_follows(signs, leads), _follows(np.sign(fast_departure), leads))
        chance = 1 / (1 + np.exp(np.clip((RESPONDS**2 - shown) / 2, -30, 30)))
        response[:, signal] = (rates * terms).sum(axis=1) * unit[:, 0] * chance[:, None]
    return response


def _products(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.asarray(one.astype(float) @ other.swapaxes(1, 2))


def _follows(signs: np.ndarray, leads: np.ndarray) -> np.ndarray:
    """The largest squared t statistic of agreement between a series' signs and any of several others'."""
    return np.asarray((_products(leads, signs) ** 2 / (_products(leads**2, signs**2) + 1)).max(axis=(1, 2)))
