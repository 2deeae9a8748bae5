"""DouZero's players as agents at our tables. They cannot bid, so the greedy bot bids for them."""

import pickle
import random
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from cardkit.bits import count
from cardkit.errors import InputError
from cardkit.jit import Record
from cardkit.tables import Choices
from cluster.agents.base import Agent, RuleAgent, SplitAgent
from cluster.config.user_files import user_path
from doudizhu_env.features import unseen_cards
from doudizhu_env.plays import BID
from doudizhu_env.table import SEATS, after

POSITIONS = ("landlord", "landlord_down", "landlord_up")  # in the order of play
NUMBERS = (*range(3, 15), 17, 20, 30)  # DouZero's cards, by rank
Act = Callable[[Any], list[int]]


def load_opponent(game: str, name: str, seed: int) -> Agent:
    if game != "doudizhu":
        raise InputError(f"{name} plays doudizhu, not {game}")
    if not (find_spec("douzero") and find_spec("rlcard")):
        raise InputError(f"{name} needs the packages douzero and rlcard: pip install '.[peers]' in Shangyou's folder")
    if name == "rlcard":
        from douzero.evaluation.rlcard_agent import RLCardAgent

        random.seed(seed)  # it draws from the global generator
        players = {position: RLCardAgent(position).act for position in POSITIONS}
    else:
        folder = user_path(name.removeprefix("douzero:"))
        players = {position: _deep_player(position, folder / f"{position}.ckpt") for position in POSITIONS}
    return SplitAgent(RuleAgent("greedy"), _Visitor(players))


def _deep_player(position: str, path: Path) -> Act:
    """DouZero's own loader unpickles anything, and takes a wrong file for a random network."""
    import torch
    from douzero.dmc.models import model_dict
    from douzero.env.env import get_obs

    model = model_dict[position]().eval()
    try:
        model.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (RuntimeError, TypeError, EOFError, KeyError, pickle.UnpicklingError):
        raise InputError(f"{path} does not hold the weights of DouZero's {position} network") from None

    @torch.inference_mode()
    def act(infoset: Any) -> list[int]:
        seen = get_obs(infoset)
        values = model(*(torch.from_numpy(seen[key]).float() for key in ("z_batch", "x_batch")), return_value=True)
        return infoset.legal_actions[int(values["values"].argmax())]

    return act


def _numbers(cards: int) -> list[int]:
    return [number for rank, number in enumerate(NUMBERS) for _ in range(count(cards, rank))]


def infoset_of(table: Record, moves: np.ndarray) -> SimpleNamespace:
    """What DouZero's players read, with nothing hidden in it. Every list is new, since one of them edits its own."""
    history = table.history[: table.length]
    sequence = history["cards"][history["kind"] < BID].tolist()
    seats = {position: after(int(table.landlord), steps) for steps, position in enumerate(POSITIONS)}
    last_player = max((index for index, cards in enumerate(sequence) if cards), default=0)
    return SimpleNamespace(
        player_position=POSITIONS[len(sequence) % SEATS],
        player_hand_cards=_numbers(int(table.hands[table.turn])),
        other_hand_cards=_numbers(int(unseen_cards(table))),
        legal_actions=[_numbers(cards) for cards in moves["cards"].tolist()],
        card_play_action_seq=[_numbers(cards) for cards in sequence],
        last_move=_numbers(int(table.top.cards)),
        last_two_moves=[_numbers(cards) for cards in [0, 0, *sequence][:-3:-1]],
        last_move_dict={name: _numbers([0, *sequence[steps::SEATS]][-1]) for steps, name in enumerate(POSITIONS)},
        last_pid=POSITIONS[last_player % SEATS],
        played_cards={position: _numbers(int(table.played[seat])) for position, seat in seats.items()},
        num_cards_left_dict={position: int(table.left[seat]) for position, seat in seats.items()},
        bomb_num=int(table.bombs),
    )


class _Visitor:
    def __init__(self, players: dict[str, Act]) -> None:
        self._players = players

    def choose(self, choices: Choices) -> np.ndarray:
        picks = choices.offsets[:-1].copy()
        for index, row in enumerate(choices.rows):
            infoset = infoset_of(choices.tables.state[row], choices.moves[picks[index] : choices.offsets[index + 1]])
            picks[index] += infoset.legal_actions.index(self._players[infoset.player_position](infoset))
        return picks
