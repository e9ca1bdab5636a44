"""The network in PyTorch, with three bodies to choose from. oddfleet.fleet.network.forward is its twin in NumPy."""

import torch
from torch import nn
from torch.nn import functional

from oddfleet.fleet.network.inputs import SERIES_INPUTS, STEP_INPUTS

WIDTH = 32
DILATIONS = (1, 2, 4, 8, 1)


class Convolution(nn.Module):
    """Residual, dilated convolutions, each also given the mean and the maximum over time."""

    def __init__(self):
        super().__init__()
        self.near = nn.ModuleList(nn.Linear(3 * WIDTH, WIDTH) for _ in DILATIONS)
        self.whole = nn.ModuleList(nn.Linear(2 * WIDTH, WIDTH, bias=False) for _ in DILATIONS)

    def forward(self, x):
        for apart, near, whole in zip(DILATIONS, self.near, self.whole, strict=True):
            padded = functional.pad(x, (0, 0, apart, apart))
            around = torch.cat([padded[:, : -2 * apart], x, padded[:, 2 * apart :]], 2)
            x = x + functional.leaky_relu(near(around) + whole(torch.cat([x.mean(1), x.amax(1)], 1))[:, None], 0.1)
        return x


class Recurrence(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(WIDTH, 26, num_layers=2, batch_first=True, bidirectional=True)
        self.out = nn.Linear(52, WIDTH)

    def forward(self, x):
        return x + self.out(self.gru(x)[0])


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, dropout=0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 3, enable_nested_tensor=False)

    def forward(self, x):
        angle = torch.arange(x.shape[1], 0, -1)[:, None] * 0.75 ** torch.arange(WIDTH // 2)
        return self.layers(x + 0.5 * torch.cat([angle.sin(), angle.cos()], 1))


BODIES = {"convolution": Convolution, "gru": Recurrence, "attention": Attention}


class Network(nn.Module):
    def __init__(self, body, families):
        super().__init__()
        self.step = nn.Linear(STEP_INPUTS, WIDTH)
        self.block = nn.Linear(2 * WIDTH, WIDTH)
        self.series = nn.Linear(SERIES_INPUTS, WIDTH, bias=False)
        self.body = BODIES[body]()
        self.focus = nn.Linear(WIDTH, 1)
        self.summary = nn.Linear(3 * WIDTH, WIDTH)
        self.credit = nn.Linear(WIDTH, 1)
        self.entity = nn.Linear(2 * WIDTH + 1, WIDTH)
        self.verdict = nn.Linear(WIDTH, 1 + families)
        self.mark = nn.Linear(WIDTH, WIDTH + 1)

    def forward(self, by_step, by_series, owner, block):
        """`owner` is each series' entity. Gives the log-odds of tampering and of each family, and of each step."""
        steps = self.step(by_step).relu_().unflatten(1, (-1, block))
        x = self.block(torch.cat([steps.mean(2), steps.amax(2)], 2)) + self.series(by_series)[:, None]
        x = self.body(x)
        focused = (self.focus(x).softmax(1) * x).sum(1)
        summary = functional.leaky_relu(self.summary(torch.cat([focused, x.mean(1), x[:, -1]], 1)), 0.1)
        member = functional.one_hot(owner).T.float()
        count = member.sum(1, keepdim=True)
        credit = (self.credit(summary).T + member.log()).softmax(1)
        pooled = torch.cat([credit @ summary, member @ summary / count, count.log()], 1)
        mark = self.mark(x)
        marks = (steps * mark[:, :, None, 1:]).sum(3) / 4 + mark[:, :, :1]
        return self.verdict(functional.leaky_relu(self.entity(pooled), 0.1)), credit @ marks.flatten(1)
