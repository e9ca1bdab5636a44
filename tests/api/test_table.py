from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sample_tables import changed, gaussian, orders

from oddfleet import InputError, scan_table
from oddfleet.detectors import DETECTORS
from oddfleet.learning.classifiers import installed_classifiers


def by_row(data, **options):
    return scan_table(data, **options).ranking.sort("row")


def flagged(ranking):
    return sorted(ranking.filter("flagged")["row"])


def test_the_ranking_has_every_row_with_its_id_and_a_reason():
    ranking = scan_table(orders()).ranking
    assert ranking.columns == ["row", "rank", "score", "flagged", "reason", "order"]
    assert ranking["rank"].to_list() == list(range(1, 1001))
    assert ranking["score"].is_sorted(descending=True)
    assert ranking["score"].is_finite().all()
    assert ranking["order"].to_list() == [f"A-{row:05}" for row in ranking["row"]]
    assert ranking["reason"].str.len_chars().min() > 10
    assert flagged(ranking) == []


@pytest.mark.parametrize("detector", DETECTORS)
def test_gaussian_rows_and_a_straight_line_get_next_to_no_flags(detector):
    line = pl.DataFrame(np.linspace(0, 1, 1000)[:, None] * [1.0, 2, -3])
    for frame in (gaussian(), gaussian(width=2), line):
        assert len(flagged(by_row(frame, detector=detector))) <= 3


@pytest.mark.parametrize("detector", ["default", "forest", "lof", "histogram"])
def test_equal_rows_and_a_common_minority_get_no_flags(detector):
    for values in ([5] * 200, [0] * 170 + [1] * 30):
        ranking = by_row(pl.DataFrame({"a": values, "b": "x"}), detector=detector)
        assert flagged(ranking) == []
        assert ranking["score"].is_finite().all()


@pytest.mark.parametrize("detector", ["default", "knn", "zscore", "gaussian", "svm"])
def test_one_shifted_value_is_flagged_and_named(detector):
    first = scan_table(changed(gaussian(width=12), 40, x7=30.5), detector=detector).ranking.row(0, named=True)
    seen, expected = first["reason"].split(";")[0].split(", expected about ")
    assert (first["row"], first["flagged"], seen) == (40, True, "x7 is 30.5")
    assert abs(float(expected)) < 1.5


def test_another_detector_gets_reasons_of_its_own():
    frame = gaussian(width=3).with_columns(x1=pl.col("x0") + 0.02 * pl.col("x1"))
    frame = changed(frame, 5, x0=1.0, x1=-1.0, x2=4.0)
    assert by_row(frame, detector="zscore")["reason"][5].startswith("x2 is 4,")
    assert by_row(frame)["reason"][5][:2] in ("x0", "x1")


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ({"product": "chair", "price": 120, "quantity": 2, "total": 720}, r"total is 720, expected about 2[34]\d"),
        ({"product": "paper", "price": 900, "quantity": 2, "total": 1800}, "product is paper, expected laptop"),
        ({"placed": datetime(1970, 1, 1, 10)}, "placed is 1970-01-01 10:00, expected about 2024"),
        ({"placed": datetime(2024, 3, 5, 0, 10)}, "time of placed is 00:10, expected about 1"),
    ],
)
def test_a_value_that_cannot_be_right_comes_first(cells, reason):
    ranking = scan_table(changed(orders(), 17, **cells)).ranking
    assert ranking["row"][0] == 17
    assert ranking["reason"].str.contains(f"^{reason}")[0]


def test_a_wrong_price_is_flagged_though_the_total_agrees_with_it():
    first = scan_table(changed(orders(3000), 17, product="paper", price=900, quantity=2, total=1800)).ranking.row(0)
    assert (first[0], first[3]) == (17, True)


def test_a_large_flagged_group_is_pointed_out():
    rows = gaussian(1000, 4).to_numpy() + 20 * (np.arange(1000) < 80)[:, None]
    assert "scan it apart" in scan_table(pl.DataFrame(rows)).notes[-1]


