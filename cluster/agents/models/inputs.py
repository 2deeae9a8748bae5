"""The features that a model configuration reads. A state has the game's words, then the styles', then the partner's."""

from typing import NamedTuple

import numpy as np

from cardkit.conduct import PARTNER_WORDS, describe_partner
from cardkit.game import Game, View
from cardkit.layouts import WORD
from cardkit.styles import STYLE_WORDS, describe_styles
from cardkit.tables import Choices, Tables
from cluster.config.settings import ModelConfig


class InputSizes(NamedTuple):
    """The number of columns of `ModelInput.state_bits`, `action_bits` and `hidden_bits`."""

    state: int
    action: int
    hidden: int


def get_view(game: Game, config: ModelConfig) -> View:
    """Return the observation encoder of `game` that `config.network` reads."""
    plain = game.features.plain_view
    return plain if plain and config.network == "flat" else game.features.view


def get_input_sizes(game: Game, config: ModelConfig) -> InputSizes:
    """Return the input widths, in bits, of a model of `config` for `game`."""
    words = get_view(game, config).words
    state_words = words.state + STYLE_WORDS * config.style + PARTNER_WORDS * config.teammate
    return InputSizes(WORD * state_words, WORD * words.move, WORD * words.hidden)


def encode_extra_words(tables: Tables, rows: np.ndarray, config: ModelConfig) -> list[np.ndarray]:
    """Return the enabled state words that follow the game's own, each as [len(rows), words]."""
    encoders = (describe_styles, config.style), (describe_partner, config.teammate)
    return [encode(tables.state, rows) for encode, is_enabled in encoders if is_enabled]


def encode_choices(choices: Choices, config: ModelConfig) -> tuple[np.ndarray, np.ndarray]:
    """Return the packed features of the states and of the legal actions in `choices`."""
    states, actions = choices.observe(get_view(choices.tables.game, config))
    extras = encode_extra_words(choices.tables, choices.rows, config)
    return np.hstack([states, *extras]) if extras else states, actions
