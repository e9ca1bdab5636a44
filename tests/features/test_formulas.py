import numpy as np
import pytest

from oddfleet import InputError
from oddfleet.features.formula_files import read_formulas
from oddfleet.features.formulas import SOURCES, parse_formula
from oddfleet.learning.discovery import _child, _random, discover


def sources(series):
    return dict.fromkeys(SOURCES, np.array(series, np.float32))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("mean(change(readings, 1))", 1.5),
        ("quantile(readings, 0.5)", 3),
        ("mean(after(readings, 0.75))", 6),
        ("longest_run(readings, 0.5)", 4),
        ("mean(last(smooth(readings, 2), 0.25))", 6.25),
        ("ratio(mean(remainder(readings, 2)), mean(sign(readings)))", 1 / 6),
    ],
)
def test_a_formula_gives_what_it_says(text, value):
    formula = parse_formula(text)
    assert str(formula) == text
    assert formula.of(sources([[1, 2, 4, np.nan, 3, 8, 6]]))[0] == pytest.approx(value, abs=1e-3)


def test_any_bred_formula_reads_back_and_judges_each_series_alone():
    rng = np.random.default_rng(0)
    series = np.vstack([rng.gamma(4, size=(3, 20)), np.zeros(20), np.full(20, np.nan)])
    for _ in range(300):
        formula = _child(_random(rng), _random(rng), rng)
        assert parse_formula(str(formula)) == formula and formula.meaning
        values = formula.of(sources(series))
        assert not np.isinf(values).any()
        np.testing.assert_array_equal(formula.of(sources(series[:1])), values[:1])


@pytest.mark.parametrize(
    "text", ["readings", "open('x')", "mean(readings", "mean(mean(readings))", "cycle(readings, 0)"]
)
def test_what_is_no_formula_is_refused(text):
    with pytest.raises(InputError, match="is no formula"):
        read_formulas([text])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_however_it_was_saved(encoding, tmp_path):
    (tmp_path / "f.txt").write_text("# café\r\n  mean( readings )  # why\r\n\r\nmean(readings)", encoding)
    assert read_formulas(tmp_path / "f.txt") == ["mean(readings)"]


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_search_finds_a_cycle_and_nothing_in_shuffled_labels(shuffled):
    rng = np.random.default_rng(0)
    series, target = rng.normal(10, size=(200, 55)), (np.arange(200) < 24) * 1.0
    for row in range(24):
        series[row, rng.integers(11) :: 11] -= 3.5
    series = (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
    target = rng.permutation(target) if shuffled else target
    found = discover([sources(series)], target, rng.normal(size=200), np.arange(200) % 4)[0]
    assert not found if shuffled else "11" in str(found[0].formula) or "22" in str(found[0].formula)
