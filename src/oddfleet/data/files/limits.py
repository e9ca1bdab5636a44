"""The sizes past which input is refused. docs/input.md states them."""

from oddfleet.errors import InputError

COLUMNS = 50_000
CELL_BYTES = 100_000
SHEET_CELLS = 50_000_000
UNPACKED_BYTES = 4 << 30
PACKING_RATIO = 200
CELLS_PER_BYTE = 50
CALENDAR_STEPS = 2_000_000
PANEL_CELLS = 1_000_000_000

_ALWAYS_UNPACKED = 64 << 20
_ALWAYS_HELD, _CELLS_PER_READING = 50_000_000, 200


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise InputError(f"more than the limit of {COLUMNS:,} columns; save it with a row per entity and time")


def check_rectangle(rows: int, columns: int, size: int) -> None:
    """A table is held as a full rectangle, however few of its cells a file of `size` bytes fills."""
    check_columns(columns)
    if rows * columns > max(SHEET_CELLS, 2 * size):
        raise InputError(
            f"{rows:,} rows x {columns:,} columns, nearly all empty, is past the limit of {SHEET_CELLS:,} cells; "
            "give every row the same columns"
        )


def check_packed_cells(rows: int, columns: int, size: int) -> None:
    """Parquet packs a column of equal values into next to nothing."""
    check_columns(columns)
    if rows * columns > (limit := max(SHEET_CELLS, CELLS_PER_BYTE * size)):
        raise InputError(
            f"{rows:,} rows x {columns:,} columns unpack past its limit of {limit:,} cells; give fewer rows"
        )


def check_unpacked(unpacked: int, packed: int) -> None:
    limit = min(UNPACKED_BYTES, max(_ALWAYS_UNPACKED, PACKING_RATIO * packed))
    if unpacked > limit:
        raise InputError(f"it unpacks to more than its limit of {limit >> 20:,} MB; give it as plain CSV or Parquet")


def check_panel(entities: int, channels: int, steps: int, rows: int) -> None:
    slots = entities * steps
    if slots * channels > PANEL_CELLS or (slots * channels > _ALWAYS_HELD and slots > _CELLS_PER_READING * rows):
        raise InputError(
            f"{entities:,} entities x {channels} channels x {steps:,} steps, from {rows:,} rows, is past the limit "
            "on a panel's size; check --id and --time, or take a longer step with --every"
        )
