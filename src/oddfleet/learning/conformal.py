"""P-values that assume only that ordinary rows are like the known-normal ones."""

import numpy as np

_MOST_TO_FIT = 4096


def fitting_size(count: int) -> int:
    """How many of the known-normal rows a model may learn from. The rest calibrate it: it must not have seen them."""
    return max(min(count // 2, _MOST_TO_FIT), count // 4)


def conformal_p_values(calibration: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The share of the normal scores, with this one among them, that are at least as high.

    The Benjamini-Hochberg rule holds its false discovery rate on these.
    """
    higher = len(calibration) - np.searchsorted(np.sort(calibration), scores)
    return (1 + higher) / (1 + len(calibration))


def fewest_flags(calibration_size: int, rows: int, fdr: float) -> int:
    """No p-value is below 1 / (calibration size + 1), so the rule flags either none or at least this many rows."""
    return int(np.ceil(rows / (fdr * (calibration_size + 1))))


def far_beyond(calibration: np.ndarray, scores: np.ndarray, fdr: float) -> np.ndarray:
    """Scores so far above all the normal ones that no rank is needed: ranks alone can never prove a lone case.

    The normal scores' tail is extended as an exponential, at half the rate that their median and maximum give, to
    where the chance that any of these rows reaches it is `fdr`. Unlike the p-values, this does assume a shape.
    """
    middle, top = np.median(calibration), calibration.max()
    scale = 2 * (top - middle) / np.log(len(calibration) / 2)
    return (scores > max(top, middle + scale * np.log(len(scores) / fdr))) & (top > middle)
