"""Schemes that no built-in measure shows: what `features --discover` adds to 30 confirmed cases."""

from timing import arguments  # isort: skip

import labels_unknown
import numpy as np
from labels_fleets import Known, print_table

from oddfleet.data.readings import read_panel
from oddfleet.fleet.discovering import discover_in
from oddfleet.fleet.rehearsal.schemes import Scheme, typical
from oddfleet.fleet.simulation import simulate_tills
from oddfleet.fleet.verdicts import with_verdicts

CASES, CONFIRMED, CLEARED = 70, 30, 90


def skim_in_turn(scene):
    """Every ninth day, a part of the takings is kept back."""
    scene.readings[:, scene.rng.integers(9) :: 9] *= 0.85
    return scene.readings


def end_in_seven(scene):
    """A third of the totals are made up, and end in the same digit."""
    main = scene.readings[0]
    made_up = (scene.rng.random(len(main)) < 0.35) & (main > 10)
    main[made_up] = main[made_up] // 10 * 10 + 7
    return scene.readings


def book_ahead(scene):
    """Takings are moved, in both directions, to the thirteenth day after."""
    main = scene.readings[0]
    moved = 0.04 * typical(main) * scene.rng.normal(size=len(main) - 13) * (main[13:] > 0) * (main[:-13] > 0)
    main[:-13] -= moved
    main[13:] += moved
    return scene.readings


def row(panel, scheme):
    rng = np.random.default_rng(0)
    planted = labels_unknown.with_cases(panel, Scheme(scheme.__name__, scheme), rng, CASES)
    fleet = Known.of(*planted)
    labels = fleet.drawn(CONFIRMED, CLEARED, rng)
    found, shuffled = (
        [str(one.formula) for one in discover_in(with_verdicts(fleet.run, fleet.verdicts(given)), lambda step: None)[0]]
        for given in (labels, rng.permutation(labels))
    )
    before, after = (one.precisions(labels)[1] for one in (fleet, Known.of(*planted, formulas=found)))
    return scheme.__name__.replace("_", " "), f"{before:.2f}", f"{after:.2f}", "; ".join(found), len(shuffled)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    real = options.data / "fleets" / "untouched_1" / "data.parquet"
    panel = read_panel(real if real.exists() and not options.quick else simulate_tills(300, 120, rented=0).readings)
    rows = (row(panel, scheme) for scheme in [skim_in_turn, end_in_seven, book_ahead][: 1 if options.quick else None])
    print_table(["Scheme", "AP with labels", "With formulas too", "Formulas", "Found in shuffled labels"], rows)
