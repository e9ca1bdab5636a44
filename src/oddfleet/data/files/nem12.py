"""NEM12, the Australian market's file of interval readings: a row per meter and interval, a column per register."""

import re
from io import StringIO

import polars as pl

from oddfleet.data.files.grid import Cells
from oddfleet.data.notes import first_line, noted
from oddfleet.errors import InputError

START = re.compile(rb'\s*(?:"?100"?,"?NEM1[23]\b|200,\w{10},\w*,\w*,[A-Z]\w,)')

_PREFIXES = {"": 0.001, "k": 1.0, "m": 1000.0}
_UNITS = {"wh": "kWh", "varh": "kvarh", "vah": "kVAh", "w": "kW", "var": "kvar", "va": "kVA"}
_DIRECTIONS = {"E": "import", "B": "export"}


def read_nem12(content: bytes) -> Cells:
    if b"NEM13" in content[:20]:
        raise InputError("it is a NEM13 file of dial readings, and only NEM12 is read; export it as CSV")
    try:
        from nemreader import NEMFile
    except ImportError as error:
        raise InputError("it is a NEM12 file, which needs an extra: pip install 'oddfleet[nem12]'") from error
    try:
        meters = NEMFile("").parse_nem_file(StringIO(content.decode(), newline=None)).readings
    except (ValueError, AttributeError, IndexError, ArithmeticError) as error:
        raise InputError(f"cannot be read as NEM12 ({first_line(error)}); mend it, or export it again") from error
    schema = {"time": pl.Datetime("us"), "value": pl.Float64(), "unit": pl.String(), "quality": pl.String()}
    registers = [
        pl.DataFrame(
            [(one.t_start, one.read_value, one.uom, one.quality_method) for one in readings], schema, orient="row"
        ).with_columns(NMI=pl.lit(meter), register=pl.lit(register))
        for meter, own in meters.items()
        for register, readings in own.items()
    ]
    if not registers:
        return Cells(pl.DataFrame())
    rows = pl.concat(registers)
    if lost := len(re.findall(rb'[\r\n]"?300"?,', content)) - (rows["time"].dt.time().to_physical() == 0).sum():
        raise InputError(f"{lost:,} of its 300 records lack a date or readings; export it again")
    return _by_register(rows)


def _by_register(rows: pl.DataFrame) -> Cells:
    kinds = {(register, unit): _channel(register, unit) for register, unit in rows["register", "unit"].unique().rows()}
    named = pl.DataFrame(
        [(*key, *kind) for key, kind in kinds.items()], ["register", "unit", "name", "by"], orient="row"
    )
    rows = rows.join(named, on=["register", "unit"], maintain_order="left")
    null = pl.col("quality").str.starts_with("N")  # Such an interval is written as 0.
    # A day that comes again revises the earlier one. A meter's registers of one kind add up to what it used.
    latest = rows.unique(["NMI", "register", "time"], keep="last", maintain_order=True)
    value = pl.when(~null).then(pl.col("value") * pl.col("by"))
    sums = latest.group_by("NMI", "time", "name").agg(pl.when(~value.has_nulls()).then(value.sum()).alias("value"))
    names = sorted(named["name"].unique(), key=lambda name: (not name.startswith("import"), name))
    frame = sums.pivot("name", index=["NMI", "time"], values="value").sort("NMI", "time").select("NMI", "time", *names)
    notes = [
        noted("nem12", "Read NEM12: a meter's E registers add up to its import, and its B registers to its export.")
    ]
    if revised := len(rows) - len(latest):
        notes.append(noted("revised", "Left out {count:#reading} that later records revise.", count=revised))
    if estimated := int(latest["quality"].str.contains("^[ESF]").sum()):
        notes.append(noted("estimated", "Kept {count:#reading} marked as estimated or substituted.", count=estimated))
    return Cells(frame, tuple(notes))


def _channel(register: str, unit: str) -> tuple[str, float]:
    """The channel's name, and the factor to its unit."""
    scaled = re.fullmatch(rf"([km]?)({'|'.join(_UNITS)})", unit.strip().lower())
    unit, factor = (_UNITS[scaled[2]], _PREFIXES[scaled[1]]) if scaled else (unit, 1.0)
    return f"{_DIRECTIONS.get(register[:1].upper(), register[:1])} {unit}", factor
