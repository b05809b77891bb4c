"""The paper's two networks in darts: TiDE with the other probes as past covariates, and an LSTM on all probes."""

import logging
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from darts.models import BlockRNNModel, TiDEModel
from darts.models.forecasting.block_rnn_model import CustomBlockRNNModule
from darts.utils.data import TorchTrainingDataset
from darts.utils.data.torch_datasets.utils import PLModuleInput, PLModuleOutput, TorchTrainingSample
from darts.utils.likelihood_models import LaplaceLikelihood
from pytorch_lightning.callbacks import Callback
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch import nn

from tidemend.catalog.settings import Forecast
from tidemend.errors import TidemendError
from tidemend.records.arrays import Array
from tidemend.records.statistics import Z95
from tidemend.repeatable import seeded
from tidemend.waves.masking import degrade
from tidemend.waves.windows import Windows

_LAPLACE_95 = -np.log(0.05)  # scales from the median to the 97.5th percentile
_VALIDATION_FORECASTS = 384


class _WholeHistoryLstm(CustomBlockRNNModule):
    """darts' own block reads lead k from the state a whole horizon before it, and so never uses the latest waves
    for the first leads. Here each lead mixes the states of the whole history."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.lstm = nn.LSTM(self.input_size, self.hidden_dim, batch_first=True)
        self.over_time = nn.Linear(self.input_chunk_length, self.output_chunk_length)
        self.head = nn.Sequential(
            nn.Dropout(self.dropout), nn.Linear(self.hidden_dim, self.target_size * self.nr_params)
        )

    def forward(self, x_in: PLModuleInput) -> PLModuleOutput:
        states = self.over_time(self.lstm(x_in.concatenate_past_features())[0].transpose(1, 2)).transpose(1, 2)
        return PLModuleOutput(prediction=self.head(states).unflatten(2, (self.target_size, self.nr_params)))


@dataclass(frozen=True)
class WaveNetwork:
    name: str
    settings: Forecast
    probes: int
    targets: Array
    scale: float  # the sea's standard deviation
    weights: dict[str, Array]
    curve: Array  # validation loss by epoch

    @property
    def variables(self) -> Array:
        """The probes that the network forecasts."""
        return self.targets if self.name == "TiDE" else np.arange(self.probes)

    def inputs(self, history: Array) -> dict[str, Any]:
        """A lost sample is a zero, and unless the paper's zero-filling is asked for, a mask says which those are."""
        values = np.nan_to_num(history / self.scale)
        covariates = [np.delete(values, self.variables, axis=-1)]
        if self.settings.missing_inputs == "masked":
            covariates.append(np.isnan(history))
        joined = np.concatenate(covariates, axis=-1, dtype=np.float32)
        return {
            "past_target": values[..., self.variables].astype(np.float32),
            "past_covariates": joined if joined.shape[-1] else None,
        }

    @cached_property
    def _module(self) -> nn.Module:
        # darts builds its torch module only when it is fitted, so it is fitted for a step on still water.
        still = np.zeros((self.settings.history_steps + self.settings.horizon_steps, self.probes))
        with torch.random.fork_rng(devices=[]):
            model = _darts_model(self.name, self.settings, {"max_steps": 1, "accelerator": "cpu"})
            _fit(model, _Samples(self, still, np.array([self.settings.history_steps]), None), None)
        model.model.load_state_dict({name: torch.tensor(values) for name, values in self.weights.items()})
        return model.model.eval()

    def forecast(self, histories: Array) -> tuple[Array, Array]:
        """Forecast × lead × target: the median, and the half-width of the Laplace 95% interval over 1.96."""
        batch = {
            key: None if values is None else torch.from_numpy(values) for key, values in self.inputs(histories).items()
        }
        module = self._module
        with torch.no_grad():
            output = module(PLModuleInput(**batch)).prediction
        median, raw_scale = (output if self.name == "TiDE" else output[:, :, self.targets]).unbind(-1)
        return median.numpy() * self.scale, nn.functional.softplus(raw_scale).numpy() * self.scale * _LAPLACE_95 / Z95


