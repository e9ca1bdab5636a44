import numpy as np
import polars as pl

from oddfleet.table.roles import find_roles

NUMBERS = np.arange(200)
FRAME = pl.DataFrame(
    {
        "n": NUMBERS[::-1] + 5000,
        "customer_id": NUMBERS % 90 * 17,
        "remark": [f"call {n}" for n in NUMBERS],
        "store_id": NUMBERS % 4,
        "city": ["Lyon", "Bern"] * 100,
        "cents": NUMBERS**2,
        "number of items": NUMBERS % 9,
        "is_fraud": NUMBERS % 50 == 0,
    }
)


def test_ids_codes_and_labels_are_told_from_amounts():
    roles = find_roles(FRAME, None, None, None, None)
    assert roles.ids == ("n", "customer_id", "remark")
    assert roles.scored == ("store_id", "city", "cents", "number of items")
    assert roles.categorical == {"store_id"}
    assert "'is_fraud'" in roles.notes[-1]


def test_what_the_user_names_is_taken_as_named():
    roles = find_roles(FRAME, "City", "n, is_fraud, cents", "remark", "cents")
    assert (roles.ids, roles.scored) == (("city", "customer_id"), ("n", "cents", "is_fraud"))
    assert roles.categorical == {"cents"}
