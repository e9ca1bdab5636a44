"""What receipt lines show: other goods, goods of another trade, prices off the market, and habits."""

from collections.abc import Sequence
from dataclasses import dataclass

from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.phrases import Phrases, amount, clock, listed, percent

LONGEST_NAME = 40
_HABITS = {
    "voids": "{} of lines are voided",
    "refunds": "{} of lines are refunds",
    "discounts": "{} of sales are discounted",
    "gaps": "{} of receipts follow a gap in the numbers",
    "round totals": "{} of receipts have a round total",
    "totals under a limit": "{} of receipts total just under a round figure",
}


def _named(names: Sequence[str], more: int = 0) -> str:
    short = [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 3] + "..." for name in names]
    return listed([*short, *[f"{more:,} other product{'s' * (more > 1)}"] * bool(more)])


@dataclass(frozen=True)
class LineClause(Clause):
    """One without dates holds for the entity's whole history."""

    def _opening(self, phrases: Phrases) -> str:
        return f"{phrases.when(self.when)}, " if self.when else "throughout, "


@dataclass(frozen=True)
class OtherGoods(LineClause):
    kind = Kind.OTHER_GOODS
    names: Sequence[str]
    more: int
    share: float
    """Of the takings, and `usual` the same goods' share at other times."""
    usual: float | None = None
    trade: str = ""
    sold_by: float = 0
    """The largest share of the others in that trade who sell any one of them."""
    lost: bool = False

    def words(self, phrases: Phrases) -> str:
        goods, share = _named(self.names, self.more), percent(self.share)
        told = f"{goods} fell to {share} of sales" if self.lost else f"{share} of sales are {goods}"
        if self.usual is not None:
            told += f" ({percent(self.usual)} at other times)"
        if not self.trade:
            return self._opening(phrases) + told
        several = self.more or len(self.names) > 1
        who = f"{'at most ' * bool(several)}{percent(self.sold_by)} of that trade sell"
        who = who if self.sold_by else "no other of that trade is seen to sell"
        return f"declared as {_named([self.trade])}; {self._opening(phrases)}{told}, which {who}"


@dataclass(frozen=True)
class OffMarket(LineClause):
    kind = Kind.OFF_MARKET
    names: Sequence[str]
    more: int
    share: float
    """Of the takings."""
    by: float
    """What they brought in, over what they would have at that price, less 1."""

    def words(self, phrases: Phrases) -> str:
        side, goods = "over" if self.by > 0 else "under", _named(self.names, self.more)
        level = f"at {1 + self.by:.1f} times" if self.by >= 0.95 else f"{percent(abs(self.by))} {side}"
        return f"{self._opening(phrases)}{percent(self.share)} of sales are priced {level} what others charge: {goods}"


@dataclass(frozen=True)
class Habit(LineClause):
    kind = Kind.HABIT
    habit: str
    rate: float
    usual: float
    """Its colleagues' if an `operator` is named; else its own at other times, or the fleet's if it has no dates."""
    operator: str = ""
    hours: Sequence[int] = ()
    """The first hour, and the one after the last."""

    def words(self, phrases: Phrases) -> str:
        rate, usual = percent(self.rate), percent(self.usual)
        if self.hours:
            told = f"{rate} of lines are rung up between {clock(self.hours[0])} and {clock(self.hours[1])}"
        elif self.habit in _HABITS:
            told = _HABITS[self.habit].format(rate)
        else:
            told, usual = f"a receipt has {amount(self.rate, 2)} lines on average", amount(self.usual, 2)
        if self.operator:
            opening = f"{self._opening(phrases)}under operator {_named([self.operator])}"
            return f"{opening}, {told}, against {usual} under colleagues on this till"
        whose = "at other times" if self.when else "for a typical entity"
        return f"{self._opening(phrases)}{told}, against {usual} {whose}"
