"""The features of "Formation of a feature space for the anomaly detection problems in the behavior of objects with
the use of data streams", for many series at once. `catalogue.py` names the columns.

Each series is sorted once, by NumPy, whose row sort is SIMD. A few short passes over the sorted and the unsorted
readings then give every feature. The kernels are kept small, because their compile time is part of a first run.
"""

import math

import numpy as np

from oddfleet.errors import InputError
from oddfleet.features.catalogue import CATALOGUE, CONCENTRATION_DAYS, LAG_DAYS
from oddfleet.parallel import kernel, map_chunks

# The first column of each hypothesis after level and spread.
_RUNS, _CONCENTRATION, _MODES, _IDLE, _ABSENT, _RHYTHM = 16, 24, 36, 41, 44, 47
# Readings closer than this share of the largest count as equal, so that rounding makes no runs and no modes.
_TIE = 1e-12
_TIED_BITS = 4096  # The same, in a float's last places.
_MOST_SEPARATION = 1000.0
_CHUNK_READINGS = 100_000


def hypothesis_features(
    series: np.ndarray, days_per_step: float = 1.0, reported: np.ndarray | None = None
) -> np.ndarray:
    """Series x features, in the order of `CATALOGUE`. A feature that is undefined for a series is NaN.

    `series` is series x time, with NaN for an absent reading. `reported` says whether peers reported, for each step
    or for each series and step; without it, every absence between a series' first and last reading counts.
    """
    series = np.asarray(series)
    if series.ndim != 2:
        raise InputError(f"The readings have {series.ndim} dimensions: give an array of series x time.")
    count, steps = series.shape
    due = np.ones((1, steps), bool) if reported is None else np.atleast_2d(np.asarray(reported, bool))
    if due.shape not in ((1, steps), (count, steps)):
        raise InputError(f"`reported` has shape {due.shape}: give one value for each of the {steps} steps.")
    lags = lag_steps(days_per_step)
    days = np.array(CONCENTRATION_DAYS, float)
    features = np.full((count, len(CATALOGUE)), np.nan)

    def describe(rows: slice) -> None:
        # Writable and in C order, whatever was given: any other kind of array would compile the kernels again.
        readings = np.require(series[rows], np.float64, ["C", "W"])
        if (endless := np.isinf(readings)).any():
            readings = np.where(endless, np.nan, readings)
        peers = np.require(due if len(due) == 1 else due[rows], bool, ["C", "W"])
        scratch, lengths = np.empty((3, steps + 1)), np.empty((5, steps), np.int64)
        _describe(readings, np.sort(readings), peers, days, lags, scratch, lengths, features[rows])

    map_chunks(describe, count, max(1, _CHUNK_READINGS // max(1, steps)))
    return features


def lag_steps(days_per_step: float) -> np.ndarray:
    """The lags in steps. Where steps are too long to tell them apart, each is a step more than the one before."""
    if not 0 < days_per_step < math.inf:
        raise InputError(f"days_per_step is {days_per_step}: give the length of a step in days, above 0.")
    lags = [0]
    for days in LAG_DAYS:
        lags.append(max(round(days / days_per_step), lags[-1] + 1))
    return np.array(lags[1:], np.int64)


def peers_reported(series: np.ndarray) -> np.ndarray:
    """For each step: did at least half report, of the series that had begun and not yet ended?"""
    present = np.isfinite(series)
    alive = np.logical_or.accumulate(present, axis=1) & np.logical_or.accumulate(present[:, ::-1], axis=1)[:, ::-1]
    return 2 * present.sum(axis=0) >= np.maximum(alive.sum(axis=0), 1)


@kernel
def _describe(
    series: np.ndarray,
    ordered: np.ndarray,
    reported: np.ndarray,
    days: np.ndarray,
    lags: np.ndarray,
    scratch: np.ndarray,
    lengths: np.ndarray,
    features: np.ndarray,
) -> None:
    sums, centred, present = scratch[0], scratch[1], scratch[2]
    for row in range(len(series)):
        readings, out = series[row], features[row]
        count = _count_up_to(ordered[row], np.inf)
        if count == 0:
            continue
        values = ordered[row][:count]
        low, high = values[0], values[count - 1]
        tie = _TIE * (high if high > -low else -low)
        not_positive = _count_up_to(values, 0.0)
        mean_log = _accumulate(values, sums)
        _level_and_spread(values, sums[count] / count, tie, out)
        mean, variance = out[0], out[2] * out[2]
        if not_positive < count:
            lower, upper = values[(not_positive + count - 1) // 2], values[(not_positive + count) // 2]
            out[14] = mean_log / (count - not_positive)
            out[15] = (math.log(lower) + math.log(upper)) / 2

        # Shares are of the sum of magnitudes, which is the total unless readings are negative.
        total = sums[count] - 2 * sums[not_positive]
        for index in range(len(days)):
            # A fraction of a reading counts in part, so that series of any length can be compared.
            size = days[index] * count / 365
            whole = int(size)
            top = sums[count] - sums[count - whole] + (size - whole) * values[count - whole - 1]
            out[_CONCENTRATION + index] = top / total
            out[_CONCENTRATION + len(days) + index] = (sums[whole] + (size - whole) * values[whole]) / total

        varies = high - low > tie
        out[_MODES] = 0.0
        if varies:
            _two_modes(values, sums, total, centred, out)
        floor = low if varies and low > 0 and values[1] - low <= tie else 0.0
        _runs(readings, mean, floor, tie, lengths, out)
        out[_IDLE + 1] = out[_IDLE] / count
        out[_ABSENT] = out[_ABSENT + 2] = 0.0
        if count < len(readings):
            _absences(readings, reported[row % len(reported)], out)
        out[_ABSENT + 1] = out[_ABSENT] / (out[_ABSENT] + count)
        if varies:
            _rhythm(readings, mean, variance, lags, centred, present, out)


@kernel
def _count_up_to(ordered: np.ndarray, limit: float) -> int:
    """How many sorted values are at most `limit`. NaN sorts last and is never counted."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) >> 1
        if ordered[middle] <= limit:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _accumulate(values: np.ndarray, sums: np.ndarray) -> float:
    """Fill `sums[i]` with the sum of the first i values, and return the sum of the positive values' logarithms."""
    total, product, logs = 0.0, 1.0, 0.0
    sums[0] = 0.0
    for index in range(len(values)):
        value = values[index]
        total += value
        sums[index + 1] = total
        # One logarithm of a product stands for dozens, which would cost more than all the other features.
        product *= value if value > 0 else 1.0
        if product > 1e150 or product < 1e-150:
            logs += math.log(product)
            product = 1.0
    return logs + math.log(product)


@kernel(reorder=True)
def _central_sums(values: np.ndarray, mean: float) -> tuple[float, float, float]:
    squares = cubes = fourths = 0.0
    for index in range(len(values)):
        deviation = values[index] - mean
        square = deviation * deviation
        squares += square
        cubes += square * deviation
        fourths += square * square
    return squares, cubes, fourths


@kernel
def _quantile(values: np.ndarray, share: float) -> float:
    position = share * (len(values) - 1)
    below = int(position)
    return values[below] + (position - below) * (values[below + (position > below)] - values[below])


@kernel
def _level_and_spread(values: np.ndarray, mean: float, tie: float, out: np.ndarray) -> None:
    count = float(len(values))
    low, high, median = values[0], values[len(values) - 1], _quantile(values, 0.5)
    deviation = 0.0
    if high - low > tie:
        squares, cubes, fourths = _central_sums(values, mean)
        variance = squares / count
        deviation = math.sqrt(variance)
        if count > 2:
            out[4] = cubes / count / (variance * deviation) * math.sqrt(count * (count - 1)) / (count - 2)
        if count > 3:
            excess = fourths / count / (variance * variance) - 3
            out[5] = ((count + 1) * excess + 6) * (count - 1) / ((count - 2) * (count - 3))
    else:
        mean = median
    out[0], out[1], out[2] = mean, median, deviation
    out[6], out[7], out[8] = low, high, high - low
    out[9] = _quantile(values, 0.75) - _quantile(values, 0.25)
    if mean > tie:
        out[3], out[10] = deviation / mean, high / mean
    if median > tie:
        out[11] = high / median
    out[12] = (count - _count_up_to(values, mean + tie)) / count
    out[13] = (count - _count_up_to(values, median + tie)) / count


@kernel
def _two_modes(values: np.ndarray, sums: np.ndarray, total: float, between: np.ndarray, out: np.ndarray) -> None:
    """Exact 2-means: the cut of the sorted values with the most variance between the sides, the lowest on a tie."""
    count = len(values)
    mean = sums[count] / count
    for place in range(count - 1):
        size = place + 1.0
        lack = sums[place + 1] - size * mean
        between[place] = lack * lack / (size * (count - size))
    # Positive floats sort as their bits do, and the maximum of whole numbers vectorises.
    bits, best = between.view(np.int64), 0
    for place in range(count - 1):
        best = bits[place] if bits[place] > best else best
    cut = 1
    while cut < count - 1 and bits[cut - 1] < best - _TIED_BITS:
        cut += 1
    lower, upper = sums[cut], sums[count] - sums[cut]
    low_centre, high_centre = lower / cut, upper / (count - cut)
    variances = _central_sums(values[:cut], low_centre)[0] / cut
    variances += _central_sums(values[cut:], high_centre)[0] / (count - cut)
    separation = (high_centre - low_centre) / math.sqrt(variances)
    small, small_total = (cut, lower) if 2 * cut <= count else (count - cut, upper)
    out[_MODES] = high_centre - low_centre
    out[_MODES + 1] = separation if separation < _MOST_SEPARATION else _MOST_SEPARATION
    out[_MODES + 2] = small / count
    out[_MODES + 3] = (count - small) / count
    out[_MODES + 4] = small_total / total


@kernel
def _runs(readings: np.ndarray, mean: float, floor: float, tie: float, lengths: np.ndarray, out: np.ndarray) -> None:
    """An absent reading neither ends a run nor adds to it: a shop's closed Sundays must not cap its runs at six."""
    above = below = ahead = behind = idle = count = 0
    total = 0.0
    # Only the lengths so far need a serial pass, which must not branch on them. Summing them up vectorises.
    for step in range(len(readings)):
        value = readings[step]
        if value == value:
            deviation = value - mean
            total += deviation
            lead = deviation - total / (count + 1)
            above, below = (above + 1) * (deviation > tie), (below + 1) * (deviation < -tie)
            ahead, behind = (ahead + 1) * (lead > tie), (behind + 1) * (lead < -tie)
            idle = (idle + 1) * (abs(value - floor) <= tie)
            place = np.uint64(count)
            lengths[0, place], lengths[1, place], lengths[2, place], lengths[3, place] = above, below, ahead, behind
            lengths[4, place] = idle
            count += 1
    for kind in range(5):
        longest = runs = inside = 0
        for step in range(count):
            length = lengths[kind, step]
            longest = length if length > longest else longest
            runs += length == 1
            inside += length > 0
        if kind < 4:
            out[_RUNS + 2 * kind], out[_RUNS + 2 * kind + 1] = longest, runs
        else:
            out[_IDLE], out[_IDLE + 2] = inside, longest


@kernel
def _absences(readings: np.ndarray, reported: np.ndarray, out: np.ndarray) -> None:
    """A gap counts once a reading closes it, and only if a reading came before it."""
    begun, gap, absent, longest = False, 0.0, 0.0, 0.0
    for step in range(len(readings)):
        if readings[step] == readings[step]:
            absent += gap
            longest = gap if gap > longest else longest
            begun, gap = True, 0.0
        elif begun and reported[step]:
            gap += 1
    out[_ABSENT], out[_ABSENT + 2] = absent, longest


@kernel(reorder=True)
def _rhythm(
    readings: np.ndarray,
    mean: float,
    variance: float,
    lags: np.ndarray,
    centred: np.ndarray,
    present: np.ndarray,
    out: np.ndarray,
) -> None:
    """Lags are on the calendar: only pairs with both readings count."""
    for step in range(len(readings)):
        value = readings[step]
        centred[step] = value - mean if value == value else 0.0
        present[step] = value == value
    for index in range(len(lags)):
        later, later_present = centred[lags[index] :], present[lags[index] :]
        products = pairs = 0.0
        for step in range(len(readings) - lags[index]):
            products += centred[step] * later[step]
            pairs += present[step] * later_present[step]
        if pairs > 0:
            out[_RHYTHM + index] = products / (pairs * variance)
