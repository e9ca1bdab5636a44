"""A model's files may have right checksums and still make no sense."""

import numpy as np
import pytest
from daily_fleets import daily_folder

from oddfleet.store.folder import changing
from oddfleet.store.models import OutdatedError
from oddfleet.store.runs import load_run
from oddfleet.store.state import State


def rewritten(folder, edit):
    state = State.of(folder)
    stored, arrays = state.document("model")
    edit(stored, arrays)
    with changing(folder) as change:
        change.parts, change.files = dict(state.parts), dict(state.files)
        change.add_document("model", stored, arrays)
        change.commit()
    return folder


def shorten_the_course(stored, arrays):
    described = stored["model"]["course"]["fleet"]
    arrays[described["array"]] = array = arrays[described["array"]][:, :-1]
    described["shape"] = list(array.shape)


def point_beyond_the_features(stored, arrays):
    for array in arrays.values():
        if array.dtype == np.int32:
            array += 10_000


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (shorten_the_course, "do not fit"),
        (point_beyond_the_features, "another version"),
        (lambda stored, arrays: arrays.popitem(), "another version"),
        (lambda stored, arrays: stored["model"].update(seed="0"), "another version"),
        (lambda stored, arrays: stored["model"].update(unknown=1), "another version"),
        (lambda stored, arrays: stored["model"]["observer"]["columns"].pop(0), "another version"),
        (lambda stored, arrays: stored["model"].pop("recipe"), "other fields"),
        (lambda stored, arrays: stored.update(recipe=1), "recipe differs"),
    ],
)
def test_a_model_is_checked_on_load(tmp_path, edit, message):
    with pytest.raises(OutdatedError, match=message):
        load_run(rewritten(daily_folder(tmp_path), edit))


def test_a_folder_holds_only_json_plain_arrays_and_parquet(tmp_path):
    state = State.of(daily_folder(tmp_path))
    assert {name.rpartition(".")[2] for name in state.files} == {"json", "npz", "parquet"}
    assert not any(array.dtype.hasobject for array in state.document("model")[1].values())
