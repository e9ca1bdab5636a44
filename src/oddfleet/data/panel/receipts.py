"""Receipt lines, rolled up to revenue, receipts, cash share and mean price."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import combined, distinct, ordered_sums, share
from oddfleet.data.cells.numbers import holds_numbers
from oddfleet.data.cells.times import MOMENT, to_ticks
from oddfleet.data.layout.details import DETAILS, NONE, find_details, find_void, has_voids, is_among, lowered
from oddfleet.data.layout.ids import as_enum, clean_ids, entity_codes, loose_ids
from oddfleet.data.layout.rows import numbers_of, own_columns
from oddfleet.data.layout.settled import ENTITY, TIME, Layout, Lines, Shape
from oddfleet.data.notes import Note, listed, noted, quoted
from oddfleet.data.options import ReadOptions
from oddfleet.data.panel.repeats import added_up
from oddfleet.data.panel.voids import with_voids
from oddfleet.errors import InputError

_ROLES = {
    "amount": words.AMOUNT,
    "price": words.PRICE,
    "quantity": words.QUANTITY,
    "receipt": words.RECEIPT,
    "payment": words.PAYMENT,
}


def find_lines(
    frame: pl.DataFrame, sample: pl.DataFrame, shape: Shape, options: ReadOptions, finer: bool
) -> Lines | None:
    """The columns of receipt lines: those that the options name, and others by their names.

    With no option, rows are receipt lines only if they are `finer` than a reading and the names leave no doubt.
    """
    columns = own_columns(frame)
    given = {role: words.find_column(columns, name, f"--{role}") for role in _ROLES if (name := getattr(options, role))}
    named = [
        option for option in ("void", *DETAILS, "trade", "embedding") if getattr(options, option) not in (None, NONE)
    ]
    values = words.split_names(options.values)
    # --values may name several channels, or the numbers of registers: only one column of takings can hold voids.
    if (
        not (given or named)
        and values
        and not (len(values) == 1 and any(words.same_name(values[0], c) for c in columns))
    ):
        return None
    details = find_details(sample, options, set(given.values()))
    found: dict[str, str] = dict(given)
    for role, kind in _ROLES.items():
        fitting = [name for name in columns if name in kind and name not in (*found.values(), *details.values())]
        fitting = [name for name in fitting if name not in words.TIME]
        if role == "amount":
            fitting = list(filter(words.is_amount, fitting))
            fitting = [name for name in fitting if "net" in words.folded(name).split()] or fitting
        if role == "receipt":
            fitting = list(filter(words.is_receipt_number, fitting))
        elif role == "payment":
            fitting = [name for name in fitting if name not in words.CODE]
        else:
            fitting = [name for name in fitting if holds_numbers(sample[name])]
        if len(fitting) == 1 and role not in given and not (role == "amount" and "price" in given):
            found[role] = fitting[0]
    guessed = "amount" not in given and {"amount", "price", "quantity"} <= set(found)
    if guessed and (finer or given or "receipt" in found) and not _is_line_amount(sample, found, shape):
        del found["amount"]
    if options.values and "amount" not in given and "price" not in given:
        found["amount"] = words.find_columns(columns, options.values, "--values")[0]
    plain = {"price", "quantity"} <= set(found) or {"amount", "receipt"} <= set(found)
    plain = plain and (finer or {"quantity", "receipt"} <= set(found))
    sales = "amount" in found and (finer or options.repeats == "sum") and found["amount"] not in words.METERED
    goods = "product" in details and sample.n_unique([ENTITY, details["product"]]) > sample.n_unique(ENTITY)
    evident = bool(given or named) or ((plain or (sales and goods)) and not (options.values or options.repeats))
    void = find_void(frame, options, {*found.values(), *details.values()}) if evident or sales else ()
    # Single sales are lines too if some are voided: adding those up would overstate the takings.
    if not evident and not has_voids(frame, void):
        return None
    if "product" not in details and (needing := [option for option in named if option in ("trade", "embedding")]):
        raise InputError(
            f"--{needing[0]} needs the goods: name their column with --product, from {listed(columns, 12)}"
        )
    if "amount" not in found and "price" not in found:
        raise InputError(f"receipt lines need --amount, or --price and --quantity; choose from {listed(columns, 12)}")
    cash = _cash_types(frame[found["payment"]], options) if "payment" in found else ()
    if "payment" in found and not cash:
        if "payment" in given or options.cash:
            types = listed(frame[found["payment"]].drop_nulls().unique().sort())
            raise InputError(f"which of {types} in column {quoted(found['payment'])} mean cash? Name them with --cash")
        del found["payment"]
    column, sign, value = (options.refund or "").partition("=")
    if options.refund and not sign:
        raise InputError(f"--refund must be COLUMN=VALUE, such as type=return, not {quoted(options.refund)}")
    refund = (words.find_column(columns, column, "--refund"), value.strip().lower()) if sign else ()
    return Lines(
        **found, **details, cash=cash, refund=refund, void=void, trade=options.trade, embedding=options.embedding,
        tallied=True,
    )  # fmt: skip


def _is_line_amount(sample: pl.DataFrame, found: dict[str, str], shape: Shape) -> bool:
    """Is it about price x quantity, give or take tax and discounts? It might be the whole receipt's total."""
    amount, price, quantity = (
        numbers_of(sample[found[role]], replace(shape, decimal_hint=shape.decimal_hint or "."), []).cast(pl.Float64)
        for role in ("amount", "price", "quantity")
    )
    return share((amount / price / quantity).fill_nan(None).abs().is_between(0.5, 1.3)) >= 0.8


