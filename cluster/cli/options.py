"""Arguments that several commands share."""

from typing import Annotated

from typer import Argument, Option

GameName = Annotated[str, Argument(metavar="GAME", help="guandan or doudizhu")]
Rules = Annotated[str | None, Option(metavar="PRESET", help="PRESET, or PRESET,SWITCH=VALUE [default: the whole game]")]
Json = Annotated[bool, Option("--json", help="Print JSON and nothing else")]
Seed = Annotated[int, Option(min=0, help="Seeds the deals")]
ASSESSOR_HELP = "pretrained, montecarlo, a run directory, a checkpoint or a models:/ URI"
AGENT_HELP = f"random, greedy, planner, rlcard, douzero:DIR, {ASSESSOR_HELP}"
