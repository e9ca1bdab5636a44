"""Detection from receipt lines, beside TF-IDF: how unlike the goods of an entity's second half are to its first's.

Each folder of DATA/lines has data.parquet (entity, date, product, amount, and perhaps quantity), truth.csv (entity,
label), and perhaps sites.csv with a trade.
"""

from timing import arguments  # isort: skip

import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score

import oddfleet


def halves_apart(lines):
    late = pl.col("date").rank("ordinal") > pl.len() / 2
    texts = lines.group_by("entity").agg(
        first=pl.col("product").filter(~late).str.join(" "), second=pl.col("product").filter(late).str.join(" ")
    )
    vectors = TfidfVectorizer().fit_transform([*texts["first"], *texts["second"]])
    alike = vectors[: len(texts)].multiply(vectors[len(texts) :]).sum(axis=1)
    return texts.select("entity", peer=1 - pl.Series(alike.A1))


def line(folder):
    lines, sites = pl.read_parquet(folder / "data.parquet"), folder / "sites.csv"
    columns = {name: name for name in ("amount", "quantity", "product") if name in lines}
    ranking = oddfleet.scan(lines, id="entity", sites=sites if sites.exists() else None, **columns).ranking
    truth = pl.read_csv(folder / "truth.csv", infer_schema=False).select("entity", pl.col("label") == "1")
    found = truth.join(ranking, on="entity").join(halves_apart(lines), on="entity")
    ours, peer = (average_precision_score(found["label"], scores) for scores in (-found["rank"], found["peer"]))
    flags = (f"{part.sum()} of {len(part)}" for part in (found.filter(label=case)["flagged"] for case in (True, False)))
    print(f"| {folder.name} | {ours:.2f} | {peer:.2f} |", " | ".join(flags), "|", flush=True)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--only", default="*", help="a pattern for the folders' names")
    options = parser.parse_args()
    print("| Fleet | AP | Peer's AP | Cases flagged | Others flagged |")
    for truth in sorted((options.data / "lines").glob(f"{options.only}/truth.csv"))[: 1 if options.quick else None]:
        line(truth.parent)
