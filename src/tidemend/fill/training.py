"""The training loop that every LSTM shares. It is bounded by steps, never by time, so that results repeat."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from tidemend.repeatable import load_weights, weights_of
from tidemend.series import Array
from tidemend.settings import Network

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "gelu": nn.GELU, "linear": nn.Identity}


def lstm(inputs: int, settings: Network, *, bidirectional: bool = False) -> nn.LSTM:
    between = settings.dropout if settings.layers > 1 else 0.0
    return nn.LSTM(
        inputs, settings.units, settings.layers, batch_first=True, dropout=between, bidirectional=bidirectional
    )


def fit(
    model: nn.Module,
    settings: Network,
    batch_loss: Callable[[], torch.Tensor],
    validation_loss: Callable[[], torch.Tensor],
    *,
    steps_per_epoch: int,
) -> Array:
    """Adam on the loss plus L2, with early stopping. Leaves the best weights, the initial ones included, in `model`.

    Returns a row for each epoch: the training and the validation loss.
    """

    def validate() -> float:
        model.eval()
        with torch.no_grad():
            return float(validation_loss())

    optimizer = torch.optim.Adam(model.parameters(), settings.learning_rate, weight_decay=settings.l2)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, settings.learning_rate_decay)
    steps_per_epoch = min(steps_per_epoch, settings.max_steps)
    best_loss, best_epoch, best_weights = validate(), -1, weights_of(model)
    curve = []
    for epoch in range(min(settings.max_epochs, settings.max_steps // steps_per_epoch)):
        model.train()
        total = 0.0
        for _ in range(steps_per_epoch):
            optimizer.zero_grad()
            loss = batch_loss()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            total += loss.item()
        schedule.step()
        curve.append((total / steps_per_epoch, validate()))
        if curve[-1][1] < best_loss:
            best_loss, best_epoch, best_weights = curve[-1][1], epoch, weights_of(model)
        elif epoch - best_epoch >= settings.patience:
            break
    load_weights(model, best_weights)
    return np.array(curve)
