"""What a label file or a filled-in visit list would add to a folder's verdicts. Nothing here writes."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path

import numpy as np
import polars as pl

from oddfleet.data.cells.numbers import decimal_hint, read_numbers
from oddfleet.data.cells.text import as_text
from oddfleet.data.cells.words import Words, folded
from oddfleet.data.files.databases import public_name
from oddfleet.data.files.writing import unescaped
from oddfleet.data.known.labels import Labels
from oddfleet.data.notes import counted, listed, naming, quoted, worded
from oddfleet.errors import InputError
from oddfleet.store.verdicts import ASSIGNED, CLEARED, CONFIRMED, LABELS, NOTED, Verdict, checked
from oddfleet.verdicts import stamps
from oddfleet.verdicts.seen import as_seen, respelled, shown_by
from oddfleet.verdicts.standing import Standing

_NOTES = Words("note notes comment* remark* notiz* bemerkung* комментар* примечан* 备注*")


class Effect(StrEnum):
    """What becomes of a row."""

    CONFIRMS = "Confirmed"
    CLEARS = "Cleared"
    REVERSES = "Reversing an earlier verdict, which stays in its history"
    CLOSES_VISIT = "Closing a visit"
    OVERTAKEN = "Staying in the queue, as flagged for something later than what was cleared"
    NOTES = "Adding only a note or an amount"
    STANDS = "Standing so already"
    REPLACED = "Left out unless overruling, as recorded before and since replaced or overtaken"
    FOREIGN = "Left out unless overruling, as written for other readings than this folder's"


@dataclass(frozen=True)
class Import:
    verdicts: Sequence[Verdict]
    """To be recorded as one batch."""
    effects: dict[Effect, list[str]]
    """The entities behind each effect."""
    remarks: tuple[str, ...]
    """On how the file was read."""
    held: Standing
    """What will stand afterwards."""

    @property
    def labels(self) -> dict[str, int]:
        return self.held.labels

    @property
    def left_out(self) -> int:
        """The rows that overruling would record."""
        return sum(len(self.effects.get(effect, ())) for effect in (Effect.REPLACED, Effect.FOREIGN))

    @property
    def notes(self) -> tuple[str, ...]:
        found = [(effect, ids) for effect in Effect if (ids := self.effects.get(effect))]
        effects = (f"{effect}: {len(ids):,} ({listed(ids, 5)})." for effect, ids in found)
        return (*self.remarks, *effects, *recovery_notes(self.verdicts))


def plan_import(
    held: Standing, labels: Labels, given: object, overrule: bool = False, decimal: str | None = None
) -> Import:
    """`given` is what `labels` were read from. With `overrule`, every row is a verdict of today, on today's evidence.

    A file may be old, so it never repeats a verdict that was recorded after it was made, or at all if it has no date.
    """
    source = Path(public_name(given)).name if isinstance(given, str | os.PathLike) else ""
    with naming(source or "the labels"):
        rows = [checked(row) for row in _rows(held, labels, source, overrule, decimal)]
    stamped = [replace(row, id=at) for at, row in enumerate(rows) if row.time]
    shown, earlier = shown_by(held.run, stamped), defaultdict[str, list[Verdict]](list)
    for old in (verdict for verdict in held.history if not verdict.undone):
        earlier[old.entity].append(old)
    new, effects = [], defaultdict(list)
    for at, row in enumerate(rows):
        if shown.get(at, True):
            verdict, found = _weighed(row, held, earlier[row.entity], is_fresh=overrule or not (source or row.time))
            new += [verdict] if verdict else []
        else:
            found = [Effect.FOREIGN]
        for effect in found:
            effects[effect].append(row.entity)
    new = [*(row for row in new if row.time), *as_seen(held.run, [row for row in new if not row.time])]
    told = labels.notes if any(row.action in LABELS for row in rows) or not rows else _unmatched(labels)
    held = held.after(new) if new else held
    effects[Effect.OVERTAKEN] = [entity for entity in effects[Effect.CLEARS] if entity in held.overtaken]
    return Import(new, {effect: ids for effect, ids in effects.items() if ids}, worded(told), held)


def recovery_notes(verdicts: Sequence[Verdict]) -> list[str]:
    """What visits recovered, beside what was predicted for them."""
    paid = [(v.recovered, v.predicted) for v in verdicts if v.recovered is not None]
    notes = [f"Recovered {sum(amount for amount, _ in paid):,.2f} on {counted(len(paid), 'visit')}."] if paid else []
    if both := [pair for pair in paid if pair[1] is not None]:
        recovered, predicted = np.array(both).sum(axis=0)
        notes.append(f"The {len(both):,} with a prediction recovered {recovered:,.2f}; {predicted:,.2f} was predicted.")
    return notes


def _weighed(
    row: Verdict, held: Standing, earlier: Sequence[Verdict], is_fresh: bool
) -> tuple[Verdict | None, list[Effect]]:
    """The verdict that a row adds to an entity's earlier ones, if any, and its effects."""
    judged, visit = held.judged.get(row.entity), held.pending.get(row.entity)
    visit = visit if visit and visit.action == ASSIGNED else None
    if visit:
        predicted = visit.predicted if row.predicted is None else row.predicted
        row = replace(row, inspector=row.inspector or visit.inspector, predicted=predicted)
    effects = []
    if row.action in LABELS:
        stands = judged is not None and judged.action == row.action
        corrects_itself = judged is not None and not (stands or row.time) and judged.source == row.source != ""
        known = any(old.action == row.action and _is_since(old, row) for old in earlier)
        known &= not (is_fresh or corrects_itself)
        if not known and (visit or not stands):
            kind = Effect.CONFIRMS if row.action == CONFIRMED else Effect.CLEARS
            found = {kind: True, Effect.REVERSES: judged and not stands, Effect.CLOSES_VISIT: visit}
            return row, [effect for effect, applies in found.items() if applies]
        effects = [Effect.STANDS if stands else Effect.REPLACED]
    note = "" if any(old.note.strip() == row.note for old in earlier) else row.note
    recovered = None if any(old.recovered == row.recovered for old in earlier) else row.recovered
    if note or recovered is not None:
        return replace(row, action=NOTED, note=note, recovered=recovered), [*effects, Effect.NOTES]
    return None, effects


