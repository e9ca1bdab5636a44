"""Forty cases of a scheme that rehearsal does not know: what confirming ten does for the other thirty."""

from timing import arguments  # isort: skip

import numpy as np
import polars as pl
from labels_fleets import Known, print_table

from oddfleet.data.readings import read_panel
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.fleet.rehearsal.schemes import Precision, Scheme, plant, typical
from oddfleet.fleet.simulation import simulate_tills

CASES, CONFIRMED, DRAWS = 40, 10, 5


def book_late(scene):
    """Part of every other day's takings is booked on the next day that has any."""
    main = scene.readings[0]
    days = np.flatnonzero(main > 0)
    late = main[days[:-1:2]] * scene.rng.uniform(0.1, 0.25)
    main[days[:-1:2]] -= late
    main[days[1::2]] += late
    return scene.readings


def shave_peaks(scene):
    """About half of what the main channel takes above its mean is kept back."""
    main = scene.readings[0]
    main -= scene.rng.uniform(0.4, 0.6) * np.maximum(main - typical(main), 0)
    return scene.readings


def unknown_schemes():
    """Two that the library lacks, and a scheme from each of five families, which rehearsal then goes without."""
    withheld = [s for s in SCHEMES if s.name in ("rescale", "jitter", "smooth", "take over", "shuffle days")]
    return [Scheme("book late", book_late), Scheme("shave peaks", shave_peaks), *withheld]


def with_cases(panel, scheme, rng, count=CASES):
    """Daily readings and their truth, with the scheme in so many entities over 30% to 65% of the calendar."""
    values, precision, days = panel.values.copy(), Precision.of(panel.values), len(panel.calendar)
    cases = rng.permutation(len(panel))[:count]
    for case in cases:
        length = round(days * rng.uniform(0.3, 0.65))
        start, other = min(rng.integers(days // 6, days), days - length), panel.values[rng.integers(len(panel))]
        plant(scheme, values[case], other, (start, start + length), panel.additive, 1, precision, rng)
    entity, day = np.nonzero((values == values).any(axis=1))
    ids = pl.Series("entity", panel.entities, dtype=pl.String)
    channels = {name: values[entity, at, day] for at, name in enumerate(panel.channels)}
    dates = panel.calendar.times[day].astype("datetime64[D]")
    readings = pl.DataFrame({"entity": ids.gather(entity), "date": dates, **channels}).fill_nan(None)
    return readings, pl.DataFrame({"entity": ids, "label": np.isin(np.arange(len(panel)), cases)})


def row(name, panel, scheme):
    rehearsed = [other for other in SCHEMES if other.family != scheme.family]
    fleet = Known.of(*with_cases(panel, scheme, np.random.default_rng(0)), schemes=rehearsed)
    draws = [fleet.precisions(fleet.drawn(CONFIRMED, 0, np.random.default_rng(seed))) for seed in range(DRAWS)]
    without, taught = np.mean(draws, axis=0)
    left = f"{(1 - taught) / (1 - without):.0%}" if without < 0.99 else "none to begin with"
    return name, scheme.name, f"{without:.2f}", f"{taught:.2f}", left


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    fleets = {"simulated": read_panel(simulate_tills(300 if options.quick else 1000, 240, rented=0).readings)}
    if (real := options.data / "fleets" / "untouched_1" / "data.parquet").exists() and not options.quick:
        fleets = {"drugstores": read_panel(real), **fleets}
    schemes = unknown_schemes()[: 1 if options.quick else None]
    rows = (row(name, panel, scheme) for name, panel in fleets.items() for scheme in schemes)
    print_table(["Fleet", "Scheme", "AP without labels", "With ten confirmed", "Share of 1 - AP left"], rows)
