"""Ratios of channels, and the features of a whole panel."""

import re
from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np

from oddfleet.data.panel.array import Panel
from oddfleet.features.custom import CustomFeature, catalogue_with, custom_features
from oddfleet.features.hypothesis import hypothesis_features, peers_reported

MOST_RATIOS = 6
_PLURAL = re.compile(r"(?<=[A-Za-z]{2}[b-df-hj-np-rtv-z])s$")


def ratio_pairs(channels: Sequence[str], additive: Sequence[bool]) -> list[tuple[int, int, str]]:
    """The numerator, denominator and name of at most `MOST_RATIOS` ratios, the main channel's first.

    Only channels that add up are divided: revenue per receipt means something, revenue per cash share does not.
    """
    amounts = [index for index, adds_up in enumerate(additive) if adds_up]
    units = [_PLURAL.sub("", name) for name in channels]
    units = [unit if units.count(unit) == 1 else name for unit, name in zip(units, channels, strict=True)]
    pairs = ((top, bottom, f"{channels[top]} per {units[bottom]}") for top, bottom in combinations(amounts, 2))
    return list(islice((pair for pair in pairs if pair[2] not in channels), MOST_RATIOS))


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """NaN where the denominator is zero or either reading is absent."""
    return np.divide(numerator, denominator, out=np.full(numerator.shape, np.nan), where=denominator != 0)


def panel_features(
    panel: Panel, custom: Sequence[CustomFeature] = (), reported: np.ndarray | None = None
) -> tuple[np.ndarray, list[str], list[str]]:
    """Entities x features over the channels and their ratios, with each column's name and hypothesis.

    A name reads "revenue: mean". `reported` is as for `hypothesis_features`; by default it is found from the panel,
    channel by channel, so give it when the panel is only part of a fleet. Exempt steps are left out.
    """
    catalogue = catalogue_with(custom)
    ratios = ratio_pairs(panel.channels, panel.additive)
    sources = [*panel.channels, *(name for _, _, name in ratios)]
    matrix = np.empty((len(panel), len(sources), len(catalogue)))
    for index in range(len(sources)):
        if index < len(panel.channels):
            series = panel.values[:, index]
        else:
            top, bottom, _ = ratios[index - len(panel.channels)]
            series = ratio(panel.values[:, top], panel.values[:, bottom])
        due = peers_reported(series) if reported is None else reported
        if panel.exempt is not None:
            series, due = np.where(panel.exempt, np.nan, series), due & ~panel.exempt
        built_in = hypothesis_features(series, panel.calendar.days_per_step, due)
        matrix[:, index] = np.hstack([built_in, custom_features(series, custom)])
    names = [f"{source}: {feature.name}" for source in sources for feature in catalogue]
    return matrix.reshape(len(panel), len(names)), names, [feature.hypothesis for feature in catalogue] * len(sources)
