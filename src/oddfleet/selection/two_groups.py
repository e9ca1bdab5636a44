"""Tests of whether cases differ from the others, for many features at once.

Each takes finite `values` of features x entities, in which every feature varies, and a boolean `cases` per entity.
"""

import numpy as np
from scipy import special, stats

from oddfleet.parallel import kernel

VERY_SKEWED = 2.0
# SciPy's own limit for the exact test, so that the two make the same choice.
_MOST_EXACT = 10_000
_LEAST_P = 1e-16


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Each row centred and of length 1: products of such rows are Pearson correlations."""
    centred = values - values.mean(axis=-1, keepdims=True)
    centred /= np.sqrt(np.einsum("...i,...i", centred, centred))[..., None]
    return centred


def anova_p(values: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """One-way ANOVA, on logarithms where a feature is very skewed."""
    units = unit_rows(values)
    skewed = abs(np.einsum("ij,ij,ij->i", units, units, units)) * np.sqrt(len(cases)) > VERY_SKEWED
    raw = values[skewed]
    low = raw.min(axis=1)
    # The shift is in the feature's own units, so that they cannot change the result.
    shift = np.where(low > 0, 0, raw.std(axis=1) / 10 - low)
    logs = np.log(raw + shift[:, None])
    units[skewed] = unit_rows(logs)
    # With two groups, the share of variance between them is the squared correlation with the label.
    between = np.minimum((units @ unit_rows(cases.astype(float))) ** 2, 1)
    return special.betaincc(0.5, (len(cases) - 2) / 2, between) if len(cases) > 2 else np.ones(len(values))


def ks_p(values: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """The two-sided Kolmogorov-Smirnov test. A p-value that is surely under 1e-15 is given as 0."""
    fewer = cases if 2 * cases.sum() <= len(cases) else ~cases
    small, large = (np.sort(values.compress(group, axis=1)) for group in (fewer, ~fewer))
    few, many = small.shape[1], large.shape[1]
    gaps, positions = np.unique(_widest_gaps(small, large), return_inverse=True)
    distances, effective = gaps / (few * many), few * many / (few + many)
    doubtful = np.exp(-2 * effective * distances**2) > _LEAST_P
    p = np.zeros(len(gaps))
    if many > _MOST_EXACT:
        p[doubtful] = stats.kstwo.sf(distances[doubtful], round(effective))
    elif doubtful.any():
        p[doubtful] = _chance_of_gaps(gaps[doubtful], np.ones((few + 1, doubtful.sum())), many)
    return p[positions]


@kernel
def _widest_gaps(small: np.ndarray, large: np.ndarray) -> np.ndarray:
    """The largest gap between two sorted samples' distribution functions, times both sizes: a whole number."""
    few, many = small.shape[1], large.shape[1]
    gaps = np.empty(len(small))
    for feature in range(len(small)):
        below = up_to = widest = 0
        for place in range(few):
            value = small[feature, place]
            while below < many and large[feature, below] < value:
                below += 1
            up_to = max(up_to, below)
            while up_to < many and large[feature, up_to] <= value:
                up_to += 1
            widest = max(widest, below * few - place * many, (place + 1) * many - up_to * few)
        gaps[feature] = widest
    return gaps


@kernel(reorder=True)
def _chance_of_gaps(gaps: np.ndarray, reached: np.ndarray, many: int) -> np.ndarray:
    """The share of all ways to interleave the two samples that reach each of the rising `gaps`.

    `reached[i]`, all ones at first, is that share among the ways to take i of the small sample and j of the large.
    All gaps share one walk over i and j, and so one vectorised inner loop.
    """
    few, widest = len(reached) - 1, int(gaps[-1])
    for gap in range(len(gaps)):
        reached[0, gap] = 0.0
    for j in range(many + 1):
        # Beyond the widest gap every share is 1. The walk overlaps that edge, to set what has just crossed it.
        for i in range(max(0, (j * few - widest) // many - 1), min(few, (j * few + widest) // many + 1) + 1):
            here, weight = float(abs(i * many - j * few)), i / max(1, i + j)
            row, previous = reached[i], reached[i - 1]
            for gap in range(len(gaps)):
                share = weight * previous[gap] + (1 - weight) * row[gap]
                row[gap] = 1.0 if here >= gaps[gap] else share
    return reached[few]
