"""What speaks for an inspection of one entity, and what speaks in its favour: each line a fact of its readings."""

from dataclasses import dataclass

import numpy as np

from oddfleet.fleet.periods import marks_of
from oddfleet.fleet.reasons.clauses import Kind, Reason
from oddfleet.fleet.reasons.clauses.absence import Break, Idle
from oddfleet.fleet.reasons.clauses.levels import Level
from oddfleet.fleet.reasons.expectation import Expectation
from oddfleet.fleet.reasons.phrases import Phrases, amount, percent
from oddfleet.fleet.reasons.spells.edges import Contrast

SHORT_HISTORY = 21
CLOSURE_DAYS = 100
_FOR = {
    Kind.STEP: "It changed all at once, which a slow loss of custom or wear does not explain.",
    Kind.FLAT: "Its readings used to vary from one to the next, and in the period they hardly do.",
    Kind.CAPPED: "Its readings stop at a ceiling that they used to pass.",
    Kind.REPLAYED: "Measured readings do not repeat earlier ones so exactly.",
    Kind.ROUNDED: "Its readings were seldom this round at other times.",
    Kind.GAPS: "It was idle time and again when it usually works.",
    Kind.IDLE_HOURS: "It was idle for part of the day when it usually works.",
    Kind.OTHER_GOODS: "Its goods are not those that its own history, or its declared trade, lead one to expect.",
    Kind.OFF_MARKET: "Other sellers charged alike for the same products in the same months.",
    Kind.HABIT: "The habit is more frequent than chance and the differences between ordinary tills explain.",
    Kind.RARE_EVENTS: "Most entities never have such events.",
    Kind.RING: "Entities that are linked to it made the same change at about the same time.",
    Kind.HIDES: "Its parent's loss rises and falls with it, and follows no other meter as well.",
    Kind.SUCCEEDS: "It took the place of a flagged entity.",
    Kind.HANDOVER: "What one lost, a linked one gained at the same time.",
}
_AGAINST = {
    Kind.DRIFT: "The change was gradual, as honest changes in custom or use often are.",
    Kind.ODD_STEPS: "Only single readings stand out, which one-off events or errors could explain.",
    Kind.FAINT: "No single change stands out.",
    Kind.BALANCED: "Its parent's total agrees with its readings.",
    Kind.MISMAPPED: "It is listed under the wrong parent.",
}


@dataclass(frozen=True)
class Weighing:
    for_inspection: list[str]
    in_its_favour: list[str]


def weigh(reason: Reason, expectation: Expectation, phrases: Phrases, ongoing: bool, peers: bool) -> Weighing:
    """`expectation` is one entity's, for the reason's periods. `peers` is whether it was held against any."""
    kinds = dict.fromkeys(clause.kind for clause in reason.clauses)
    if reason.ordinary or not reason.periods:
        return Weighing([], ["Many entities in this fleet changed as much or more."] if reason.periods else [])
    found = Weighing(*([lines[kind] for kind in kinds if kind in lines] for lines in (_FOR, _AGAINST)))
    if not expectation.founded or Kind.HIDES in kinds:
        if Kind.LIFELONG in kinds:
            found.for_inspection.append("Its history differs from that of most entities, as the reason tells.")
            found.in_its_favour.append("No change was found: it may simply be a different kind of entity.")
        return found
    record = expectation.record
    inside = marks_of(reason.periods, record.steps)
    _weigh_size(found, reason, expectation, inside, phrases.unit)
    _weigh_breaks(found, reason, phrases)
    if peers:
        _weigh_peers(found, expectation, inside)
    if ongoing and Kind.ODD_STEPS not in kinds:
        found.for_inspection.append("It has not been seen to return to normal.")
    if (usual := int((expectation.outside & record.reported).sum())) < SHORT_HISTORY:
        found.in_its_favour.append(f"What is expected of it rests on only {phrases.steps(usual)}.")
    return found


def _weigh_size(found: Weighing, reason: Reason, expectation: Expectation, inside: np.ndarray, unit: str) -> None:
    levels = [clause for clause in reason.clauses if isinstance(clause, Level)]
    if not levels or levels[0].kind in (Kind.GAPS, Kind.HOURS, Kind.IN_ALL):
        return
    record, level = expectation.record, levels[0]
    at = [signal.name for signal in record.plan.signals].index(level.signal)
    contrast = Contrast.of(record, marks_of(level.when, record.steps) if level.when else inside, expectation.outside)
    size = float(abs(contrast.shift[at]) / contrast.usual_spread[at])
    if size >= 2:
        told = f"The change in {level.signal} is {amount(size, 2)} times as large as it strays on an ordinary {unit}."
        found.for_inspection.insert(0, told)
    elif size < 1:
        found.in_its_favour.append(f"The change in {level.signal} is less than it strays on an ordinary {unit}.")


def _weigh_breaks(found: Weighing, reason: Reason, phrases: Phrases) -> None:
    for clause in reason.clauses:
        if not isinstance(clause, Break):
            continue
        (start, stop), *others = clause.when
        short = (stop - start) * phrases.timeline.days_per_step <= CLOSURE_DAYS
        if clause.how == Idle.ZERO:
            found.for_inspection.append("It went on reporting, but only zeros, when it usually works.")
        elif not clause.returned:
            found.for_inspection.append("It fell silent when it usually works.")
        if clause.returned and short and not others and (clause.back or 0) > 0.9:
            found.in_its_favour.append(
                "It was idle once, and came back as before or higher, as after a refit or a holiday."
            )


def _weigh_peers(found: Weighing, expectation: Expectation, inside: np.ndarray) -> None:
    """Whether what is expected, which follows the peers, moved the way that the entity did."""
    _, seen, due, relative = expectation.level(0, inside)
    usual = expectation.level(0, expectation.outside)[2]
    if not relative or min(due, usual) <= 0 or abs(seen - due) < 0.1 * due:
        return
    if abs(moved := due / usual - 1) < 0.05:
        found.for_inspection.append("Similar entities kept their level over the same time.")
    elif moved * (seen - due) > 0:
        way = f"{'rose' if moved > 0 else 'fell'} too, by about {percent(abs(moved))}"
        found.in_its_favour.append(f"Similar entities {way}. What is expected of it allows for that.")
