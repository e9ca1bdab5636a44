"""Reading requests, and writing answers."""

from typing import Any

import flask
from werkzeug.exceptions import BadRequest

from oddfleet.report.page import to_json
from oddfleet.verdicts.queue import Query


def field(name: str, *kinds: type, of: Any = None) -> Any:
    """A value of the request's JSON, or of a part of it. One that may be None may be left out."""
    body = flask.request.get_json() if of is None else of
    return _checked(name, body.get(name) if isinstance(body, dict) else None, *kinds)


def texts(name: str) -> list[str]:
    return [_checked(name, value, str) for value in field(name, list, type(None)) or ()]


def query() -> Query:
    if (given := field("query", dict, type(None))) is None:
        return Query()

    def choices(name: str) -> dict[str, str]:
        pairs = field(name, dict, type(None), of=given) or {}
        return {_checked(name, key, str): _checked(name, value, str) for key, value in pairs.items()}

    search, sort = (field(name, str, type(None), of=given) for name in ("search", "sort"))
    return Query(search or "", choices("filters"), choices("columns"), sort or None, given.get("descending") is True)


def answer(data: Any, status: int = 200) -> flask.Response:
    return flask.Response(to_json(data), status, mimetype="application/json")


def _checked(name: str, value: Any, *kinds: type) -> Any:
    if type(value) not in kinds or (isinstance(value, int) and abs(value) >= 2**63):
        raise BadRequest(f"The request needs a valid {name!r}.")
    # JSON can spell half of a character, which no file can hold.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
