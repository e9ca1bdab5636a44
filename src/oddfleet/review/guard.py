"""Who may make requests, and how they are refused.

The page itself holds no data. Every other request needs the token in a header. A cookie would not do: browsers send
those to every port of a host, and so to other users' servers.
"""

import hmac

import flask
from flask import request
from werkzeug.exceptions import Forbidden, HTTPException, Unauthorized

from oddfleet.errors import InputError
from oddfleet.review.messages import answer
from oddfleet.verdicts.clerk import StaleError

LARGEST_UPLOAD = 50_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard(app: flask.Flask, token: str) -> None:
    # Another site that points its own name at this machine is refused by that name.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=LARGEST_UPLOAD)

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
        return answer({"error": str(error)}, 409 if isinstance(error, StaleError) else 400)

    @app.errorhandler(HTTPException)
    def refuse_request(error: HTTPException) -> flask.Response:
        return answer({"error": error.description}, error.code or 500)
