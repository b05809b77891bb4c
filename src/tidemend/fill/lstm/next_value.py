"""The paper's network."""

import torch
from torch import nn

from tidemend.catalog.settings import Network
from tidemend.fill.lstm import optimizer


class NextValue(nn.Module):
    """From window × lag to the value that follows each window, all scaled."""

    def __init__(self, width: int, settings: Network) -> None:
        """It reads `width` of a window's values in a step."""
        super().__init__()
        self.width = width
        # Dropping inputs makes the network draw on its whole look-back, and so hold the tide's phase for months.
        self.dropout = nn.Dropout(settings.dropout if self.width > 1 else 0)
        self.lstm = optimizer.lstm(self.width, settings)
        activation = optimizer.ACTIVATIONS[settings.activation]()
        self.head = nn.Sequential(activation, nn.Dropout(settings.dropout), nn.Linear(settings.units, 1))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.head(self.lstm(self.dropout(windows).unflatten(1, (-1, self.width)))[0][:, -1])[:, 0]
