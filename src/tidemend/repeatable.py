"""Run torch so that results repeat, and keep its weights as plain arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from tidemend.series import Array


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Make torch repeatable within the block: one thread, since the order of sums depends on their number."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # weights that decay to nearly nothing slow a CPU many times over
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            yield np.random.default_rng(seed)
    finally:
        torch.set_flush_denormal(False)


def weights_of(model: nn.Module) -> dict[str, Array]:
    return {name: value.numpy().copy() for name, value in model.state_dict().items()}


def load_weights(model: nn.Module, weights: dict[str, Array]) -> None:
    model.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    model.eval()
