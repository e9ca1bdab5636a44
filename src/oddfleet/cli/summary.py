"""The terminal summary of a fleet's ranking."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from oddfleet.cli.printing import say, show_table

if TYPE_CHECKING:
    from oddfleet.api.scan import ScanResult

SHOWN = 10


def show_scan(result: "ScanResult", written: Sequence[Path]) -> None:
    ranking, settings = result.ranking, result.run.settings
    flagged = ranking.filter("flagged")
    say(*result.notes)
    states = ranking["status"].value_counts().sort("count", "status", descending=True).iter_rows()
    say("Status: " + ", ".join(f"{count:,} {status}" for status, count in states) + ".", "")
    if settings["top"]:
        say(f"The top {len(flagged):,} of {len(ranking):,} entities are flagged, as asked, however weak the evidence.")
    elif len(flagged):
        say(
            f"{len(flagged):,} of {len(ranking):,} entities are flagged; up to about {settings['fdr']:.0%} may be false."
        )
    else:
        say(f"None of the {len(ranking):,} entities stands out enough to be flagged. The most unusual:")
    shown = (flagged.head(SHOWN) if len(flagged) else ranking.head(3)).select("rank", "entity", "shortfall", "reason")
    rows = [
        (rank, entity, "" if lost is None else f"{lost:,.0f}", why) for rank, entity, lost, why in shown.iter_rows()
    ]
    show_table(shown.columns, rows)
    say(
        "", "A flag is a lead for an inspection, not a finding of guilt.", "Wrote " + ", ".join(map(str, written)) + "."
    )
