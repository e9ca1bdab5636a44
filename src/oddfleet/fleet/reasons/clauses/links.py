"""What an entity's links show: its ring, its moves, and its parent's balance."""

from dataclasses import dataclass

from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.phrases import Phrases, amount, counted, percent


@dataclass(frozen=True)
class InRing(Clause):
    kind = Kind.RING
    ring: int
    others: int
    tie: str
    """What links them, such as "owner O12"."""
    start: int

    def words(self, phrases: Phrases) -> str:
        others = "1 other" if self.others == 1 else f"{self.others} others"
        return f"ring {self.ring}: {others} with {self.tie} changed alike from about {phrases.dates[self.start]}"


@dataclass(frozen=True)
class Hides(Clause):
    """Its parent's loss rises and falls with it."""

    kind, leads = Kind.HIDES, True
    parent: str
    lost: float
    """The parent's loss beyond the technical one, and `share` that of its total."""
    share: float
    hidden: float
    shown: float

    def words(self, phrases: Phrases) -> str:
        loses = f"{self.parent} loses {amount(self.lost)} {self.signal} ({percent(self.share)}) beyond technical losses"
        explains = f"this meter explains {percent(min(self.hidden / self.lost, 1))} of it"
        shows = percent(max(self.shown, 0) / (max(self.shown, 0) + self.hidden))
        return f"{loses}; {explains}: it showed about {shows} of its use{self.dates(phrases)}"


@dataclass(frozen=True)
class Doubted(Clause):
    kind = Kind.DOUBTED
    suspicion: str

    def words(self, phrases: Phrases) -> str:
        return f"it may {self.suspicion}, but the evidence is weak"


@dataclass(frozen=True)
class Balanced(Clause):
    kind = Kind.BALANCED
    parent: str
    dropped: bool

    def words(self, phrases: Phrases) -> str:
        if self.dropped:
            return f"the total of {self.parent} shares the drop, so the use really fell"
        return f"the total of {self.parent} bears its readings out"


@dataclass(frozen=True)
class Mismapped(Clause):
    kind = Kind.MISMAPPED
    listed: str
    found: str | None

    def words(self, phrases: Phrases) -> str:
        return f"listed under {self.listed}, but its use is " + (
            f"in the total of {self.found}" if self.found else "not in that total"
        )


@dataclass(frozen=True)
class Moved(Clause):
    """Its declared moves. `change` tells the latest, as "address from A to B"."""

    kind = Kind.MOVED
    times: int
    change: str
    step: int

    def words(self, phrases: Phrases) -> str:
        latest = f"{self.change} on {phrases.dates[self.step]}"
        if self.times == 1:
            return f"changed {latest}, which explains a change of level then"
        return f"moved {counted(self.times, 'time')}, lastly changing {latest}"


@dataclass(frozen=True)
class Succeeds(Clause):
    kind = Kind.SUCCEEDS
    other: str
    tie: str
    step: int

    def words(self, phrases: Phrases) -> str:
        return f"came on {phrases.dates[self.step]} to {self.tie}, which the flagged {self.other} had left"


@dataclass(frozen=True)
class Handover(Clause):
    kind, leads = Kind.HANDOVER, True
    other: str
    tie: str
    gained: float
    """On a step; negative for the one that lost it."""
    step: int

    def words(self, phrases: Phrases) -> str:
        way = f"appeared here as it left {self.other}" if self.gained > 0 else f"left as it appeared on {self.other}"
        size = f"about {amount(float(f'{abs(self.gained):.2g}'))} of {self.signal} a {phrases.unit}"
        return f"{size} {way} (both have {self.tie}), around {phrases.dates[self.step]}"


@dataclass(frozen=True)
class Restarted(Clause):
    kind = Kind.RESTARTED
    cause: str | None
    step: int

    def words(self, phrases: Phrases) -> str:
        return f"judged on a new baseline from its restart on {phrases.dates[self.step]}" + (
            f" ({self.cause})" if self.cause else ""
        )
