"""Made-up receipt lines of bakeries, pharmacies, hardware stores and off-licences, a few of which misbehave."""

from dataclasses import dataclass

import numpy as np
import polars as pl

FIRST_DAY = np.datetime64("2025-01-06")
SCHEMES = ("rented out", "voiding cashier", "false trade", "underpriced", "night trade", "deleted receipts", "sideline")
_GOODS = {
    "bakery": "rye bread,baguette,croissant,pretzel,apple cake,coffee,sandwich,muffin,bagel,doughnut,tea,cheesecake",
    "pharmacy": "aspirin,plasters,cough syrup,vitamins,sun cream,iodine,eye drops,gauze,balm,soap,tea,tissues",
    "hardware store": "screws,paint,hammer,glue,light bulb,sandpaper,cable,batteries,tape,hinge,soap,gloves",
    "off-licence": "vodka,cigarettes,lager,whisky,red wine,gin,crisps,cider,rum,lighter,tonic,tissues",
}
_CASHIERS = ("Ana", "Ben", "Cem", "Dora", "Eli", "Femi", "Gus", "Hana")


@dataclass(frozen=True)
class SimulatedLines:
    lines: pl.DataFrame
    """till, time, receipt, cashier, item, quantity, price, type."""
    register: pl.DataFrame
    """till, trade."""
    truth: pl.DataFrame
    """entity, label, scheme, start, end."""


def simulate_lines(
    tills: int = 120, days: int = 120, cheats: int = 7, receipts: float = 12, brands: int = 1, seed: int = 0
) -> SimulatedLines:
    """`receipts` is a typical till's count on a day. Each product comes in so many `brands`, of prices of their own."""
    rng, trades = np.random.default_rng(seed), list(_GOODS)
    names = sorted({name for goods in _GOODS.values() for name in goods.split(",")})
    ranges = np.array([[names.index(name) for name in goods.split(",")] for goods in _GOODS.values()])
    prices = np.random.default_rng(0).lognormal(1.3, 0.6, len(names) * brands).round(1) + 0.49
    frames, truth = [], []
    schemes = dict(zip(rng.permutation(tills)[:cheats].tolist(), np.resize(SCHEMES, cheats).tolist(), strict=True))
    ids, declared = [f"K{number:0{len(str(tills))}d}" for number in range(1, tills + 1)], []
    for till, name in enumerate(ids):
        scheme, start = schemes.get(till), int(rng.integers(days // 3, 2 * days // 3))
        trade = till % (len(trades) - (scheme in ("rented out", "sideline")))
        goods = ranges[trade], ranges[-1]
        frames.append(_till(rng, goods, prices, brands, days, receipts, scheme, start).with_columns(till=till))
        declared.append(trades[(trade + (scheme == "false trade")) % len(trades)])
        period = (FIRST_DAY + np.array([start * (scheme != "false trade"), days - 1])).tolist()
        truth.append((name, int(scheme is not None), scheme, *(period if scheme else (None, None))))
    items = pl.Series([f"{name} {_brand(at)}" if brands > 1 else name for name in names for at in range(brands)])
    texts = {"till": ids, "cashier": _CASHIERS, "item": items, "type": ("sale", "void", "refund")}
    lines = pl.concat(frames)
    lines = lines.with_columns(pl.Series(name, values).gather(lines[name]) for name, values in texts.items())
    schema = {"entity": pl.String, "label": pl.Int64, "scheme": pl.String, "start": pl.Date, "end": pl.Date}
    return SimulatedLines(
        lines.select("till", pl.exclude("till")),
        pl.DataFrame({"till": ids, "trade": declared}),
        pl.DataFrame(truth, schema, orient="row"),
    )


def _brand(number: int) -> str:
    return "".join("bdklmnrstv"[int(digit)] + "aeiou"[at % 5] for at, digit in enumerate(str(number)[::-1]))


def _till(
    rng: np.random.Generator,
    ranges: tuple[np.ndarray, np.ndarray],
    prices: np.ndarray,
    brands: int,
    days: int,
    receipts: float,
    scheme: str | None,
    start: int,
) -> pl.DataFrame:
    """`ranges` are its own trade's goods, and an off-licence's."""
    week = np.resize([1, 1, 1, 1.05, 1.2, 1.3, 0.6], days)
    day = np.repeat(np.arange(days), rng.poisson(receipts * rng.lognormal(0, 0.3) * week))
    count, during = len(day), day >= start

    def some(name: str, share: float) -> np.ndarray:
        return (scheme == name) & during & (rng.random(count) < share)

    hour = np.where(
        some("night trade", 0.25), rng.uniform(0, 4, count), rng.integers(7, 10) + rng.uniform(0, 11, count)
    )
    seconds = np.sort(day * 86_400 + (hour * 3600).astype(int))
    staff = rng.choice(len(_CASHIERS), 3, replace=False)
    cashier = staff[rng.integers(3, size=(days, 2))[day, (seconds % 86_400 >= 14 * 3600).astype(int)]]
    voided = (rng.random(count) < rng.uniform(0.005, 0.025)) | (some("voiding cashier", 0.2) & (cashier == staff[0]))
    kind = np.where(voided, 1, 2 * (rng.random(count) < rng.uniform(0.005, 0.02)))
    number = 1000 + np.cumsum(1 + (some("deleted receipts", 0.2) | (rng.random(count) < 0.003)))
    foreign = some("rented out", 1) | some("sideline", 0.35)

    line = np.repeat(np.arange(count), 1 + rng.poisson(rng.uniform(0.5, 1.5), count))
    own, other = (rng.choice(goods, len(line), p=rng.dirichlet(8 / np.arange(1, len(goods) + 1))) for goods in ranges)
    product = np.where(foreign[line], other, own)
    item = product * brands + (brands ** rng.random(len(line))).astype(int) - 1
    cheap = (scheme == "underpriced") & during[line] & np.isin(product, ranges[0][:3])
    return pl.DataFrame(
        {
            "time": (FIRST_DAY + seconds[line].astype("m8[s]")).astype("M8[ms]"),
            "receipt": number[line],
            "cashier": cashier[line],
            "item": item,
            "quantity": (1 + rng.poisson(0.3, len(line))) * np.where(kind[line] == 2, -1, 1),
            "price": (prices[item] * rng.lognormal(0, 0.02) * np.where(cheap, 0.65, 1)).round(2),
            "type": kind[line],
        }
    )
