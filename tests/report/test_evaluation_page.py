import numpy as np
import polars as pl
from browser import browser as browser
from browser import page as page
from learning.planted import planted
from playwright.sync_api import expect
from shown_fleets import MARKUP, noisy_fleet, times_of

import oddfleet
from oddfleet.api.evaluate import EvaluationResult
from oddfleet.evaluation.comparisons import approach_methods, compare
from oddfleet.evaluation.validation import make_trial
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.learning.published import Published


def test_the_curves_are_drawn_and_can_be_switched(page, tmp_path):
    compared = compare(make_trial(*planted(), folds=2, repeats=1), approach_methods(Published("logistic")))
    tables = {"metrics": compared.table.tail(2), "approaches": compared.table}
    result = EvaluationResult(tables, compared.curves().with_columns(table=pl.lit("approaches")), (), ())
    page.goto(result.save(tmp_path)[0].as_uri())
    expect(page.locator("canvas")).to_have_count(2)
    page.get_by_label("Method of line 1").select_option("z-score")
    expect(page.locator("[data-plot] > div").last).to_contain_text("z-score")


def test_the_limits_lead_with_the_least_size_caught_and_names_stay_text(page, tmp_path):
    shares = {"flagged": [None, 0.1, 0.9], "top": [None, 0.6, 1.0]}
    limits = pl.DataFrame({"scheme": MARKUP, "size": np.array([0.05, 0.2, 0.5]), "length": 30, **shares})
    page.goto(EvaluationResult({"limits": limits}, None, (), (MARKUP,), "days").save(tmp_path)[0].as_uri())
    expect(page.locator(".lead")).to_contain_text(f"With {MARKUP}, at least half")
    expect(page.locator(".lead")).to_contain_text("flagged from 50% for 30 days")
    expect(page.locator(".lead")).to_contain_text("ranking from 20% for 30 days")
    assert page.locator("img").count() == 0


def test_the_page_names_the_file_and_its_dates_and_explains_each_scheme(page, tmp_path):
    noisy_fleet(times_of("2024-01-01", 1, 30, "D"), entities=12).write_csv(path := tmp_path / "north.csv")
    schemes = [scheme for scheme in SCHEMES if scheme.name in ("wear", "jitter", "invent")]
    page.goto(oddfleet.evaluate(path, schemes=schemes).save(tmp_path)[0].as_uri())
    expect(page.locator(".source")).to_have_text("'north.csv': 12 entities, from 1 Jan 2024 to 30 Jan 2024.")
    assert all(scheme.about for scheme in SCHEMES)
    told = page.locator(".schemes td:first-child")
    expect(told).to_have_text([scheme.name + scheme.about for scheme in schemes])
    page.get_by_role("button", name="Scheme").click()
    expect(told.first).to_contain_text("invent")
