"""Feature selectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oddfleet.selection.combined import CombinedSelector as CombinedSelector
    from oddfleet.selection.density_subspace import DensitySubspaceSelector as DensitySubspaceSelector
    from oddfleet.selection.rivals import SELECTORS as SELECTORS
    from oddfleet.selection.rivals import make_selector as make_selector

# Loaded on first use: scikit-learn takes a second to import.
_HOMES = {
    "CombinedSelector": "combined",
    "DensitySubspaceSelector": "density_subspace",
    "SELECTORS": "rivals",
    "make_selector": "rivals",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
