"""Mutual information between binned columns."""

import numpy as np

from oddfleet.parallel import kernel


def equal_bins(rows: np.ndarray, low: np.ndarray, high: np.ndarray, count: int | np.ndarray) -> np.ndarray:
    """The bin of each value when [low, high] is cut into `count` equal ones. Values outside go to the ends."""
    # The nudge keeps a value that sits on an edge in the same bin, whatever its units.
    places = (rows - low) / np.where(high > low, high - low, 1) * count + 1e-9
    return places.clip(0, count - 1).astype(np.int32)


def mutual_information(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """In nats, between each of `columns` (columns x rows, codes from 0) and `target`."""
    columns, target = (np.ascontiguousarray(codes, np.int32) for codes in (columns, target))
    if columns.shape[1:] != target.shape or min(columns.min(initial=0), target.min()) < 0:
        raise ValueError("expected codes from 0, as many in each column as in the target")
    return _mutual_information(columns, target, int(columns.max(initial=0)) + 1, int(target.max()) + 1)


@kernel
def _mutual_information(columns: np.ndarray, target: np.ndarray, size: int, target_size: int) -> np.ndarray:
    information, rows = np.zeros(len(columns)), len(target)
    counts, theirs = np.zeros((size, target_size), np.int64), np.zeros(target_size)
    for row in range(rows):
        theirs[target[row]] += 1
    for column in range(len(columns)):
        for row in range(rows):
            counts[np.uint32(columns[column, row]), np.uint32(target[row])] += 1
        for code in range(size):
            ours = 0
            for other in range(target_size):
                ours += counts[code, other]
            for other in range(target_size):
                both = counts[code, other]
                if both:
                    information[column] += both / rows * np.log(both * rows / (ours * theirs[other]))
                    counts[code, other] = 0
    return information
