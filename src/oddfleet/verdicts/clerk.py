"""Changes to the verdicts that are asked for from a screen, each refused if the screen was out of date."""

from collections.abc import Sequence
from dataclasses import dataclass

from oddfleet.data.notes import quoted
from oddfleet.errors import InputError
from oddfleet.store import verdicts
from oddfleet.store.verdicts import ASSIGNED, LABELS, NOTED, Verdict
from oddfleet.verdicts.ranker import Ranked, Scan
from oddfleet.verdicts.seen import as_seen
from oddfleet.verdicts.standing import Standing


class StaleError(InputError):
    """The readings or the verdicts changed after they were shown."""


@dataclass(frozen=True)
class Receipt:
    """What an undo needs. The time tells this batch from the one with the same id in another folder."""

    id: int
    time: str
    count: int = 1


def record_shown(ranked: Ranked, verdict: Verdict, shown: tuple[str, int], reviewer: str | None) -> Receipt | None:
    """`shown` has the revisions of the scan and of the case that the analyst saw. A note alone judges nothing."""
    scan, entity = ranked.scan, verdict.entity
    if verdict.action != NOTED and shown[0] != scan.revision:
        raise StaleError(f"New readings have arrived since {entity} was opened. Watch at them, then choose again.")
    check_entity(scan, entity)
    held = scan.standing()
    if verdict.action == NOTED and not verdict.note.strip():
        raise InputError("The note is empty.")
    if verdict.action != NOTED and shown[1] != revision_of(held, entity):
        raise StaleError(f"{entity} has just been changed elsewhere. See its history, then choose again.")
    if verdict.action in LABELS and (visit := held.pending.get(entity)) and visit.action == ASSIGNED:
        verdict = Verdict(entity, verdict.action, verdict.note, inspector=visit.inspector, predicted=visit.predicted)
    return record_batch(scan, as_seen(ranked.run, [verdict]), reviewer)


def record_batch(scan: Scan, batch: Sequence[Verdict], reviewer: str | None) -> Receipt | None:
    ids = verdicts.record(scan.folder, batch, reviewer, time := verdicts.now())
    return Receipt(ids[0], time, len(ids)) if ids else None


def withdraw(scan: Scan, receipt: Receipt, whole_batch: bool, reviewer: str | None) -> int:
    if verdicts.time_of(scan.folder, receipt.id) != receipt.time:
        raise StaleError("That action was not taken in this folder.")
    if not (count := verdicts.undo(scan.folder, receipt.id, whole_batch, reviewer)):
        raise StaleError("That was undone already.")
    return count


def revision_of(held: Standing, entity: str) -> int:
    """Grows with every verdict on an entity and every undo."""
    return sum(1 + bool(verdict.undone) for verdict in held.history if verdict.entity == entity)


def check_entity(scan: Scan, entity: str) -> None:
    if scan.run.blind["entity"].index_of(entity) is None:
        raise InputError(f"There is no entity {quoted(entity)} in this scan.")
