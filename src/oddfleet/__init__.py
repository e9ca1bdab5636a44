"""Find the few tills, meters or machines that misbehave, and say why and since when."""

from typing import TYPE_CHECKING

from oddfleet.errors import InputError
from oddfleet.exports import on_first_use

if TYPE_CHECKING:
    from oddfleet.api.discover import discover_formulas as discover_formulas
    from oddfleet.api.evaluate import evaluate as evaluate
    from oddfleet.api.features import extract_features as extract_features
    from oddfleet.api.scan import scan as scan
    from oddfleet.api.score import load as load
    from oddfleet.api.score import score as score
    from oddfleet.api.series import scan_series as scan_series
    from oddfleet.api.table import scan_table as scan_table
    from oddfleet.api.update import update as update
    from oddfleet.features.custom import CustomFeature as CustomFeature
    from oddfleet.fleet.rehearsal.library import SCHEMES as SCHEMES
    from oddfleet.fleet.rehearsal.schemes import Scheme as Scheme
    from oddfleet.lines.schemes import LineScheme as LineScheme
    from oddfleet.series.stream import SeriesStream as SeriesStream

__version__ = "0.1.0"

_HOMES = {
    "SCHEMES": "fleet.rehearsal.library",
    "CustomFeature": "features.custom",
    "LineScheme": "lines.schemes",
    "Scheme": "fleet.rehearsal.schemes",
    "SeriesStream": "series.stream",
    "discover_formulas": "api.discover",
    "evaluate": "api.evaluate",
    "extract_features": "api.features",
    "load": "api.score",
    "scan": "api.scan",
    "scan_series": "api.series",
    "scan_table": "api.table",
    "score": "api.score",
    "update": "api.update",
}
__all__ = ["InputError", *_HOMES]
__getattr__ = on_first_use(__name__, _HOMES)


def __dir__() -> list[str]:
    return sorted(__all__)
