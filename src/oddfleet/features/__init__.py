"""The hypothesis features and their catalogue."""

from typing import TYPE_CHECKING

from oddfleet.exports import on_first_use

if TYPE_CHECKING:
    from oddfleet.features.catalogue import CATALOGUE as CATALOGUE
    from oddfleet.features.custom import CustomFeature as CustomFeature
    from oddfleet.features.hypothesis import hypothesis_features as hypothesis_features
    from oddfleet.features.transformer import HypothesisFeatures as HypothesisFeatures

_HOMES = {
    "CATALOGUE": "catalogue",
    "CustomFeature": "custom",
    "HypothesisFeatures": "transformer",
    "hypothesis_features": "hypothesis",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