def line_keys(frame: pl.DataFrame, layout: Layout) -> list[pl.Series]:
    """What makes a line the same one in another export, however that spells it."""
    lines = layout.lines or Lines()
    numeric = (lines.amount, lines.price, lines.quantity) if layout.lines else layout.sources
    numbers = [numbers_of(frame[name], layout.shape, []).cast(pl.Float64) for name in numeric if name and name in frame]
    return numbers + [loose_ids(clean_ids(frame[name])) for name in (lines.receipt, lines.payment) if name]


def line_columns(lines: Lines) -> list[str]:
    roles = (getattr(lines, role) for role in (*_ROLES, *DETAILS))
    return [name for name in (*roles, *lines.refund[:1], *lines.void[:1]) if name]


def line_channels(lines: Lines) -> dict[str, bool]:
    """The channels that these columns give, and whether each adds up."""
    return {
        "revenue": True,
        "receipts": True,
        **({"cash_share": False} if lines.payment else {}),
        **({"mean_price": False} if lines.price or lines.quantity or lines.receipt else {}),
    }


def describe_lines(lines: Lines) -> Note:
    roles = {role: name for role in (*_ROLES, *DETAILS) if (name := getattr(lines, role))}
    roles |= {"voids": lines.void[0]} if lines.void else {}
    wording = "Rows are receipt lines: " + ", ".join(f"{role} {{{role}:quoted}}" for role in roles)
    return noted("lines", wording + ("; cash is {cash:listed}." if lines.cash else "."), cash=lines.cash, **roles)


def typed_lines(frame: pl.DataFrame, layout: Layout, notes: list[Note]) -> pl.DataFrame:
    """`entity`, `time`, `amount` (below zero on refunds), `items`, `refunded`, and perhaps `receipt` and `cash`.

    Lines that are tallied also have `voided` (with no amount or items), `discounted`, and perhaps `product` and
    `operator`.
    """
    lines = layout.lines
    assert lines is not None
    amount, price, quantity = (
        numbers_of(frame[name], layout.shape, notes).cast(pl.Float64).to_numpy() if name else None
        for name in (lines.amount, lines.price, lines.quantity)
    )
    items = np.ones(frame.height) if quantity is None else quantity
    if amount is None:
        assert price is not None
        amount = np.where((price < 0) | (items < 0), -1, 1) * np.abs(price * items)
    elif quantity is None and price is not None:
        items = np.divide(amount, price, out=items, where=price != 0)
    refunded = (amount < 0) | (items < 0)
    if lines.refund:
        refunded |= is_among(frame[lines.refund[0]], lines.refund[1:])
    typed = {"amount": np.where(refunded, -np.abs(amount), amount), "items": items, "refunded": refunded}
    if lines.payment:
        typed["cash"] = is_among(frame[lines.payment], lines.cash)
    columns = [pl.Series(name, values, nan_to_null=True) for name, values in typed.items()]
    if lines.receipt:
        numbers, codes = distinct(frame[lines.receipt])
        columns.append(loose_ids(clean_ids(numbers)).gather(codes).alias("receipt"))
    for role in ("product", "operator"):
        if name := getattr(lines, role):
            names, codes = distinct(frame[name])
            columns.append(as_enum(clean_ids(names)).gather(codes).alias(role))
    read = frame.select(entity=ENTITY, time=TIME).with_columns(columns)
    if not lines.tallied:
        return read
    discounted = np.zeros(frame.height, bool)
    if lines.discount:
        discounted = _is_discount(frame[lines.discount])
    elif lines.amount and price is not None and quantity is not None:
        discounted = amount < 0.99 * price * quantity - 0.01
    return with_voids(read.with_columns(discounted=discounted), frame, lines.void, notes)


