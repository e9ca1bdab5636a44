"""What the review page asks for, as plain data. Nothing here knows of HTTP."""

import re
import threading
from dataclasses import asdict
from typing import Any

import polars as pl

from oddfleet.data.notes import quoted
from oddfleet.errors import InputError
from oddfleet.report.fleet import fleet_of
from oddfleet.report.fleet.cases import Close, row_of
from oddfleet.report.fleet.overview import scores_of
from oddfleet.review.queue import chosen, queue_of, tally
from oddfleet.review.ranker import Ranked, Ranker
from oddfleet.store import verdicts
from oddfleet.store.verdicts import Verdict

ROWS = 50
PATIENCE = 1.0
"""Seconds that the list waits for a re-ranking before it shows the order that it has."""
_TIME = re.compile(r"-?\d{1,19}|\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,9})?)?")


class StaleError(InputError):
    """Someone acted on the entity after the page showed it."""


class Desk:
    def __init__(self, ranker: Ranker) -> None:
        self.ranker, self.folder = ranker, ranker.folder
        self.writing = threading.Lock()

    def fleet(self) -> dict[str, Any]:
        scan = self.ranker.latest.scan
        return {"scan": scan.name, "fleet": fleet_of(scan.run, scan.sample)}

    def listing(self, show: str, search: str, sort: str | None, descending: bool, rows: int = ROWS) -> dict[str, Any]:
        ranked = self.ranker.ranked(PATIENCE)
        queue = queue_of(ranked.run, self.folder)
        found = chosen(queue, show, search, sort, descending)
        shown, sparks = found.head(rows), ranked.scan.sparks
        keys = shown.select("entity", "reason").rows()
        if len(undrawn := shown.filter(pl.Series([key not in sparks for key in keys], dtype=pl.Boolean))):
            close = Close(ranked.run, undrawn)
            sparks.update({key: close.spark(key[0]) for key in undrawn.select("entity", "reason").rows()})
        return {
            **_state(ranked, queue),
            "matches": len(found),
            "rows": [{**_row(row), "spark": sparks[key]} for key, row in zip(keys, shown.to_dicts(), strict=True)],
        }

    def case(self, entity: str) -> dict[str, Any]:
        ranked, history = self.ranker.ranked(PATIENCE / 5), _history(self.folder, entity)
        queue = queue_of(ranked.run, self.folder)
        if (found := queue.filter(entity=entity)).is_empty():
            raise _unknown(entity)
        return {
            **_state(ranked, queue),
            "row": _row(found.row(0, named=True)),
            "detail": Close(ranked.run, found).details(ranked.scan.sample)[entity],
            "history": [asdict(verdict) | {"readings": None} for verdict in history],
            "revision": _revision(history),
        }

    def record(self, verdict: Verdict, revision: int) -> int:
        """Return the verdict's id once it is on the disk. `revision` is the one of the case that the analyst saw."""
        entities = self.ranker.latest.run.blind["entity"]
        place = entities.search_sorted(verdict.entity)
        if place == len(entities) or entities[place] != verdict.entity:
            raise _unknown(verdict.entity)
        if not all(time is None or _TIME.fullmatch(time) for time in (verdict.period_end, verdict.last_seen)):
            raise InputError("a verdict's dates must be those of its case")
        with self.writing:
            if revision != _revision(_history(self.folder, verdict.entity)):
                raise StaleError(
                    f"{verdict.entity} has just been changed elsewhere. See its history, then choose again."
                )
            (id,) = verdicts.record(self.folder, [verdict])
        return id

    def undo(self, id: int) -> None:
        with self.writing:
            if not verdicts.undo(self.folder, id):
                raise StaleError("That was undone already.")


def _revision(history: list[Verdict]) -> int:
    """Grows with every verdict on an entity and every undo."""
    return len(history) + sum(verdict.undone is not None for verdict in history)


def _row(ranked: dict[str, Any]) -> dict[str, Any]:
    verdict = ranked.pop("known_state")
    return {**row_of(ranked), "verdict": verdict}


def _state(ranked: Ranked, queue: pl.DataFrame) -> dict[str, Any]:
    return {
        "scan": ranked.scan.name,
        "settled": ranked.settled,
        "trouble": ranked.trouble,
        "scores": scores_of(ranked.run),
        "tally": tally(queue),
    }


def _unknown(entity: str) -> InputError:
    return InputError(f"There is no entity {quoted(entity)} in this scan.")


def _history(folder: Any, entity: str) -> list[Verdict]:
    return [verdict for verdict in verdicts.history(folder) if verdict.entity == entity]
