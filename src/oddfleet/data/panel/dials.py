"""Running totals, such as meter dials and error counters: telling them from amounts, and what each reading adds."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.notes import Note, noted
from oddfleet.data.options import Names

_BINARY_TOPS = np.array([2.0**8, 2.0**16, 2.0**24, 2.0**31, 2.0**32])
_LEAST_RISES = 8
# How many times an entity's high usual step a step may be, for a rollover or a reset to explain a fall.
_PLAUSIBLE = 5


@dataclass(frozen=True)
class DialUse:
    rows: np.ndarray
    """The places of the readings that are believed."""
    use: np.ndarray
    """What each of those adds to the one before; NaN where that is unknown."""
    falls: np.ndarray
    """The places of all readings that are below the one before."""


def named_dials(channels: list[str], cumulative: Names | bool) -> tuple[str, ...] | None:
    """The channels that --cumulative names; None if it was not given."""
    if cumulative is None:
        return None
    if cumulative is False or (cumulative == "none" and "none" not in channels):
        return ()
    if cumulative is True or (cumulative == "all" and "all" not in channels):
        return tuple(channels)
    return words.find_columns(channels, cumulative, "--cumulative")


def is_dial(name: str, entities: np.ndarray, values: np.ndarray) -> bool:
    """Does it only rise, and not as an amount does that grows? Rows are in order of entity and time."""
    for kept in (~np.isnan(values), values > 0):  # Without the zeros of lost contact, if they hide it.
        if _only_rises(entities[kept], values[kept]):
            return name in words.DIAL or not _is_growth(entities[kept], values[kept], name)
    return False


def dial_use(entities: np.ndarray, ticks: np.ndarray, values: np.ndarray) -> DialUse:
    """Rows are in order of entity and time, with no NaN.

    False readings are passed over. A fall that lasts is a rollover or a reset if that gives a plausible step, and else
    another dial, whose first step is unknown. After a small dip nothing is used until the dial is back where it was.
    """
    falls = np.flatnonzero(values < _before(entities, values))
    rows = np.arange(len(values))
    for false in (_lost_contact, _misread):
        if not (true := ~false(entities, ticks, values)).all():
            rows, entities, ticks, values = rows[true], entities[true], ticks[true], values[true]
    before = _before(entities, values)
    use = values - before
    if len(fell := np.flatnonzero(use < 0)):
        limit, old, new = _plausible(entities, ticks, values)[fell], before[fell], values[fell]
        decimal_top = 10 ** (np.floor(np.log10(np.maximum(old, 1))) + 1)
        binary_top = _BINARY_TOPS[np.minimum(np.searchsorted(_BINARY_TOPS, old, "right"), len(_BINARY_TOPS) - 1)]
        binary = (binary_top > old) & (binary_top < decimal_top) & (binary_top - old + new <= limit)
        top = np.where(binary, binary_top, decimal_top)
        rolled = (top - old + new <= limit) & (top >= 256) & (new >= 0)
        reset = (new <= limit) & (new >= 0) & (new <= 0.5 * old)
        anew = fell[rolled | reset | (old - new > limit)]
        restarts = np.isnan(before)
        restarts[anew] = True
        high = pl.DataFrame({"dial": restarts.cumsum(), "shown": values}).select(pl.col("shown").cum_max().over("dial"))
        use[fell] = np.select([rolled, reset], [top - old + new, new], np.nan)
        use = np.where(restarts, use, np.diff(high["shown"].to_numpy(), prepend=np.nan))
    # Subtraction leaves noise in the last digits, which would hide the readings' true precision.
    scale = 10.0 ** (13 - np.ceil(np.log10(np.maximum(np.fmax(np.abs(values), np.abs(before)), 1e-9))))
    return DialUse(rows, np.round(use * scale) / scale, falls)


def dial_notes(name: str, values: np.ndarray, dial: DialUse, whose: str) -> list[Note]:
    """`whose` is the entity of the first fall."""
    told = [
        noted("dial", "{column:quoted} is a running total, so its differences are used; see --cumulative.", column=name)
    ]
    if len(dial.falls):
        wording = (
            "{column:quoted} fell {count:#time} (resets, rollovers or misreadings), such as {whose:quoted} from "
            "{old:.12g} to {new:.12g}."
        )
        old, new = values[dial.falls[0] - 1 : dial.falls[0] + 1].tolist()
        told.append(noted("dial fell", wording, column=name, count=len(dial.falls), whose=whose, old=old, new=new))
    if count := len(values) - len(dial.rows):
        wording = "Passed over {count:#reading} of {column:quoted}: zeros during lost contact, or misread."
        told.append(noted("dial misread", wording, column=name, count=count))
    return told


def _before(entities: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The entity's value in the row before."""
    before = np.full(len(values), np.nan)
    np.copyto(before[1:], values[:-1], where=entities[1:] == entities[:-1])
    return before


def _of_entity(entities: np.ndarray, values: np.ndarray, quantile: float) -> np.ndarray:
    """For each row, a quantile of its entity's values above zero; 0 if it has none."""
    found = pl.DataFrame({"entity": entities, "value": values}).filter(values > 0)
    found = found.group_by("entity").agg(pl.col("value").quantile(quantile, "lower"))
    table = np.zeros(int(entities.max(initial=0)) + 1)
    table[found["entity"].to_numpy()] = found["value"].to_numpy()
    return table[entities]