class _Samples(TorchTrainingDataset):
    """With a seed, histories are degraded: afresh each time, or with `fixed` always in the same way."""

    def __init__(
        self, network: WaveNetwork, elevation: Array, origins: Array, seed: int | None, *, fixed: bool = False
    ) -> None:
        super().__init__()
        self._network = network
        self._elevation = elevation
        self._origins = origins
        self._seed = seed
        self._fixed = fixed
        self._rng = np.random.default_rng(seed)

    def __len__(self) -> int:
        return len(self._origins)

    def __getitem__(self, index: int) -> TorchTrainingSample:
        network, origin = self._network, self._origins[index]
        history = self._elevation[origin - network.settings.history_steps : origin]
        if self._seed is not None:
            history = degrade(
                history,
                network.settings.step_s,
                np.random.default_rng([self._seed, index]) if self._fixed else self._rng,
            )
        future = self._elevation[origin : origin + network.settings.horizon_steps, network.variables] / network.scale
        return TorchTrainingSample(**network.inputs(history), future_target=future.astype(np.float32))


class _StopEarlyAtBest(Callback):
    def __init__(self, patience: int) -> None:
        self.patience = patience
        self.curve: list[float] = []
        self.weights: dict[str, Array] = {}

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        self.curve.append(float(np.nan_to_num(float(trainer.callback_metrics["val_loss"]), nan=np.inf)))
        best = int(np.argmin(self.curve))
        if best == len(self.curve) - 1:
            self.weights = {name: values.cpu().numpy().copy() for name, values in module.state_dict().items()}
        trainer.should_stop |= len(self.curve) - 1 - best >= self.patience


def _darts_model(name: str, settings: Forecast, trainer: dict[str, Any]) -> Any:
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0, "devices": 1}
    alone = {"plugins": [LightningEnvironment()]}  # or Lightning takes a SLURM job's tasks for its own processes
    common = {
        "input_chunk_length": settings.history_steps,
        "output_chunk_length": settings.horizon_steps,
        "dropout": settings.dropout,
        "likelihood": LaplaceLikelihood(),
        "batch_size": settings.batch_size,
        "n_epochs": settings.max_epochs,
        "optimizer_kwargs": {"lr": settings.learning_rate},
        "random_state": settings.seed,
        "use_static_covariates": False,
        "pl_trainer_kwargs": quiet | alone | trainer,
    }
    if name == "TiDE":
        return TiDEModel(hidden_size=settings.hidden_size, **common)
    return BlockRNNModel(model=_WholeHistoryLstm, hidden_dim=settings.hidden_size, **common)


def _fit(model: Any, training: _Samples, validation: _Samples | None) -> None:
    for library in ("pytorch_lightning", "lightning_fabric", "darts"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Lightning's advice on loaders and loggers
        model.fit_from_dataset(training, validation, verbose=False)


def train_network(name: str, windows: Windows) -> WaveNetwork:
    """Train TiDE or the LSTM on the run's training part, and keep the weights that did best on validation data."""
    settings, origins = windows.settings, windows.origins("training")
    scale = float(np.nanstd(windows.elevation[: origins[-1]]))
    untrained = WaveNetwork(name, settings, len(windows.sea.probes), windows.targets, scale, {}, np.zeros(0))
    seed = settings.seed if settings.missing_inputs == "masked" else None
    best = _StopEarlyAtBest(settings.patience)
    epoch = min(int(np.ceil(len(origins) / settings.batch_size)), settings.max_steps or len(origins))
    trainer = {
        "callbacks": [best],
        "max_steps": settings.max_steps or -1,
        "limit_train_batches": epoch,
        "gradient_clip_val": 1.0,
    }
    with seeded(settings.seed):
        model = _darts_model(name, settings, trainer | {"accelerator": "cuda" if torch.cuda.is_available() else "cpu"})
        validation = _Samples(
            untrained, windows.elevation, windows.origins("validation", _VALIDATION_FORECASTS), seed, fixed=True
        )
        _fit(model, _Samples(untrained, windows.elevation, origins, seed), validation)
    if not np.isfinite(min(best.curve)):
        raise TidemendError(f"the training of {name} diverged: lower `learning_rate`")
    return WaveNetwork(name, settings, untrained.probes, untrained.targets, scale, best.weights, np.array(best.curve))
