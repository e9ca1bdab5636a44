"""Find the few tills, meters or machines that misbehave, and say why and since when."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oddfleet.errors import InputError

if TYPE_CHECKING:
    from oddfleet.api.evaluate import evaluate as evaluate
    from oddfleet.api.features import extract_features as extract_features
    from oddfleet.api.scan import scan as scan
    from oddfleet.api.score import load as load
    from oddfleet.api.score import score as score
    from oddfleet.api.series import scan_series as scan_series
    from oddfleet.api.table import scan_table as scan_table
    from oddfleet.api.update import update as update
    from oddfleet.features.custom import CustomFeature as CustomFeature
    from oddfleet.fleet.library import SCHEMES as SCHEMES
    from oddfleet.fleet.schemes import Scheme as Scheme

__version__ = "0.1.0"

# Loaded on first use, so that `oddfleet --help` imports no numeric library.
_HOMES = {
    "SCHEMES": "oddfleet.fleet.library",
    "CustomFeature": "oddfleet.features.custom",
    "Scheme": "oddfleet.fleet.schemes",
    "evaluate": "oddfleet.api.evaluate",
    "extract_features": "oddfleet.api.features",
    "load": "oddfleet.api.score",
    "scan": "oddfleet.api.scan",
    "scan_series": "oddfleet.api.series",
    "scan_table": "oddfleet.api.table",
    "score": "oddfleet.api.score",
    "update": "oddfleet.api.update",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'oddfleet' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
