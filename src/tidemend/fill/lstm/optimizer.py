"""The training loop that every LSTM shares. It is bounded by steps, never by time, so that results repeat."""

import os
import tempfile
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from tidemend.catalog.settings import Network
from tidemend.records.arrays import Array
from tidemend.repeatable import load_weights, weights_of

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "gelu": nn.GELU, "linear": nn.Identity}
_MOST_GRADIENT_NORM = 1.0  # an LSTM's gradients explode now and then
_CACHE_FOLDER = "TORCHINDUCTOR_CACHE_DIR"


def lstm(inputs: int, settings: Network, *, bidirectional: bool = False) -> nn.LSTM:
    """The layers that the settings ask for, on batch × step × input."""
    between = settings.dropout if settings.layers > 1 else 0.0
    return nn.LSTM(
        inputs, settings.units, settings.layers, batch_first=True, dropout=between, bidirectional=bidirectional
    )


def _adam(model: nn.Module, settings: Network) -> torch.optim.Adam:
    """The first one imports torch's compiler, which is never used. It is kept from making a folder for its cache."""
    is_ours = _CACHE_FOLDER not in os.environ
    os.environ.setdefault(_CACHE_FOLDER, tempfile.gettempdir())
    try:
        with warnings.catch_warnings():
            return torch.optim.Adam(model.parameters(), settings.learning_rate, weight_decay=settings.l2)
    finally:
        if is_ours:
            del os.environ[_CACHE_FOLDER]


class Fitted(NamedTuple):
    curve: Array  # a row for each epoch: the training and the validation loss
    gain: float  # the share of the initial validation loss that is gone


def fit(
    model: nn.Module,
    settings: Network,
    batch_loss: Callable[[], torch.Tensor],
    validation_loss: Callable[[], torch.Tensor],
    *,
    steps_per_epoch: int,
) -> Fitted:
    """Adam on the loss plus L2, with early stopping. Leaves the best weights, the initial ones included, in `model`."""

    def validate() -> float:
        model.eval()
        with torch.no_grad():
            return float(validation_loss())

    optimizer = _adam(model, settings)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, settings.learning_rate_decay)
    steps_per_epoch = min(steps_per_epoch, settings.max_steps)
    best_loss, best_epoch, best_weights = validate(), -1, weights_of(model)
    initial_loss = best_loss
    curve: list[tuple[float, float]] = []
    for epoch in range(min(settings.max_epochs, settings.max_steps // steps_per_epoch)):
        model.train()
        total = 0.0
        for _ in range(steps_per_epoch):
            model.zero_grad()
            loss = batch_loss()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), _MOST_GRADIENT_NORM)
            optimizer.step()
            total += loss.item()
        schedule.step()
        validated = validate()
        curve.append((total / steps_per_epoch, validated))
        if validated < best_loss:
            best_loss, best_epoch, best_weights = validated, epoch, weights_of(model)
        elif epoch - best_epoch >= settings.patience:
            break
    load_weights(model, best_weights)
    return Fitted(np.array(curve), 1 - best_loss / initial_loss if initial_loss else 0.0)
