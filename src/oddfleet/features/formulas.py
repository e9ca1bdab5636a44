"""Formulas over a series, as data: what `oddfleet features --discover` searches, prints and saves.

A formula is a statistic of a series, which is the readings or their departure from peers after a few steps of
reshaping; or it is the ratio or the gap of two statistics. None depends on where the calendar starts.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

SOURCES = READINGS, VERSUS_PEERS = "readings", "versus_peers"
LAGS = (*range(1, 17), 21, 28, 30)
WINDOWS = (2, 3, 5, 7, 14, 28, 56)
SHARES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)


@dataclass(frozen=True)
class Operator:
    function: Callable[..., np.ndarray]
    meaning: str
    """With {0} and {1} for the operands, and {n} for the number."""
    numbers: tuple[float, ...] = ()
    """The values that its number may take, if it has one."""


@dataclass(frozen=True)
class Formula:
    operator: str
    operands: tuple["Formula", ...] = ()
    number: float | None = None

    def of(self, sources: Mapping[str, np.ndarray]) -> np.ndarray:
        """From arrays of series x steps, with NaN for an absent reading. NaN where it is undefined."""
        if not self.operands:
            return sources[self.operator]
        operands = [operand.of(sources) for operand in self.operands]
        with np.errstate(all="ignore"):
            values = OPERATORS[self.operator].function(*operands, *([] if self.number is None else [self.number]))
        values[np.isinf(values)] = np.nan
        return values

    @property
    def size(self) -> int:
        return 1 + sum(operand.size for operand in self.operands)

    @property
    def meaning(self) -> str:
        if not self.operands:
            return "the readings" if self.operator == READINGS else "the departures from peers"
        return OPERATORS[self.operator].meaning.format(*(one.meaning for one in self.operands), n=self.number)

    def __str__(self) -> str:
        inside = [*map(str, self.operands), *([] if self.number is None else [f"{self.number:g}"])]
        return f"{self.operator}({', '.join(inside)})" if inside else self.operator


def parse_formula(text: str) -> Formula:
    """The reverse of `str`. Nothing is run: the text can only name operators. Raises ValueError."""
    import ast

    def built(node: Any, kinds: Mapping[str, Operator]) -> Formula:
        if isinstance(node, ast.Name) and node.id in SOURCES and kinds is STEPS:
            return Formula(node.id)
        name = getattr(getattr(node, "func", None), "id", "")
        if name not in kinds or node.keywords:
            allowed = [*kinds, *(SOURCES if kinds is STEPS else ())]
            raise ValueError(f"{ast.unparse(node)} stands where one of {', '.join(allowed)} belongs")
        count, numbers = 1 + (name in JOINS), kinds[name].numbers
        if len(node.args) != count + bool(numbers) or (
            numbers and getattr(node.args[-1], "value", None) not in numbers
        ):
            number = f", and one of the numbers {', '.join(map(str, numbers))}" if numbers else ""
            raise ValueError(f"{name} takes {'two statistics' if name in JOINS else 'a series'}{number}")
        operands = tuple(built(one, STATISTICS if name in JOINS else STEPS) for one in node.args[:count])
        return Formula(name, operands, node.args[-1].value if numbers else None)

    try:
        return built(ast.parse(text.strip(), mode="eval").body, STATISTICS | JOINS)
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError("its brackets or commas do not fit") from error


def _mean(series: np.ndarray) -> np.ndarray:
    there = series == series
    return np.where(there, series, 0).sum(axis=1) / there.sum(axis=1)


def _centred(series: np.ndarray) -> np.ndarray:
    return series - _mean(series)[:, None]


def _spread(series: np.ndarray) -> np.ndarray:
    return np.sqrt(_mean(_centred(series) ** 2))


def _standard(series: np.ndarray) -> np.ndarray:
    return _centred(series) / _spread(series)[:, None]


def _quantile(series: np.ndarray, share: float) -> np.ndarray:
    places = (share * ((series == series).sum(axis=1) - 1)).round().astype(int)
    return np.sort(series, axis=1)[np.arange(len(series)), places]


def _earlier(series: np.ndarray, lag: float) -> np.ndarray:
    earlier = np.full_like(series, np.nan)
    earlier[:, int(lag) :] = series[:, : -int(lag)]
    return earlier


def _smooth(series: np.ndarray, window: float) -> np.ndarray:
    total, count = np.nancumsum(series, axis=1, dtype=float), np.cumsum(series == series, axis=1, dtype=float)
    total, count = (sums - np.nan_to_num(_earlier(sums, window)) for sums in (total, count))
    return np.where(2 * count > window, total / count, np.nan).astype(series.dtype)


def _extreme(series: np.ndarray, share: float) -> np.ndarray:
    edge = _quantile(series, share)[:, None]
    return series >= edge if share >= 0.5 else series <= edge


def _after(series: np.ndarray, share: float) -> np.ndarray:
    return np.where(_earlier(_extreme(series, share).astype(series.dtype), 1) == 1, series, np.nan)


def _last(series: np.ndarray, share: float) -> np.ndarray:
    return series[:, -max(1, round(share * series.shape[1])) :].copy()


def _longest_run(series: np.ndarray, share: float) -> np.ndarray:
    count = np.cumsum(inside := _extreme(series, share), axis=1, dtype=series.dtype)
    return (count - np.maximum.accumulate(np.where(~inside & (series == series), count, 0), axis=1)).max(axis=1)


def _cycle(series: np.ndarray, period: float) -> np.ndarray:
    padded = np.pad(_standard(series), ((0, 0), (0, -series.shape[1] % int(period))), constant_values=np.nan)
    phases = padded.reshape(len(series), -1, int(period))
    return np.sqrt(_mean(np.nansum(phases, axis=1) ** 2 / (phases == phases).sum(axis=1)))


def _remainder(series: np.ndarray, unit: float) -> np.ndarray:
    return (series / unit + 1e-4) % 1


def _echo(series: np.ndarray, lag: float) -> np.ndarray:
    return (away := _centred(series)) * _earlier(away, lag)


def _autocorrelation(series: np.ndarray, lag: float) -> np.ndarray:
    return _mean(_echo(series, lag)) / _spread(series) ** 2


def _trend(series: np.ndarray) -> np.ndarray:
    return _mean(_standard(series) * _standard(np.where(series == series, np.arange(series.shape[1]), np.nan)))


STEPS = {
    "change": Operator(lambda x, lag: x - _earlier(x, lag), "the changes over {n:g} steps in {0}", LAGS),
    "echo": Operator(_echo, "the agreement, {n:g} steps apart, of {0}", LAGS),
    "smooth": Operator(_smooth, "the {n:g}-step means of {0}", WINDOWS),
    "detail": Operator(lambda x, window: x - _smooth(x, window), "{0} less their {n:g}-step mean", WINDOWS),
    "size": Operator(np.abs, "the sizes of {0}"),
    "sign": Operator(np.sign, "the signs of {0}"),
    "log": Operator(np.log, "the logarithms of {0}"),
    "standard": Operator(_standard, "{0} in standard deviations"),
    "last": Operator(_last, "the last {n:.0%} of {0}", SHARES[:4]),
    "after": Operator(_after, "{0} just after one beyond their {n:.0%} point", SHARES[1:-1]),
    "remainder": Operator(_remainder, "the remainders by {n:g} of {0}", (1, 2, 3, 5, 10, 25, 100, 1000)),
}  # fmt: skip
"""From a series to a series."""
STATISTICS = {
    "mean": Operator(_mean, "the mean of {0}"),
    "spread": Operator(_spread, "the standard deviation of {0}"),
    "skew": Operator(lambda x: _mean((z := _standard(x)) * z * z), "the skewness of {0}"),
    "quantile": Operator(_quantile, "the {n:.0%} point of {0}", SHARES),
    "trend": Operator(_trend, "the trend of {0}"),
    "longest_run": Operator(_longest_run, "the longest run beyond the {n:.0%} point of {0}", SHARES[1:-1]),
    "autocorrelation": Operator(_autocorrelation, "the correlation, {n:g} steps apart, of {0}", LAGS),
    "cycle": Operator(_cycle, "the strength of a {n:g}-step cycle in {0}", tuple(range(2, 32))),
}  # fmt: skip
"""From a series to a number."""
JOINS = {"ratio": Operator(np.divide, "{0}, over {1}"), "gap": Operator(np.subtract, "{0}, less {1}")}
OPERATORS = STEPS | STATISTICS | JOINS
