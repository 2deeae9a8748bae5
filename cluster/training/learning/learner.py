"""One replica of the model under training, with its optimizer, weight average and counters."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor

from cluster.agents.algorithms import get_algorithm_class
from cluster.agents.model_factory import build_model
from cluster.agents.models.history import get_history_encoder
from cluster.agents.models.torch_utils import CPU, create_autocast_context, select_dtype
from cluster.agents.models.weights import Weights, export_weights, load_smaller_weights, load_weights
from cluster.config.settings import TrainingConfig
from cluster.errors import DivergedError
from cluster.games import load_game
from cluster.storage.checkpoint import Checkpoint, CheckpointMetadata, Counters
from cluster.training.compilation import should_compile
from cluster.training.learning.cuda_graph import CudaGraphFunction
from cluster.training.learning.gradient_buffer import GradientBuffer
from cluster.training.learning.input_centering import InputCentering
from cluster.training.learning.learner_group import LearnerGroup
from cluster.training.learning.loss import build_model_input, select_samples
from cluster.training.learning.minibatches import Minibatch
from cluster.training.learning.optimizer import Optimizer

FINAL_RATE_FRACTION = 0.02
MIN_WARM_UP_UPDATES = 50
# Replicas on different hardware round differently, and buffers such as batch statistics are not all-reduced.
BROADCAST_INTERVAL_UPDATES = 2048
SINGLE_LEARNER = LearnerGroup()


def compute_learning_rate(settings: TrainingConfig, budget_spent: float, counters: Counters) -> float:
    """Return the rate: a linear warm-up, then constant, then a linear decay over the second half of the budget."""
    sample_fraction = counters.choices / settings.warm_up if settings.warm_up else 1
    warm_up = min(1, (counters.updates + 1) / MIN_WARM_UP_UPDATES, sample_fraction)
    return settings.learning_rate * warm_up * min(1, max(FINAL_RATE_FRACTION, 2 * (1 - budget_spent)))


class Learner:
    """Resumes from `checkpoint` if that has a learner's state, and starts from its weights if it is only an agent.

    An update is any number of `accumulate_gradients`, and then `apply_gradients` on every rank of `group`.
    """

    def __init__(
        self,
        settings: TrainingConfig,
        checkpoint: Checkpoint | None = None,
        device: torch.device = CPU,
        group: LearnerGroup = SINGLE_LEARNER,
    ) -> None:
        self._settings, self._game, self._group = settings, load_game(settings.game), group
        self._device, self._dtype = device, select_dtype(settings.precision, device)
        self._algorithm = get_algorithm_class(settings.update)(settings)
        torch.manual_seed(settings.seed)
        self.model = build_model(self._game, settings.shape).to(device)
        if checkpoint:
            load_smaller_weights(self.model, self._select_initial_weights(checkpoint))
        self._average = deepcopy(self.model).requires_grad_(False)
        self.state_tensors = list(self.model.train().state_dict().values())

        parameters = {name: parameter for name, parameter in self.model.named_parameters() if parameter.requires_grad}
        self._optimizer = Optimizer(parameters, settings.optimiser == "muon", self._dtype)
        self._centering = InputCentering(self.model)
        self.gradients = GradientBuffer(list(parameters.values()), self._centering.input_widths)
        self._build_update_functions()

        self.counters = Counters()  # over all ranks, as of `synchronize_counters`
        self._unsynchronized = Counters()  # this rank's since then
        self._loss_sums: dict[str, Tensor] = {}
        self._loss_count = 0
        self._earlier_choices = checkpoint.about.earlier_choices if checkpoint else 0
        if checkpoint and checkpoint.group("learner"):
            load_weights(self.model, checkpoint.group("learner"))
            self._optimizer.load_state(checkpoint.tensors)
            self.counters = checkpoint.about.counters
        group.broadcast_tensors(self.state_tensors)
        torch.manual_seed(hash((settings.seed, group.rank, self.counters.updates)))  # for dropout

    def _build_update_functions(self) -> None:
        """The all-reduce stays between the two CUDA graphs, so that gloo on CPUs runs the same code."""
        settings, is_compiled = self._settings, should_compile(self._settings, self._device)
        has_static_shapes = not (
            settings.needs_whole_deals or settings.opponents or "candidates" in self._algorithm.columns
        )
        self._forward: Callable = self.model
        self._backward: Callable[..., None] = self._run_backward_pass
        self._step: Callable[[], None] = CudaGraphFunction(self._run_step) if is_compiled else self._run_step
        if is_compiled and has_static_shapes:
            self._forward, self._backward = torch.compile(self.model, dynamic=False), CudaGraphFunction(self._backward)

    def accumulate_gradients(self, minibatch: Minibatch) -> None:
        """Add the gradients of `minibatch`, whose targets come from the current critic."""
        self._algorithm.updates = self.counters.updates
        self._backward(**minibatch.columns)
        self._loss_count += 1
        self._unsynchronized = self._unsynchronized.plus(**dict(minibatch.new_counts))

    def apply_gradients(self, learning_rate: float) -> None:
        """Average the gradients over all ranks, and take one optimizer step."""
        self._group.sum_tensor(self.gradients.flat)
        self._optimizer.learning_rate.fill_(learning_rate)
        self._step()
        self.counters = self.counters.plus(updates=1)
        if self.counters.updates % BROADCAST_INTERVAL_UPDATES == 0:
            self._group.broadcast_tensors(self.state_tensors)
        self._update_average()

    def synchronize_counters(self, proposed_update_count: int) -> int:
        """Add every rank's new data to `counters`, and return the smallest `proposed_update_count` of any rank.

        Once the budget of deals is spent, the result is 0 and the deals beyond it are not counted.
        """
        new, self._unsynchronized = self._unsynchronized, Counters()
        by_rank = self._group.gather_integers([proposed_update_count, new.deals, new.decisions, new.choices])
        _, deals, decisions, choices = by_rank.sum(0)
        budget = self._settings.deals
        deals = min(deals, max(0, budget - self.counters.deals)) if budget else deals
        self.counters = self.counters.plus(deals=deals, decisions=decisions, choices=choices)
        return 0 if budget and self.counters.deals >= budget else int(by_rank[:, 0].min())

    @torch.no_grad()
    def drain_losses(self) -> dict[str, float]:
        """Return this rank's mean loss terms since the previous call.

        Raises DivergedError if they or the weights are not finite, after which the learner must be discarded.
        """
        if not self._loss_count:
            return {}
        means = torch.stack(list(self._loss_sums.values())) / self._loss_count
        if not torch.nn.utils.get_total_norm([means, *self.model.parameters()]).isfinite():
            raise DivergedError(f"the loss is not finite at update {self.counters.updates:,}")
        torch._foreach_zero_(list(self._loss_sums.values()))
        self._loss_count = 0
        return dict(zip(self._loss_sums, means.tolist(), strict=True))

    def create_checkpoint(self) -> Checkpoint:
        """Return the state to resume from. Its agent is the moving average, which is stronger than the last weights."""
        settings = self._settings
        for average, current in zip(self._average.buffers(), self.model.buffers(), strict=True):
            average.copy_(current)
        groups = {"agent": export_weights(self._average), "learner": export_weights(self.model)}
        metadata = CheckpointMetadata(
            game=settings.game,
            features=self._game.features.version,
            rules=settings.preset,
            reward=settings.reward,
            shape=settings.shape,
            counters=self.counters,
            earlier_choices=self._earlier_choices,
        )
        return Checkpoint.of(metadata, groups | self._optimizer.export_state())

    def _run_backward_pass(self, **sequences: Tensor) -> None:
        with create_autocast_context(self._dtype, self._device):
            outputs = self._forward(build_model_input(sequences, get_history_encoder(self.model), self._dtype))
        terms = self._algorithm.compute_loss(*select_samples(self._algorithm, outputs, sequences))
        self.gradients.accumulate_gradients(
            terms["total"], self._centering.drain_means(), len(sequences["sample_rows"])
        )
        for name, term in terms.items():
            if name not in self._loss_sums:
                self._loss_sums[name] = torch.zeros((), device=self._device)
            self._loss_sums[name] += term.detach()

    def _run_step(self) -> None:
        self.gradients.normalize_sums()
        with self._centering.center_parameters(self.gradients.means):
            self._optimizer.step()
        self.gradients.flat.zero_()

    @torch.no_grad()
    def _update_average(self) -> None:
        span: float = self._settings.average_over
        if not self._settings.start_from:  # early weights become obsolete quickly
            span = min(span, self.counters.updates / 8)
        torch._foreach_lerp_(list(self._average.parameters()), list(self.model.parameters()), min(1.0, 1 / span))

    def _select_initial_weights(self, checkpoint: Checkpoint) -> Weights:
        """Return the agent's weights, without the output layer if another algorithm gave it its meaning."""
        weights = checkpoint.group("agent")
        if checkpoint.about.shape.update == self._settings.update:
            return weights
        return {name: array for name, array in weights.items() if not name.startswith("advantage.output.")}