def test_row_order_category_names_and_units_do_not_matter(monkeypatch):
    frame = orders(5000)
    ranking = by_row(frame)
    monkeypatch.setenv("ODDFLEET_THREADS", "3")
    shuffled = by_row(frame.sample(fraction=1, shuffle=True, seed=1)).sort("order")
    assert_frame_equal(shuffled.drop("row"), ranking.drop("row"), abs_tol=1e-9, rel_tol=0)
    other = frame.with_columns(pl.col("product").str.reverse(), pl.col("price") * 100, pl.col("km") / 1.609)
    assert by_row(other)["rank"].to_list() == ranking["rank"].to_list()


def test_column_order_and_stray_spellings_do_not_matter():
    frame = orders()
    ranking = by_row(frame)
    assert_frame_equal(by_row(frame[frame.columns[::-1]]), ranking)
    result = scan_table(changed(frame, 3, product=frame["product"][3].upper() + "."))
    assert_frame_equal(result.ranking.sort("row"), ranking)
    assert "Merged 1 spelling in 'product'" in " ".join(result.notes)


def test_equally_common_categories_may_be_renamed_too():
    frame = gaussian(300, 2).with_columns(kind=pl.Series(list("abc") * 100))
    renamed = frame.with_columns(pl.col("kind").replace({"a": "z"}))
    assert by_row(renamed)["rank"].to_list() == by_row(frame)["rank"].to_list()


def test_every_kind_of_column_is_taken_as_it_comes():
    count = 40
    frame = pl.DataFrame(
        {
            "day": [date(2024, 1, 1 + n % 20) for n in range(count)],
            "clock": [time(9, n) for n in range(count)],
            "wait": [timedelta(seconds=n % 7) for n in range(count)],
            "zoned": pl.Series([datetime(2024, 1, 1, n % 24) for n in range(count)]).dt.replace_time_zone("Asia/Tokyo"),
            "paid": [True, False, None, True] * 10,
            "money": pl.Series([n % 5 for n in range(count)], dtype=pl.Decimal(9, 2)),
            "ratio": [np.inf, np.nan, 1.0, 2.0] * 10,
            "^kind.*$": pl.Series(["a", None] * 20, dtype=pl.Categorical),
            "items": [[1]] * count,
            "blank": [None] * count,
            "score": [f"s{n}" for n in range(count)],
        }
    )
    result = scan_table(frame)
    assert result.ranking["score"].is_finite().all()
    assert result.ids == ("score (input)",)
    assert all(word in " ".join(result.notes) for word in ("'items'", "'blank'", "10 infinite values"))
    assert "<h1>" in result.to_html()


def test_known_normal_rows_give_conformal_flags():
    new = orders(200, seed=1).with_columns(pl.col("placed").dt.offset_by("104w"))
    for row in range(10):
        new = changed(new, row, km=2000 + row)
    ranking = by_row(new, train=orders(2000).drop("order"))
    assert set(range(10)) <= set(flagged(ranking))
    assert len(flagged(ranking)) <= 12
    assert ranking["p_value"][0] == 1 / 1001


@pytest.mark.parametrize("detector", ["default", "forest", "lof"])
def test_a_single_far_value_is_flagged_on_the_fitted_scale(detector):
    assert by_row({"x0": [1000.0]}, train=gaussian(200, 1), detector=detector)["flagged"][0]


def test_too_few_normal_rows_for_any_flag_is_said():
    result = scan_table(changed(gaussian(seed=1), 0, x0=6), train=gaussian(100))
    assert "give more of them" in result.notes[-1]


def test_a_lone_far_row_is_flagged_however_few_the_normal_rows():
    assert flagged(by_row(changed(gaussian(seed=1), 0, x0=999), train=gaussian(100))) == [0]


def test_labels_leave_a_row_the_reason_that_made_it_odd():
    frame = changed(changed(orders(), 3, km=5000), 17, product="chair", price=120, quantity=14, total=1680)
    assert by_row(frame, labels=["A-00003"])["reason"][17].startswith("quantity is 14")


def test_rules_come_from_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "rules.txt").write_text("total > 4000\r\n", encoding="utf-16")
    assert len(flagged(by_row(orders(), rules=tmp_path / "rules.txt"))) == (orders()["total"] > 4000).sum()


def hidden_cases():
    """Thirty rows that are alike, and not very odd."""
    rows = gaussian(1000, 10).to_numpy(writable=True)
    rows[:30, :3] = 0.3 * rows[:30, :3] + [1.7, -1.7, 1.7]
    return pl.DataFrame(rows)


