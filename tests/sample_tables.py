"""Simulated tables for the tests of the row job."""

import numpy as np
import polars as pl

PRICES = {"coffee": 8, "laptop": 900, "chair": 120, "paper": 5}


def orders(count=1000, seed=0):
    """Ordinary orders, placed in office hours: the total is the price times the quantity."""
    random = np.random.default_rng(seed)
    product = random.choice(list(PRICES), count, p=[0.4, 0.1, 0.15, 0.35])
    price = np.round([PRICES[name] for name in product] * random.lognormal(0, 0.15, count), 2)
    quantity = 1 + random.poisson(2, count)
    days = np.busday_offset("2024-01-01", random.integers(0, 250, count)).astype("datetime64[ms]")
    return pl.DataFrame(
        {
            "order": [f"A-{number:05}" for number in range(count)],
            "placed": days + random.integers(8 * 60, 18 * 60, count).astype("timedelta64[m]"),
            "product": product,
            "country": random.choice(["FR", "DE", "ES"], count),
            "price": price,
            "quantity": quantity,
            "total": np.round(price * quantity, 2),
            "km": np.where(random.random(count) < 0.05, np.nan, random.gamma(9, 7, count).round(1)),
        }
    ).fill_nan(None)


def changed(frame, row, **cells):
    """A copy with these cells of one row replaced."""
    return frame.with_columns(frame[name].clone().scatter(row, value) for name, value in cells.items())


def gaussian(count=1000, width=8, seed=0):
    return pl.DataFrame(np.random.default_rng(seed).normal(size=(count, width)), [f"x{n}" for n in range(width)])
