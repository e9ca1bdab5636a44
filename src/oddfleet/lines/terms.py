"""Product text as terms, which are stable 32-bit keys: of the whole name, of its words' stems, and of its kind.

A misspelt or shortened name is a new name, but it keeps most of its stems. No list of words is needed, nor kept.
"""

import numpy as np
import polars as pl

from oddfleet.parallel import kernel

STEMS, STEM_LETTERS = 4, 4
LEVELS = {"names": slice(0, 1), "words": slice(1, 1 + STEMS), "kinds": slice(1 + STEMS, 2 + STEMS)}
"""The columns of a table of terms. 0 is no term."""
_IDEOGRAPHS = 0x2E80
_BASIS, _PRIME, _MASK = 2166136261, 16777619, 0xFFFFFFFF


def plain_names(names: pl.Series) -> pl.Series:
    """Without case, accents or punctuation."""
    text = names.fill_null("").str.normalize("NFKD").str.to_lowercase().str.replace_all(r"\p{Mn}+", "")
    return text.str.replace_all(r"[^\p{L}\p{N}\p{M} ]+", " ")


def terms_of(names: pl.Series) -> np.ndarray:
    """Names x terms. The kind is left for an embedding to fill in."""
    terms = np.zeros((len(names), 2 + STEMS), np.uint32)
    if len(names):
        text = plain_names(names).str.join("\n").item() + "\n"
        _hash_terms(np.frombuffer(text.encode("utf-32-le"), np.uint32), terms)
    return terms


@kernel
def _hash_terms(letters: np.ndarray, terms: np.ndarray) -> None:
    """A stem is a word's first letters. Where no spaces part the words, as in Chinese, it is two characters."""
    row, name, stem, length, found = 0, _BASIS, _BASIS, 0, 0
    for at in range(len(letters)):
        letter = int(letters[at])
        ends = letter <= 57  # A line's end, a space or a digit.
        if not ends:
            if length < STEM_LETTERS:
                stem = ((stem ^ letter) * _PRIME) & _MASK
            length += 1
        if ends or (letter >= _IDEOGRAPHS and length == 2):
            if (length > 1 or (length == 1 and letters[at - 1] >= _IDEOGRAPHS)) and found < STEMS:
                found += 1
                terms[row, found] = max(stem, 1)
            stem, length = _BASIS, 0
        if letter == 10:
            terms[row, 0] = 0 if name == _BASIS else max(name, 1)
            row, name, found = row + 1, _BASIS, 0
        elif letter != 32:
            name = ((name ^ letter) * _PRIME) & _MASK


def presence(terms: np.ndarray, bins: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys that occur in rows of terms, and keys x bins: 1 where a row of that bin has the key."""
    keys, present = _presence(np.ascontiguousarray(terms), bins.astype(np.int64), count)
    order = np.argsort(keys)
    return keys[order], present[order].astype(np.float32)


@kernel
def _presence(terms: np.ndarray, bins: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    size = 2
    while size < 2 * terms.size:
        size *= 2
    places, keys = np.full(size, -1, np.int32), np.empty(terms.size, np.uint32)
    present, found = np.zeros((terms.size, count), np.uint8), 0
    for row in range(len(terms)):
        for key in terms[row]:
            if key == 0:
                continue
            slot = (np.int64(key) * 40503 >> 8) & (size - 1)
            while places[slot] >= 0 and keys[places[slot]] != key:
                slot = (slot + 1) & (size - 1)
            if places[slot] < 0:
                places[slot], keys[found] = found, key
                found += 1
            present[places[slot], bins[row]] = 1
    return keys[:found], present[:found]


def places_in(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's place among sorted ones, or -1."""
    if not len(known):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[places] == keys, places, -1)
