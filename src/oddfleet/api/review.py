"""Review a scan's cases, and move its verdicts in and out."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from oddfleet.daily.opening import open_folder
from oddfleet.data.files.writing import write_frame
from oddfleet.data.known.labels import read_labels
from oddfleet.data.notes import counted, listed
from oddfleet.data.options import FileOptions
from oddfleet.errors import InputError
from oddfleet.review.server import ReviewServer
from oddfleet.store import verdicts
from oddfleet.store.state import State
from oddfleet.store.verdicts import Folder
from oddfleet.verdicts.importing import plan_import
from oddfleet.verdicts.kept import KeptVerdicts
from oddfleet.verdicts.label_files import label_frame
from oddfleet.verdicts.queue import TO_REVIEW, Query
from oddfleet.verdicts.ranker import Ranked, Ranker, Scan
from oddfleet.verdicts.visits import checked_name, write_visits


def review(folder: Folder, *, port: int = 0, browser: bool = True, reviewer: str | None = None) -> ReviewServer:
    """Serve a scan's output folder on 127.0.0.1, and return at once. The result has `url`, `wait()` and `close()`.

    Here and below, actions are recorded under the name `reviewer`, or else the login name.
    """
    with suppress(InputError):  # A folder that cannot be written can still be looked at.
        _upgrade(folder)
    server = ReviewServer(Ranker(folder, open_scan), port, _name(reviewer))
    if browser:
        server.open_browser()
    return server


def import_labels(
    folder: Folder,
    labels: Any,
    *,
    dry_run: bool = False,
    overrule: bool = False,
    reviewer: str | None = None,
    approve: Callable[[Sequence[str]], bool] | None = None,
    **reading: Any,
) -> list[str]:
    """Record labels and notes, all or none, and return what was done in words.

    `approve` is shown what the import will do, and decides. With `overrule`, rows that were recorded before count
    again. `reading` takes the options of `FileOptions`.
    """
    scan, options = open_scan(folder), FileOptions(**reading)
    read = read_labels(labels, scan.run.blind["entity"], options)
    plan = plan_import(scan.standing(), read, labels, overrule, options.decimal)
    told = [] if approve and plan.verdicts and not dry_run else list(plan.notes)
    if dry_run or not plan.verdicts or (approve and not approve(plan.notes)):
        return [*told, "Recorded nothing."]
    _upgrade(folder)
    verdicts.record(folder, plan.verdicts, _name(reviewer))
    return [*told, f"Recorded {counted(len(plan.verdicts), 'verdict')}."]


def export_labels(folder: Folder, path: str | os.PathLike[str]) -> int:
    """Write the confirmed and cleared entities as a label file, and return how many there are."""
    write_frame(labels := label_frame(open_scan(folder)), path)
    return len(labels)


def export_visits(folder: Folder, count: int, *, assign: bool = False, **options: Any) -> Path:
    """Write the next `count` cases into the folder as a dated workbook. With `assign`, they leave the queue.

    `options` are those of `deal_visits`.
    """
    return _write_visits(folder, count, assign, (), **options)[0]


def deal_visits(folder: Folder, count: int, inspectors: Sequence[str], **options: Any) -> list[Path]:
    """Assign the next `count` cases to the inspectors in turn, and write a workbook for each.

    `options`: `search` as on the page, `where` for the values that the sites' columns must have, and `reviewer`.
    """
    return _write_visits(folder, count, True, [inspectors] if isinstance(inspectors, str) else inspectors, **options)


def undo_last(folder: Folder, *, reviewer: str | None = None) -> str:
    """Withdraw the latest action that stands, a whole import or assignment at once, and tell what it was."""
    if not (kept := [verdict for verdict in verdicts.history(folder) if not verdict.undone]):
        raise InputError(f"{folder}: it holds no verdict to undo")
    batch = [verdict for verdict in kept if verdict.batch == kept[-1].batch]
    verdicts.undo(folder, batch[0].batch, whole_batch=True, reviewer=_name(reviewer))
    actions = " or ".join(dict.fromkeys(verdict.action for verdict in batch))
    return f"Undone: {listed((verdict.entity for verdict in batch), 3)}, {actions} on {batch[0].time[:10]}."


def open_scan(folder: Folder) -> Scan:
    opened = open_folder(folder)
    return Scan(opened.state, opened.run, opened.findings)


def _upgrade(folder: Folder) -> None:
    """What format 1 kept elsewhere must be among the verdicts before a new one follows it."""
    KeptVerdicts.of(State.of(folder), folder).save(folder)


def _write_visits(
    folder: Folder,
    count: int,
    assign: bool,
    inspectors: Sequence[str],
    search: str = "",
    where: Mapping[str, object] | None = None,
    reviewer: str | None = None,
) -> list[Path]:
    query = Query(search, {"show": TO_REVIEW}, {name: str(value) for name, value in (where or {}).items()})
    ranked = Ranked.as_saved(open_scan(folder)).caught_up()
    if assign:
        _upgrade(folder)
    return write_visits(ranked, count, query, assign, inspectors, _name(reviewer)).paths


def _name(reviewer: str | None) -> str:
    return checked_name(reviewer or "") or verdicts.login_name()
