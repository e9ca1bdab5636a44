"""The scaled forward and backward passes of a hidden Markov model, over a block of sequences at once.

Arrays end in one axis of sequences, so the inner loops vectorise however few states there are. `emitted` is
states x steps x sequences: how likely each reading is in each state, times any positive factor per reading. It is 1
where a reading is missing or the sequence has ended.
"""

import numpy as np

from oddfleet.parallel import kernel


@kernel(reorder=True)
def forward(emitted: np.ndarray, start: np.ndarray, transitions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The states' probabilities given the readings so far, and each reading's likelihood given those before it."""
    states, steps, lanes = emitted.shape
    belief, likelihood = np.empty((states, steps, lanes)), np.zeros((steps, lanes))
    inverse = np.empty(lanes)
    for step in range(steps):
        for state in range(states):
            for lane in range(lanes):
                belief[state, step, lane] = 0.0 if step else start[state]
            for before in range(states if step else 0):
                chance = transitions[before, state]
                for lane in range(lanes):
                    belief[state, step, lane] += belief[before, step - 1, lane] * chance
            for lane in range(lanes):
                belief[state, step, lane] *= emitted[state, step, lane]
                likelihood[step, lane] += belief[state, step, lane]
        for lane in range(lanes):
            inverse[lane] = 1 / likelihood[step, lane]
        for state in range(states):
            for lane in range(lanes):
                belief[state, step, lane] *= inverse[lane]
    return belief, likelihood


@kernel(reorder=True)
def backward(
    emitted: np.ndarray, belief: np.ndarray, likelihood: np.ndarray, transitions: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Condition `belief` on the later readings too, in place.

    Returns each sequence's expected number of each transition, over that transition's probability.
    """
    states, steps, lanes = emitted.shape
    future, onward = np.ones((states, lanes)), np.empty((states, lanes))
    moves, inverse = np.zeros((states, states, lanes)), np.empty(lanes)
    counted = np.empty(lanes)
    for step in range(steps - 1, 0, -1):
        for lane in range(lanes):
            inverse[lane] = 1 / likelihood[step, lane]
        for state in range(states):
            for lane in range(lanes):
                onward[state, lane] = future[state, lane] * emitted[state, step, lane] * inverse[lane]
        for before in range(states):
            for lane in range(lanes):
                counted[lane] = belief[before, step - 1, lane] * (step < lengths[lane])
                future[before, lane] = 0.0
            for state in range(states):
                chance = transitions[before, state]
                for lane in range(lanes):
                    future[before, lane] += chance * onward[state, lane]
                    moves[before, state, lane] += counted[lane] * onward[state, lane]
            for lane in range(lanes):
                belief[before, step - 1, lane] *= future[before, lane]
    return moves
