"""Goods: a period in which an entity sells other things, and goods that do not fit its declared trade.

A term counts once in a bin, however much of it was sold: one large order is no change of business.
"""

from dataclasses import dataclass

import numpy as np

from oddfleet.lines.books import Book
from oddfleet.lines.habits import CHANGE, STANDING, Aspect
from oddfleet.lines.market import BINS, Assortments, Dates, Market
from oddfleet.lines.terms import LEVELS, places_in, presence
from oddfleet.lines.windows import Bins, Sign, within

GOODS, TRADE = ("goods", CHANGE), ("trade", STANDING)
OF_CHANGE = ("like another seller's", "contrast", "gained", "lost", "like another trade's", "like nobody's")
OF_TRADE = ("unlike its trade's", "like another trade's")
SIZE = "size"
"""The one measure that may count either way."""
MOST_TERMS = 600
"""Of a book, the commonest so many are compared with other sellers'."""


def measures_of(aspect: Aspect, levels: tuple[str, ...]) -> list[str]:
    names = [f"{level} {measure}" for level in levels for measure in (OF_CHANGE if aspect == GOODS else OF_TRADE)]
    return [*names, SIZE] if aspect == GOODS else names


@dataclass(frozen=True)
class _Sold:
    """One level of a book's terms."""

    present: np.ndarray
    """Terms x bins, and `due` as the book's size and the fleet's seasons would spread each term over them."""
    due: np.ndarray
    compared: np.ndarray
    """The places of the commonest terms, and `leanings` the other sellers' for them: terms x sellers."""
    leanings: np.ndarray
    unknown: np.ndarray

    @classmethod
    def of(cls, terms: np.ndarray, bins: Bins, known: Assortments, seasons: np.ndarray, others: np.ndarray) -> "_Sold":
        keys, present = presence(terms, bins.of_rows, len(bins))
        places, often = places_in(known.keys, keys), present.sum(axis=1)
        due = known.seasons[places].astype(np.float32)[:, seasons] * present.sum(axis=0)
        due *= (often / (due.sum(axis=1) + 1e-9))[:, None]
        compared = np.argsort(-often, kind="stable")[:MOST_TERMS]
        leanings, unknown = known.rows(places[compared]) * others, places < 0
        unknown[compared] = ~leanings.any(axis=1)
        return cls(present, due, compared, leanings, unknown)

    def pull(self, votes: np.ndarray, windows: tuple[np.ndarray, np.ndarray], scaled: bool = False) -> np.ndarray:
        """For each period, how far its terms vote for anyone more than the whole book's do. `votes`: terms x anyone."""
        present = self.present[self.compared]
        often, sizes = present.sum(axis=1), present.sum(axis=0)
        if not (total := often.sum()) or not votes.shape[1]:
            return np.zeros(len(windows[0]))
        by_bin = (present - self.due[self.compared]).T @ votes
        by_bin -= np.outer(sizes / total, by_bin.sum(axis=0))
        if scaled:
            by_bin /= np.sqrt(np.maximum(often @ np.square(votes) / total - (often @ votes / total) ** 2, 0) + 0.02)
        inside = within(sizes, *windows)
        return within(by_bin, *windows).max(axis=1) / np.sqrt(inside * (1 - inside / total) + 5)

    def novelty(self, windows: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """For each period, a z statistic of its share of terms that no other seller has."""
        novel, sizes = self.present[self.unknown].sum(axis=0), self.present.sum(axis=0)
        rate, inside = (novel.sum() + 0.5) / ((total := sizes.sum()) + 1), within(sizes, *windows)
        spread = rate * (1 - rate) * inside * (1 - inside / (total + 1e-9))
        return (within(novel, *windows) - rate * inside) / np.sqrt(spread + 1)

    def contrast(self, windows: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """For each period, a z statistic of how much its bins agree with each other and differ from the rest."""
        often = self.present.sum(axis=1)
        excess = ((self.present - self.due) / np.sqrt(often)[:, None])[often > 1]
        shares = self.present[often > 1].sum(axis=0) / max(often[often > 1].sum(), 1)
        alike, pairs = (part - np.diag(np.diag(part)) for part in (excess.T @ excess, np.outer(shares, shares)))
        alike -= pairs * (alike * pairs).sum() / (np.square(pairs).sum() + 1e-12)
        share = within(shares, *windows)
        sides = within(np.eye(len(shares), dtype=np.float32), *windows) - share[:, None]
        return ((sides @ alike) * sides).sum(axis=1) / (share * (1 - share) + 0.02) / np.sqrt(2 * len(excess) + 2)

    def confined(self, inside: np.ndarray) -> float:
        """How many more of its repeated terms than by chance occur in these bins alone."""
        often = self.present.sum(axis=1)
        chance = np.clip(self.due @ inside / often, 0.02, 0.98) ** often
        weight = np.minimum(-np.log(chance + 1e-30), 6) * (often > 1)
        alone = self.present @ inside == often
        return float(((alone - chance) * weight).sum() / np.sqrt((chance * (1 - chance) * weight**2).sum() + 4))


def measure_goods(book: Book, market: Market, dates: Dates, since: int, unheard: str = "") -> dict[Aspect, Sign]:
    """`unheard` is a further seller to leave out."""
    bins, others = Bins.of(book.goods.step, BINS), market.others(book.entity, unheard)
    if not len((windows := bins.windows(since))[0]):
        return {}
    seasons = market.seasons_of(bins.middle, dates)
    trade = market.trades.index(book.trade) if book.trade in market.trades else None
    levels, scans, fits = [], [], []
    for level, known in market.levels.items():
        levels.append(sold := _Sold.of(book.goods.terms[:, LEVELS[level]], bins, known, seasons, others))
        like_seller = sold.pull(sold.leanings - sold.leanings.mean(axis=1, keepdims=True), windows, scaled=True)
        like_trade = np.zeros(len(like_seller))
        if trade is not None:
            votes = _votes_for_trades(sold.leanings, market.members, known.breadth * others)
            like_trade = sold.pull(votes - votes[:, [trade]], windows)
            weight = np.sqrt(sold.present[sold.compared].sum(axis=1))
            fit = weight @ votes / np.sqrt(weight.sum() + 5)
            fits += [-fit[trade], np.delete(fit, trade).max()]
        scans.append((like_seller, sold.contrast(windows), like_trade, sold.novelty(windows)))
    best = int(
        np.sum([np.sqrt(np.maximum(scan[1], 0)) + scan[0] + scan[2] + scan[3] / 2 for scan in scans], 0).argmax()
    )
    start, stop = windows[0][best], windows[1][best]
    inside = ((np.arange(len(bins)) >= start) & (np.arange(len(bins)) < stop)).astype(np.float32)
    values: list[float] = []
    for sold, (like_seller, contrast, *further) in zip(levels, scans, strict=True):
        changed = np.arcsinh(np.array([contrast[best], sold.confined(inside), sold.confined(1 - inside)]) / 2)
        values += [_softened(like_seller.max()), *changed, *(_softened(scan.max()) for scan in further)]
    signs = {GOODS: Sign((*values, np.log(levels[0].present.sum() + 1)), *bins.steps(start, stop))}
    if fits and not since:
        signs[TRADE] = Sign(tuple(map(_softened, fits)), *bins.steps(0, len(bins)))
    return signs


def _softened(z: float) -> float:
    return float(5 * np.arcsinh(z / 5))


def _votes_for_trades(leanings: np.ndarray, members: np.ndarray, breadth: np.ndarray) -> np.ndarray:
    """Terms x trades: the log of how much likelier a trade is for one who sells the term."""
    sellers, sizes = (leanings > 0).astype(np.float32) @ members, breadth @ members + 1
    usual = (sizes / sizes.sum()).astype(np.float32)
    return np.log((sellers + 2 * usual) / (sellers.sum(axis=1, keepdims=True) + 2) / usual)
