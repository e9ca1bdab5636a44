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
    """Simulate a year of cash registers, a few of them rented out, and scan it."""
    from oddfleet.api.scan import scan
    from oddfleet.fleet.simulation import simulate_tills
    from oddfleet.store.results import write_results

    with progress() as step:
        step("Simulating")
        fleet = simulate_tills(tills, seed=seed)
        placed = write_results(out, "demo", {"simulated-tills.csv": fleet.readings, "simulated-truth.csv": fleet.truth})
        readings, truth = placed.paths
        result = scan(readings, out=out, progress=step)
    say(*placed.notes, f"These tills are simulated. {readings} shows what an input file looks like.")
    show_scan(result)
    rented = fleet.truth.filter(label=1)
    found = len(result.ranking.filter("flagged").join(rented, on="entity"))
    say(f"The simulation rented out {len(rented)} tills ({truth}); {found} of them are flagged.")
