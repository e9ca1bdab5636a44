"""Side-by-side timing for the benchmarks. Import it before any numeric library: it fixes their thread counts."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

RUNS = 3
THREADS = int(os.environ.setdefault("ODDFLEET_THREADS", "2"))
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ[name] = str(THREADS)


def arguments(description):
    """A parser with the options that every benchmark has."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="small inputs, to check that the benchmark runs")
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of evaluation data")
    return parser


def timed(function):
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result


def side_by_side(*sides, runs=RUNS):
    """For each function, its median seconds and its last result. Compile on a small input first.

    They take turns, so that a busy moment of the machine falls on all of them.
    """
    turns = [[timed(side) for side in sides] for _ in range(runs)]
    return [(statistics.median(seconds for seconds, _ in calls), calls[-1][1]) for calls in zip(*turns, strict=True)]


def compare(task, ours, peer, theirs):
    print(f"{task}: oddfleet {ours:.3f} s, {peer} {theirs:.3f} s, {theirs / ours:.2f}x", flush=True)


def python(*words, **options):
    """Run a new interpreter, so that its imports count."""
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True, **options)