def _plausible(entities: np.ndarray, ticks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The most that each reading could add to the one before."""
    gaps = np.maximum(np.diff(ticks, prepend=ticks[:1]), 1)
    rates = (values - _before(entities, values)) / gaps
    return _PLAUSIBLE * _of_entity(entities, rates, 0.9) * np.maximum(gaps, _of_entity(entities, gaps, 0.5))


def _only_rises(entities: np.ndarray, values: np.ndarray) -> bool:
    """But for falls most of the way to zero, and dips in the last digits."""
    before = _before(entities, values)
    moves = values - before
    rises = np.count_nonzero(moves > 0)
    if rises < max(_LEAST_RISES, 1.5 * np.count_nonzero(moves < 0)) or np.mean(values < 0) > 0.02:
        return False
    usual = _of_entity(entities, moves, 0.5)
    dips = (moves < 0) & (-moves <= np.clip(0.005 * before, 0.1 * usual, usual))
    fell = (moves < 0) & ~dips
    falls, slips = np.count_nonzero(fell), np.count_nonzero(fell & (values > 0.5 * before))
    if slips > 0.02 * rises or falls > rises / 3 or -moves[dips].sum() > 0.1 * rises * np.median(moves[moves > 0]):
        return False
    # A counter that is often reset waits where it is between its moves; an amount goes back to zero.
    waits = np.count_nonzero((moves == 0) & (values > 0))
    return bool(falls <= rises / 9 or waits > 2 * rises)


def _is_growth(entities: np.ndarray, values: np.ndarray, name: str) -> bool:
    """An amount that grows has its noise in its level, or grows by a share of itself. A dial does neither.

    Few readings, or one season's, can look so by chance. In that doubt, only what meters measure is a dial.
    """
    level, rise = pl.col("level"), pl.col("rise")
    frame = pl.DataFrame({"entity": entities, "level": values, "rise": values - _before(entities, values)})
    late = pl.int_range(pl.len()) >= pl.len() / 2
    each = (
        frame.filter(rise.is_not_nan(), level > 0)
        .group_by("entity")
        .agg(
            pace=(rise / level).median(),
            noise=(rise.diff() / level).abs().median(),
            # A high level makes one rise large and the next small, so neighbours differ more than those two apart.
            echo=(rise.diff(2) / level).abs().mean() / (rise.diff() / level).abs().mean(),
            grown=(level.filter(late).median() / level.filter(~late).median()).log(),
            hastened=(rise.filter(late).median() / rise.filter(~late).median()).log(),
            from_nothing=(level.first() < 4 * rise.median()).cast(pl.Float64),
        )
    )
    usual = {name: value or 0.0 for name, value in each.fill_nan(None).median().row(0, named=True).items()}
    metered, error = name in words.METERED, 1 / np.sqrt(len(values))
    pace, noise, grown = usual["pace"], usual["noise"], usual["grown"]
    echoes = usual["echo"] < (min(0.9, 1 - 3 * error) if metered else 0.9)
    if pace > 0 and noise > 0.002 and echoes and usual["from_nothing"] < 0.5:
        return True
    slack = 0.15 if metered else 0.4
    telling = pace > 0.015 and grown > max(8 * error * noise / pace, 0.3 if metered else 0)
    return bool(telling and abs(usual["hastened"] - grown) < slack * grown)


def _lost_contact(entities: np.ndarray, ticks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Zeros between two true totals; and on a dial that is seldom still, those that it ends on or leaps from."""
    zero = values == 0
    if not zero.any() or zero.all():
        return zero & False
    true, places = np.flatnonzero(~zero), np.flatnonzero(zero)
    whose, shown = entities[true], values[true]
    after = np.searchsorted(true, places)
    last, coming = np.maximum(after - 1, 0), np.minimum(after, len(true) - 1)
    was, comes = (
        (after > 0) & (whose[last] == entities[places]),
        (after < len(true)) & (whose[coming] == entities[places]),
    )
    moves, size = shown - _before(whose, shown), int(entities.max()) + 1
    rises = np.bincount(whose, moves > 0, size)
    busy = (rises >= np.maximum(_LEAST_RISES, np.bincount(whose, minlength=size) / 3))[entities[places]]
    far = 2 * _PLAUSIBLE * _of_entity(whose, moves, 0.9)
    leaps = comes & (shown[coming] > far[coming])
    zero[places] = (was & comes & (shown[coming] >= shown[last])) | busy & (leaps | (was & ~comes))
    return zero


def _misread(entities: np.ndarray, ticks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Stretches far below or above the dial, which then goes on from where it was."""
    before = _before(entities, values)
    moves = values - before
    if not (moves < 0).any():
        return np.zeros(len(values), bool)
    limit = _plausible(entities, ticks, values)
    starts = np.flatnonzero(~(np.abs(moves) <= limit))
    sizes = np.diff(starts, append=len(values))
    into, out, back = moves[starts], np.r_[moves[starts[1:]], np.nan], np.r_[values[starts[1:]], np.nan]
    false = (
        (into * out < 0) & (back >= before[starts]) & (np.abs(into + out) <= 0.5 * np.abs(into) + sizes * limit[starts])
    )
    # Between two false stretches, the true one looks false too. It is the longer, or else the higher.
    length = np.where(false, sizes + 0.5 * (into > 0), np.inf)
    return np.repeat(false & (length < np.r_[np.inf, length[:-1]]) & (length < np.r_[length[1:], np.inf]), sizes)
