"""Formulas as custom features, and the text file that holds them: one formula a line, and # before a comment."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from oddfleet.data.notes import quoted
from oddfleet.errors import InputError
from oddfleet.features.custom import CustomFeature
from oddfleet.features.formulas import Formula, parse_formula

Formulas = str | os.PathLike[str] | Sequence[str | Formula]
HYPOTHESIS = "discovered"
LONGEST_FILE = 100_000


def read_formulas(formulas: Formulas | None) -> list[str]:
    """From a file, or a list of formulas or their texts. Each is checked, and written the one way."""
    if isinstance(formulas, str | os.PathLike):
        try:
            with Path(formulas).open("rb") as file:
                content = file.read(LONGEST_FILE + 1)
        except OSError as error:
            raise InputError(f"{formulas}: cannot read these formulas ({error.strerror})") from error
        if len(content) > LONGEST_FILE:
            raise InputError(f"{formulas}: too long for a file of formulas; `oddfleet features --discover` writes one")
        utf_16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        formulas = content.decode("utf-16" if utf_16 else "utf-8-sig", "replace").splitlines()
    texts = (str(line).partition("#")[0].strip() for line in formulas or ())
    return list(dict.fromkeys(str(_parsed(text)) for text in texts if text))


def features_of(texts: Sequence[str]) -> list[CustomFeature]:
    return [CustomFeature(text, _unused, HYPOTHESIS, _parsed(text)) for text in texts]


def _parsed(text: str) -> Formula:
    try:
        return parse_formula(text)
    except ValueError as error:
        raise InputError(f"--formulas: {quoted(text)} is no formula: {error}") from error


def _unused(series: np.ndarray) -> np.ndarray:
    raise AssertionError("a formula is computed from its own data")
