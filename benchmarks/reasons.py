"""Every reason of a scan, held against the raw readings: each folder of DATA/fleets has data.parquet."""

from timing import arguments  # isort: skip

import sys
from pathlib import Path

import oddfleet

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fleet.reason_checks import untruths  # noqa: E402

TIMES = {"drives": "fortnight", "engines": "cycle"}
"""The time columns that their names do not give away."""


def main():
    parser = arguments(__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="readings to check instead")
    parser.add_argument("--top", type=int, default=0, help="print so many leading reasons")
    options = parser.parse_args()
    for path in (options.files or sorted(options.data.glob("fleets/*/data.parquet")))[: 1 if options.quick else None]:
        name = path.parent.name if path.stem == "data" else path.stem
        result = oddfleet.scan(path, time=TIMES.get(name.rsplit("_", 1)[0]))
        run = result.run
        panel = run.readings_of(run.blind["entity"].to_list())
        found = untruths(panel, run.model.observer.plan, run.phrases, run.blind)
        doubted, leading = {entity for entity, *_ in found}, set(result.ranking["entity"][:100])
        print(f"{name}: {len(doubted)} of {len(panel):,} reasons fail a check; {len(doubted & leading)} of the top 100")
        for entity, wrong, reason in sorted(found, key=lambda item: item[0] not in leading)[:5]:
            print(f"  {entity} ({wrong}): {reason}")
        for entity, reason in result.ranking.head(options.top).select("entity", "reason").rows():
            print(f"  > {entity}: {reason}")


if __name__ == "__main__":
    main()
