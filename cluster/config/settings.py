"""Every setting of a run. `None` means that the value is chosen from the hardware, or that there is none."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationInfo, field_validator, model_validator

from cluster.config.opponents import PAST, STYLED, read_opponents
from cluster.config.plugins import PLUGIN, is_plugin
from cluster.games import load_game

Objective = Literal["score", "win"]
SCORE, WIN = 0, 1  # the two outputs of every value
OUTPUT_OF = {"score": SCORE, "win": WIN}
GROWABLE = ("width", "layers", "move_width")
METHOD = ("update", "critic")
OPTION_TABLES = {"model_options": "network", "algorithm_options": "update"}  # and the setting that names the plug-in


class ModelConfig(BaseModel):
    """The settings that determine a model's tensors. Checkpoints store them, so the field names cannot change."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    network: str = Field(
        "planning",
        pattern=f"^(planning|flat|{PLUGIN})$",
        description="planning rates the hand that each move leaves; flat has a logit for each play; python:MODULE:NAME",
    )
    width: int = Field(
        192, ge=16, le=4096, description="Width of the trunk, which runs once for a choice; 768 on a GPU"
    )
    layers: int = Field(1, ge=0, le=32, description="Residual layers in the trunk; 4 on a GPU")
    move_width: int = Field(
        64, ge=16, le=2048, description="Width of the head that runs for each candidate; 384 on a GPU"
    )
    history: Literal["none", "lstm", "attention"] = Field(
        "none", description="Encoder of the moves so far: none, lstm or attention"
    )
    history_width: int = Field(128, ge=16, le=1024, description="Width of the history encoder")
    history_layers: int = Field(1, ge=1, le=8, description="Layers of the history encoder")
    critic: bool = Field(True, description="Learn through an all-seeing critic; false is plain Deep Monte Carlo")
    update: str = Field(
        "dmc",
        pattern=f"^(dmc|ppo|policy_gradient|{PLUGIN})$",
        description="dmc regresses each move's worth; ppo and policy_gradient learn a policy; python:MODULE:NAME",
    )
    teammate: bool = Field(False, description="Encode the partner's last four turns")
    style: bool = Field(False, description="Show the network whether each other seat is aggressive or conservative")
    model_options: dict[str, JsonValue] = Field({}, description="The settings that a plug-in model declares")

    def find_incompatible_fields(self, other: "ModelConfig") -> list[str]:
        """Return the settings that prevent weights of this configuration from initializing a model of `other`."""
        shrunk = [key for key in GROWABLE if getattr(other, key) < getattr(self, key)]
        return shrunk + [key for key, own in self if key not in GROWABLE + METHOD and own != getattr(other, key)]


