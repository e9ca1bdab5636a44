"""What is known of an entity from beyond its own readings, and what is said when they show nothing."""

from dataclasses import dataclass

from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.phrases import Phrases


@dataclass(frozen=True)
class Shared(Clause):
    """A change that many entities made together."""

    kind = Kind.SHARED
    entities: int
    """How many, this one included."""
    start: int | None = None
    """The step on which they made it; None if each had its own, as new shops do."""

    def words(self, phrases: Phrases) -> str:
        since = "" if self.start is None else f" from {phrases.dates[self.start]}"
        shared = f"{self.entities:,} entities share this change{since}"
        return f"what is expected allows for a change in {self.signal}: {shared}"


@dataclass(frozen=True)
class LikeConfirmed(Clause):
    """Verdicts lifted it. `signal` is the one in which it is most like the confirmed cases, if any is."""

    kind = Kind.LIKENESS
    aspect: str = ""
    """What of the signal, such as its level."""
    confirmed: bool = False
    """Whether it is one of them itself."""

    def words(self, phrases: Phrases) -> str:
        if self.confirmed:
            return "a confirmed case"
        where = " of ".join(filter(None, [self.aspect, self.signal]))
        return "like the confirmed cases" + (f" in {where}" if where else "")


@dataclass(frozen=True)
class Faint(Clause):
    kind = Kind.FAINT

    def words(self, phrases: Phrases) -> str:
        return (
            f"a little odd in several ways, none of which stands out,{self.dates(phrases) or ' over its whole history'}"
        )


@dataclass(frozen=True)
class Stored(Clause):
    """A reason of which only the words were kept."""

    kind = Kind.STORED
    text: str

    def words(self, phrases: Phrases) -> str:
        return self.text


@dataclass(frozen=True)
class Unjudged(Clause):
    kind = Kind.UNJUDGED
    always_zero: bool

    def words(self, phrases: Phrases) -> str:
        return "always reads zero" if self.always_zero else "too little history"
