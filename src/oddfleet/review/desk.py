"""What the review page shows, as plain data."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any

import polars as pl

from oddfleet.report.fleet import fleet_of
from oddfleet.report.fleet.cases import Close, row_of, site_choices
from oddfleet.report.fleet.overview import scores_of
from oddfleet.report.fleet.sample import Sample
from oddfleet.store import verdicts
from oddfleet.verdicts.clerk import check_entity, revision_of
from oddfleet.verdicts.queue import CASE, WAITING, Query, chosen, queue_of, tally
from oddfleet.verdicts.ranker import Ranked, Ranker, Scan

ROWS = 50
PATIENCE = 1.0
"""Seconds that the list waits for a re-ranking before it shows the order that it has."""
_TOLD = (
    "id", "action", "note", "time", "reviewer", "undone", "undone_by", "inspector", "source", "until", "predicted",
    "recovered",
)  # fmt: skip


class Drawn:
    """What the views have drawn from one scan so far."""

    def __init__(self, scan: Scan) -> None:
        self.sample, self.sparks = Sample.of(scan.run), dict[tuple[str, str], Any]()
        self.choices = site_choices(scan.run.ranking)


class Desk:
    def __init__(self, ranker: Ranker) -> None:
        self.ranker, self._drawn = ranker, lru_cache(1)(Drawn)

    def fleet(self) -> dict[str, Any]:
        scan = self.ranker.ranked(PATIENCE).scan
        return {"scan": scan.revision, "fleet": fleet_of(scan.run, self._drawn(scan).sample)}

    def pulse(self) -> dict[str, Any]:
        """Cheap enough to ask every few seconds."""
        scan = self.ranker.latest.scan
        return {"scan": scan.revision if scan.is_current() else None, "verdicts": verdicts.revision(scan.folder)}

    def listing(self, query: Query, rows: int = ROWS) -> dict[str, Any]:
        ranked = self.ranker.ranked(PATIENCE)
        found = chosen(queue := queue_of(ranked), query)
        shown, sparks = found.head(rows), self._drawn(ranked.scan).sparks
        keys = shown.select("entity", "reason").rows()
        if len(undrawn := shown.filter(pl.Series([key not in sparks for key in keys], dtype=pl.Boolean))):
            close = Close(ranked.run, undrawn.drop(CASE))
            sparks.update({key: close.spark(key[0]) for key in undrawn.select("entity", "reason").rows()})
        return {
            **_state(ranked, queue),
            "matches": len(found),
            "choices": self._drawn(ranked.scan).choices,
            "next": found.filter(WAITING)["entity"].first(),
            "rows": [{**_row(row), "spark": sparks[key]} for key, row in zip(keys, shown.to_dicts(), strict=True)],
        }

    def case(self, entity: str) -> dict[str, Any]:
        ranked = self.ranker.ranked(PATIENCE / 5)
        check_entity(ranked.scan, entity)
        held, queue = ranked.scan.standing(), queue_of(ranked)
        found, history = queue.filter(entity=entity), [verdict for verdict in held.history if verdict.entity == entity]
        overtaken = held.overtaken.get(entity)
        return {
            **_state(ranked, queue),
            "row": _row(found.row(0, named=True)),
            "detail": Close(ranked.run, found.drop(CASE)).details(self._drawn(ranked.scan).sample)[entity],
            "history": [{name: getattr(v, name) for name in _TOLD} | {"overtaken": v is overtaken} for v in history],
            "revision": revision_of(held, entity),
        }


def _row(ranked: dict[str, Any]) -> dict[str, Any]:
    case = ranked.pop(CASE)
    rule = None if ranked["known"] == verdicts.CLEARED else case["rule"]
    return {**row_of(ranked), "verdict": case.pop("pending"), **case, "rule": rule}


def _state(ranked: Ranked, queue: pl.DataFrame) -> dict[str, Any]:
    return {
        "scan": ranked.scan.revision,
        "settled": ranked.settled,
        "trouble": ranked.trouble,
        "turn": ranked.turn,
        "moves": ranked.moves and asdict(ranked.moves),
        "scores": scores_of(ranked.run),
        "tally": tally(queue),
    }
