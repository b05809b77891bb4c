"""Run torch so that results repeat, and keep its weights as plain arrays."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from tidemend.records.arrays import Array


@contextmanager
def seeded(seed: int) -> Iterator[np.random.Generator]:
    """Make torch repeatable within the block, and leave its settings as they were.

    It gets one thread, since the order of sums depends on their number. The result is numpy's generator for the seed.
    """
    threads, was_flushing = torch.get_num_threads(), _is_flushing_denormals()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # weights that decay to nearly nothing slow a CPU many times over
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield np.random.default_rng(seed)
    finally:
        torch.set_flush_denormal(was_flushing)
        torch.set_num_threads(threads)


def _is_flushing_denormals() -> bool:
    return sys.float_info.min / 2 == 0


def weights_of(model: nn.Module) -> dict[str, Array]:
    """A copy of the model's state."""
    return {name: value.numpy().copy() for name, value in model.state_dict().items()}


def load_weights(model: nn.Module, weights: dict[str, Array]) -> None:
    """Give the model a state from `weights_of`, ready to predict."""
    model.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    model.eval()
