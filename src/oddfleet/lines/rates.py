"""The things that an entity does some of the time, each as a count out of so many chances."""

import numpy as np

from oddfleet.data.layout.settled import Lines
from oddfleet.data.panel.tallies import COUNTS
from oddfleet.lines.books import Shifts

HABITS = {
    "voids": ("voids", "lines"),
    "refunds": ("refunds", "lines"),
    "discounts": ("discounts", "sold"),
    "gaps": ("gaps", "receipts"),
    "round totals": ("round", "receipts"),
    "totals under a limit": ("near_limit", "receipts"),
    "large baskets": ("sold", "receipts"),
    "small baskets": ("receipts", "sold"),
    "new hours": ("lines", "lines"),
    "rare hours": ("lines", "lines"),
}
"""What is counted, and out of what."""
PRICES = ("low prices", "high prices")
HOURS, BASKETS = ("new hours", "rare hours"), ("large baskets", "small baskets")
_DONE, _CHANCES = ([COUNTS.index(pair[part]) for pair in HABITS.values()] for part in (0, 1))


def topics_of(lines: Lines, clocked: bool) -> list[str]:
    """What lines with these columns can show."""
    shown = {
        "voids": lines.void,
        "discounts": lines.discount or (lines.amount and lines.price and lines.quantity),
        **dict.fromkeys(("gaps", *BASKETS), lines.receipt),
        **dict.fromkeys(HOURS, clocked),
        **dict.fromkeys(PRICES, lines.product),
    }
    return [topic for topic in (*HABITS, *PRICES) if shown.get(topic, True)]


def habit_counts(shifts: Shifts, rare_hours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows x `HABITS`: the times that each was done, and the chances to do it."""
    done = shifts.counts[:, _DONE]
    done[:, -2] *= new_hours(shifts)[shifts.hour]
    done[:, -1] *= rare_hours[shifts.hour]
    return done, shifts.counts[:, _CHANCES]


def new_hours(shifts: Shifts) -> np.ndarray:
    """The hours that lie over an hour from any in which the entity traded in the first fifth of its life."""
    if not len(shifts):
        return np.zeros(24, bool)
    early = shifts.step <= shifts.step[0] + (shifts.step[-1] - shifts.step[0]) // 5
    lines = np.bincount(shifts.hour[early], shifts.count("lines")[early], 24)
    usual = lines > 0.005 * lines.sum()
    return ~np.convolve(np.concatenate([usual[-1:], usual, usual[:1]]), np.ones(3, bool), "valid") & (lines.sum() >= 20)
