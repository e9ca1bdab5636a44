"""The ranking as a queue: what is new, what has been done with each entity, and which come next."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from oddfleet.data.notes import listed, quoted
from oddfleet.errors import InputError
from oddfleet.fleet.ranking import HAS_GROUNDS, OURS, RECOVERY
from oddfleet.fleet.reasons.status import ACTIVE, ALWAYS_ZERO, STOPPED, TOO_LITTLE
from oddfleet.store.verdicts import ASSIGNED, CLEARED, CONFIRMED, SKIPPED
from oddfleet.verdicts.flags import NEW, RECOVERED, RETURNED
from oddfleet.verdicts.ranker import Ranked

CASE = "case state"
"""The queue's own column, a struct, so that its fields take no name from the sites' columns."""
TO_REVIEW = "queue"
_PENDING, _NEWS, _KNOWN = pl.col(CASE).struct["pending"], pl.col(CASE).struct["news"], pl.col("known")
_DATED = pl.col("start").is_not_null()

UNJUDGED = (HAS_GROUNDS | pl.col("flagged")) & _KNOWN.is_null()
"""Has something to look into. A silence is flagged without a period."""
OPEN = UNJUDGED & _PENDING.ne_missing(ASSIGNED)
WAITING = OPEN & _PENDING.is_null()
FILTERS: dict[str, dict[str, pl.Expr]] = {
    "show": {
        TO_REVIEW: WAITING,
        **{action: _KNOWN.eq(action) for action in (CONFIRMED, CLEARED)},
        **{action: _PENDING.eq(action) for action in (ASSIGNED, SKIPPED)},
        "noted": pl.col(CASE).struct["notes"].is_not_null(),
    },
    "news": {"changed": _NEWS.is_not_null(), **{news: _NEWS.eq(news) for news in (NEW, RETURNED, RECOVERED)}},
    "flag": {"flagged": pl.col("flagged"), "unflagged": ~pl.col("flagged")},
    "period": {"ongoing": pl.col("ongoing"), "ended": _DATED & ~pl.col("ongoing")},
    "status": {status: pl.col("status") == status for status in (ACTIVE, STOPPED, ALWAYS_ZERO, TOO_LITTLE)},
}
ANY = "any"
SORTS = ("rank", "entity", "reason", "start", "shortfall", "score", "probability", RECOVERY)
_BY_SITE = "column:"


@dataclass(frozen=True)
class Query:
    """The search, filters and order on the screen. They combine."""

    search: str = ""
    filters: Mapping[str, str] = field(default_factory=lambda: {"show": TO_REVIEW})
    columns: Mapping[str, str] = field(default_factory=dict)
    """The value that each of these columns of the sites must have."""
    sort: str | None = None
    descending: bool = False


def queue_of(ranked: Ranked) -> pl.DataFrame:
    """The ranking, flagged entities first, with each one's judgement in `known` and the rest in `CASE`.

    Both come from the store as it is now, so they are right even while the order is catching up.
    """
    held, ranking, notes = ranked.scan.standing(), ranked.run.ranking, defaultdict(list)
    for verdict in held.history:
        if verdict.note and not verdict.undone:
            notes[verdict.entity].append(verdict.note)
    pending = {entity: verdict for entity, verdict in held.pending.items() if verdict.action == ASSIGNED}
    skipped = ranking.filter(pl.col("entity").is_in([entity for entity in held.pending if entity not in pending]))
    until = str(ranked.run.calendar.times[-1].item())
    for entity, last_seen, flagged in skipped["entity", "last_seen", "flagged"].rows():
        # A skip means "not now": it ends when new readings arrive, or when a flagged silence has grown.
        skip = held.pending[entity]
        if (
            entity not in held.judged
            and skip.last_seen == str(last_seen)
            and (not flagged or skip.until in (None, until))
        ):
            pending[entity] = skip
    flags = ranking.select("entity").join(ranked.scan.flags, "entity", "left", maintain_order="left")
    returned = pl.col("entity").is_in(list(held.overtaken))
    case = flags.select(
        "first_flagged", "rule",
        news=pl.when(returned).then(pl.lit(RETURNED)).otherwise("news"),
        pending=_by_entity({entity: verdict.action for entity, verdict in pending.items()}),
        inspector=_by_entity({entity: verdict.inspector for entity, verdict in pending.items() if verdict.inspector}),
        notes=_by_entity({entity: "\n".join(dict.fromkeys(own)) for entity, own in notes.items()}),
    )  # fmt: skip
    known = _by_entity({entity: verdict.action for entity, verdict in held.judged.items()})
    queue = ranking.with_columns(case.to_struct(CASE), known=known)
    return pl.concat([queue.filter("flagged"), queue.filter(~pl.col("flagged"))])


def site_columns(queue: pl.DataFrame) -> list[str]:
    return [name for name in queue.columns if name not in (*OURS, CASE)]


def chosen(queue: pl.DataFrame, query: Query) -> pl.DataFrame:
    """The rows that pass the filters and the search. The entity whose id is the very text comes first, regardless."""
    passes = [_filter(name, value) for name, value in query.filters.items() if value != ANY]
    passes += [_site_text(queue, name) == value for name, value in query.columns.items() if value]
    passing = pl.all_horizontal(pl.lit(True), *passes).fill_null(False)
    if query.sort:
        queue = queue.sort(_sort_key(queue, query.sort), "rank", descending=[query.descending, False], nulls_last=True)
    if not (search := query.search.strip().lower()):
        return queue.filter(passing)
    id, case = pl.col("entity").str.to_lowercase(), pl.col(CASE).struct
    texts = [pl.col("reason"), case["notes"], case["inspector"], *(_site_text(queue, n) for n in site_columns(queue))]
    text = pl.concat_str(texts, separator="\n", ignore_nulls=True).str.to_lowercase()
    in_id = id.str.contains(search, literal=True)
    in_text = pl.all_horizontal(text.str.contains(_word(word)) for word in search.split())
    queue = queue.filter((id == search) | (passing & (in_id | in_text)))
    return queue.sort(id != search, *([] if query.sort else [~in_id]), maintain_order=True)


def tally(queue: pl.DataFrame) -> dict[str, int]:
    counts = {name: passes.sum() for group in ("show", "news") for name, passes in FILTERS[group].items()}
    return queue.select(**counts, flaggedLeft=(WAITING & pl.col("flagged")).sum()).row(0, named=True)


def _filter(name: str, value: str) -> pl.Expr:
    if value not in (options := FILTERS.get(name, {})):
        raise InputError(f"{quoted(name)} filters by one of {listed([ANY, *options], 9)}, not {quoted(value)}")
    return options[value]


def _site(queue: pl.DataFrame, name: str) -> pl.Expr:
    """By position, since polars takes some names for patterns."""
    if name not in (names := site_columns(queue)):
        raise InputError(f"the sites have no column {quoted(name)}; they have {listed(names) or 'none'}")
    return pl.nth(queue.get_column_index(name))


def _site_text(queue: pl.DataFrame, name: str) -> pl.Expr:
    return _site(queue, name).cast(pl.String)


def _sort_key(queue: pl.DataFrame, sort: str) -> pl.Expr:
    if sort.startswith(_BY_SITE):
        return _site(queue, sort.removeprefix(_BY_SITE))
    if sort not in (sorts := [name for name in SORTS if name in queue.columns]):
        raise InputError(f"the list sorts by one of {', '.join(sorts)}, not {quoted(sort)}")
    return pl.col(sort)


def _word(word: str) -> str:
    """A number matches only a whole number: 13 is not in 2013, 130 or 0.13."""
    before = r"(?:^|[^\d.,]|(?:^|\D)[.,])" if word[0].isdecimal() else ""
    after = r"(?:$|[^\d.,]|[.,](?:$|\D))" if word.isdecimal() else ""
    return before + pl.escape_regex(word) + after


def _by_entity(words: Mapping[str, str]) -> pl.Expr:
    old, new = (pl.Series(list(part), dtype=pl.String) for part in (words, words.values()))
    return pl.col("entity").replace_strict(old, new, default=None, return_dtype=pl.String)
