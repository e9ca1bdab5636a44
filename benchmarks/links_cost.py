"""The CPU time that links and balances add to a scan of 364 days. A smaller fleet is treated as a million would be."""

from timing import arguments  # isort: skip

from time import process_time

import numpy as np
import polars as pl
from links import long, tills, totals_of

import oddfleet
from oddfleet.links import rings


def cpu_time(data, **options):
    started = process_time()
    result = oddfleet.scan(data, **options)
    return process_time() - started, result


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
    cpu_time(data.filter(pl.col("entity") < 200), sites=sites, link="owner")  # Loads the kernels and libraries.
    alone, _ = cpu_time(data)
    print(f"{count:,} entities alone: {alone:.1f} s", flush=True)
    linked, result = cpu_time(data, sites=sites, link="owner,phone")
    print(f"with links: {linked / alone - 1:+.0%}; {len(result.rings):,} rings of {count // 500:,}", flush=True)
    print(f"with balances: {cpu_time(data, sites=sites, parent='feeder', totals=totals)[0] / alone - 1:+.0%}")


if __name__ == "__main__":
    main()
