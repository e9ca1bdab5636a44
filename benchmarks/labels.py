"""What labels of several kinds add to a scan: average precision on the entities that have none, over many draws."""

from timing import arguments  # isort: skip

import numpy as np
from labels_fleets import Known, kind_of, labelled_fleets, print_table


def usual(fleet, rng):
    return fleet.drawn(*((40, 40) if fleet.cases.sum() > 200 else (10, 30)), rng)


def one_in_ten_wrong(fleet, rng):
    labels = usual(fleet, rng)
    judged = rng.permutation(np.flatnonzero(labels == labels))
    wrong = judged[: len(judged) // 10]
    labels[wrong] = 1 - labels[wrong]
    return labels


def one_scheme(fleet, rng):
    """The worst case: the labels use up one kind of case, and all that is left to find is unlike them."""
    scheme = rng.choice(fleet.schemes[fleet.cases])
    return np.where(fleet.cases & (fleet.schemes == scheme), 1, np.nan) if scheme else None


def half(fleet, rng):
    return fleet.drawn(fleet.cases.sum() // 2, (~fleet.cases).sum() // 2, rng)


DRAWS = {
    "The usual": usual,
    "1 confirmed": lambda fleet, rng: fleet.drawn(1, 0, rng),
    "5 confirmed, none cleared": lambda fleet, rng: fleet.drawn(5, 0, rng),
    "Half of the fleet": half,
    "The usual, one in ten wrong": one_in_ten_wrong,
    "The usual, given to random entities": lambda fleet, rng: rng.permutation(usual(fleet, rng)),
    "Every case of one scheme, and no other": one_scheme,
}


def cell(fleets, draw, count, **method):
    """Without -> with. Each fleet gets `count` draws."""
    drawn = [(fleet, draw(fleet, np.random.default_rng(seed))) for fleet in fleets for seed in range(count)]
    figures = [fleet.precisions(labels, **method) for fleet, labels in drawn if labels is not None]
    return "{:.3f} → {:.3f}".format(*np.mean(figures, axis=0)) if figures else ""


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    kinds = {}
    for name, data in labelled_fleets(options).items():
        kinds.setdefault(kind_of(name), []).append(Known.of(*data))
    count = 1 if options.quick else 8
    rows = [[name, *(cell(fleets, draw, count) for fleets in kinds.values())] for name, draw in DRAWS.items()]
    published = (cell(fleets, usual, min(count, 2), method="published") for fleets in kinds.values())
    print_table(["Labels", *kinds], [*rows, ["The usual, `--method published`", *published]])
