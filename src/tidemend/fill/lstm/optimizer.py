"""The training loop that every LSTM shares. It is bounded by steps, never by time, so that results repeat."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from tidemend.catalog.settings import Network
from tidemend.records.arrays import Array
from tidemend.repeatable import load_weights, weights_of

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU, "gelu": nn.GELU, "linear": nn.Identity}
_MOST_GRADIENT_NORM = 1.0  # an LSTM's gradients explode now and then
_USUAL_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


def lstm(inputs: int, settings: Network, *, bidirectional: bool = False) -> nn.LSTM:
    """The layers that the settings ask for, on batch × step × input."""
    between = settings.dropout if settings.layers > 1 else 0.0
    return nn.LSTM(
        inputs, settings.units, settings.layers, batch_first=True, dropout=between, bidirectional=bidirectional
    )


class _Adam:
    """As `torch.optim.Adam`, which would first import torch's compiler. That takes as long as many a training."""

    def __init__(self, model: nn.Module, settings: Network) -> None:
        self.rate, self._l2 = settings.learning_rate, settings.l2
        self._weights: list[torch.Tensor] = list(model.parameters())
        self._means, self._squares = ([torch.zeros_like(each) for each in self._weights] for _ in range(2))
        self._counts = [torch.tensor(0.0) for _ in self._weights]

    @torch.no_grad()
    def step(self) -> None:
        gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in self._weights]
        adam(
            self._weights,
            gradients,
            self._means,
            self._squares,
            [],
            self._counts,
            lr=self.rate,
            weight_decay=self._l2,
            **_USUAL_ADAM,
        )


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

    optimizer = _Adam(model, settings)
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
        optimizer.rate *= settings.learning_rate_decay
        validated = validate()
        curve.append((total / steps_per_epoch, validated))
        if validated < best_loss:
            best_loss, best_epoch, best_weights = validated, epoch, weights_of(model)
        elif epoch - best_epoch >= settings.patience:
            break
    load_weights(model, best_weights)
    return Fitted(np.array(curve), 1 - best_loss / initial_loss if initial_loss else 0.0)
