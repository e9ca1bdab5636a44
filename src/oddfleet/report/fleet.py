"""The report of a fleet's scan. `page.in_notebook(render_fleet(run))` shows it in a notebook."""

from oddfleet.fleet.run import Run
from oddfleet.report.page import render_page

CASES = 100


def render_fleet(run: Run, cases: int = CASES) -> str:
    """The whole of report.html, with the first `cases` entities of the ranking."""
    title = f"{run.ranking['flagged'].sum():,} of {len(run.ranking):,} entities are flagged"
    return render_page("fleet.html", title=title, rows=run.ranking.head(cases).to_dicts())
