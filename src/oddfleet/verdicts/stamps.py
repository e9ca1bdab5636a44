"""The `seen` cell of a visit list or a label file, which brings the evidence back with a row, however late."""

import base64
import json
from datetime import datetime

from oddfleet.errors import InputError
from oddfleet.store.verdicts import NOTED, Verdict

COLUMN = "seen"
_FIELDS: dict[str, type] = {
    **dict.fromkeys(("entity", "time", "period_start", "period_end", "last_seen", "until", "channel"), str),
    **{"inspector": str, "source": str, "step": float, "predicted": float},
}
_MARK = "oddfleet:"


def stamp_of(verdict: Verdict) -> str:
    """Base64 has nothing that a spreadsheet or a CSV file would change."""
    fields = {name: value for name in _FIELDS if (value := getattr(verdict, name)) not in (None, "")}
    return _MARK + base64.urlsafe_b64encode(json.dumps(fields).encode() + b"\n" + (verdict.readings or b"")).decode()


def read_stamp(cell: str | None) -> Verdict | None:
    """None if the cell is not ours. The result has no action of its own."""
    if not cell or not cell.startswith(_MARK):
        return None
    try:
        text, _, readings = base64.urlsafe_b64decode(cell.removeprefix(_MARK)).partition(b"\n")
        fields = {name: _FIELDS[name](value) for name, value in json.loads(text).items()}
        stamp = Verdict(**fields, action=NOTED, readings=readings or None)
        for time in filter(None, (stamp.period_start, stamp.period_end, stamp.last_seen, stamp.until)):
            int(time) if time.lstrip("-").isdecimal() else datetime.fromisoformat(time)
        if len(readings) % 16 or not datetime.fromisoformat(stamp.time).tzinfo:
            raise ValueError(cell)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"a cell of column {COLUMN!r} was changed; restore it, or empty it") from error
    return stamp