def found_among_unknown(ranking):
    return (ranking.filter(pl.col("label").is_null()).head(25)["row"] < 30).sum()


def test_five_confirmed_cases_are_enough_to_learn_from():
    assert (scan_table(hidden_cases()).ranking["row"][:25] < 30).sum() <= 5
    assert found_among_unknown(scan_table(hidden_cases(), labels=[0, 1, 2, 3, 4]).ranking) >= 10


@pytest.mark.parametrize("classifier", [*installed_classifiers(), "neural", "bayesian-network"])
def test_each_classifier_learns_from_labels(classifier):
    labels = np.where(np.arange(1000) < 15, 1, np.where(np.arange(1000) >= 700, 0, np.nan))
    ranking = scan_table(hidden_cases(), labels=labels, classifier=classifier).ranking
    assert found_among_unknown(ranking) >= 8
    assert not ranking.filter(label=0)["flagged"].any()


def test_labels_come_as_a_column_as_ids_or_as_a_marked_ranking(tmp_path):
    frame, marks = orders(100), [1, 0, 1] + [None] * 97
    by_row(frame).with_columns(label=pl.Series(marks)).write_csv(tmp_path / "marked.csv")
    for data, labels in (
        (frame.with_columns(checked=pl.Series(marks)), "checked"),
        (frame, {"A-00000": 1, "A-00001": 0, "A-00002": 1}),
        (frame, pl.DataFrame({"row": [0, 1, 2], "label": [1, 0, 1]})),
        (frame, tmp_path / "marked.csv"),
        (frame, marks),
    ):
        assert by_row(data, labels=labels)["label"].to_list() == marks


def test_given_rules_flag_the_rows_that_meet_them():
    frame, rule = orders(), "total > 4000 and country != FR"
    ranking = scan_table(frame, rules=["# large exports", rule]).ranking
    expected = frame.with_row_index().filter(pl.col("total") > 4000, pl.col("country") != "FR")["index"].to_list()
    assert flagged(ranking) == sorted(ranking["row"][: len(expected)]) == expected
    assert ranking["reason"][0].startswith(f"meets the rule {rule}")


def test_rules_are_learned_from_labels():
    frame = orders()
    is_case = (frame["product"] == "chair") & (frame["country"] == "ES")
    result = scan_table(frame, labels=is_case.to_numpy(), detector="rules")
    assert flagged(result.ranking) == is_case.arg_true().to_list()
    assert "Rule: product = chair and country = ES" in " ".join(result.notes)


def test_a_generalisation_tree_makes_a_rare_category_like_its_kin():
    frame = pl.DataFrame({"job": ["nurse"] * 100 + ["doctor"] * 100 + ["midwife"] * 5 + ["miner"] * 5})
    trees = pl.DataFrame({"column": "job", "value": ["nurse", "doctor", "midwife"], "group": "medical"})
    scores = by_row(frame, detector="attribute-sampling", trees=trees)["score"]
    assert scores[-1] > scores[200] + 1


def test_top_is_a_budget_that_skips_cleared_rows():
    first = scan_table(orders(200)).ranking["row"][0]
    ranking = scan_table(orders(200).drop("order"), labels={first: 0}, top=7).ranking
    assert len(flagged(ranking)) == 7
    assert first not in flagged(ranking)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detector": "jungle"}, "no detector 'jungle'"),
        ({"id": "nope"}, "no column 'nope' for --id"),
        ({"labels": "nope"}, "no column 'nope' for --labels"),
        ({"classifier": "svm"}, "--labels"),
        ({"detector": "rules"}, "--rules or --labels"),
        ({"rules": "absent.txt"}, "absent.txt"),
        ({"query": "select 1"}, "--query"),
        ({"fdr": 5}, "--fdr"),
        ({"top": -1}, "--top"),
        ({"train": orders(3)}, "too few rows"),
        ({"train": orders(50).drop("km")}, "no values for 'km'"),
        ({"labels": {"A-00001": 0}, "classifier": "svm"}, "confirm at least one"),
        ({"ignore": orders(3).columns[1:]}, "no column is left"),
    ],
)
def test_bad_input_gets_one_clear_line(options, message):
    with pytest.raises(InputError, match=message):
        scan_table(orders(50), **options)
