"""Correct the Gaussian forecast for what linear theory misses.

High waves run faster than low ones and have sharper crests. Both depend on the waves nearby in time, so a small gated
convolution along the linear forecast can learn them. It also learns when the linear spread is too narrow or too wide.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import nn

from tidemend.records.arrays import Array
from tidemend.repeatable import load_weights, seeded, weights_of
from tidemend.waves.gaussian import GaussianWaves, Solved
from tidemend.waves.masking import degrade
from tidemend.waves.windows import Windows

_WIDTH, _BATCH, _STEPS = 32, 16, 1500
_DILATIONS = (2, 5, 12, 3)  # together they reach about a wave's period on each side
_LEAD_IN_STEPS = 24  # of the history, so that the first leads have waves on both sides
_MASKS, _FORECASTS_PER_MASK = 80, 60
_PEAK_LEARNING_RATE, _WEIGHT_DECAY, _LEAST_SCHEDULE_STEPS = 4e-3, 0.1, 10
_SPREAD_LOSS_WEIGHT = 0.2  # the forecast matters more than its spread
# In spreads, and in the logarithm of the spread. They matter only in a sea far from the training's.
_MOST_CORRECTION, _MOST_WIDENING = 6, 2


class _Convolution(nn.Module):
    def __init__(self, targets: int) -> None:
        super().__init__()
        self.first = nn.Conv1d(2 * targets + 1, _WIDTH, 5, padding=2)
        self.blocks = nn.ModuleList(
            nn.Conv1d(_WIDTH, 2 * _WIDTH, 3, padding=step, dilation=step) for step in _DILATIONS
        )
        self.last = nn.Conv1d(_WIDTH, 2 * targets, 1)
        for parameter in self.last.parameters():
            nn.init.zeros_(parameter)

    def forward(self, inputs: torch.Tensor, leads: int) -> tuple[torch.Tensor, ...]:
        """The correction in linear spreads, and the logarithm of the spread's factor."""
        hidden = self.first(inputs.transpose(1, 2))
        for block in self.blocks:
            signal, gate = block(hidden).chunk(2, dim=1)
            hidden = hidden + signal * torch.tanh(gate)
        return self.last(hidden)[:, :, -leads:].transpose(1, 2).chunk(2, dim=2)


def _inputs(linear: GaussianWaves, targets: Array, histories: Array, solved: Solved) -> tuple[Array, Array]:
    """The linear forecast, and the network's inputs: that forecast with its lead-in, its spread, and the lead."""
    modes = linear.modes(histories, solved)
    mean = np.tensordot(modes, linear.response, (1, 2))
    lead_in = np.tensordot(modes, linear.loadings[-_LEAD_IN_STEPS:, targets], (1, 2))
    level = np.concatenate([lead_in, mean], axis=1) / linear.variance**0.5
    spread = np.pad(solved.spread, ((lead_in.shape[1], 0), (0, 0)), mode="edge") / linear.variance**0.5
    shared = np.c_[spread, np.linspace(-1, 1, len(spread))]
    return mean, np.concatenate([level, np.broadcast_to(shared, (len(level), *shared.shape))], axis=2, dtype=np.float32)


@dataclass(frozen=True)
class CorrectedGaussian:
    linear: GaussianWaves
    targets: Array
    weights: dict[str, Array]  # empty if the correction did not help on validation data

    @cached_property
    def _network(self) -> _Convolution:
        with torch.random.fork_rng(devices=[]):
            network = _Convolution(len(self.targets))
        load_weights(network, self.weights)
        return network

    def forecast(self, histories: Array, solved: Solved) -> tuple[Array, Array]:
        """Forecast × lead × target: the mean and its standard deviation."""
        mean, inputs = _inputs(self.linear, self.targets, histories, solved)
        if not self.weights or not solved.seen.any():
            return mean, np.broadcast_to(solved.spread, mean.shape)
        with torch.no_grad():
            correction, widening = (part.numpy() for part in self._network(torch.from_numpy(inputs), mean.shape[1]))
        correction = np.clip(correction, -_MOST_CORRECTION, _MOST_CORRECTION)
        widening = np.clip(widening, -_MOST_WIDENING, _MOST_WIDENING)
        return mean + solved.spread * correction, solved.spread * np.exp(widening)


def degraded_batches(
    linear: GaussianWaves, windows: Windows, part: str, masks: int, size: int, rng: np.random.Generator
) -> list[tuple[Array, Solved]]:
    """Origins in batches that each share one pattern of lost samples, and so one solve."""
    origins, whole = windows.origins(part), np.zeros((windows.settings.history_steps, len(windows.sea.probes)))
    patterns = [np.isfinite(degrade(whole, windows.settings.step_s, rng)[linear.lags]) for _ in range(masks)]
    complete = linear.solve(np.ones_like(patterns[0]))
    return [(rng.choice(origins, size), complete if seen.all() else linear.solve(seen)) for seen in patterns]


def learn_correction(linear: GaussianWaves, windows: Windows, part: str) -> CorrectedGaussian:
    """Train the convolution on the `linear` model's errors in one part of the run, with samples lost at random."""
    with seeded(windows.settings.seed) as rng:
        tables = []
        for origins, solved in degraded_batches(linear, windows, part, _MASKS, _FORECASTS_PER_MASK, rng):
            mean, features = _inputs(linear, windows.targets, windows.histories(origins), solved)
            tables.append((features, ((windows.futures(origins) - mean) / solved.spread).astype(np.float32)))
        inputs, errors = (torch.from_numpy(np.concatenate(column)) for column in zip(*tables, strict=True))
        network, steps = _Convolution(len(windows.targets)), min(_STEPS, windows.settings.max_steps or _STEPS)
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, foreach=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, _PEAK_LEARNING_RATE, total_steps=max(steps, _LEAST_SCHEDULE_STEPS)
        )
        for _ in range(steps):
            batch = torch.randint(len(inputs), (_BATCH,))
            correction, widening = network(inputs[batch], errors.shape[1])
            left = errors[batch] - correction
            unlikelihood = widening + 0.5 * (left.detach() / widening.exp()) ** 2  # of a normal error
            loss = left.abs().mean() + _SPREAD_LOSS_WEIGHT * unlikelihood.mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
    return CorrectedGaussian(linear, windows.targets, weights_of(network))
