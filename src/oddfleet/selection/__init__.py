"""Feature selectors."""

from typing import TYPE_CHECKING

from oddfleet.exports import on_first_use

if TYPE_CHECKING:
    from oddfleet.selection.combined import CombinedSelector as CombinedSelector
    from oddfleet.selection.density_subspace import DensitySubspaceSelector as DensitySubspaceSelector
    from oddfleet.selection.rivals import SELECTORS as SELECTORS
    from oddfleet.selection.rivals import make_selector as make_selector

_HOMES = {
    "CombinedSelector": "combined",
    "DensitySubspaceSelector": "density_subspace",
    "SELECTORS": "rivals",
    "make_selector": "rivals",
}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
