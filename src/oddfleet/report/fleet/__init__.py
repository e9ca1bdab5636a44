"""The fleet's views: the ranked list, a case, and the fleet as a whole. The report and the review both show them.

To add a section to a case, add its data in `cases.Close.details`, and an entry to `CASE_SECTIONS` (see case.js) in a
script named in `SCRIPTS`. For the fleet as a whole, use `overview.overview_of` and `FLEET_SECTIONS` (overview.js).
"""

from oddfleet.report.fleet.page import SCRIPTS, check_cases, fleet_of, render_fleet

__all__ = ["SCRIPTS", "check_cases", "fleet_of", "render_fleet"]