def _is_discount(column: pl.Series) -> np.ndarray:
    """An amount, a rate, a yes or a coupon's name: anything but nothing."""
    values, codes = distinct(column)
    text = lowered(clean_ids(values))
    nothing = [cell for cell in text.drop_nulls() if cell == NONE or words.CLEARED.is_all_of(cell)]
    given = text.str.contains(r"[1-9]|^\D*\p{L}\D*$") & ~text.is_in(nothing)
    return given.fill_null(False).to_numpy()[codes]


def note_lines(lines: pl.DataFrame, notes: list[Note]) -> None:
    notes.append(noted("rolled up", "Rolled {count:#line} up, by entity and step.", count=lines.height))
    if len(refunds := lines["amount"].filter(lines["refunded"])):
        wording = "Netted {count:#refund line}, of {sum:,.2f} in all, against revenue."
        notes.append(noted("refunds", wording, count=len(refunds), sum=-refunds.sum()))
    if len(lost := lines.filter(pl.col("amount").is_null())):
        wording = "Left out {count:#line} with no amount, such as {entity:quoted} at {time}."
        notes.append(noted("no amount", wording, count=len(lost), entity=lost["entity"][0], time=str(lost["time"][0])))


def rolled_up(lines: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Typed lines or single sales as readings. Refunds lower revenue; the other channels describe the sales."""
    if not layout.lines:
        return added_up(lines, layout)
    step, refunded = layout.step, lines["refunded"].to_numpy()
    amount, items = lines["amount"].to_numpy(), lines["items"].to_numpy()
    sold = ~refunded & ~np.isnan(amount) & (~lines["voided"].to_numpy() if "voided" in lines else True)
    slots, (ids, entity) = step.slots(to_ticks(lines["time"])), entity_codes(lines["entity"])
    first, length = (int(slots.min()), int(np.ptp(slots)) + 1) if len(slots) else (0, 1)
    keys, cells = distinct(pl.Series(combined(entity, slots - first, length)))

    def total(values: np.ndarray, where: np.ndarray) -> np.ndarray:
        # Rounding takes off the noise of adding, so that a sale and its refund leave exactly nothing.
        return ordered_sums(cells[where], values[where], len(keys))[0].round(6)

    receipts = np.bincount(cells[sold], minlength=len(keys)).astype(float)
    if "receipt" in lines:
        numbers, receipt = distinct(lines["receipt"])
        pairs = pl.Series(combined(cells[sold], receipt[sold], len(numbers))).unique().to_numpy()
        receipts = np.bincount(pairs // max(1, len(numbers)), minlength=len(keys)).astype(float)
    sales, priced = total(amount, sold), sold & ~np.isnan(items)
    with np.errstate(divide="ignore", invalid="ignore"):
        channels = {
            "revenue": total(amount, sold | refunded),
            "receipts": receipts,
            "mean_price": total(amount, priced) / total(items, priced),
        }
        if "cash" in lines:
            channels["cash_share"] = total(amount, sold & lines["cash"].to_numpy()) / sales
    unread = np.bincount(cells[~np.isnan(amount)], minlength=len(keys)) == 0
    times = pl.Series("time", step.starts(keys.to_numpy() % length + first))
    values = [
        pl.Series(name, np.where(np.isfinite(channels[name]) & ~unread, channels[name], np.nan), nan_to_null=True)
        for name in layout.channels
    ]
    whose = ids.cast(lines["entity"].dtype).gather(keys // length).alias("entity")
    return pl.DataFrame([whose, times.cast(MOMENT) if step.dated else times, *values])


def _cash_types(column: pl.Series, options: ReadOptions) -> tuple[str, ...]:
    types = lowered(column.drop_nulls().unique()).unique().sort().to_list()
    if options.cash is not None:
        asked = tuple(
            name.lower()
            for name in words.split_names(
                options.cash if isinstance(options.cash, str | list | tuple) else str(options.cash)
            )
        )
        return asked if set(asked) & set(types) else ()
    return tuple(
        kind
        for kind in types
        if kind in words.CASH and not {"non", "no", "not", "非现金"} & set(words.folded(kind).split())
    )
