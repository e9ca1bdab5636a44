"""Receipt lines from Parquet: a whole scan beside pandas with scikit-learn's TF-IDF and kNN.

Each side runs in a fresh process, which reads the file and ranks the tills. Both are given as CPU time, wall time,
peak memory and average precision.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import arguments

LINES_A_TILL, TILLS_A_FILE, BRANDS = 10_000, 250, 20_000


def write(folder, lines):
    """A year of each till. Names come from about a million, of which a few are common."""
    import polars as pl

    from oddfleet.lines.simulation import simulate_lines

    registers, truths, tills = [], [], max(40, lines // LINES_A_TILL)
    (folder / "lines").mkdir()
    for part, start in enumerate(range(0, tills, TILLS_A_FILE)):
        count = min(TILLS_A_FILE, tills - start)
        shops = simulate_lines(count, 365, 7, receipts=13, brands=BRANDS, seed=part)
        till = pl.format(f"{part:03}-{{}}", pl.nth(0))
        shops.lines.with_columns(till=till).write_parquet(folder / "lines" / f"{part:03}.parquet")
        registers.append(shops.register.with_columns(till=till))
        truths.append(shops.truth.with_columns(entity=till))
    pl.concat(registers).write_csv(folder / "register.csv")
    pl.concat(truths).write_csv(folder / "truth.csv")


def ours(folder):
    import oddfleet

    ranking = oddfleet.scan(folder / "lines", sites=folder / "register.csv").ranking
    return dict(zip(ranking["entity"], -ranking["rank"], strict=True))


def peer(folder):
    import pandas as pd
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.neighbors import NearestNeighbors

    texts = pd.read_parquet(folder / "lines", columns=["till", "item"]).groupby("till")["item"].agg(" ".join)
    vectors = TfidfVectorizer().fit_transform(texts)
    distances = NearestNeighbors(n_neighbors=5, metric="cosine").fit(vectors).kneighbors()[0]
    return dict(zip(texts.index, distances[:, -1], strict=True))


def measure(side, folder):
    started = time.perf_counter()
    scores = {"ours": ours, "peer": peer}[side](folder)
    wall, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    import polars as pl
    from sklearn.metrics import average_precision_score

    truth = pl.read_csv(folder / "truth.csv")
    quality = average_precision_score(truth["label"], [scores[entity] for entity in truth["entity"]])
    memory = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    figures = {"cpu s": used.ru_utime + used.ru_stime, "wall s": wall, "peak GB": memory, "ap": quality}
    print(side, json.dumps({name: round(value, 2) for name, value in figures.items()}), flush=True)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--sides", nargs="+", default=["ours", "peer"])
    parser.add_argument("--step", nargs=2, help="one step alone, and its folder")
    args = parser.parse_args()
    lines = 400_000 if args.quick else args.lines
    if args.step:
        step, folder = args.step[0], Path(args.step[1])
        return write(folder, lines) if step == "write" else measure(step, folder)
    with TemporaryDirectory() as folder:
        print(f"About {lines:,} lines", flush=True)
        for step in ("write", *args.sides):
            subprocess.run([sys.executable, __file__, "--lines", str(lines), "--step", step, folder], check=True)


if __name__ == "__main__":
    main()
