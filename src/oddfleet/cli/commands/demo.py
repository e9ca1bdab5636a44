"""`oddfleet demo`."""

from pathlib import Path
from typing import Annotated

import typer

from oddfleet.cli.printing import progress, say
from oddfleet.cli.summary import show_scan


def demo(
    out: Annotated[Path, typer.Option(help="The folder for the example and its results.")] = Path("oddfleet-demo"),
    tills: Annotated[int, typer.Option(min=20, max=100_000, help="How many tills to simulate.")] = 2200,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the simulation.")] = 0,
) -> None:
    """Simulate a year of cash registers, a few of them rented out, and some shops' receipt lines; scan both."""
    from oddfleet.api.scan import scan
    from oddfleet.fleet.simulation import simulate_tills
    from oddfleet.lines.simulation import simulate_lines
    from oddfleet.store.results import write_results

    with progress() as step:
        step("Simulating")
        fleet, shops = (
            simulate_tills(tills, seed=seed),
            simulate_lines(min(tills, 120), cheats=min(7, tills // 10), seed=seed),
        )
        files = {"tills": fleet.readings, "truth": fleet.truth}
        files |= {"lines": shops.lines, "register": shops.register, "lines-truth": shops.truth}
        placed = write_results(out, "demo", {f"simulated-{name}.csv": frame for name, frame in files.items()})
        readings, truth, lines, register, _ = placed.paths
        result = scan(readings, out=out, progress=step)
        of_lines = scan(lines, sites=register, out=out / "lines", cases=20, progress=step)
    say(*placed.notes, f"These tills are simulated. {readings} shows what an input file looks like.")
    show_scan(result)
    rented = fleet.truth.filter(label=1)
    found = len(result.ranking.filter("flagged").join(rented, on="entity"))
    say(f"The simulation rented out {len(rented)} tills ({truth}); {found} of them are flagged.")
    flagged = of_lines.ranking.filter("flagged")
    say("", f"Receipt lines show more than totals do: oddfleet scan {lines} --sites {register}")
    say(*(f"  {entity}: {reason}" for entity, reason in flagged.select("entity", "reason").head(8).iter_rows()))
    cheats = shops.truth.filter(label=1)
    found = len(flagged.join(cheats, on="entity"))
    say(f"Of these shops {len(cheats)} cheat, and {found} of them are flagged: see {out / 'lines' / 'report.html'}.")