class TrainingConfig(ModelConfig):
    game: str = Field(description="guandan or doudizhu")
    rules: str | None = Field(None, description="PRESET or PRESET,SWITCH=VALUE; by default the whole game")
    seed: int = Field(0, ge=0, lt=2**63, description="Seeds the weights, the deals and the exploration")
    minutes: float | None = Field(None, gt=0, description="The run's total budget of training time")
    deals: int | None = Field(None, gt=0, description="The run's total budget of deals")
    start_from: str | None = Field(None, description="An agent whose weights a new run starts from")

    reward: Objective = Field("score", description="What self-play maximises: the deal's score, or only its win")
    trace: float = Field(0.8, ge=0, le=1, description="The λ of the returns through the critic")
    segment: int = Field(24, ge=1, le=256, description="Consecutive choices at a table that are learned from together")
    epsilon: float = Field(0.01, ge=0, le=1, description="Share of card plays that are random")
    opening_epsilon: float = Field(0.1, ge=0, le=1, description="Share of bids and gifts that are random")
    baseline: bool = Field(True, description="A policy gradient with no critic takes the state's value off the return")
    entropy: float = Field(0.01, ge=0, le=1, description="A policy gradient's reward for keeping its options open")
    bomb_bonus: float = Field(0, ge=0, le=10, description="Extra reward for bombing a rival who is close to going out")
    kept_share: float = Field(0.25, gt=0, le=1, description="PPO learns from this share of the moves, by advantage")
    uniform_pull: float = Field(0.05, ge=0, le=10, description="PPO's pull towards uniform play, at first")
    algorithm_options: dict[str, JsonValue] = Field({}, description="The settings that a plug-in algorithm declares")
    opponents: str | None = Field(
        None, description="Other agents at shares of the tables, as in `0.2 past, 0.1 partner pretrained:skill=2`"
    )
    optimiser: Literal["muon", "adam"] = Field("muon", description="Of the weight matrices: muon or adam")
    learning_rate: float = Field(
        5e-3, gt=0, le=1, description="It falls over a budget's second half; 0.0015 on a GPU, and 0.003 with --from"
    )
    warm_up: int = Field(
        0, ge=0, lt=2**63, description="Choices over which that rate is reached; with --from, those of the agent's past"
    )
    batch: int | None = Field(
        None, ge=64, le=2**20, description="Choices in an update, over all learners; grows with them"
    )
    average_over: int = Field(150, ge=1, description="Checkpoints average the weights of about this many updates")

    learners: int | None = Field(
        None, ge=1, le=1024, description="Data-parallel learners; by default one for each GPU, and one without any"
    )
    actors: int | None = Field(
        None, ge=1, le=4096, description="CPU rollout actors; by default one for each core of the nodes without a GPU"
    )
    tables: int | None = Field(
        None, ge=1, le=2**18, description="Tables of each rollout; 512 to 2,048 on a CPU, and 98,304 on a GPU"
    )
    groups: int | None = Field(None, ge=1, le=8, description="Parts of those tables that take turns; 3 on a GPU")
    threads: int | None = Field(None, ge=1, le=256, description="Cores that each learner uses, for its own tables too")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where the learners run: auto, cpu or cuda")
    gpu_share: float = Field(
        0.3,
        ge=0,
        le=0.5,
        description="The evaluator's share of the first GPU; with 0, self-play and evaluation stay on CPUs",
    )
    precision: Literal["auto", "bfloat16", "float32"] = Field(
        "auto", description="Precision of matrix multiplications; auto selects bfloat16 with native support"
    )
    compile: bool | None = Field(
        None, description="Use torch.compile and CUDA graphs on a GPU; by default unless a plug-in is trained"
    )

    buffer: int | None = Field(
        None, ge=2, le=4096, description="Capacity of the replay buffer, in batches; 32 for a GPU learner, 2 for a CPU"
    )
    reuse: int = Field(1, ge=1, le=16, description="Times that each choice is learned from")
    max_lag: int | None = Field(
        None,
        ge=1,
        description="Drop choices made this many learned deals ago; by default 8 times those under way",
    )

    fitness_every: int = Field(10_000, ge=1, description="Deals to the first fitness checkpoint, and the least gap")
    fitness_growth: float = Field(0.15, ge=0, le=10, description="The gap is at least this share of the deals so far")
    fitness_games: int = Field(1000, ge=12, le=10**6, description="Games against each opponent in a fitness test")
    yardstick: str = Field("pretrained", description="The fixed agent that each fitness checkpoint is scored against")
    save_seconds: float = Field(30, ge=1, le=3600, description="Time between the checkpoints that a run resumes from")
    keep: int = Field(10, ge=1, description="Fitness checkpoints kept on disk, besides the best")
    record_share: float = Field(0, ge=0, le=1, description="Share of self-play deals written to records/ as Parquet")
    mlflow: bool = Field(True, description="Mirror the run to MLflow as it trains; a serial run never does")
    sweep: str | None = Field(
        None, max_length=200, description="The sweep that it is part of, and its MLflow experiment"
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_booleans_as_numbers(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation not in (bool, bool | None):
            raise ValueError("this setting is not a switch")
        return value

    @field_validator("opponents")
    @classmethod
    def _check_opponents(cls, text: str | None) -> str | None:
        read_opponents(text)
        return text

    @model_validator(mode="after")
    def _check_game(self) -> Self:
        game = load_game(self.game)
        game.rules(self.rules)
        if self.network == "flat" and not game.features.plain_view:
            raise ValueError(f"{game.name} has too many plays for the flat network")
        return self

    @property
    def preset(self) -> str:
        return self.rules or load_game(self.game).default_rules

    @property
    def shape(self) -> ModelConfig:
        return ModelConfig(**self.model_dump(include=set(ModelConfig.model_fields)))

    @property
    def other_agents(self) -> list[str]:
        """The yardstick and the opponents, as `load_agent` takes them."""
        named = [opponent.agent for opponent in read_opponents(self.opponents)]
        return list(dict.fromkeys([self.yardstick, *(name for name in named if name not in (PAST, STYLED))]))

    @property
    def plugins(self) -> list[str]:
        return [name for name in (self.network, self.update, *self.other_agents) if is_plugin(name)]

    @property
    def trains_plugin(self) -> bool:
        return is_plugin(self.network) or is_plugin(self.update)

    @property
    def needs_whole_deals(self) -> bool:
        """Whether a sequence is a whole deal: a segment needs a critic to bootstrap from, and has no full history."""
        return not self.critic or self.history != "none"

    @property
    def has_budget(self) -> bool:
        return bool(self.minutes or self.deals)

    def budget_spent(self, deals: int, seconds: float) -> float:
        """The share of the budget that is gone; 0 without one."""
        return max(deals / self.deals if self.deals else 0, seconds / 60 / self.minutes if self.minutes else 0)


# Changing one of these would make the weights, or the run's curves, mean something else.
FIXED_FOR_A_RUN = (*ModelConfig.model_fields, "game", "rules", "seed", "reward", "start_from")
