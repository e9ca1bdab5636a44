"""What a ranking command prints: a summary for people, or JSON for programs."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from oddfleet.cli.printing import say, show_table

if TYPE_CHECKING:
    import polars as pl

    from oddfleet.api.result import ScanResult
    from oddfleet.api.update import UpdateResult

SHOWN = 10
JSON_FORMAT = 1


def show_scan(result: "ScanResult") -> None:
    ranking, settings = result.ranking, result.run.settings
    flagged, total = ranking.filter("flagged"), f"{len(ranking):,} entities"
    say(*result.notes)
    states = ranking["status"].value_counts().sort("count", "status", descending=True).iter_rows()
    say("Status: " + ", ".join(f"{count:,} {status}" for status, count in states) + ".", "")
    if settings["top"]:
        say(f"The top {len(flagged):,} of {total} are flagged, as asked, however weak the evidence.")
    elif not len(flagged):
        say(f"None of the {total} stands out enough to be flagged.")
    elif settings.get("classifier") or settings.get("method") == "published":
        say(f"{len(flagged):,} of {total} are flagged by the published method.")
    else:
        say(f"{len(flagged):,} of {total} are flagged; up to about {settings['fdr']:.0%} may be false.")
    leads, others = _unknown(flagged), _unknown(ranking)
    if len(leads) < len(flagged):
        say(f"{len(leads):,} are new leads; the other {len(flagged) - len(leads):,} are confirmed already.")
    if not len(leads):
        say("The most unusual" + (" of those with no verdict:" if len(others) < len(ranking) else ":"))
    show_entities(leads if len(leads) else others.head(3))
    show_end(result)


def show_update(result: "UpdateResult") -> None:
    if result.undone:
        say(*result.notes, f"{result.ranking['flagged'].sum():,} of {len(result.ranking):,} entities are flagged.")
        return show_end(result)
    count = dict(result.changes["change"].value_counts().rows())
    always, rare = ("newly flagged", "still flagged", "recovered"), ("cleared", "silent", "gone")
    told = [f"{count.get(change, 0):,} {change}" for change in (*always, *filter(count.get, rare))]
    say(*result.notes, "", f"Of {len(result.ranking):,} entities: {', '.join(told)}.")
    for change, title in (("newly flagged", "Newly flagged:"), ("recovered", "Recovered:")):
        if count.get(change):
            say("", title)
            show_entities(result.changes.filter(change=change), "first_flagged")
    if count.get("silent"):
        silent = result.changes.filter(change="silent")
        say("", "Fallen silent:")
        show_table(["entity", "last seen"], silent.head(SHOWN).select("entity", "last_seen").rows())
    show_end(result)


def show_entities(rows: "pl.DataFrame", *extra: str) -> None:
    from oddfleet.fleet.reasons.phrases import amount

    shown = rows.head(SHOWN).select("rank", "entity", *extra, "shortfall", "reason")
    cells = [(*row, "" if lost is None else amount(lost), why) for *row, lost, why in shown.iter_rows()]
    show_table([name.replace("_", " ") for name in shown.columns], cells)
    if len(rows) > SHOWN:
        say(f"... and {len(rows) - SHOWN:,} more.")


def show_end(result: "ScanResult") -> None:
    say("", "A flag is a lead for an inspection, not a finding of guilt.")
    say(
        f"Wrote {', '.join(map(str, result.written))}." if result.written else "This was a dry run: nothing was stored."
    )


def summary_of(result: "ScanResult") -> dict[str, Any]:
    times = result.run.calendar.times
    return {
        "format": JSON_FORMAT,
        "entities": len(result.ranking),
        "first": times[0].item(),
        "last": times[-1].item(),
        "flagged": result.ranking.filter("flagged").to_dicts(),
        "notes": result.notes,
        "written": result.written,
    }


def update_summary_of(result: "UpdateResult") -> dict[str, Any]:
    from oddfleet.store.findings import CHANGES

    changes = {name.replace(" ", "_"): result.changes.filter(change=name).drop("change").to_dicts() for name in CHANGES}
    found = {"added": asdict(result.added), "drift": asdict(result.drift), "refitted": result.refitted}
    return summary_of(result) | changes | found


def print_json(summary: dict[str, Any]) -> None:
    # JSON has no NaN or infinity, which an attribute could hold.
    print(json.dumps(json.loads(json.dumps(summary, default=str), parse_constant=lambda name: None)))


def _unknown(ranking: "pl.DataFrame") -> "pl.DataFrame":
    return ranking.filter(ranking["known"].is_null()) if "known" in ranking.columns else ranking
