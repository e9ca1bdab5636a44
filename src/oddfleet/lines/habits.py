"""Habits and prices, three ways: a rise for a time, a rate far above the fleet's, and an operator's own."""

from collections.abc import Sequence

import numpy as np

from oddfleet.lines.books import Book, Shifts
from oddfleet.lines.market import Dates, Market, Norms
from oddfleet.lines.rates import BASKETS, HABITS, HOURS, PRICES, habit_counts
from oddfleet.lines.windows import Bins, Sign, within

CHANGE, STANDING, OPERATOR = "change", "standing", "operator"
Aspect = tuple[str, str]
"""A topic, and one of the three ways."""
MEASURES = ("evidence", "rise")
BINS, SHIFT_HOURS = 40, 4
CLEAR = 3.0
"""The z statistic below which a habit is never an entity's reason."""
_BY_LINE = [chances == "lines" for _, chances in HABITS.values()]


def ways_of(topic: str, operators: bool) -> list[str]:
    """A basket's size goes with the business, and hours with the rota."""
    standing = topic not in (*BASKETS, "new hours")
    return [CHANGE, *[STANDING] * standing, *[OPERATOR] * (operators and topic in HABITS and topic not in HOURS)]


def measure_habits(book: Book, market: Market, dates: Dates, since: int) -> dict[Aspect, Sign]:
    done, chances = habit_counts(book.shifts, market.rare_hours)
    # A receipt's lines are voided, refunded or rung up late together, so they weigh as one.
    basket = max(1, book.shifts.count("sold").sum() / max(book.shifts.count("receipts").sum(), 1))
    done, chances = (counts / np.where(_BY_LINE, basket, 1) for counts in (done, chances))
    signs = _over_time(list(HABITS), book.shifts.step, done, chances, market.habits, market, dates, since)
    return signs | _by_operator(book.shifts, done, chances, market.habits, since)


def measure_prices(book: Book, market: Market, dates: Dates, since: int) -> dict[Aspect, Sign]:
    done, chances = market.prices.counts(book.goods, dates)
    return _over_time(PRICES, book.goods.step, done, chances, market.pricing, market, dates, since)


def _over_time(
    topics: Sequence[str],
    steps: np.ndarray,
    done: np.ndarray,
    chances: np.ndarray,
    norms: Norms,
    market: Market,
    dates: Dates,
    since: int,
) -> dict[Aspect, Sign]:
    bins = Bins.of(steps, BINS)
    if not len((windows := bins.windows(since))[0]):
        return {}
    done, chances = bins.sums(done), bins.sums(chances) * norms.seasons[market.seasons_of(bins.middle, dates)]
    total, room, each = done.sum(axis=0), chances.sum(axis=0), np.arange(len(topics))
    inside, inside_room = within(done, *windows), within(chances, *windows)
    best = (evidence := _deviance(inside, inside_room, total, room)).argmax(axis=0)
    inside, inside_room, (start, stop) = inside[best, each], inside_room[best, each], (edge[best] for edge in windows)
    rates = inside / (inside_room + 1e-9), (total - inside) / (room - inside_room + 1e-9)
    place = np.arange(len(bins))[:, None]
    # Lines come in clumps, so the bins' own scatter around the two rates says how much a count is worth.
    scatter = _scatter(done, chances * np.where((place >= start) & (place < stop), *rates))
    change = np.sqrt(evidence[best, each] / scatter), _rise(inside, inside_room, total, room)
    above = np.log((total + 1) / (room * norms.rate + 1))
    standing = np.maximum(above, 0) / np.sqrt(
        norms.spread**2 + _scatter(done, chances * total / (room + 1e-9)) / (total + 1)
    )
    signs = {}
    for at, topic in enumerate(topics):
        signs[topic, CHANGE] = _sign(change[0][at], change[1][at], bins.steps(start[at], stop[at]))
        if not since:
            signs[topic, STANDING] = _sign(standing[at], above[at], bins.steps(0, len(bins)))
    return signs


def _by_operator(shifts: Shifts, done: np.ndarray, chances: np.ndarray, norms: Norms, since: int) -> dict[Aspect, Sign]:
    named = np.flatnonzero(shifts.operator >= 0)
    operators, who = np.unique(shifts.operator[named], return_inverse=True)
    if len(operators) < 2:
        return {}
    own, due, rest, room = against_colleagues(shifts.hour[named], who, done[named], chances[named], norms)
    last = np.zeros(len(operators), int)
    last[who] = shifts.step[named]
    evidence = _deviance(own, due, own + rest, due + room) * (last >= since)[:, None]
    signs = {}
    for at, (topic, best) in enumerate(zip(HABITS, evidence.argmax(axis=0), strict=True)):
        steps = shifts.step[named[who == best]]
        rise = _rise(own[best, at], due[best, at], own[best, at] + rest[best, at], due[best, at] + room[best, at])
        sign = _sign(np.sqrt(evidence[best, at]), float(rise), (int(steps[0]), int(steps[-1]) + 1))
        signs[topic, OPERATOR] = Sign(sign.values, sign.start, sign.stop, int(operators[best]))
    return signs


def against_colleagues(
    hour: np.ndarray, who: np.ndarray, done: np.ndarray, chances: np.ndarray, norms: Norms
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Operators x habits: what each did, and their chances; then the same of their colleagues.

    An operator's chances weigh as colleagues make use of them on that shift, or as the fleet does where none works it.
    """
    from scipy.sparse import csr_array

    shifts, count = 24 // SHIFT_HOURS, int(who.max()) + 1
    cell, rows = who * shifts + hour // SHIFT_HOURS, np.arange(len(who) + 1)
    adding = csr_array((np.ones(len(who)), cell, rows), (len(who), count * shifts)).T
    own, room = ((adding @ part).reshape(count, shifts, -1) for part in (done, chances * norms.hours[hour]))
    rest, rest_room = own.sum(axis=0) - own, room.sum(axis=0) - room
    usual = (rest.sum(axis=1, keepdims=True) + 0.5) / (rest_room.sum(axis=1, keepdims=True) + 1)
    on_shift = (rest + 3) / (rest_room * usual + 3)
    return own.sum(axis=1), (room * on_shift).sum(axis=1), rest.sum(axis=1), rest_room.sum(axis=1)


def _deviance(done: np.ndarray, chances: np.ndarray, total: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Twice the log likelihood ratio that a part's rate is higher than that of the rest of the whole; 0 if lower."""
    due = total * chances / (room + 1e-9)
    return np.where(done > due, np.maximum(2 * (_gain(done, due) + _gain(total - done, total - due)), 0), 0)


def _gain(done: np.ndarray, due: np.ndarray) -> np.ndarray:
    return done * np.log((np.maximum(done, 0) + 1e-9) / (np.maximum(due, 0) + 1e-9))


def _scatter(done: np.ndarray, due: np.ndarray) -> np.ndarray:
    """How many times as much as counts of chance the bins stray."""
    return np.maximum(((done - due) ** 2 / (due + 1e-9)).sum(axis=0) / np.maximum((due > 1e-6).sum(axis=0) - 1, 1), 1)


def _rise(done: np.ndarray, chances: np.ndarray, total: np.ndarray, room: np.ndarray) -> np.ndarray:
    return np.log((done + 1) / ((total - done + 0.5) * chances / (room - chances + 1) + 1))


def _sign(z: float, rise: float, steps: tuple[int, int]) -> Sign:
    return Sign((10 * np.arcsinh(z / 10), min(max(rise, 0), 3)), *(steps if z >= CLEAR else (0, 0)))
