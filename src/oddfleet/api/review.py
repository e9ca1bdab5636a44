"""Review a scan's cases, and move its verdicts in and out."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

from oddfleet.daily.opening import open_run
from oddfleet.data.files.writing import write_frame
from oddfleet.data.options import FileOptions
from oddfleet.review import label_files, visits
from oddfleet.review.ranker import Ranker
from oddfleet.review.server import ReviewServer
from oddfleet.store import verdicts
from oddfleet.store.state import State

Folder = str | os.PathLike[str]


def review(folder: Folder, *, port: int = 0, browser: bool = True) -> ReviewServer:
    """Serve a scan's output folder on 127.0.0.1, and return at once. The result has `url`, `wait()` and `close()`."""
    server = ReviewServer(folder, port)
    if browser:
        server.open_browser()
    return server


def import_labels(folder: Folder, labels: Any, **reading: Any) -> list[str]:
    """Record labels as verdicts, and return what was done in words. `reading` takes the options of `FileOptions`."""
    return label_files.import_labels(open_run(folder), Path(folder), labels, FileOptions(**reading))


def export_labels(folder: Folder, path: str | os.PathLike[str]) -> int:
    """Write the confirmed and cleared entities as a label file, and return how many there are."""
    if not (Path(folder) / verdicts.FILE).exists():
        State.of(folder)  # A mistyped folder must not pass for one without verdicts.
    write_frame(labels := label_files.label_frame(Path(folder)), path)
    return len(labels)


def export_visits(folder: Folder, count: int, *, assign: bool = False) -> Path:
    """Write the next `count` cases into the folder as a dated workbook. With `assign`, they leave the queue."""
    with closing(Ranker(folder)) as ranker:
        return visits.write_visits(ranker.ranked().run, Path(folder), count, assign)
