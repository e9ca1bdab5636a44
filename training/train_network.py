"""Train the network on simulated fleets, and write its weights into the package.

python training/train_network.py             # about 20 minutes on one core
python training/train_network.py --compare   # each body on one budget of processor time
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from lessons import FAMILIES, lessons
from networks import BODIES, Network
from sklearn.metrics import average_precision_score
from torch.nn import functional

import oddfleet.fleet.network
from oddfleet.fleet.network.inputs import block_length

WEIGHTS = Path(oddfleet.fleet.network.__file__).with_name("weights.npz")
FLEETS_IN_A_BATCH = 10


def tensors(parts, steps):
    """For pairs of a lesson and some of its rows: the network's arguments, the families, and the periods."""
    by_step = torch.cat([torch.from_numpy(part.by_step[rows]).flatten(0, 1) for part, rows in parts]).float()
    by_series = torch.cat([torch.from_numpy(part.by_series[rows]).flatten(0, 1) for part, rows in parts])
    counts = np.concatenate([np.full(len(part.family[rows]), part.by_step.shape[1]) for part, rows in parts])
    owner = torch.from_numpy(np.repeat(np.arange(len(counts)), counts))
    family = torch.from_numpy(np.concatenate([part.family[rows] for part, rows in parts]))
    inside = torch.from_numpy(np.concatenate([part.inside[rows] for part, rows in parts])).float()
    return (by_step, by_series, owner, block_length(steps)), family, inside


def loss_of(network, arguments, family, inside):
    """The family and the marks are learnt from the tampered alone: they say what and when, if anything happened."""
    verdicts, marks = network(*arguments)
    tampered = family >= 0
    # An inspector's list is the top few percent, so an honest entity that scores high costs most.
    loss = functional.binary_cross_entropy_with_logits(verdicts[:, 0], tampered.float(), 2 - 1.4 * tampered)
    if not tampered.any():
        return loss
    loss = loss + 0.15 * functional.cross_entropy(verdicts[tampered, 1:], family[tampered])
    return loss + 0.5 * functional.binary_cross_entropy_with_logits(marks[tampered], inside[tampered])


def train(body, material, progress, seed=0):
    """`progress` takes the number of batches so far, and gives the share of the budget that is used."""
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), Network(body, len(FAMILIES))
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    lengths, batches = [steps for steps, some in material.items() for _ in some], 0
    while (done := progress(batches)) < 1:
        optimiser.param_groups[0]["lr"] = 4e-3 * min((batches + 1) / 100, 1.01 - done)
        steps = lengths[rng.integers(len(lengths))]
        drawn = (material[steps][at] for at in rng.integers(len(material[steps]), size=FLEETS_IN_A_BATCH))
        parts = [(part, rng.integers(len(part.family), size=-(-len(part.family) // 7))) for part in drawn]
        optimiser.zero_grad()
        loss_of(network, *tensors(parts, steps)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        batches += 1
    return network, batches


@torch.no_grad()
def measure(network, material):
    """On other fleets: the average precision if one in twenty were tampered with, and the marks' accuracy."""
    odds, tampered, right = [], [], []
    for steps, some in material.items():
        for part in some:
            arguments, family, inside = tensors([(part, slice(None))], steps)
            verdicts, marks = network(*arguments)
            odds.append(verdicts[:, 0])
            tampered.append(family >= 0)
            right.append(((marks > 0) == inside).float().mean(1)[family >= 0])
    odds, tampered = torch.cat(odds).numpy(), torch.cat(tampered).numpy()
    weight = np.where(tampered, 0.05 / tampered.mean(), 0.95 / (1 - tampered.mean()))
    return (
        f"AP {average_precision_score(tampered, odds, sample_weight=weight):.3f}, marks {torch.cat(right).mean():.3f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fleets", type=int, default=6000)
    parser.add_argument("--batches", type=int, default=36_000)
    parser.add_argument("--compare", type=float, nargs="?", const=60, metavar="SECONDS")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    material, unseen = lessons(options.fleets, 0), lessons(400, 1)
    if options.compare:
        for body in BODIES:
            start = time.process_time()
            network, batches = train(body, material, lambda _, t=start: (time.process_time() - t) / options.compare)
            size = sum(weights.numel() for weights in network.parameters())
            print(f"{body}: {size:,} weights, {batches:,} batches, {measure(network, unseen)}", flush=True)
        return
    network, _ = train("convolution", material, lambda batches: batches / options.batches)
    print(measure(network, unseen))
    np.savez(WEIGHTS, **{name: weights.numpy() for name, weights in network.state_dict().items()})


if __name__ == "__main__":
    main()
