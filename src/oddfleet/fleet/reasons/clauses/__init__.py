"""The things that a reason can say. Each is a typed value, beside the test that the readings must pass for it.

To add one, subclass `Clause` with plain JSON fields, give it a `Kind` and its `words`, and import its module here.
"""

from oddfleet.fleet.reasons.clauses import absence, attributes, context, history, hours, levels, lines, links, texture
from oddfleet.fleet.reasons.clauses.reason import PARTS, Clause, Kind, Reason

__all__ = ["PARTS", "Clause", "Kind", "Reason"]
__all__ += ["absence", "attributes", "context", "history", "hours", "levels", "lines", "links", "texture"]
