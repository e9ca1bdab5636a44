"""The review page and its requests, and who may make them.

The page itself holds no data. Every other request needs the token in a header. A cookie would not do: browsers send
those to every port of a host, and so to other users' servers.
"""

import hmac
import tempfile
from pathlib import Path
from typing import Any

import flask
from flask import request
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, Unauthorized
from werkzeug.utils import secure_filename

from oddfleet.data.files.writing import write_frame
from oddfleet.errors import InputError
from oddfleet.report.fleet import SCRIPTS
from oddfleet.report.page import render_page, to_json
from oddfleet.review import visits
from oddfleet.review.desk import ROWS, Desk, StaleError
from oddfleet.review.label_files import import_labels, label_frame
from oddfleet.store.verdicts import LONGEST_NOTE, Verdict

LARGEST_UPLOAD = 50_000_000
MOST_ROWS = 1000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def build_app(desk: Desk, token: str) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    # Another site that points its own name at this machine is refused by that name.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=LARGEST_UPLOAD)
    _guard(app, token)
    _add_views(app, desk)
    _add_files(app, desk)
    return app


def _guard(app: flask.Flask, token: str) -> None:
    @app.before_request
    def check_sender() -> None:
        if request.origin not in (None, f"http://{request.host}"):
            raise Forbidden("Requests from other sites are refused.")
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if request.endpoint != "page" and not hmac.compare_digest(given, f"Bearer {token}".encode()):
            raise Unauthorized("Open the whole address that `oddfleet review` printed. It is new at every start.")

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    def refuse_input(error: InputError) -> flask.Response:
        return _json({"error": str(error)}, 409 if isinstance(error, StaleError) else 400)

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> flask.Response:
        return _json({"error": error.description}, error.code or 500)


def _add_views(app: flask.Flask, desk: Desk) -> None:
    @app.get("/")
    def page() -> str:
        return render_page(
            "review/review.html",
            title="Review",
            scripts=[*SCRIPTS, "review/server.js", "review/review.js"],
            styles=["fleet/fleet.css", "review/review.css"],
            served=True,
            longest_note=LONGEST_NOTE,
            most_visits=visits.MOST_VISITS,
        )

    @app.get("/api/fleet")
    def fleet() -> flask.Response:
        return _json(desk.fleet())

    @app.get("/api/list")
    def listing() -> flask.Response:
        asked = request.args
        rows = min(max(asked.get("rows", ROWS, int), 1), MOST_ROWS)
        order = (asked.get("sort") or None, asked.get("descending") == "true")
        return _json(desk.listing(asked.get("show", "queue"), asked.get("search", ""), *order, rows))

    @app.get("/api/case")
    def case() -> flask.Response:
        return _json(desk.case(request.args["entity"]))

    @app.post("/api/verdicts")
    def record() -> flask.Response:
        texts = (_field(name, str) for name in ("entity", "action", "note"))
        seen = (_field(name, str, type(None)) for name in ("end", "last_seen"))
        return _json({"id": desk.record(Verdict(*texts, *seen), _field("revision", int))})

    @app.post("/api/undo")
    def undo() -> flask.Response:
        desk.undo(_field("id", int))
        return _json({})


def _add_files(app: flask.Flask, desk: Desk) -> None:
    @app.post("/api/visits")
    def visit_list() -> flask.Response:
        count, assign, run = _field("count", int), _field("assign", bool), desk.ranker.ranked().run
        with desk.writing:
            path = visits.write_visits(run, desk.folder, count, assign)
        return _attachment(path)

    @app.get("/api/labels")
    def export() -> flask.Response:
        with tempfile.TemporaryDirectory() as scratch:
            write_frame(label_frame(desk.folder), path := Path(scratch) / "labels.csv")
            return _attachment(path)

    @app.post("/api/labels")
    def upload() -> flask.Response:
        file, run = request.files["file"], desk.ranker.ranked().run
        with tempfile.TemporaryDirectory() as scratch, desk.writing:
            file.save(path := Path(scratch) / (secure_filename(file.filename or "")[-100:] or "labels"))
            try:
                told = " ".join(import_labels(run, desk.folder, path))
            except InputError as error:
                raise InputError(str(error).replace(str(path), path.name)) from error
        return _json({"told": told.replace(str(path), path.name)})


def _field(name: str, *kinds: type) -> Any:
    body = request.get_json()
    value = body.get(name) if isinstance(body, dict) else None
    if type(value) not in kinds or (isinstance(value, int) and abs(value) >= 2**63):
        raise BadRequest(f"The request needs a valid {name!r}.")
    # JSON can spell half of a character, which no file can hold.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _json(data: Any, status: int = 200) -> flask.Response:
    return flask.Response(to_json(data), status, mimetype="application/json")


def _attachment(path: Path) -> flask.Response:
    headers = {"Content-Disposition": f"attachment; filename={path.name}"}
    return flask.Response(path.read_bytes(), mimetype="application/octet-stream", headers=headers)
