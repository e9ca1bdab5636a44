"""The review page and its requests."""

import tempfile
import threading
from collections.abc import Callable
from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from typing import Any

import flask
from flask import request
from werkzeug.exceptions import NotFound
from werkzeug.utils import secure_filename

from oddfleet.data.files.writing import write_frame
from oddfleet.data.known.labels import read_labels
from oddfleet.errors import InputError
from oddfleet.report.fleet import SCRIPTS
from oddfleet.report.page import render_page
from oddfleet.review.desk import ROWS, Desk
from oddfleet.review.guard import guard
from oddfleet.review.messages import answer, field, query, texts
from oddfleet.store import verdicts
from oddfleet.store.verdicts import ASSIGNED, LONGEST_NOTE, Verdict
from oddfleet.verdicts import clerk, visits
from oddfleet.verdicts.importing import plan_import
from oddfleet.verdicts.label_files import label_frame
from oddfleet.verdicts.ranker import Ranker

MOST_ROWS = 1000
Change = Callable[[], dict[str, Any]]


class ChangeQueue:
    """One change at a time, each with the page's own key, by which it can ask again if the answer was lost."""

    def __init__(self, app: flask.Flask) -> None:
        self._app, self._lock = app, threading.Lock()
        self._outcomes: dict[str, dict[str, Any] | None] = {}
        app.post("/api/outcome", endpoint="outcome")(self._outcome)

    def post(self, path: str) -> Callable[[Change], object]:
        return lambda change: self._app.post(path, endpoint=change.__name__)(lambda: self._make(change))

    def _make(self, change: Change) -> flask.Response:
        with self._lock:
            if (key := request.args.get("key")) in self._outcomes:
                raise clerk.StaleError("That request has been answered already.")
            outcome = change()
            if key:
                self._outcomes[key] = outcome
        return answer(outcome)

    def _outcome(self) -> flask.Response:
        """Once told that a change was not made, the page may rely on it: the request is refused if it still comes."""
        with self._lock:
            return answer({"outcome": self._outcomes.setdefault(field("key", str), None)})


def build_app(ranker: Ranker, token: str, reviewer: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    guard(app, token)
    _add_views(app, Desk(ranker), reviewer)
    _add_verdicts(changes := ChangeQueue(app), ranker, reviewer)
    _add_visits(app, changes, ranker, reviewer)
    _add_label_files(app, changes, ranker, reviewer)
    return app


def _add_views(app: flask.Flask, desk: Desk, reviewer: str) -> None:
    @app.get("/")
    def page() -> str:
        return render_page(
            "review/review.html",
            title="Review",
            scripts=[*SCRIPTS, *(f"review/{name}.js" for name in ("server", "judging", "history", "files", "review"))],
            styles=["fleet/fleet.css", "review/review.css"],
            served=True,
            longest_note=LONGEST_NOTE,
            longest_name=visits.LONGEST_NAME,
            most_visits=visits.MOST_VISITS,
        )

    @app.get("/api/fleet")
    def fleet() -> flask.Response:
        return answer(desk.fleet() | {"reviewer": reviewer})

    @app.get("/api/pulse")
    def pulse() -> flask.Response:
        return answer(desk.pulse())

    @app.post("/api/list")
    def listing() -> flask.Response:
        return answer(desk.listing(query(), min(max(field("rows", int, type(None)) or ROWS, 1), MOST_ROWS)))

    @app.get("/api/case")
    def case() -> flask.Response:
        return answer(desk.case(request.args["entity"]))


def _add_verdicts(changes: ChangeQueue, ranker: Ranker, reviewer: str) -> None:
    @changes.post("/api/verdicts")
    def record() -> dict[str, Any]:
        entity, action, note = (field(name, str) for name in ("entity", "action", "note"))
        inspector = visits.checked_name(field("inspector", str, type(None)) or "") if action == ASSIGNED else ""
        verdict, shown = (
            Verdict(entity, action, note, inspector=inspector),
            (field("scan", str), field("revision", int)),
        )
        return _saved(clerk.record_shown(ranker.ranked(0), verdict, shown, reviewer))

    @changes.post("/api/undo")
    def undo() -> dict[str, Any]:
        receipt = clerk.Receipt(field("id", int), field("time", str))
        return {"count": clerk.withdraw(ranker.latest.scan, receipt, bool(field("batch", bool, type(None))), reviewer)}


def _add_visits(app: flask.Flask, changes: ChangeQueue, ranker: Ranker, reviewer: str) -> None:
    written: dict[str, Path] = {}

    @changes.post("/api/visits")
    def visit_lists() -> dict[str, Any]:
        asked = field("count", int), query(), field("assign", bool), texts("inspectors")
        lists = visits.write_visits(ranker.ranked(), *asked, reviewer)
        written.update({path.name: path for path in lists.paths})
        return _saved(lists.assigned) | {"files": [path.name for path in lists.paths], "visits": lists.visits}

    @app.get("/api/workbook")
    def workbook() -> flask.Response:
        if not (path := written.get(request.args["name"])) or not path.exists():
            raise NotFound("That workbook is not in the scan's folder.")
        return _attachment(path)


def _add_label_files(app: flask.Flask, changes: ChangeQueue, ranker: Ranker, reviewer: str) -> None:
    @app.get("/api/labels")
    def export() -> flask.Response:
        with tempfile.TemporaryDirectory() as scratch:
            write_frame(label_frame(ranker.ranked(0).scan), path := Path(scratch) / "labels.csv")
            return _attachment(path)

    @changes.post("/api/labels")
    def upload() -> dict[str, Any]:
        """Without the `state` that an earlier answer gave, it only tells what the import would do."""
        file, scan = request.files["file"], ranker.ranked(0).scan
        state = f"{scan.revision} {verdicts.revision(scan.folder)}"
        with tempfile.TemporaryDirectory() as scratch:
            file.save(path := Path(scratch) / (secure_filename(file.filename or "")[-100:] or "labels"))
            try:
                labels = read_labels(path, scan.run.blind["entity"])
                plan = plan_import(scan.standing(), labels, path, request.form.get("overrule") == "true")
            except InputError as error:
                raise InputError(str(error).replace(str(path), path.name)) from error
        if "state" not in request.form:
            told = [note.replace(str(path), path.name) for note in plan.notes]
            return {"told": told, "count": len(plan.verdicts), "leftOut": plan.left_out, "state": state}
        if request.form["state"] != state:
            raise clerk.StaleError("The verdicts or the readings have changed meanwhile. Choose the file again.")
        return _saved(clerk.record_batch(scan, plan.verdicts, reviewer))


def _saved(receipt: clerk.Receipt | None) -> dict[str, Any]:
    return {"receipt": receipt and asdict(receipt)}


def _attachment(path: Path) -> flask.Response:
    content = BytesIO(path.read_bytes())
    return flask.send_file(content, "application/octet-stream", as_attachment=True, download_name=path.name)
