"""Serve the review page on this machine alone."""

import html
import secrets
import socket
import tempfile
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from werkzeug.serving import WSGIRequestHandler, make_server

from oddfleet.errors import InputError
from oddfleet.review.app import build_app
from oddfleet.verdicts.ranker import Ranker

HOST = "127.0.0.1"


class _Quiet(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """The addresses of requests name suspects, and would bury the line that the analyst needs."""


class ReviewServer:
    """Serves on threads of its own, from now until `close`. `url` holds the token: keep it private."""

    def __init__(self, ranker: Ranker, port: int, reviewer: str) -> None:
        self._ranker, token = ranker, secrets.token_urlsafe(32)
        try:
            listener = socket.create_server((HOST, port))
        except (OSError, OverflowError) as error:
            raise InputError(f"--port {port} is taken or not allowed; give another, or leave it out") from error
        with listener:
            port, app = listener.getsockname()[1], build_app(ranker, token, reviewer)
            self._server = make_server(HOST, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
        # Browsers do not send what follows "#", so the token reaches no log.
        self.url = f"http://{HOST}:{port}/#token={token}"
        self._openers: list[Path] = []
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.1,), name="review", daemon=True)
        self._thread.start()
        self._ranker.start()

    def open_browser(self) -> None:
        """By way of a private file, since other users of the machine can read a program's arguments.

        The file is in the scan's folder because sandboxed browsers cannot see the system's temporary one.
        """
        with suppress(OSError, webbrowser.Error):
            descriptor, name = tempfile.mkstemp(".html", "open-review-", self._ranker.folder)
            self._openers.append(Path(name))
            with open(descriptor, "w", encoding="utf-8") as opener:
                opener.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(self.url)}">')
            webbrowser.open(Path(name).resolve().as_uri())

    def wait(self) -> None:
        """Return when the server is closed, or on Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)

    def close(self) -> None:
        self._server.shutdown()
        self._thread.join()
        self._ranker.close()
        for opener in self._openers:
            opener.unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
