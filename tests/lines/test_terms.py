import numpy as np
import polars as pl
import pytest

from oddfleet import InputError
from oddfleet.lines.embedding import NAMED, embedder
from oddfleet.lines.kinds import Kinds
from oddfleet.lines.terms import presence, terms_of
from oddfleet.lines.windows import sharpened


def key(text):
    value = 2166136261
    for letter in text:
        value = (value ^ ord(letter)) * 16777619 % 2**32
    return value


@pytest.mark.parametrize(
    ("name", "whole", "stems"),
    [
        ("Crème  BRÛLÉE, 250g", "cremebrulee250g", ["crem", "brul"]),
        ("Водка «Столичная»", "водкастоличная", ["водк", "стол"]),
        ("青岛啤酒瓶", "青岛啤酒瓶", ["青岛", "啤酒", "瓶"]),
        ("a bb\ncc dd ee ff", "abbccddeeff", ["bb", "cc", "dd", "ee"]),
        ("4006381", "4006381", []),
    ],
)
def test_terms_are_the_plain_name_and_its_stems(name, whole, stems):
    terms = terms_of(pl.Series([None, name, "?"]))
    assert terms[1].tolist() == [key(whole), *map(key, stems), *[0] * (5 - len(stems))]
    assert not terms[[0, 2]].any()


@pytest.mark.parametrize("rows", [0, 1, 500])
def test_presence_equals_its_slow_twin(rows):
    rng = np.random.default_rng(rows)
    terms = rng.choice(np.append(rng.integers(1, 2**32, 200), [0] * 50), (rows, 3)).astype(np.uint32)
    bins = rng.integers(5, size=rows)
    keys, present = presence(terms, bins, 5)
    assert keys.tolist() == sorted(set(terms.ravel().tolist()) - {0})
    assert present.tolist() == [[term in terms[bins == at] for at in range(5)] for term in keys]


def test_a_period_is_sharpened_to_the_evidence_around_it():
    evidence = np.array([5, -9, -1, 2, 2, -1, 3, -1, -9, 5])
    assert sharpened(np.arange(10) * 2, evidence, 8, 11) == (6, 13)


def test_a_model_that_is_not_there_is_refused(tmp_path):
    pytest.importorskip("tokenizers")
    with pytest.raises(InputError, match="cannot be loaded"):
        embedder(str(tmp_path))


def real(model):
    pytest.importorskip("onnxruntime")
    try:
        pytest.importorskip("huggingface_hub").hf_hub_download(NAMED.get(model, model), "tokenizer.json")
    except OSError as error:
        pytest.skip(f"the model hub is out of reach: {error}")
    return embedder(model)


def test_the_forward_pass_equals_the_onnx_export_of_the_same_model():
    names = ["rye bread", "vodka", "galvanised wood screws, box"]
    ours, exported = (real(f"{owner}/all-MiniLM-L6-v2")(names) for owner in ("sentence-transformers", "Xenova"))
    assert (ours * exported).sum(axis=1).min() > 0.999


def test_unseen_names_in_other_languages_fall_in_with_their_kind():
    real("multilingual")
    drinks = ["vodka", "whisky", "rum", "red wine", "beer", "brandy", "liqueur", "cider"]
    tools = ["hammer", "screws", "nails", "drill", "wrench", "saw blade", "pliers", "bolts"]
    kinds = Kinds.fit("multilingual", pl.Series(drinks + tools), 0)
    drink, tool = kinds.of(pl.Series(["vodka", "hammer"]))
    as_drinks = kinds.of(pl.Series(["Водка 0,5л", "啤酒", "Rotwein", "cerveza", "vin blanc", "liquore"])) == drink
    as_tools = kinds.of(pl.Series(["Schraubenzieher", "martillo", "гвозди", "螺丝", "perceuse", "cacciavite"])) == tool
    assert drink != tool and as_drinks.sum() + as_tools.sum() >= 10
