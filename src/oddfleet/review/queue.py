"""The ranking as a queue: what has been done with each entity, and which come next."""

from pathlib import Path

import polars as pl

from oddfleet.errors import InputError
from oddfleet.fleet.ranking import COLUMNS
from oddfleet.fleet.reasons.status import STOPPED
from oddfleet.fleet.run import Run
from oddfleet.store import verdicts
from oddfleet.store.daily import standing_labels
from oddfleet.store.verdicts import ASSIGNED, CLEARED, CONFIRMED, SKIPPED

OPEN = pl.col("start").is_not_null() & pl.col("known").is_null() & pl.col("known_state").ne_missing(ASSIGNED)
"""Has something to look into, and is neither judged nor assigned."""
WAITING = OPEN & pl.col("known_state").is_null()
FILTERS = {
    "queue": WAITING,
    "all": pl.lit(True),
    "flagged": pl.col("flagged"),
    "ongoing": pl.col("ongoing"),
    "ended": pl.col("start").is_not_null() & ~pl.col("ongoing"),
    "stopped": pl.col("status") == STOPPED,
    CONFIRMED: pl.col("known") == CONFIRMED,
    CLEARED: pl.col("known") == CLEARED,
    ASSIGNED: pl.col("known_state") == ASSIGNED,
    SKIPPED: pl.col("known_state") == SKIPPED,
}
SORTS = ("rank", "entity", "reason", "start", "shortfall", "score")


def queue_of(run: Run, folder: Path) -> pl.DataFrame:
    """The ranking, with each entity's judgement in `known` and "assigned" or "skipped" in `known_state`.

    Both come from the store as it is now, so they are right even while the order is catching up.
    """
    ranking, pending = run.ranking, verdicts.pending(folder)
    judged = {entity: CONFIRMED if label else CLEARED for entity, label in standing_labels(folder).items()}
    states = {entity: ASSIGNED for entity, verdict in pending.items() if verdict.action == ASSIGNED}
    # A skip means "not now": it ends when new readings arrive.
    skipped = ranking.filter(pl.col("entity").is_in([entity for entity in pending if entity not in states]))
    for entity, last_seen in skipped.select("entity", "last_seen").rows():
        if entity not in judged and pending[entity].last_seen == as_seen(last_seen):
            states[entity] = SKIPPED
    return ranking.with_columns(known=_by_entity(judged), known_state=_by_entity(states))


def as_seen(time: object) -> str | None:
    """A time of the ranking as a verdict keeps it."""
    return None if time is None else str(time)


def site_columns(queue: pl.DataFrame) -> list[str]:
    return [name for name in queue.columns if name not in (*COLUMNS, "known", "known_state")]


def chosen(queue: pl.DataFrame, show: str, search: str, sort: str | None, descending: bool) -> pl.DataFrame:
    """The rows that pass a filter and hold a text. An entity whose id is that very text comes first."""
    if show not in FILTERS or sort not in (*SORTS, None):
        raise InputError(f"the list shows one of {', '.join(FILTERS)}, and sorts by one of {', '.join(SORTS)}")
    search, passes = search.strip().lower(), FILTERS[show]
    if search:
        names = ("entity", "reason", *site_columns(queue))
        texts = [pl.nth(queue.get_column_index(name)).cast(pl.String).str.to_lowercase() for name in names]
        is_named = texts[0] == search
        found = pl.any_horizontal(text.str.contains(search, literal=True) for text in texts)
        queue = queue.filter((passes & found) | is_named).sort(~is_named, maintain_order=True)
    else:
        queue = queue.filter(passes)
    return queue.sort(sort, "rank", descending=[descending, False], nulls_last=True) if sort else queue


def tally(queue: pl.DataFrame) -> dict[str, int]:
    counts = {name: FILTERS[name].sum() for name in verdicts.ACTIONS[:4]}
    return queue.select(**counts, flaggedLeft=(WAITING & pl.col("flagged")).sum()).row(0, named=True)


def _by_entity(words: dict[str, str]) -> pl.Expr:
    old, new = (pl.Series(list(part), dtype=pl.String) for part in (words, words.values()))
    return pl.col("entity").replace_strict(old, new, default=None, return_dtype=pl.String)
