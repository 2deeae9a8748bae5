"""What the published LSTM recipe sees beside the history: its hand, the level, and which abstract plays are legal."""

import numpy as np

from cardkit.jit import Record, helper
from guandan_env import features
from guandan_env.actions import action_id
from guandan_env.cards import BIG_JOKER_FACE, EVERY_FACE, SMALL_JOKER_FACE

# A state is four words of 54 faces, for those held 0, 1, 2 and 3 times, and then the level as a number.
WORDS = features.WORDS._replace(state=5, move=1)


@helper
def _without_gap(faces: int) -> int:
    """With the big joker next to the small one."""
    big_joker = (faces >> BIG_JOKER_FACE) & 1
    return (faces & ~(1 << BIG_JOKER_FACE)) | (big_joker << (SMALL_JOKER_FACE + 1))


@helper
def describe_plainly(table: Record, moves: np.ndarray, state: np.ndarray, actions: np.ndarray) -> None:
    hand = table.hands[table.turn]
    state[0], state[1] = _without_gap(EVERY_FACE & ~hand.once), _without_gap(hand.once & ~hand.twice)
    state[2], state[3], state[4] = _without_gap(hand.twice), 0, table.level
    for index in range(len(moves)):
        actions[index, 0] = action_id(moves[index], table.level)
