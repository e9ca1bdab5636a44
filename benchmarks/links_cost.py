"""The CPU time that links and balances add to a scan of 364 days. A smaller fleet is treated as a million would be."""

from timing import arguments  # isort: skip

from time import process_time
from unittest.mock import patch

import numpy as np
import polars as pl
from links import long, tills, totals_of

import oddfleet
from oddfleet.data import readings
from oddfleet.engines import fleet
from oddfleet.links import rings


def report(name, data, **options):
    """Reading the side tables and the second pass are timed within one scan, which is steadier than comparing two."""
    spent = []

    def clocked(function):
        def call(*given):
            started = process_time()
            result = function(*given)
            spent.append(process_time() - started)
            return result

        return call

    with (
        patch.object(fleet, "with_links", clocked(fleet.with_links)),
        patch.object(readings, "read_known", clocked(readings.read_known)),
    ):
        result = clocked(lambda: oddfleet.scan(data, **options))()
    added, rest = sum(spent[:-1]), spent[-1] - sum(spent[:-1])
    found = "" if result.rings is None else f"; {len(result.rings):,} rings found"
    print(f"{name}: {added:.1f} s on top of {rest:.1f} s, {added / rest:+.0%}{found}", flush=True)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--entities", type=int, default=1_000_000)
    asked, rng = parser.parse_args(), np.random.default_rng(0)
    count = 2000 if asked.quick else asked.entities // 25 * 25
    rings.ALWAYS_READ = rings.ALWAYS_READ * count // 1_000_000
    use, ids, parents = tills(rng, count), np.arange(count), np.arange(count // 25)
    totals, cheats = long(totals_of(use, rng), "kwh", "feeder", parents), ids < count // 500 * 5
    use[cheats, 200:] *= 0.85
    data = long(use, "kwh", names=ids)
    sites = pl.DataFrame(
        {"entity": ids, "owner": ids // 5 + 1, "phone": rng.permutation(ids) // 2 + 1, "feeder": ids // 25}
    )
    oddfleet.scan(data.filter(pl.col("entity") < 200), sites=sites, link="owner,phone")  # Loads the kernels.
    print(f"{count:,} entities, {count // 500:,} rings")
    report("links", data, sites=sites, link="owner,phone")
    report("balances", data, sites=sites, parent="feeder", totals=totals)


if __name__ == "__main__":
    main()
