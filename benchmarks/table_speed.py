"""The whole of `scan_table`, reasons included: its growth with rows and columns."""

from timing import arguments, timed

# isort: split
import numpy as np
import polars as pl

from oddfleet import scan_table


def table(count, width):
    return pl.DataFrame(np.random.default_rng(0).normal(size=(count, width)), orient="row")


def growth(count, width):
    frame = table(count, width)
    seconds = timed(lambda: scan_table(frame))[0]
    print(
        f"scan_table, {count:,} x {width:,}: {seconds:.2f} s, {seconds / count / width * 1e9:.0f} ns a cell", flush=True
    )


if __name__ == "__main__":
    share = 50 if arguments(__doc__).parse_args().quick else 1
    scan_table(table(1000, 20))
    count = 1_000_000 // share
    growth(count // 4, 20)
    growth(count, 20)
    for width in (2500, 10_000):
        growth(2000, width // share)
