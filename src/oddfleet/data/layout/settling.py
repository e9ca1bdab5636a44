"""A layout for rows: their step, channels and attributes, settled on a sample of whole entities."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.numbers import read_numbers
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.layout.channels import find_additive, find_roles
from oddfleet.data.layout.rows import Rows, numbers_of, own_columns
from oddfleet.data.layout.settled import ENTITY, FILE_NAME, TIME, Layout, Shape
from oddfleet.data.layout.steps import Step, find_step, longer_step, numbered_step, parse_step
from oddfleet.data.notes import listed, quoted
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.calendar import DAY
from oddfleet.data.panel.receipts import describe_lines, find_lines, line_channels, line_columns
from oddfleet.data.panel.registers import is_register
from oddfleet.data.panel.repeats import find_repeats
from oddfleet.errors import InputError
from oddfleet.hashing import id_keys, stable_sample

_SAMPLE_ROWS, _SAMPLE_ENTITIES = 60_000, 40


def settle_layout(rows: Rows, shape: Shape, options: ReadOptions) -> tuple[Layout, list[str]]:
    sample = _sample(rows.frame)
    moments = sample.select(ENTITY, TIME).unique(maintain_order=True)
    own, regular = _reading_step(moments, options)
    lines = None
    if shape.form == "long":
        finer = not regular or moments.height < 0.7 * sample.n_unique([ENTITY, TIME, *own_columns(sample)])
        lines = find_lines(rows.frame, sample, shape, options, finer)
    if lines and own.dated and options.step is None and (own.seconds or 0) < DAY:
        own = Step.of(DAY)
    events = bool(lines) or not regular
    step = own
    if options.every:
        every = parse_step(options.every, "--every")
        step = Step.of(every) if events and own.dated else longer_step(own, every)
    elif options.step and regular and own.dated and not lines:  # A step longer than the rows' own resamples them.
        found = _reading_step(moments, replace(options, step=None))[0]
        if (found.seconds or 0) > (own.seconds or 0):
            raise InputError(f"--step is {own}, but the readings are {found} apart; leave it out, or give a longer one")
        own = found

    group = _group_column(rows, options)
    roles = find_roles(
        rows,
        sample,
        shape,
        replace(options, values=None) if lines else options,
        set(line_columns(lines)) if lines else set(),
        group,
    )
    notes = list(roles.notes)
    attributes = tuple(dict.fromkeys([*roles.attributes, *([group] if group else [])]))
    if lines:
        additive = line_channels(lines)
        layout = Layout(
            shape,
            tuple(additive),
            tuple(additive.values()),
            (False,) * len(additive),
            step,
            None,
            "sum",
            (),
            lines,
            attributes,
            options.group,
        )
        return layout, [describe_lines(lines), *notes]

    shape = _with_decimal_mark(shape, rows.frame.select(roles.channels))
    # The sample alone might not show a column's decimal mark; any mark will do to see how the numbers move.
    lenient = shape if shape.decimal_hint in (".", ",") else replace(shape, decimal_hint=".")
    typed = sample.with_columns(numbers_of(sample[name], lenient, []) for name in roles.channels)
    names = dict(zip(roles.channels, _channel_names(roles.channels, shape, options), strict=True))
    renamed = [frame.select(roles.channels).rename(names) for frame in (sample, typed)]
    additive = find_additive(*renamed, tuple(names.values()), options)  # type: ignore[call-arg,arg-type]
    sources = tuple({name: source for source, name in names.items()}[name] for name in additive)
    repeats = options.repeats or find_repeats(typed, sources, events)
    cumulative = _registers(typed, dict(zip(additive, sources, strict=True)), additive, options)
    adds = tuple(adds or running for adds, running in zip(additive.values(), cumulative, strict=True))
    return Layout(
        shape,
        tuple(additive),
        adds,
        cumulative,
        step,
        None if events else own,
        repeats,
        sources,
        None,
        attributes,
        options.group,
    ), notes


def describe(layout: Layout) -> str:
    shape = layout.shape
    ids = (
        "ids in the header"
        if shape.form == "columns"
        else "id from the file names"
        if shape.id == (FILE_NAME,)
        else f"id {listed(shape.id)}"
    )
    times = [f"time {listed(shape.time)}"] if shape.time else []
    if shape.form == "dated":
        times = ["dates in the header"]
    elif shape.form == "slots":
        times.append(f"steps {quoted(shape.slots[0])} to {quoted(shape.slots[-1])}")
    channels = [
        f"{quoted(name)} ({'sum' if additive else 'mean'})"
        for name, additive in zip(layout.channels, layout.additive, strict=True)
    ]
    more = f" and {len(channels) - 8} more" if len(channels) > 8 else ""
    step = f"a step of {layout.step}" if layout.step.dated else f"numbered steps of {layout.step}"
    return f"Found {ids}; {' and '.join(times)}; {step}; channels {', '.join(channels[:8])}{more}."


def _sample(frame: pl.DataFrame) -> pl.DataFrame:
    """Whole entities, by a hash of their ids, in order of entity and time."""
    ids = frame[ENTITY].dtype.categories  # type: ignore[attr-defined]
    size = max(_SAMPLE_ENTITIES, len(ids) * _SAMPLE_ROWS // max(1, frame.height))
    if size < len(ids):
        chosen = np.zeros(len(ids), bool)
        chosen[stable_sample(id_keys(ids), size)] = True
        frame = frame.filter(chosen[frame[ENTITY].to_physical().to_numpy()])
    return frame.sort(ENTITY, TIME)


def _with_decimal_mark(shape: Shape, channels: pl.DataFrame) -> Shape:
    """Keep a mark that only a whole column shows, since a partition or a new day may not show it."""
    if shape.decimal is None and shape.decimal_hint not in (".", ","):
        for column in channels:
            if (numbers := read_numbers(column, None, shape.decimal_hint, least=0.5)) and numbers.mark:
                return replace(shape, decimal_hint=numbers.mark)
    return shape


def _reading_step(moments: pl.DataFrame, options: ReadOptions) -> tuple[Step, bool]:
    given = parse_step(options.step, "--step") if options.step else None
    entities, ticks = moments[ENTITY].to_physical().to_numpy(), to_ticks(moments[TIME])
    if moments[TIME].dtype.is_integer():
        return numbered_step(entities, ticks, given), True
    return find_step(entities, ticks, given)


def _group_column(rows: Rows, options: ReadOptions) -> str | None:
    """The data's own column for --group. If it has none, the sites must."""
    if not options.group:
        return None
    try:
        return words.find_column(own_columns(rows.beside), options.group, "--group")
    except InputError:
        return None


def _channel_names(sources: tuple[str, ...], shape: Shape, options: ReadOptions) -> list[str]:
    if options.values and shape.form != "long" and len(sources) == 1:
        return words.split_names(options.values)[:1]
    return [f"{name} value" if name in ("entity", "time") else name for name in sources]


def _registers(
    typed: pl.DataFrame, sources: dict[str, str], additive: dict[str, bool], options: ReadOptions
) -> tuple[bool, ...]:
    if options.cumulative is not None:
        if options.cumulative is False or options.cumulative == "none" and "none" not in sources:
            return (False,) * len(sources)
        if options.cumulative is True or options.cumulative == "all" and "all" not in sources:
            return (True,) * len(sources)
        named = words.find_columns(list(sources), options.cumulative, "--cumulative")
        return tuple(name in named for name in sources)
    readings = typed.group_by(ENTITY, TIME, maintain_order=True).agg(pl.col(list(sources.values())).max())
    entities = readings[ENTITY].to_physical().to_numpy()
    return tuple(
        (additive[name] or name in words.DIAL) and is_register(entities, readings[source].cast(pl.Float64).to_numpy())
        for name, source in sources.items()
    )
