"""The hypothesis features and their catalogue."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddfleet.features.catalogue import CATALOGUE as CATALOGUE
    from oddfleet.features.custom import CustomFeature as CustomFeature
    from oddfleet.features.hypothesis import hypothesis_features as hypothesis_features
    from oddfleet.features.transformer import HypothesisFeatures as HypothesisFeatures

# Loaded on first use: a scan needs the kernels, but not the second that scikit-learn takes to import.
_HOMES = {
    "CATALOGUE": "catalogue",
    "CustomFeature": "custom",
    "HypothesisFeatures": "transformer",
    "hypothesis_features": "hypothesis",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
