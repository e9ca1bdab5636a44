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


VENDORS = {
    **dict.fromkeys(["Bistro", "Cafe Rio", "Deli", "Noodle Bar"], ("Meals", 25)),
    **dict.fromkeys(["Inkwell", "Paperhouse"], ("Office Supplies", 60)),
    **dict.fromkeys(["Skyways", "Railway"], ("Travel", 350)),
    **dict.fromkeys(["Grand Hotel", "Motel"], ("Lodging", 250)),
}


def expenses(count=400, seed=0):
    """Honest claims: the vendor sets the category and about the amount. Nothing sets the date or the clerk."""
    random = np.random.default_rng(seed)
    vendor = random.choice(list(VENDORS), count)
    return pl.DataFrame(
        {
            "claim": [f"C-{number}" for number in range(count)],
            "date": np.busday_offset("2024-01-01", np.sort(random.integers(0, 130, count))),
            "clerk": random.choice(["Ann", "Bo", "Cy", "Di", "Ed", "Flo"], count),
            "vendor": vendor,
            "category": [VENDORS[name][0] for name in vendor],
            "amount": ([VENDORS[name][1] for name in vendor] * random.lognormal(0, 0.5, count)).round(2),
        }
    )


def sales(count=3000, seed=0):
    """Lines of 200 products, whose prices and quantities span orders of magnitude."""
    random = np.random.default_rng(seed)
    product, quantity = random.integers(0, 200, count), np.ceil(random.lognormal(3, 1.2, count))
    value = quantity * random.lognormal(2, 1.5, 200)[product] * random.lognormal(0, 0.1, count)
    return pl.DataFrame({"product_id": 1000 + 7 * product, "quantity": quantity, "value": value.round(2)})
