"""The shell that all reports share: one file, with its styles, scripts and data inside."""

import base64
import hashlib
import html
import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from oddfleet import __version__

_SCRIPTS = [
    f"shared/{name}.js" for name in ("uplot/uPlot.iife.min", "page", "search", "list", "chart_input", "chart", "print")
]
_STYLES = [f"shared/{name}.css" for name in ("uplot/uPlot.min", "page", "list", "print")]


def render_page(
    template: str,
    *,
    title: str,
    data: Any = None,
    scripts: Sequence[str] = (),
    styles: Sequence[str] = (),
    served: bool = False,
    **context: Any,
) -> str:
    """Fill a template. Only a `served` page may make requests, and only to its own server."""
    licence = f"/*! uPlot\n{_asset('shared/uplot/LICENSE')}*/"
    script = "\n".join([licence, *map(_asset, (*_SCRIPTS, *scripts))])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if served else "")
    )
    shell = {
        "policy": policy,
        "script": Markup(script),
        "style": Markup("\n".join(map(_asset, (*_STYLES, *styles)))),
        # Inside a script element only "<" can end the data, and JSON has it only in strings.
        "data": Markup(to_json(data).replace("<", "\\u003c")),
        "version": __version__,
    }
    return _templates().get_template(template).render(title=title, shell=shell, **context)


def in_notebook(page: str, height: int = 760) -> str:
    """The page in a sandboxed frame, so that it and the notebook cannot touch each other."""
    return (
        f'<iframe title="oddfleet report" sandbox="allow-scripts allow-modals allow-downloads" '
        f'style="width:100%;height:{height}px;border:1px solid #ccc" srcdoc="{html.escape(page)}"></iframe>'
    )


def to_json(data: Any) -> str:
    """Arrays become lists, times ISO text, and NaN and infinity null."""
    return json.dumps(_plain(data), separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=str)


class _Plain(list):
    """A list that holds only JSON values already."""


def compact(values: Any, digits: int = 4) -> list[Any]:
    """Numbers as nested lists, each rounded to `digits` significant digits. NaN becomes None."""
    values = np.asarray(values, float)
    known = np.isfinite(values)
    values = np.where(known & (np.abs(values) > 1e-200), values, 0)
    places = digits - 1 - np.floor(np.log10(np.abs(values) + (values == 0)))
    # Whole powers of ten are exact and their inverses are not; an inexact one would print 17 digits.
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
    rounded = np.rint(values * up / down) * down / up
    cells, whole = rounded.astype(object), (rounded == np.rint(rounded)) & (np.abs(rounded) < 1e15)
    cells[whole] = rounded[whole].astype(np.int64)
    cells[~known] = None
    return _Plain(cells.tolist())


def amount(value: float | None) -> str:
    """A number as a reader wants it: whole from 100 up, else to three digits."""
    if value is None or not math.isfinite(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | _Plain | None):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _plain(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value


@cache
def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("oddfleet", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["amount"] = amount
    return templates
