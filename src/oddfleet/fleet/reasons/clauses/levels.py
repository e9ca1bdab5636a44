"""A signal that lay higher or lower than expected, and how it got there."""

from dataclasses import dataclass

from oddfleet.fleet.reasons.clauses.reason import Clause, Kind
from oddfleet.fleet.reasons.phrases import Phrases, against, counted, listed

MOST_DATES, MOST_NAMES = 16, 4


@dataclass(frozen=True)
class Level(Clause):
    """On average, with no claim about how it began."""

    kind = Kind.LEVEL
    seen: float
    """The mean on a step, and `usual` the expected one."""
    usual: float
    relative: bool

    @property
    def change(self) -> str:
        return against(self.seen, self.usual, self.relative)

    def words(self, phrases: Phrases) -> str:
        # "sensor 8 1.3 above" cannot be read.
        verb = " was" if self.signal[-1:].isdigit() and self.change[0].isdigit() else ""
        return f"{self.signal}{verb} {self.change}{self.dates(phrases)}"


@dataclass(frozen=True)
class SuddenStep(Level):
    kind = Kind.STEP

    def words(self, phrases: Phrases) -> str:
        return f"{super().words(phrases)} (a sudden step {'up' if self.seen > self.usual else 'down'})"


@dataclass(frozen=True)
class GradualDrift(Level):
    """One edge of its period is only an estimate, so that edge is never named."""

    kind = Kind.DRIFT
    seen_at_edge: float
    usual_at_edge: float
    fading: bool
    """Whether it began at once and wore off, instead of building up."""

    def words(self, phrases: Phrases) -> str:
        ((start, stop),) = self.when
        edge, length = against(self.seen_at_edge, self.usual_at_edge, self.relative), phrases.about(stop - start)
        if self.fading:
            course = f"over {length} from {phrases.dates[start]}: it began {edge} and drifted back gradually"
        else:
            way = "up" if self.seen_at_edge > self.usual_at_edge else "down"
            course = f"over {length} to {phrases.last_dates[stop - 1]}: a gradual drift {way}, which ended {edge}"
        return f"{self.signal} on average {self.change} {course}"


@dataclass(frozen=True)
class OddSteps(Level):
    """Single steps that stand out from ordinary neighbours."""

    kind = Kind.ODD_STEPS
    oddest: list[int]
    """A few of them, for when they are too many to name."""

    def words(self, phrases: Phrases) -> str:
        steps = [step for start, stop in self.when for step in range(start, stop)]
        told = f"{self.signal} {self.change} on {counted(len(steps), f'odd {phrases.unit}')}"
        if len(steps) <= MOST_DATES:
            return f"{told}: {phrases.each(steps)}"
        told += f" {phrases.when([(steps[0], steps[-1] + 1)])}"
        phases = sorted({step % phrases.timeline.rhythm for step in steps})
        if len(phases) <= min(3, phrases.timeline.rhythm // 2):
            return f"{told}, all {listed([phrases.phase(phase) for phase in phases])}"
        return f"{told}, above all {phrases.each(self.oddest)}"


@dataclass(frozen=True)
class AsUsual(Clause):
    kind = Kind.AS_USUAL
    overall: bool = False
    """Whether another clause tells of a change within it."""

    def words(self, phrases: Phrases) -> str:
        whole = f" per {phrases.unit}" if phrases.timeline.stride > 1 else " in all" * self.overall
        return f"{self.signal}{whole} as usual"


@dataclass(frozen=True)
class MoreChannels(Clause):
    kind = Kind.MORE_CHANNELS
    up: list[str]
    """The clearest first, as for `down`."""
    down: list[str]

    def words(self, phrases: Phrases) -> str:
        ways = [f"{_some(names)} {way}" for names, way in ((self.up, "up"), (self.down, "down")) if names]
        return f"{len(self.up) + len(self.down)} more channels moved too ({', '.join(ways)})"


def _some(names: list[str]) -> str:
    return listed(names if len(names) <= MOST_NAMES + 1 else [*names[:MOST_NAMES], f"{len(names) - MOST_NAMES} others"])


@dataclass(frozen=True)
class InAll(Level):
    """The main channel over all the periods, where no other clause gives the figure of the totals."""

    kind = Kind.IN_ALL

    def words(self, phrases: Phrases) -> str:
        return f"in all, {self.signal} {self.change}{self.dates(phrases)}"
