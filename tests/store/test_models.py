"""A model's files may have right checksums and still make no sense."""

import numpy as np
import pytest
from daily_fleets import daily_folder

import oddfleet
from oddfleet import InputError
from oddfleet.store.folder import State, changing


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
        (point_beyond_the_features, "damaged"),
        (lambda stored, arrays: arrays.popitem(), "damaged"),
        (lambda stored, arrays: stored["model"].update(seed="0"), "damaged"),
        (lambda stored, arrays: stored["model"].update(unknown=1), "damaged"),
        (lambda stored, arrays: stored["features"].pop(), "other features"),
    ],
)
def test_a_model_is_checked_on_load(tmp_path, edit, message):
    with pytest.raises(InputError, match=message):
        oddfleet.load(rewritten(daily_folder(tmp_path), edit))


def test_a_folder_holds_only_json_plain_arrays_and_parquet(tmp_path):
    state = State.of(daily_folder(tmp_path))
    assert {name.rpartition(".")[2] for name in state.files} == {"json", "npz", "parquet"}
    assert not any(array.dtype.hasobject for array in state.document("model")[1].values())
