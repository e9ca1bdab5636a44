"""This week's lists: the next cases to inspect, dealt to the inspectors, as dated workbooks."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import count as counting
from itertools import cycle, islice
from pathlib import Path

import polars as pl

from oddfleet.errors import InputError
from oddfleet.store import verdicts
from oddfleet.store.verdicts import ASSIGNED, Verdict
from oddfleet.verdicts.clerk import Receipt, record_batch
from oddfleet.verdicts.queue import ANY, CASE, OPEN, TO_REVIEW, Query, chosen, queue_of
from oddfleet.verdicts.ranker import Ranked
from oddfleet.verdicts.seen import RECOVERY, as_seen, has_recovery
from oddfleet.verdicts.workbook import workbook_of

MOST_VISITS, LONGEST_NAME = 10_000, 100


@dataclass(frozen=True)
class Lists:
    paths: list[Path]
    visits: int
    assigned: Receipt | None


def write_visits(
    ranked: Ranked,
    count: int,
    query: Query,
    assign: bool = False,
    inspectors: Sequence[str] = (),
    reviewer: str | None = None,
) -> Lists:
    """Write the next `count` cases into the folder, a workbook for each inspector. Naming inspectors assigns them."""
    rows, folder = _next_visits(queue_of(ranked), count, query), ranked.scan.folder
    inspectors = list(dict.fromkeys(filter(None, map(checked_name, inspectors))))
    before = rows[CASE].struct.unnest()
    dealt = list(islice(cycle(inspectors), len(rows))) or before["inspector"].fill_null("").to_list()
    listing = [
        Verdict(id, ASSIGNED, inspector=name, time=verdicts.now())
        for id, name in zip(rows["entity"], dealt, strict=True)
    ]
    listing, paths = as_seen(ranked.run, listing), dict[str, Path]()
    try:
        for name in dict.fromkeys(dealt):
            own = [at for at, inspector in enumerate(dealt) if inspector == name]
            paths[name] = _new_file(folder, name)
            paths[name].write_bytes(workbook_of(ranked.run, rows[own], [listing[at] for at in own]))
        new = [
            replace(visit, source=paths[visit.inspector].name)
            for visit, pending in zip(listing, before["pending"], strict=True)
            if inspectors or (assign and pending != ASSIGNED)
        ]
        return Lists(list(paths.values()), len(rows), record_batch(ranked.scan, new, reviewer))
    except (OSError, InputError) as error:
        for path in paths.values():
            with suppress(OSError):
                path.unlink()
        if isinstance(error, InputError):
            raise
        raise InputError(f"{folder}: cannot be written ({error.strerror}); check its space and rights") from error


def checked_name(name: str) -> str:
    if len(name := " ".join(name.split())) > LONGEST_NAME:
        raise InputError(f"a name may have up to {LONGEST_NAME} letters, not {len(name):,}")
    return name


def _next_visits(queue: pl.DataFrame, count: int, query: Query) -> pl.DataFrame:
    """Open cases, skipped ones too; or the assigned ones, where those are asked for."""
    if not 1 <= count <= MOST_VISITS:
        raise InputError(f"--visits is how many cases to list: give 1 to {MOST_VISITS:,}, not {count}")
    show = query.filters.get("show", ANY)
    rows = chosen(queue, replace(query, filters={**query.filters, "show": ANY if show == TO_REVIEW else show}))
    rows = rows.filter(pl.col(CASE).struct["pending"] == ASSIGNED if show == ASSIGNED else OPEN)
    if rows.is_empty():
        raise InputError("no open case passes the search and the filters, so there is nothing to visit")
    if not has_recovery(rows):
        return rows.head(count)
    best = (rows.head(count) if query.sort else rows).sort(
        pl.col(RECOVERY).fill_nan(None), descending=True, nulls_last=True, maintain_order=True
    )
    return best.head(count)


def _new_file(folder: Path, inspector: str) -> Path:
    """Never an earlier list of the same day, which may have been filled in."""
    stem = "-".join(["visits", str(date.today()), *re.findall(r"[^\W_]+", inspector[:40])])
    paths = (folder / f"{stem}{f'-{copy}' if copy > 1 else ''}.xlsx" for copy in counting(1))
    while True:
        with suppress(FileExistsError):
            (path := next(paths)).touch(exist_ok=False)
            return path
