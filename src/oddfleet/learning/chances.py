"""From a score to the probability of a case: calibrated on labels where there are enough, and else estimated."""

from dataclasses import dataclass

import numpy as np

from oddfleet.learning.calibration import Tail, chance_of

ENOUGH, ENOUGH_OF_EACH = 300, 10
"""Labels calibrate from this many, or from a third of the fleet, with at least so many of each kind."""
MOST_CASES = 1 / 3
"""Labels that make more of the fleet cases than this were picked for their outcome, and show no share."""
SUREST, GOOD_FAITH = 0.95, 3
"""Some honest entities are odd indeed. The strongest evidence starts at this probability, worth so many labels."""
USUAL_SHARE, SHARE_SPREAD = 0.05, 0.8
"""What is assumed of a fleet with confirmed cases, before its labels are heard: this share, give or take in logs."""
SHARES, SLOPES = np.geomspace(0.003, 0.3, 12), np.array([0, 0.2, 0.4, 0.7, 1, 1.5, 2.2, 3.2, 5, 8])
MOST_PLACES = 2000
_NONE = np.zeros(0)


@dataclass(frozen=True)
class Chances:
    """A rising curve through these points, level beyond them."""

    scores: np.ndarray
    chances: np.ndarray
    share: float
    """Of cases in the fleet."""
    shown: np.ndarray
    """The part of each chance that needs no assumption of how common cases are."""
    labels: int = 0
    """How many it was calibrated on; 0 if it is an estimate."""

    def of(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, self.scores, self.chances)

    def guessed(self, scores: np.ndarray) -> float:
        """How much of these entities' chances rests on that assumption, from 0 to 1."""
        return float(1 - np.interp(scores, self.scores, self.shown).sum() / max(self.of(scores).sum(), 1e-12))

    def cut(self, scores: np.ndarray, fdr: float) -> float:
        """The least score down to which `fdr` of the entities are expected to be ordinary; above all if none is."""
        ordered = -np.sort(-scores[scores == scores])
        passing = np.cumsum(1 - self.of(ordered)) <= fdr * np.arange(1, len(ordered) + 1)
        passing &= np.r_[ordered[1:] < ordered[:-1], True] & (self.of(ordered) >= 0.5)
        return float(ordered[passing].min(initial=np.nextafter(ordered[0], np.inf)))


def are_enough(labels: np.ndarray) -> bool:
    cases, cleared = (labels == 1).sum(), (labels == 0).sum()
    return bool(min(cases, cleared) >= ENOUGH_OF_EACH and cases + cleared >= min(ENOUGH, len(labels) / 3))


def calibrated(fleet: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> Chances | None:
    """From a fair sample of the `fleet`'s scores, and held-out ones with labels. None if those show no shares."""
    if not are_enough(labels):
        return None
    from scipy.optimize import isotonic_regression

    known = np.flatnonzero(labels == labels)
    levels, level, sizes = np.unique(scores[known], return_inverse=True, return_counts=True)
    # Bins that are finest among the leaders, where visits are decided.
    bins = np.sqrt((sizes[::-1].cumsum()[::-1] - sizes + 4) / 3).astype(int)
    bins = np.unique(-bins, return_inverse=True)[1][level]
    count = np.bincount(bins)
    steps = isotonic_regression(np.bincount(bins, labels[known]) / count, weights=count).blocks
    step = np.searchsorted(steps, bins, "right") - 1
    count, cases = np.bincount(step), np.bincount(step, labels[known])
    middles = np.array([np.median(levels[level[step == at]]) for at in range(len(count))])
    chances = isotonic_regression((cases + labels[known].mean()) / (count + 1), weights=count).x
    if (below := np.mean(fleet < min(middles[0], np.quantile(scores[known], 0.02)))) > 0.1:
        # Only leads were inspected. Below them no label speaks, and the probability is taken to fall away.
        parts = np.arange(8) / 8
        middles, chances = np.r_[np.quantile(fleet, below * parts), middles], np.r_[chances[0] * parts**2, chances]
    everyone = np.interp(fleet, middles, chances)
    picked = everyone.mean() > MOST_CASES and len(known) < len(labels) / 3
    if picked or _picked_by_outcome(fleet, scores, labels):
        return None
    return Chances(middles, chances, float(everyone.mean()), chances, len(known))


def estimated(
    fleet: np.ndarray, tail: Tail, even: float | None = None, scores: np.ndarray = _NONE, labels: np.ndarray = _NONE
) -> Chances:
    """Cases are what exceeds the ordinary `tail`, from the score `even` on; or more, if the labels' places show so."""
    even = -tail.prior(fleet) if even is None else even
    scores, labels = scores[labels == labels], labels[labels == labels]
    seen, ordered = chance_of((scores - even) / tail.scale), np.sort(fleet)
    holding = (seen @ labels + SUREST * GOOD_FAITH) / (seen.sum() + GOOD_FAITH)
    knots = np.union1d(np.quantile(fleet, 1 - np.geomspace(1e-4, 1, 60)), even + tail.scale * np.arange(-12, 12, 0.25))
    chances = shown = holding * chance_of((knots - even) / tail.scale)
    if cases := labels.sum():
        placed = _by_place(_places(ordered, knots), _places(ordered, scores), labels)
        # The curve is the rougher guide, and counts only as far as what stands out leaves cases unexplained.
        explained = np.interp(fleet, knots, shown).sum() / np.interp(fleet, knots, np.maximum(placed, shown)).sum()
        chances = shown + np.maximum(placed - shown, 0) * (1 - explained) * cases / (cases + 1)
    return Chances(knots, chances, float(np.interp(fleet, knots, chances).mean()), shown)


def _by_place(asked: np.ndarray, places: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean of many logistic curves over the ranking, each by how likely it makes the places of each kind of label.

    How many labels there are of each kind is no evidence: people choose that.
    """
    from scipy.special import ndtri

    grid, slopes = ndtri(np.arange(0.5, 1000) / 1000), SLOPES[:, None, None]
    shifts = np.zeros((len(SLOPES), len(SHARES), 1))
    for step in 16 / 2.0 ** np.arange(14):
        shares = SUREST * chance_of(slopes * grid + shifts).mean(axis=2, keepdims=True)
        shifts += step * np.sign(SHARES[:, None] - shares)
    heights, kinds = ndtri(places[:MOST_PLACES]), labels[:MOST_PLACES]
    chance = SUREST * chance_of(slopes * heights + shifts)
    ratios = np.where(kinds == 1, chance / shares, (1 - chance) / (1 - shares))
    fits = np.log(0.02 + 0.98 * ratios).sum(axis=2) - (np.log(SHARES / USUAL_SHARE) / SHARE_SPREAD) ** 2 / 2
    belief = np.exp(fits - fits.max())
    return np.tensordot(belief / belief.sum(), SUREST * chance_of(slopes * ndtri(asked) + shifts), 2)


def _picked_by_outcome(fleet: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the labelled lie higher in the ranking than the fleet does, although the cleared lie no higher.

    Inspections of leads raise both. A list of past cases beside some ordinary entities raises only the first.
    """
    ordered = np.sort(fleet)

    def height(chosen: np.ndarray) -> float:
        return float((_places(ordered, scores[chosen]).mean() - 0.5) * np.sqrt(12 * chosen.sum()))

    return height(labels == labels) > 3 and height(labels == 0) < 1


def _places(ordered: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The share of the fleet below each score, never quite 0 or 1."""
    return (np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, "right") + 1) / (2 * len(ordered) + 2)