def _is_since(old: Verdict, row: Verdict) -> bool:
    return not row.time or datetime.fromisoformat(old.time) >= datetime.fromisoformat(row.time)


def _rows(held: Standing, labels: Labels, source: str, overrule: bool, decimal: str | None) -> Iterator[Verdict]:
    """A verdict for each entity that has a label, a note or an amount. Only a stamped one has a `time`."""
    entities, notes, amounts = held.run.blind["entity"], _notes(labels), _amounts(labels, decimal)
    cells = _texts(_column(labels, stamps.COLUMN), labels)
    # Beside a bare list of ids, a note may as well say "nothing found".
    values = np.full(len(entities), np.nan) if labels.bare and _note_columns(labels) else labels.values
    lines = defaultdict(list)
    for line, place in enumerate(labels.places.tolist()):
        lines[place].append(line)
    lines.pop(-1, None)
    for place, own in lines.items():
        action = NOTED if np.isnan(values[place]) else CONFIRMED if values[place] else CLEARED
        note = "\n".join(dict.fromkeys(notes[line] for line in own if notes[line]))
        recovered = next((amounts[line] for line in reversed(own) if amounts[line] is not None), None)
        if action == NOTED and not note and recovered is None:
            continue
        row, stamp = Verdict(entities[place], action, note, source=source), stamps.read_stamp(cells[own[-1]])
        # A row that was copied for another entity takes the hidden cell with it.
        if stamp and not overrule and (stamp.entity == row.entity or respelled([stamp], [row.entity])):
            row = replace(stamp, entity=row.entity, action=action, note=note, source=source)
        yield replace(row, recovered=recovered)


def _note_columns(labels: Labels) -> list[pl.Series]:
    """Our own `note` alone if it is there, since a visit list also carries the sites' columns."""
    own = _column(labels, "note")
    return [own] if own is not None else [column for column in _columns(labels) if _NOTES.is_all_of(column.name)]


def _notes(labels: Labels) -> list[str]:
    columns = [_texts(column, labels) for column in _note_columns(labels)] or [_texts(None, labels)]
    return ["\n".join(filter(None, cells)) for cells in zip(*columns, strict=True)]


def _amounts(labels: Labels, decimal: str | None) -> list[float | None]:
    if (column := _column(labels, "recovered")) is None or not any(_texts(column, labels)):
        return [None] * len(labels.places)
    assert labels.table
    numbers = read_numbers(column, decimal, decimal_hint(labels.table.frame, labels.table.separator), least=1)
    if numbers is None:
        texts = filter(None, _texts(column, labels))
        odd = next((text for text in texts if not read_numbers(pl.Series([text]), None, least=1)), column[0])
        raise InputError(f"column 'recovered' has {quoted(odd)}, which is no amount; write a number, or nothing")
    amounts = numbers.values.cast(pl.Float64)
    return amounts.set(~amounts.is_finite().fill_null(True), None).to_list()


def _unmatched(labels: Labels) -> list[str]:
    count = int((labels.places < 0).sum())
    return [f"Left out {counted(count, 'row')} whose id is not in the readings."] if count else []


def _columns(labels: Labels) -> list[pl.Series]:
    return labels.table.frame.get_columns() if labels.table else []


def _column(labels: Labels, name: str) -> pl.Series | None:
    return next((column for column in _columns(labels) if folded(column.name) == name), None)


def _texts(column: pl.Series | None, labels: Labels) -> list[str]:
    if column is None or labels.table is None:
        return [""] * len(labels.places)
    texts = as_text(column)
    return (unescaped(texts) if labels.table.separator else texts).str.strip_chars().fill_null("").to_list()
