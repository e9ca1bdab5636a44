"""A layout for rows: their step, channels and attributes, settled on a sample of whole entities."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.numbers import read_numbers, without_placeholders
from oddfleet.data.cells.times import to_ticks
from oddfleet.data.layout.bills import are_uneven, cover_their_gaps, longest_wait, step_to_share_among
from oddfleet.data.layout.channels import find_additive, find_column_uses, stated_unit
from oddfleet.data.layout.context import named_context, shared_context
from oddfleet.data.layout.rows import KeyedRows, numbers_of, own_columns
from oddfleet.data.layout.sales import SPARSE, are_sales, find_repeats, share_of_steps
from oddfleet.data.layout.settled import ENTITY, FILE_NAME, TIME, Layout, Shape
from oddfleet.data.layout.steps import Step, find_step, longer_step, numbered_step, parse_step
from oddfleet.data.notes import Note, noted
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.calendar import DAY
from oddfleet.data.panel.dials import is_dial, named_dials
from oddfleet.data.panel.receipts import describe_lines, find_lines, line_channels, line_columns
from oddfleet.errors import InputError
from oddfleet.hashing import id_keys, stable_sample

_SAMPLE_ROWS, _SAMPLE_ENTITIES = 60_000, 40


def settle_layout(rows: KeyedRows, shape: Shape, options: ReadOptions) -> tuple[Layout, list[Note]]:
    sample = _sample(rows.frame)
    moments = sample.select(ENTITY, TIME).unique(maintain_order=True)
    own, regular = _reading_step(moments, options)
    lines = None
    if shape.form == "long" and not shape.since:
        finer = not regular or moments.height < 0.7 * sample.n_unique([ENTITY, TIME, *own_columns(sample)])
        lines = find_lines(rows.frame, sample, shape, options, finer)
    group = _group_column(rows, options)
    taken = set(line_columns(lines)) if lines else set()
    context = named_context(own_columns(rows.frame), options)
    if context and lines:
        raise InputError("--context cannot be a column of receipt lines; give it as a file by time and site")
    uses = find_column_uses(
        rows, sample, shape, replace(options, values=None) if lines else options, taken, group, context
    )
    attributes = tuple(dict.fromkeys([*uses.attributes, *([group] if group else [])]))
    if lines:
        channels = line_channels(lines)
        own = Step.of(DAY) if own.dated and options.step is None and (own.seconds or 0) < DAY else own
        kinds = tuple(channels), tuple(channels.values()), (False,) * len(channels)
        step = _panel_step(own, options, events=True)
        layout = Layout(shape, *kinds, step, None, "sum", (), lines, attributes, options.group)
        return layout, [describe_lines(lines), *uses.notes]

    shape = _with_decimal_mark(shape, rows.frame.select(uses.channels))
    # The sample alone might not show a column's decimal mark; any mark will do to see how the numbers move.
    lenient = shape if shape.decimal_hint in (".", ",") else replace(shape, decimal_hint=".")
    typed = sample.with_columns(
        without_placeholders(numbers_of(sample[name], lenient, []), []) for name in uses.channels
    )
    names = dict(zip(uses.channels, _channel_names(uses.channels, shape, options), strict=True))
    raw, numbers = (frame.select(uses.channels).rename(names) for frame in (sample, typed))
    context = tuple(names[name] for name in uses.context)
    judged = tuple(name for name in names.values() if name not in context)
    additive = find_additive(raw, numbers, judged, options, stated_unit(rows, shape)) | dict.fromkeys(context, False)
    sources = tuple({name: source for source, name in names.items()}[name] for name in additive)

    readings = typed.group_by(ENTITY, TIME, maintain_order=True).agg(pl.col(sources).max().cast(pl.Float64))
    dials = _dials(readings, dict(zip(additive, sources, strict=True)), additive, options)
    adds = tuple(adds or dial for adds, dial in zip(additive.values(), dials, strict=True))
    notes = list(uses.notes)
    if own.dated and options.finds_context and not options.values:
        shared, told = shared_context(
            readings, {source: add for source, add in zip(sources, adds, strict=True) if source not in uses.context}
        )
        context, notes = (*context, *(names[name] for name in shared)), notes + told
    read = readings.drop_nulls(sources[0])
    entities, ticks = read[ENTITY].to_physical().to_numpy(), to_ticks(read[TIME])
    uneven = own.dated and adds[0] and are_uneven(entities, ticks)
    billed = not dials[0] and bool(
        shape.since or (uneven and cover_their_gaps(entities, ticks, read[sources[0]].to_numpy(), own))
    )
    shared_out = billed or (uneven and dials[0])
    if shared_out:
        own = Step.of(own.seconds or DAY) if options.step else step_to_share_among(entities, ticks)
    sales = not (billed or any(dials)) and (not regular or are_sales(typed, sources, own))
    seldom = dials[0] and share_of_steps(read, own) < SPARSE
    events = sales or shared_out or seldom or not regular
    step = _panel_step(own, options, events)
    if options.step and not options.every and own.dated and not events:  # A longer step than the rows' resamples them.
        found = _reading_step(moments, replace(options, step=None))[0]
        if (found.seconds or 0) > (own.seconds or 0):
            raise InputError(f"--step is {own}, but the readings are {found} apart; leave it out, or give a longer one")
        own = found
    repeats = options.repeats or find_repeats(typed, sources, own, shape, sales)
    kinds = tuple(additive), adds, dials
    layout = Layout(shape, *kinds, step, None if events else own, repeats, sources, None, attributes, options.group)
    if shared_out or seldom:
        layout = replace(layout, longest_wait=longest_wait(entities, ticks, step))
    return replace(layout, billed=billed, context=context), notes


def describe(layout: Layout) -> Note:
    shape = layout.shape
    ids = "id from the file names" if shape.id == (FILE_NAME,) else "id {id:listed}"
    times = ["time {time:listed}"] if shape.time else []
    if shape.form == "dated":
        times = ["dates in the header"]
    elif shape.form == "slots":
        times.append("steps {slots[0]:quoted} to {slots[1]:quoted}")
    step = "a step of {step}" if layout.step.dated else "numbered steps of {step}"
    kinds = ["sum" if adds else "mean" for adds in layout.additive]
    channels = [
        f"{{channels[{at}]:quoted}} ({'context' if name in layout.context else kinds[at]})"
        for at, name in enumerate(layout.channels)
    ]
    more = f" and {len(channels) - 8} more" if len(channels) > 8 else ""
    return noted(
        "layout",
        f"Found {'ids in the header' if shape.form == 'columns' else ids}; {' and '.join(times)}; {step}; "
        f"channels {', '.join(channels[:8])}{more}.",
        id=shape.id,
        time=shape.time,
        slots=shape.slots[:1] + shape.slots[-1:],
        step=str(layout.step),
        channels=layout.channels,
    )


def _panel_step(own: Step, options: ReadOptions, events: bool) -> Step:
    if not options.every:
        return own
    every = parse_step(options.every, "--every")
    return Step.of(every) if events and own.dated else longer_step(own, every)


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


def _group_column(rows: KeyedRows, options: ReadOptions) -> str | None:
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


def _dials(
    readings: pl.DataFrame, sources: dict[str, str], additive: dict[str, bool], options: ReadOptions
) -> tuple[bool, ...]:
    if (named := named_dials(list(sources), options.cumulative)) is not None:
        return tuple(name in named for name in sources)
    entities = readings[ENTITY].to_physical().to_numpy()
    return tuple(
        (additive[name] or name in words.DIAL) and is_dial(name, entities, readings[source].to_numpy())
        for name, source in sources.items()
    )
