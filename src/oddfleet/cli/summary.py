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
    from oddfleet.fleet.ranking import RECOVERY
    from oddfleet.fleet.verdicts import is_published

    ranking, settings = result.ranking, result.run.settings
    flagged, total = ranking.filter("flagged"), f"{len(ranking):,} entities"
    say(*result.notes)
    states = ranking["status"].value_counts().sort("count", "status", descending=True).iter_rows()
    say("Status: " + ", ".join(f"{count:,} {status}" for status, count in states) + ".", "")
    if settings["top"]:
        say(f"The top {len(flagged):,} of {total} are flagged, as asked, however weak the evidence.")
    elif not len(flagged):
        say(f"None of the {total} stands out enough to be flagged.")
    elif is_published(settings):
        say(f"{len(flagged):,} of {total} are flagged by the published method.")
    else:
        say(f"{len(flagged):,} of {total} are flagged; up to about {settings['fdr']:.0%} may be false.")
    leads, others = _unknown(flagged), _unknown(ranking)
    if len(leads) < len(flagged):
        say(f"{len(leads):,} are new leads; the other {len(flagged) - len(leads):,} are confirmed already.")
    if not len(leads):
        say("The most unusual" + (" of those with no verdict:" if len(others) < len(ranking) else ":"))
    priced = [name for name in ("probability", RECOVERY) if name in ranking.columns]
    show_entities(leads if len(leads) else others.head(3), *priced)
    if RECOVERY in priced and (cost := settings.get("visit_cost")) is not None:
        paying = others.filter(others[RECOVERY] > cost)[RECOVERY]
        worth = f"they are expected to recover {paying.sum():,.0f}, and to cost {cost * len(paying):,.0f}"
        say("", f"Visits that would pay: {len(paying):,}" + (f"; {worth}." if len(paying) else "."))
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
    written: dict[str, Any] = {"probability": "{:.0%}".format, "expected_recovery": amount, "shortfall": amount}
    cells = [
        ["" if cell is None else written.get(name, lambda same: same)(cell) for name, cell in row.items()]
        for row in shown.iter_rows(named=True)
    ]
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
