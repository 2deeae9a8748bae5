"""What is proved overrules what a network guesses."""

from typing import NamedTuple

import numpy as np

from cardkit.tables import Choices
from cluster.agents.base import Assessment
from cluster.config.settings import Objective

TIE_BREAK = 1e-3


class Margins(NamedTuple):
    """By how many stakes another move has to promise more, for a proved one to be given up."""

    line: float
    going_out: float


MARGINS = {"doudizhu": Margins(0, 0.35), "guandan": Margins(0, 0)}


def with_proofs(
    choices: Choices, guess: Assessment, objective: Objective, margins: Margins | None = None
) -> Assessment:
    bounds, counts, is_proved = choices.bounds, choices.counts, choices.bounds["is_proved"]
    lowest_chance, highest_chance = ((np.sign(bounds[end]) + 1) / 2 for end in ("least", "most"))
    chance = guess.chance_to_win.clip(lowest_chance, highest_chance)
    score = guess.expected_score.clip(bounds["least"], bounds["most"])

    # A proved move may still lead to more than its line, by a partner's bomb or a later gamble.
    hope = np.where(is_proved, np.maximum(guess.expected_score, score), score)
    margins = margins or MARGINS[choices.tables.game.name]
    margin = np.where(choices.goes_out, margins.going_out, margins.line) * is_proved
    merit = hope / choices.field("stake").repeat(counts) + margin + TIE_BREAK * guess.preference
    is_overruled = is_proved
    if objective == "win":
        is_settled = lowest_chance == highest_chance
        by_chance = chance + TIE_BREAK * (guess.preference + is_proved)
        by_score = 6 * chance - 3 + merit / (1 + abs(merit))  # over any other if it wins, and under if it loses
        merit, is_overruled = np.where(is_settled, by_score, by_chance), is_proved | is_settled
    is_changed = np.logical_or.reduceat(is_overruled, choices.offsets[:-1]).repeat(counts)
    return Assessment(chance, score, np.where(is_changed, merit, guess.preference))
