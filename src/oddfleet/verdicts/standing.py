"""The one rule: a verdict belongs to the evidence that was seen.

It applies to an entity, however its id is spelled now, whose readings are those that the analyst saw. A clearance then
stands until the entity is flagged for something later. No verdict is ever removed.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from oddfleet.data.notes import counted, listed
from oddfleet.fleet.run import Run
from oddfleet.store.verdicts import ASSIGNED, CLEARED, LABELS, NOTED, SKIPPED, Verdict
from oddfleet.verdicts.news import UNNOTICED_STEPS, news_of
from oddfleet.verdicts.seen import position, respelled, shown_by


@dataclass(frozen=True)
class Standing:
    """A folder's verdicts, as they bear on one run. Entities are spelled as in the run."""

    run: Run
    """The run, in which an entity that came back after a clearance is described by its new period."""
    history: Sequence[Verdict]
    """All that concern this run's entities, oldest first, undone or not."""
    judged: Mapping[str, Verdict]
    """Each entity's latest confirmation or clearance, if it stands."""
    overtaken: Mapping[str, Verdict]
    """The clearances that later evidence has overtaken."""
    elsewhere: int
    """How many entities were judged on readings that this run lacks."""
    flags: Mapping[str, object] | None

    def after(self, new: Sequence[Verdict]) -> "Standing":
        """As it would be with these recorded too. They must be on this run's readings."""
        first = max((verdict.id for verdict in self.history), default=0) + 1
        history = [*self.history, *(replace(verdict, id=id) for id, verdict in enumerate(new, first))]
        held = standing(self.run, history, self.flags, {verdict.id: True for verdict in history})
        return replace(held, elsewhere=self.elsewhere)

    @cached_property
    def labels(self) -> dict[str, int]:
        """For `with_verdicts`: 1 confirmed, 0 cleared."""
        return {entity: LABELS[verdict.action] for entity, verdict in self.judged.items()}

    @cached_property
    def pending(self) -> dict[str, Verdict]:
        """The visits and skips that no judgement has followed. A skip does not call off a visit."""
        found: dict[str, Verdict] = {}
        for verdict in (verdict for verdict in self.history if not verdict.undone and verdict.action != NOTED):
            before = found.get(verdict.entity)
            if not (verdict.action == SKIPPED and before and before.action == ASSIGNED):
                found[verdict.entity] = verdict
        return {entity: verdict for entity, verdict in found.items() if verdict.action not in LABELS}

    @property
    def notes(self) -> tuple[str, ...]:
        notes = {
            f"Using {counted(len(self.judged), 'verdict')} kept in the folder.": self.judged,
            f"Cleared earlier, and flagged for what happened since: {listed(self.overtaken, 3)}.": self.overtaken,
            f"Kept, but not used: {counted(self.elsewhere, 'verdict')} given on other readings.": self.elsewhere,
        }
        return tuple(note for note, applies in notes.items() if applies)


def standing(
    run: Run,
    verdicts: Sequence[Verdict],
    flags: Mapping[str, object] | None = None,
    shown: dict[int, bool] | None = None,
) -> Standing:
    """Which of a folder's verdicts stand, given the run's evidence.

    `flags` has the day on which each flag that is up was raised. A fresh scan has none yet, and then the cleared
    entities are scored on what they did since. `shown` spares later calls on the same run from comparing readings.
    """
    named, shown = respelled(verdicts, run.blind["entity"]), {} if shown is None else shown
    shown |= shown_by(run, [verdict for verdict in named if verdict.id not in shown])
    history = [verdict for verdict in named if shown[verdict.id]]
    judged, own = latest_judgements(history), {verdict.id for verdict in history}
    cleared = [verdict for verdict in judged.values() if verdict.action == CLEARED]
    if flags is None:
        news = news_of(run, cleared)
        run, returned = _described(run, news), news["entity"].to_list()
    else:
        returned = _returned(run, [v for v in cleared if v.entity in flags and _is_later(run, flags[v.entity], v)])
    overtaken = {entity: judged.pop(entity) for entity in returned}
    elsewhere = latest_judgements(verdict for verdict in verdicts if verdict.id not in own)
    return Standing(run, history, judged, overtaken, len(elsewhere), flags)


def latest_judgements(verdicts: Iterable[Verdict]) -> dict[str, Verdict]:
    return {verdict.entity: verdict for verdict in verdicts if verdict.action in LABELS and not verdict.undone}


def _is_later(run: Run, raised: object, verdict: Verdict) -> bool:
    """Schema 1 kept only the entity's own last reading, which can lie some days before the fleet's."""
    slack = 0 if verdict.until else UNNOTICED_STEPS * run.calendar.per_day
    return position(run.calendar, raised) > position(run.calendar, verdict.until or verdict.last_seen) + slack


def _returned(run: Run, clearances: Sequence[Verdict]) -> list[str]:
    """Of entities flagged after what their clearance saw, those flagged for something else.

    A new scan dates all its flags anew, so last week's visit list can come back for the very period that is flagged.
    """
    starts = dict(run.blind.filter(pl.col("entity").is_in([v.entity for v in clearances]))["entity", "start"].rows())

    def may_have_seen(verdict: Verdict) -> bool:
        slack = 0 if verdict.period_start else UNNOTICED_STEPS * run.calendar.per_day
        until = position(run.calendar, verdict.until or verdict.last_seen)
        return position(run.calendar, starts[verdict.entity]) <= until - slack

    news = set(news_of(run, list(filter(may_have_seen, clearances)))["entity"])
    return [verdict.entity for verdict in clearances if verdict.entity in news or not may_have_seen(verdict)]


def _described(run: Run, news: pl.DataFrame) -> Run:
    if news.is_empty():
        return run
    blind = run.blind.update(news, on="entity", include_nulls=True)
    return replace(run, blind=blind, scores=blind["score"].to_numpy())
