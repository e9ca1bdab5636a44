"""The report of a fleet's scan. `page.in_notebook(render_fleet(run))` shows it in a notebook."""

from typing import Any

import polars as pl

from oddfleet.errors import InputError
from oddfleet.fleet.periods import runs_of
from oddfleet.fleet.run import Run
from oddfleet.report.fleet.cases import Close, row_of
from oddfleet.report.fleet.heat import HeatLayout
from oddfleet.report.fleet.links import links_of
from oddfleet.report.fleet.overview import overview_of, scores_of
from oddfleet.report.fleet.sample import Sample
from oddfleet.report.page import render_page, to_json

CASES = 100
CASES_BYTES = 3_400_000
IDS_BYTES = 1_100_000
"""What the default number of cases, and the other entities' ids, may take, so that the file stays under 5 MB."""
SCRIPTS = tuple(
    f"fleet/{part}.js" for part in ("words", "plots", "heat", "list", "case", "lines", "overview", "links", "views")
)
_READINGS_AT_ONCE = 2_000_000


def check_cases(cases: int | None) -> None:
    if cases is not None and cases < 1:
        raise InputError(f"--cases is how many entities the report holds: give 1 or more, not {cases}")


def render_fleet(run: Run, cases: int | None = None, flags: pl.DataFrame | None = None) -> str:
    """The whole of report.html, with the first `cases` entities of the ranking.

    By default it holds `CASES` of them, or as many as fit the size limit where histories are long. After an update,
    `flags` has each `entity` with its `first_flagged`, `rule` and `news`.
    """
    check_cases(cases)
    sample, wanted = Sample.of(run), _most_wanted(run.ranking, flags).head(cases or CASES)
    rows = _cases(run, sample, wanted, flags, CASES_BYTES if cases is None else float("inf"))
    scores = scores_of(run)
    return render_page(
        "fleet/fleet.html",
        title=f"{scores['flagged']:,} of {len(run.blind):,} entities flagged",
        data={"fleet": fleet_of(run, sample), "scores": scores, "rows": rows, "ranked": _ranked_ids(run.ranking)},
        scripts=[*SCRIPTS, "fleet/report.js"],
        styles=["fleet/fleet.css"],
        rows=[(row["rank"], row["entity"], "yes" if row["flagged"] else "no", row["reason"]) for row in rows],
    )


def fleet_of(run: Run, sample: Sample) -> dict[str, Any]:
    """All that the views need to know of the fleet, whatever the verdicts."""
    heat = HeatLayout.of(run.calendar, run.model.observer.plan.timeline)
    return {
        **overview_of(run, sample),
        "heat": heat.summary(),
        "links": links_of(run),
        "priced": run.settings.get("value") is not None,
    }


def _most_wanted(ranking: pl.DataFrame, flags: pl.DataFrame | None) -> pl.DataFrame:
    """An update's news comes first, then the flagged: either may rank low, as one that has fallen silent does."""
    news = pl.col("entity").is_in([] if flags is None else flags.drop_nulls("news")["entity"].to_list())
    return ranking.sort(news, "flagged", descending=True, maintain_order=True)


def _cases(
    run: Run, sample: Sample, wanted: pl.DataFrame, flags: pl.DataFrame | None, room: float
) -> list[dict[str, Any]]:
    """As many of the `wanted` as fit in `room` bytes, in the ranking's order, the flagged first."""
    told = {} if flags is None else flags.join(wanted, "entity", "semi").rows_by_key("entity", named=True, unique=True)
    found: dict[str, dict[str, Any]] = {}
    for ranked in wanted.iter_slices(max(1, _READINGS_AT_ONCE // (len(run.model.channels) * len(run.calendar)))):
        close = Close(run, ranked)
        details = close.details(sample)
        for row in ranked.iter_rows(named=True):
            entity = row["entity"]
            case = {**row_of(row), **told.get(entity, {}), "spark": close.spark(entity), "detail": details[entity]}
            room -= len(to_json(case).encode())
            if room >= 0 or not found:
                found[entity] = case
        if room < 0:
            break
    held = run.ranking.filter(pl.col("entity").is_in(list(found))).sort("flagged", descending=True, maintain_order=True)
    return [found[entity] for entity in held["entity"]]


def _ranked_ids(ranking: pl.DataFrame) -> dict[str, Any]:
    """The ids from the first rank on, as far as they fit, so that a search can tell the rank of one without a case."""
    listed = ranking.select("entity", "rank", "flagged").sort("rank")
    listed = listed.filter((pl.col("entity").str.len_bytes() + len('"",')).cum_sum() <= IDS_BYTES)
    return {"ids": listed["entity"].to_list(), "flagged": runs_of(listed["flagged"].to_numpy())}
