"""Scan simulated fleets of 365 days x 4 channels from Parquet: the command's time and peak memory, by size.

    python benchmarks/scale.py [--entities 100000 1000000] [--work DIR] [--update] [--spark local[2]]

A million entities take 2.5 GB in DIR as input, and 6 GB more as the scan's history. Input in DIR is used again.
"""

import datetime
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import arguments

import polars as pl  # isort: skip

from oddfleet.fleet.simulation import FIRST_DAY, simulate_tills

DAYS, CHUNK, SPARE_DAYS = 365, 10_000, 2


def generate(folder, entities):
    """Files of CHUNK tills each, with a truth and the days that follow."""
    chunks = [folder / f"{min(CHUNK, entities - start)}-{start // CHUNK:04}" for start in range(0, entities, CHUNK)]
    for chunk in chunks:
        if (chunk / "truth.parquet").exists():
            continue
        chunk.mkdir(parents=True, exist_ok=True)
        size, number = map(int, chunk.name.split("-"))
        # Another seed would give other seasons. Another size of business gives other readings on the same ones.
        fleet = simulate_tills(size, DAYS + SPARE_DAYS, receipts=60 + number * 37 % 101)
        readings = fleet.readings.with_columns(till=f"{number:04}" + pl.col("till"))
        readings.filter(pl.col("date") < date_of(DAYS)).write_parquet(chunk / "year.parquet")
        for day in range(SPARE_DAYS):
            readings.filter(date=date_of(DAYS + day)).write_parquet(chunk / f"day-{day}.parquet")
        fleet.truth.with_columns(entity=f"{number:04}" + pl.col("entity")).write_parquet(chunk / "truth.parquet")
    return chunks


def date_of(day):
    return FIRST_DAY.item() + datetime.timedelta(day)


def measured(title, *words):
    """Run the command. Under Spark, the CPU time and the peak leave out Java and the executors."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "oddfleet", *map(str, words)], stdout=subprocess.DEVNULL) as command:
        _, status, usage = os.wait4(command.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"{title}: {seconds:.1f} s, {cpu:.1f} s of CPU, peak {peak:.2f} GB", flush=True)
    return seconds


def describe(out, chunks):
    truth = pl.read_parquet([chunk / "truth.parquet" for chunk in chunks])
    flagged = pl.read_csv(out / "ranking.csv", columns=["entity", "flagged"]).filter("flagged")
    right, size = flagged.join(truth, on="entity")["label"].sum(), sum(p.stat().st_size for p in out.rglob("*"))
    print(
        f"  {len(flagged):,} flagged, {right:,} of them among the {truth['label'].sum():,} rented; {size / 1e9:.2f} GB"
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--entities", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--work", type=Path, help="keep the input here; a temporary folder if left out")
    parser.add_argument("--update", action="store_true", help="also time two days' updates, and `score`")
    parser.add_argument("--spark", metavar="MASTER", help="also scan on Spark")
    options, times = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        out, scored = work / "scan-out", work / "score-out"
        warm = generate(work, 200)[0]
        measured("Compiling", "scan", warm / "year.parquet", "--out", out, "--engine", "disk")
        for entities in [300, 1000] if options.quick else options.entities:
            # In a process of its own: on Linux, a command's peak is at least that of the process that starts it.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                chunks = pool.apply(generate, (work, entities))
            years = [chunk / "year.parquet" for chunk in chunks]
            shutil.rmtree(out)
            times[entities] = measured(f"scan of {entities:,}", "scan", *years, "--out", out)
            describe(out, chunks)
            if options.update:
                for day in range(SPARE_DAYS):
                    measured(f"  update {day + 1}", "update", out, *(chunk / f"day-{day}.parquet" for chunk in chunks))
                measured("  score", "score", out, *years, "--out", scored)
                shutil.rmtree(scored)
            if options.spark:
                measured("  scan on Spark", "scan", *years, "--out", scored, "--master", options.spark)
                shutil.rmtree(scored)
        shutil.rmtree(out)
    few, many = min(times), max(times)
    print(f"{many / few:.1f}x the entities took {times[many] / times[few]:.1f}x the time")


if __name__ == "__main__":
    main()
