"""Forecast errors: each function gives a channel's readings less what its model expected, NaN where it cannot say."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oddfleet.errors import InputError
from oddfleet.parallel import kernel
from oddfleet.series.channel import LEAST_DIFFERENCE, Channel
from oddfleet.series.scoring.likeness import spread_out

CYCLES = 5
ORDER = 16
DISTRUSTED = 3
"""So many wild readings in a row are replaced by their forecasts. After that they are the new state of things."""

_WILD = 5.0
_FITTED_ROWS = 20_000
_ARIMA_ROWS = 2_000
_WAVES = 24


def seasonal_course(values: np.ndarray, period: int) -> np.ndarray:
    """The median of the same phase in the last five cycles. The first five cycles stand in for each other."""
    cycles = np.pad(values, (0, -len(values) % period), mode="wrap").reshape(-1, period)
    whole = min(len(values) // period, CYCLES)
    first = np.array([np.median(np.delete(cycles[: whole + 1], cycle, axis=0), axis=0) for cycle in range(whole)])
    later = np.median(sliding_window_view(cycles, whole, axis=0)[:-1], axis=2)
    if period > 4 and len(later):  # Under a trend the later forecasts all lag alike, and so must the first.
        lag = np.median((cycles[whole:] - later).ravel()[: max(len(values) - whole * period, 1)])
        first += np.median(cycles[:whole] - first, axis=1, keepdims=True) - lag
    return np.concatenate([first, later]).ravel()[: len(values)]


def seasonal_errors(channel: Channel) -> np.ndarray:
    """With no period, the forecast is the median of the last five readings."""
    errors = channel.values - seasonal_course(_phase_filled(channel), channel.period or 1)
    return _judged(errors - np.median(errors), channel, 0 if channel.period else CYCLES)


def fit_autoregression(values: np.ndarray) -> np.ndarray:
    """The weights of the latest readings, oldest first, then a constant."""
    order = min(ORDER, len(values) // 25 + 1)
    rows = sliding_window_view(values, order + 1)[spread_out(np.arange(len(values) - order), _FITTED_ROWS, 0)]
    kept = rows = np.column_stack([rows[:, :-1], np.ones(len(rows)), rows[:, -1]])
    for _ in range(3):  # Wild rows would bend the fit towards themselves.
        products = kept.T @ kept / len(kept)
        weights = np.linalg.solve(products[:-1, :-1] + LEAST_DIFFERENCE**2 * np.eye(order + 1), products[:-1, -1])
        errors = np.abs(rows[:, -1] - rows[:, :-1] @ weights)
        wild = np.convolve(errors > _WILD * _noise(errors), np.ones(order + 1))[: len(rows)] > 0
        kept = rows[~wild] if wild.mean() < 0.5 else kept
    return weights


def autoregressive_errors(channel: Channel) -> np.ndarray:
    """A linear forecast from the latest readings, after taking away the seasonal course."""
    rest = _deseasoned(channel)
    weights = fit_autoregression(rest[: channel.train or None][~channel.missing[: channel.train or None]])
    noise = _noise(np.abs(_follow(rest, weights, np.inf)[len(weights) :]))
    return _judged(_follow(rest, weights, _WILD * noise), channel, len(weights) - 1)


def arima_errors(channel: Channel) -> np.ndarray:
    """statsmodels' ARIMA(2, d, 1), after taking away the seasonal course; d is 1 if differences vary far less."""
    try:
        from statsmodels.tsa.arima.model import ARIMA
    except ImportError as error:
        raise InputError("--detector arima needs statsmodels: run pip install 'oddfleet[arima]'") from error
    rest = _deseasoned(channel)
    ordinary = rest[: channel.train or None][~channel.missing[: channel.train or None]][-_ARIMA_ROWS:]
    if ordinary.std() < LEAST_DIFFERENCE:
        return _judged(rest - np.median(ordinary), channel, 0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of its starting values, and of fits that are merely good.
        fitted = ARIMA(ordinary, order=(2, int(np.diff(ordinary).var() < 0.1 * ordinary.var()), 1)).fit()
        errors = fitted.model.clone(rest).filter(fitted.params, low_memory=True, cov_type="none").resid
    return _judged(errors, channel, 3)


def spectral_errors(channel: Channel) -> np.ndarray:
    """What is left after a straight trend and the waves that stand out of the ordinary readings' spectrum."""
    length, ordinary = len(channel), channel.train or len(channel)
    steps, size = np.arange(length), 1 << (4 * length).bit_length()
    fitted = spread_out(np.flatnonzero(~channel.missing[:ordinary]), _FITTED_ROWS, 0)
    frequencies: list[float] = []
    while True:
        angles = 2 * np.pi * np.array(frequencies)
        basis = np.column_stack([np.ones(len(fitted)), fitted / length, *_waves(angles, fitted)])
        weights = np.linalg.lstsq(basis, channel.values[fitted], rcond=1e-3)[0]
        errors = channel.values - weights[0] - weights[1] * steps / length
        for angle, (cosine, sine) in zip(angles, weights[2:].reshape(-1, 2), strict=True):
            errors -= np.hypot(cosine, sine) * np.cos(angle * steps - np.arctan2(sine, cosine))
        errors[channel.missing] = 0
        power = np.abs(np.fft.rfft(errors[:ordinary], size)) ** 2
        peak = int(power.argmax())
        if len(frequencies) == min(_WAVES, ordinary // 8) or power[peak] <= (np.log(length) + 6) * power.mean():
            return _judged(errors, channel, 0)
        # The whole series pins the frequency down better than the training stretch can.
        power = np.abs(np.fft.rfft(errors, size)) if channel.train else np.sqrt(power)
        near = np.arange(max(peak - size // ordinary // 2, 1), min(peak + size // ordinary // 2 + 1, len(power) - 1))
        peak = near[power[near].argmax()]
        before, top, after = power[peak - 1 : peak + 2]
        frequencies.append(
            (peak + np.clip((after - before) / (4 * top - 2 * before - 2 * after + 1e-300), -1, 1)) / size
        )


FORECASTS = {
    "seasonal": seasonal_errors,
    "autoregressive": autoregressive_errors,
    "arima": arima_errors,
    "spectral": spectral_errors,
}


def _waves(angles: np.ndarray, steps: np.ndarray) -> list[np.ndarray]:
    return [wave(angle * steps) for angle in angles for wave in (np.cos, np.sin)]


def _noise(sizes: np.ndarray) -> float:
    return max(float(np.quantile(sizes, 0.8)) / 1.28, LEAST_DIFFERENCE)


def _phase_filled(channel: Channel) -> np.ndarray:
    """Gaps take the last reading of the same phase: a straight bridge would spoil the cycles after it."""
    if not channel.period or not channel.missing.any():
        return channel.values
    cycles = np.pad(np.where(channel.missing, -1, np.arange(len(channel))), (0, -len(channel) % channel.period))
    cycles = cycles.reshape(-1, channel.period)
    earliest = cycles[(cycles >= 0).argmax(axis=0), np.arange(channel.period)]
    source = np.maximum(np.maximum.accumulate(cycles), earliest).ravel()[: len(channel)]
    return np.where(source >= 0, channel.values[source], channel.values)


def _deseasoned(channel: Channel) -> np.ndarray:
    if not channel.period:
        return channel.values
    filled = _phase_filled(channel)
    return filled - seasonal_course(filled, channel.period)


def _judged(errors: np.ndarray, channel: Channel, memory: int) -> np.ndarray:
    """No verdict on a gap, nor on the first `memory` readings of the series or after a long gap."""
    blind = np.convolve(np.concatenate([[True] * 3, channel.missing]), np.ones(3), "valid")[:-1] == 3
    blind = np.convolve(blind, np.ones(memory))[: len(channel)] > 0 if memory else False
    return np.where(channel.missing | blind, np.nan, np.clip(errors, -1e6, 1e6))


@kernel
def _follow(values: np.ndarray, weights: np.ndarray, wild: float) -> np.ndarray:
    """One-step errors. A wild reading is kept out of the next forecasts, or it would echo through them."""
    order, trusted, errors, distrusted = len(weights) - 1, values.copy(), np.zeros(len(values)), 0
    for step in range(order, len(values)):
        forecast = weights[order]
        for lag in range(order):
            forecast += weights[lag] * trusted[step - order + lag]
        errors[step] = values[step] - forecast
        distrusted = distrusted + 1 if abs(errors[step]) > wild else 0
        if 0 < distrusted <= DISTRUSTED:
            trusted[step] = forecast
    return errors
