"""A reason as a value: its periods and clauses. Code reads these; only people read the words."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import ClassVar

from oddfleet.fleet.reasons.phrases import Phrases, Runs

PARTS = "reason_parts"
"""The column of scored entities that holds each `Reason` as JSON. It is no part of the ranking."""


class Kind(StrEnum):
    """Stored reasons name their clauses by these, so a name is never reused."""

    LEVEL = auto()
    STEP = auto()
    DRIFT = auto()
    ODD_STEPS = auto()
    AS_USUAL = auto()
    MORE_CHANNELS = auto()
    IN_ALL = auto()
    BREAK = auto()
    GAPS = auto()
    EXTRA_WORK = auto()
    STOPPED = auto()
    FLAT = auto()
    CAPPED = auto()
    REPLAYED = auto()
    ROUNDED = auto()
    RHYTHM = auto()
    SCATTER = auto()
    HOURS = auto()
    IDLE_HOURS = auto()
    CLOCK = auto()
    DAY_PATTERN = auto()
    DAY_SHAPE = auto()
    RARE_EVENTS = auto()
    LIFELONG = auto()
    FAINT = auto()
    SHARED = auto()
    LIKENESS = auto()
    ATTRIBUTE = auto()
    RING = auto()
    HIDES = auto()
    DOUBTED = auto()
    BALANCED = auto()
    MISMAPPED = auto()
    MOVED = auto()
    SUCCEEDS = auto()
    HANDOVER = auto()
    RESTARTED = auto()
    UNJUDGED = auto()
    STORED = auto()
    OTHER_GOODS = auto()
    OFF_MARKET = auto()
    HABIT = auto()


_TYPES: dict[str, type["Clause"]] = {}


@dataclass(frozen=True)
class Clause(ABC):
    kind: ClassVar[Kind]
    leads: ClassVar[bool] = False
    """Whether it goes first when it is added to a reason."""
    missed: ClassVar[bool] = False
    """Whether it tells of work that was missed, which then counts towards the shortfall."""

    signal: str
    """The name of the signal that shows it; empty if none does."""
    when: Runs = field(default=(), kw_only=True)
    """Its steps. A clause without any holds for those of the clause before, or for no time in particular."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _TYPES[cls.kind] = cls

    @abstractmethod
    def words(self, phrases: Phrases) -> str: ...

    def dates(self, phrases: Phrases) -> str:
        return f" {phrases.when(self.when)}" if self.when else ""


@dataclass(frozen=True)
class Reason:
    clauses: Sequence[Clause] = ()
    periods: Runs = ()
    ordinary: bool = False
    narrowed: bool = False
    """Whether only some changes were asked about, and the entity has none of those."""
    relearnt: bool = False
    """Whether its figures rest on a baseline that was learnt without its periods."""
    aside: Runs = ()
    """The steps that were no evidence: exempt, or not asked about."""

    @property
    def kind(self) -> Kind | None:
        """That of the leading clause."""
        return self.clauses[0].kind if self.clauses else None

    @property
    def signals(self) -> list[str]:
        """The signals that it speaks of, in its order."""
        return list(dict.fromkeys(clause.signal for clause in self.clauses if clause.signal))

    @property
    def missed(self) -> Runs:
        return [run for clause in self.clauses if clause.missed for run in clause.when]

    def adding(self, clause: Clause) -> "Reason":
        """What is added is itself a reason to look, so the entity is no longer ordinary."""
        first = clause.leads or self.ordinary
        clauses = (clause, *self.clauses) if first else (*self.clauses, clause)
        return replace(self, clauses=clauses, ordinary=False)

    def words(self, phrases: Phrases) -> str:
        told = "; ".join(clause.words(phrases) for clause in self.clauses)
        if not self.ordinary:
            return told or "no clear change"
        if self.narrowed:
            return "; ".join(filter(None, ["nothing unusual of the kind asked about", told]))
        if self.kind in (None, Kind.STOPPED, Kind.SHARED):
            return "; ".join(filter(None, ["nothing unusual", told]))
        return f"nothing unusual; its largest change: {told}"

    def to_json(self) -> str:
        clauses = [[clause.kind, vars(clause)] for clause in self.clauses]
        return _encode({name: value for name, value in (vars(self) | {"clauses": clauses}).items() if value})

    @classmethod
    def from_json(cls, text: str) -> "Reason":
        stored = json.loads(text)
        return cls(**stored | {"clauses": [_TYPES[kind](**fields) for kind, fields in stored.get("clauses", ())]})


_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
