"""Entity ids: one spelling for each, and matching them when another file spells them its own way."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddfleet.data.cells import words
from oddfleet.data.cells.distinct import combined, distinct
from oddfleet.data.cells.text import NO_TEXT, as_text, nulled, tidied
from oddfleet.data.files.writing import unescaped
from oddfleet.data.notes import Note, noted, quoted
from oddfleet.errors import InputError

JOINT = " / "


def clean_ids(ids: pl.Series) -> pl.Series:
    """Ids as text, without stray spaces or the ".0" that programs add to whole numbers. Null where there is none."""
    if ids.dtype.is_integer():
        return as_text(ids)
    text = tidied(as_text(ids)).str.replace(r'^(?:([1-9]\d*|0)\.0|="(\d+)")$', "${1}${2}")
    return nulled(text, text.str.contains(NO_TEXT))


def row_ids(frame: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """Each row's id, as an Enum of the sorted ids."""
    ids, codes = distinct(frame[columns[0]])
    ids = clean_ids(ids)
    if len(rounded := ids.filter(ids.str.contains(r"^\d[.,]\d{1,5}E\+\d\d$"))):
        raise InputError(
            f"column {quoted(columns[0])} has ids such as {quoted(rounded[0])}, which a spreadsheet has rounded; "
            "export them again as text"
        )
    for name in columns[1:]:
        others, other_codes = distinct(frame[name])
        pairs, codes = distinct(pl.Series(combined(codes, other_codes, len(others))))
        ids = ids.gather(pairs // len(others)) + JOINT + clean_ids(others).gather(pairs % len(others))
    return as_enum(ids).gather(codes)


def as_enum(ids: pl.Series) -> pl.Series:
    return ids.cast(pl.Enum(ids.drop_nulls().unique().sort()))


def entity_codes(entities: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """The sorted ids that occur in a column without nulls, and each row's place among them."""
    if not isinstance(entities.dtype, pl.Enum) or not entities.dtype.categories.is_sorted():
        return distinct(entities.cast(pl.String))
    ids, codes = entities.dtype.categories, entities.to_physical().to_numpy()
    present = np.zeros(len(ids), bool)
    present[codes] = True
    return (ids, codes) if present.all() else (ids.filter(present), (np.cumsum(present) - 1)[codes])


def merge_spellings(entities: pl.Series, times: pl.Series) -> tuple[pl.Series, list[Note]]:
    """Ids that differ only in case or leading zeros are one entity, unless they report side by side.

    The longest spelling stays, or else the commonest.
    """
    assert isinstance(entities.dtype, pl.Enum)
    ids = entities.dtype.categories
    twins = ids.filter(loose_ids(ids).is_duplicated())
    if twins.is_empty():
        return entities, []
    rows = pl.DataFrame({"id": entities, "time": times}).filter(pl.col("id").is_in(twins.implode())).unique()
    rows = rows.cast({"id": pl.String})
    rows = rows.with_columns(key=loose_ids(rows["id"]))
    spellings = rows.group_by("key", "id").len()
    overlap = rows.group_by("key").agg(shared=pl.len() - pl.col("time").n_unique())
    merged = (
        spellings.join(overlap, on="key")
        .filter(pl.col("shared") <= 0.5 * pl.col("len").min().over("key"))
        .sort(pl.col("id").str.len_chars(), "len", "id", descending=[True, True, False])
        .with_columns(kept=pl.col("id").first().over("key"))
        .filter(pl.col("id") != pl.col("kept"))
    )
    if merged.is_empty():
        return entities, []
    wording = (
        "Joined {count:#id} to others that differ only in letter case or leading zeros: {old:quoted} is {new:quoted}."
    )
    note = noted("joined ids", wording, count=len(merged), old=merged["id"][0], new=merged["kept"][0])
    return as_enum(ids.replace(merged["id"], merged["kept"])).gather(entities.to_physical()), [note]


def match_ids(given: pl.Series, entities: pl.Series, escaped: bool = False) -> tuple[np.ndarray, list[Note]]:
    """Each given id's place among the entities, or -1.

    An id that is not there as written still matches the only entity that it equals but for letter case or the leading
    zeros that spreadsheets drop. `escaped` says that the ids come from a CSV file, where we guard formulas.
    """
    written = clean_ids(given)
    places = pl.repeat(None, len(given), dtype=pl.Int64, eager=True)
    if entities.is_empty():
        return places.fill_null(-1).to_numpy(), []
    cleaned, numbers = unescaped(clean_ids(entities)), pl.int_range(len(entities), eager=True)
    bare = unescaped(written)
    attempts = [
        (bare if escaped else written, entities),
        (written, entities),
        (bare, cleaned),
        (loose_ids(bare), loose_ids(cleaned)),
    ]
    for asked, known in attempts:
        exact = places
        alone = known.is_unique() & known.is_not_null()
        if places.has_nulls() and alone.any():
            places = places.fill_null(asked.replace_strict(known.filter(alone), numbers.filter(alone), default=None))
    loosely = (exact.is_null() & places.is_not_null()).arg_true()
    notes = []
    if len(loosely):
        wording = "Matched {count:#id} despite letter case or leading zeros: {old:quoted} is {new:quoted}."
        old, new = written[loosely[0]], entities[places[loosely[0]]]
        notes.append(noted("matched ids", wording, count=len(loosely), old=old, new=new))
    return places.fill_null(-1).to_numpy(), notes


def find_id_columns(frame: pl.DataFrame, entities: pl.Series, names: Sequence[str], escaped: bool) -> tuple[str, ...]:
    """The columns of a side table that hold its ids: named as in the readings or our own files, else matching best."""
    spelled = {words.folded(name): name for name in frame.columns}
    for wanted in (names, ["entity"]):
        if wanted and all(words.folded(name) in spelled for name in wanted):
            return tuple(spelled[words.folded(name)] for name in wanted)

    def fit(name: str) -> tuple[bool, bool, int]:
        matched = int((match_ids(frame[name].unique(), entities, escaped)[0] >= 0).sum())
        hinted = name in words.ENTITY or name in words.CODE
        return name not in words.LABEL, hinted and matched >= frame[name].n_unique() / 2, matched

    return (max(frame.columns[:50], key=fit),)


def loose_ids(ids: pl.Series) -> pl.Series:
    """Without what spreadsheets and typists change: letter case and leading zeros."""
    return ids.str.to_lowercase().str.replace(r"^'?0*(\d+)(?:[.,]0+)?$", "${1}")
