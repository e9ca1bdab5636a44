"""One page of each kind, with what is hardest to fit: long ids, large totals, descriptions and many columns."""

from dataclasses import dataclass
from datetime import date
from functools import cache

import numpy as np
import polars as pl
from sample_tables import changed, gaussian, orders
from series_samples import hourly, noise, spiked
from shown_fleets import times_of

import oddfleet
from oddfleet.api.evaluate import EvaluationResult
from oddfleet.fleet.rehearsal.library import SCHEMES
from oddfleet.report.fleet import render_fleet

DAYS = times_of("2013-01-07", 1, 140, "D")
SHOPS = [f"40001234123400{number:02d}" for number in range(37)] + ["13", "95", "950"]
CLOSED, CHEAT, RISEN = SHOPS[0], SHOPS[1], SHOPS[2]
HOLIDAY, EXEMPT = date(2013, 1, 23), (date(2013, 5, 6), date(2013, 5, 10))


@cache
def shop_readings():
    """No shop opens on Sundays or on the holiday. One closes for most of the time, one halves and one doubles."""
    rng = np.random.default_rng(0)
    revenue = rng.uniform(3e5, 6e5, (len(SHOPS), 1)) * rng.lognormal(0, 0.04, (len(SHOPS), len(DAYS)))
    revenue[0, 35:120], revenue[:, 6::7], revenue[:, np.datetime64(HOLIDAY) == DAYS] = np.nan, np.nan, np.nan
    revenue[1, 90:] /= 2
    revenue[2, 100:] *= 2
    revenue[-1, 110:] /= 3
    columns = {
        "shop": np.repeat(SHOPS, len(DAYS)),
        "day": np.tile(DAYS, len(SHOPS)),
        "revenue": revenue.ravel().round(2),
    }
    return pl.DataFrame(columns).drop_nans()


@cache
def shops():
    others = {f"note {number}": "none" for number in range(14)}
    sites = pl.DataFrame({"shop": SHOPS, **others, "town": ["Ely", "Hull"] * 20, "chain": ["A"] * 20 + ["B"] * 20})
    exempt = pl.DataFrame({"entity": [CHEAT], "start": [EXEMPT[0]], "end": [EXEMPT[1]]})
    return oddfleet.scan(shop_readings(), id="shop", sites=sites, exempt=exempt).run


@cache
def wide_table():
    """Row 9 is odd in its last column, and row 20 in its product."""
    words = "Payment for the consulting services rendered under framework agreement number {}"
    frame = gaussian(300, 50).hstack(orders(300)).with_columns(description=pl.format(words, pl.int_range(300)))
    frame = changed(changed(frame, 9, km=5000), 20, product="yacht")
    return oddfleet.scan_table(frame, id="order,description")


@cache
def many_channels():
    """Each channel has a spike of its own, but the last two share one."""
    channels = {f"pump {at}": (22_143 + 10 * spiked(100 + 150 * min(at, 6), seed=at)).round() for at in range(8)}
    return oddfleet.scan_series(hourly(calm=noise(), **channels))


def evaluation():
    shares = {"length": 30, "flagged": 0.5, "top": 1.0}
    tables = {
        "limits": pl.DataFrame({"scheme": "revenue cut", "size": [0.05, 0.2], **shares}),
        "schemes": pl.DataFrame({"scheme": [scheme.name for scheme in SCHEMES], **shares}),
    }
    return EvaluationResult(tables, None, (), (), "days", "shops.csv", {each.name: each.about for each in SCHEMES})


@dataclass(frozen=True)
class Shown:
    html: str
    place: str
    """What follows the # of the address."""
    selector: str
    """Of the texts that must be seen whole."""


PAGES = {
    "list": lambda: Shown(render_fleet(shops()), "column:town=", "#ranking td:is(.reason, .shortfall), .tile b"),
    "case": lambda: Shown(render_fleet(shops()), f"case={CHEAT}", "#case-view :is(.lead, .tile b, .pair td, .exempt)"),
    "fleet": lambda: Shown(render_fleet(shops()), "fleet", ".shared-moves td"),
    "table": lambda: Shown(wide_table().to_html(), "", "#cases td.reason"),
    "series": lambda: Shown(many_channels().to_html(), "event=1", "#events td.reason"),
    "evaluation": lambda: Shown(evaluation().to_html(), "", ".schemes td:first-child small"),
}


def address_of(shown, folder):
    (path := folder / "page.html").write_text(shown.html, "utf-8")
    return f"{path.as_uri()}#{shown.place}"


def missing_from(printed, texts):
    """Lines break at spaces and hyphens, so neither counts."""
    squeezed = "".join(printed.replace("-", "").split())
    return [text for text in texts if "".join(text.replace("-", "").split()) not in squeezed]
