"""A made-up fleet of cash registers, with seasons, holidays, gaps, honest oddities and a few rented tills."""

from dataclasses import dataclass

import numpy as np
import polars as pl

FIRST_DAY = np.datetime64("2025-01-01")
_HOLIDAYS = (0, 1, 107, 110, 120, 159, 275, 358, 359)
_WEEKS = np.array([[1, 1, 1, 1.05, 1.2, 1.3, 0], [0.7, 0.8, 0.9, 1, 1.4, 1.6, 1.2], [1.2, 1.1, 1.1, 1.1, 1, 0, 0]])


@dataclass(frozen=True)
class SimulatedFleet:
    readings: pl.DataFrame
    """till, date, revenue, receipts, cash_share, mean_price. A closed day has no row."""
    truth: pl.DataFrame
    """entity, label, scheme, start, end."""


def simulate_tills(
    tills: int = 2200, days: int = 365, rented: float = 0.02, receipts: float = 90, seed: int = 0
) -> SimulatedFleet:
    """`rented` is the share of tills that misbehave, and `receipts` a typical till's count on a typical day."""
    rng = np.random.default_rng(seed)
    visits = _honest_visits(rng, tills, days) * receipts
    price, basket = rng.lognormal(1.8, 0.5, (tills, 1)), 1 + rng.lognormal(0.3, 0.4, (tills, 1))
    price = price * np.exp(0.04 * np.arange(days) / 365 + _drift(rng, tills, days, 0.02))
    cash = rng.normal(-0.5, 0.6, (tills, 1)) - 0.15 * np.arange(days) / 365 + _drift(rng, tills, days, 0.06)
    schemes: list[str | None] = [None] * tills
    periods = np.zeros((tills, 2), int)
    for till in rng.permutation(tills)[: round(rented * tills)]:
        length = rng.integers(days // 8, days * 3 // 5)
        start = min(rng.integers(days // 6, days - days // 8), days - length)
        during = np.s_[till, start : start + length]
        schemes[till] = _rent_out(rng, visits[during], price[during], cash[during], receipts)
        periods[till] = start, start + length - 1

    count = rng.poisson(visits * rng.gamma(120, 1 / 120, visits.shape))
    till, day = np.nonzero((count > 0) & (rng.random(count.shape) > 0.004))
    sold = count[till, day]
    mean_price = price[till, day] * rng.gamma(sold * 2.0, 1 / (sold * 2.0)) * rng.lognormal(0, 0.03, len(sold))
    in_cash = rng.binomial(sold, 1 / (1 + np.exp(-cash[till, day]))) / sold
    ids = pl.Series([f"T{number:0{max(4, len(str(tills)))}d}" for number in range(1, tills + 1)])
    readings = {
        "till": ids.gather(till),
        "date": FIRST_DAY + day,
        "revenue": (mean_price * (sold + rng.poisson(sold * (basket[till, 0] - 1)))).round(2),
        "receipts": sold,
        "cash_share": in_cash.round(3),
        "mean_price": mean_price.round(2),
    }
    truth = pl.DataFrame({"entity": ids, "scheme": pl.Series(schemes, dtype=pl.String)})
    guilty = pl.col("scheme").is_not_null()
    first, last = (pl.when(guilty).then(pl.Series(FIRST_DAY + edge)) for edge in periods.T)
    truth = truth.select("entity", label=guilty.cast(pl.Int64), scheme="scheme", start=first, end=last)
    return SimulatedFleet(pl.DataFrame(readings), truth)


def _drift(rng: np.random.Generator, rows: int, days: int, size: float) -> np.ndarray:
    return np.cumsum(rng.normal(0, size / np.sqrt(120), (rows, days)), axis=1)


def _honest_visits(rng: np.random.Generator, tills: int, days: int) -> np.ndarray:
    day, trade, region = np.arange(days), rng.integers(len(_WEEKS), size=tills), rng.integers(5, size=tills)
    week = _WEEKS[trade] * rng.lognormal(0, 0.08, (tills, 7))
    summer = np.array([0.03, 0.2, -0.08])[:, None] * -np.cos(2 * np.pi * (day - 15) / 365)
    december = np.array([0.35, 0.15, -0.1])[:, None] * np.exp(-(((day % 365 - 352) / 9) ** 2))
    by_trade = summer + december + rng.normal(0, 0.05, (len(_WEEKS), days))
    local = rng.normal(0, 0.04, (5, days))[region] + _drift(rng, tills, days, 0.04)
    visits = rng.lognormal(0, 0.6, (tills, 1)) * week[:, (day + 2) % 7] * np.exp(by_trade[trade] + local)
    visits[np.ix_(trade != 1, np.isin(day % 365, _HOLIDAYS))] = 0
    for till in np.flatnonzero(rng.random(tills) < 0.2):
        start, story = rng.integers(days // 10, days - days // 10), rng.random()
        if story < 0.4:  # The owner's holiday.
            visits[till, start : start + rng.integers(5, 16)] = 0
        elif story < 0.5:  # A refit.
            visits[till, start:] *= rng.uniform(1.05, 1.3)
            visits[till, start : start + rng.integers(14, 35)] = 0
        elif story < 0.7:  # A street fair.
            visits[till, start : start + 2] *= rng.uniform(1.5, 2.5)
        elif story < 0.85:  # Opened during the year.
            visits[till, : start // 2] = 0
        else:  # Closed for good.
            visits[till, (start + days) // 2 :] = 0
    return visits


def _rent_out(rng: np.random.Generator, visits: np.ndarray, price: np.ndarray, cash: np.ndarray, usual: float) -> str:
    """Change one till's period in place, and name what was done."""
    scheme = str(rng.choice(["another trade", "bursts", "token sales", "cash kept back"]))
    if scheme == "another trade":
        visits[:] = usual * rng.lognormal(0, 0.6) * np.resize(rng.uniform(0.7, 1.3, 7), len(visits))
        price *= rng.lognormal(0, 0.4)
        cash += rng.normal(0.5, 0.6)
    elif scheme == "bursts":
        visits *= rng.uniform(1.5, 3) * np.repeat(rng.random(len(visits)) < 0.3, 5)[: len(visits)]
        cash += 1.5
    elif scheme == "token sales":
        visits *= rng.uniform(0.03, 0.15)
        price *= rng.uniform(0.3, 0.8)
    else:
        kept = rng.uniform(0.5, 0.9)
        visits *= 1 - kept / (1 + np.exp(-cash))
        cash += np.log(1 - kept)
    return scheme
