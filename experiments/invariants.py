"""Random play under every preset, checking what must always hold. Guandan plays whole matches where it has them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import typer

from cardkit.game import NOBODY, OVER, Game
from cardkit.matches import Matches, has_matches
from cardkit.tables import Choices, Tables
from cluster.games import GAMES, load_game
from cluster.playing.duel import GAMES_AT_ONCE
from doudizhu_env import cards as doudizhu_cards
from doudizhu_env import plays as doudizhu
from guandan_env import cards as guandan_cards
from guandan_env import plays as guandan

MOST_DEALS_IN_A_MATCH = 500


class Totals(NamedTuple):
    deals: int
    decisions: int


def _bits(masks: np.ndarray) -> np.ndarray:
    return np.unpackbits(np.ascontiguousarray(masks)[..., None].view(np.uint8), axis=-1, bitorder="little")


def _check_guandan_moves(choices: Choices, moves: np.ndarray) -> None:
    hands, top = choices.tables.state["hands"][choices.rows, choices.field("turn")], choices.field("top")
    assert not any((moves["cards"][copy] & ~hands[copy]).any() for copy in ("once", "twice"))
    is_bomb = (moves["kind"] >= guandan.BOMB) & (moves["kind"] <= guandan.FOUR_JOKERS)
    beats = ((moves["kind"] == top["kind"]) | is_bomb) & (moves["power"] > top["power"])
    assert np.where(
        top["kind"] == guandan.PASS, moves["kind"] != guandan.PASS, beats | (moves["kind"] == guandan.PASS)
    ).all()


def _check_guandan_ends(tables: np.ndarray) -> None:
    held, played = (_bits(tables[place]["once"]) + _bits(tables[place]["twice"]) for place in ("hands", "played"))
    assert ((held + played).sum(axis=1) == np.bincount(guandan_cards.DECK, minlength=64)).all()
    assert (held.sum(axis=2) == tables["left"]).all() and ((held + played).sum(axis=2) == 27).all()
    order, start, rows = tables["order"], tables["start"], np.arange(len(tables))
    assert (np.sort(order) == np.arange(4)).all()
    levels = 4 - (order == (order[:, :1] + 2) % 4).argmax(axis=1)
    assert ((tables["left"] == 0).sum(axis=1) == np.where(levels == 3, 2, 3)).all()
    at_a = start["rules"]["match"] & (start["team_levels"][rows, order[:, 0] % 2] == guandan_cards.ACE)
    at_a &= (start["level"] == guandan_cards.ACE) | (start["rules"]["fixed_level"] > 0)
    assert (tables["scores"][rows, order[:, 0]] == np.where(at_a, 3 * (levels > 1), levels)).all()


def _nibbles(counts: np.ndarray) -> np.ndarray:
    return counts[..., None] >> 4 * np.arange(15) & 15


def _check_doudizhu_moves(choices: Choices, moves: np.ndarray) -> None:
    hands, top = choices.tables.state["hands"][choices.rows, choices.field("turn")], choices.field("top")
    assert (_nibbles(moves["cards"]) <= _nibbles(hands)).all()
    alike = (moves["kind"] == top["kind"]) & (moves["card_count"] == top["card_count"]) & (moves["rank"] > top["rank"])
    beats = alike | ((moves["kind"] >= doudizhu.BOMB) & (moves["kind"] > top["kind"]))
    assert np.where(
        top["kind"] == doudizhu.PASS, moves["kind"] != doudizhu.PASS, beats | (moves["kind"] == doudizhu.PASS)
    ).all()
    bidding = moves["kind"] == doudizhu.BID
    assert ((moves["rank"] == 0) | (moves["rank"] > choices.field("bid")))[bidding].all()


def _check_doudizhu_ends(tables: np.ndarray) -> None:
    void = tables["landlord"] == NOBODY
    assert not tables["scores"][void].any() and tables["start"]["rules"]["all_pass_is_void"][void].all()
    tables = tables[~void]
    held, played = _nibbles(tables["hands"]), _nibbles(tables["played"])
    assert ((held + played).sum(axis=1) == np.bincount(doudizhu_cards.DECK)).all()
    assert (held.sum(axis=2) == tables["left"]).all() and ((tables["left"] == 0).sum(axis=1) == 1).all()
    rows, landlord, moves = np.arange(len(tables)), tables["landlord"], tables["history"]
    is_made = np.arange(moves.shape[1]) < tables["length"][:, None]
    is_play, said_yes = is_made & (moves["card_count"] > 0), is_made & (moves["rank"] > 0)
    bombs, by_landlord = (is_play & (moves["kind"] >= doudizhu.BOMB)).sum(axis=1), moves["seat"] == landlord[:, None]
    won = tables["left"][rows, landlord] == 0
    spring = np.where(won, ~(is_play & ~by_landlord).any(axis=1), (is_play & by_landlord).sum(axis=1) == 1)
    rules, robs = tables["start"]["rules"], (said_yes & (moves["kind"] == doudizhu.ROB)).sum(axis=1)
    for peasant in ((landlord + 1) % 3, (landlord + 2) % 3):
        is_theirs = by_landlord | (moves["seat"] == peasant[:, None])
        doubles = (said_yes & is_theirs & (moves["kind"] == doudizhu.DOUBLE)).sum(axis=1)
        amount = tables["bid"] * 2.0 ** (robs + doubles + bombs + (spring & rules["spring"]))
        amount = np.where(rules["cap"], np.minimum(amount, rules["cap"]), amount)
        assert (tables["scores"][rows, peasant] == np.where(won, -amount, amount)).all()


CHECKS: dict[str, tuple[Callable[[Choices, np.ndarray], None], Callable[[np.ndarray], None]]] = {
    "guandan": (_check_guandan_moves, _check_guandan_ends),
    "doudizhu": (_check_doudizhu_moves, _check_doudizhu_ends),
}


def _play_checked(game: Game, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    (check_moves, check_ends), tables = CHECKS[game.name], Tables.dealt(game, starts)
    while len(choices := tables.advance(skip_forced=False)):
        assert choices.field("length").max() < game.table["history"].shape[0]
        picks = choices.any(rng)
        check_moves(choices, choices.moves.take(picks))
        choices.play(picks)
    assert (tables.state["phase"] == OVER).all() and not tables.state["scores"].sum(axis=1).any()
    check_ends(tables.state)
    return tables.state


def _check_levels(ended: np.ndarray, goes_on: np.ndarray, starts: np.ndarray) -> None:
    assert (ended["start"]["team_levels"][~goes_on].max(axis=1) == guandan_cards.ACE).all()
    rises = starts["team_levels"] - ended["start"]["team_levels"][goes_on]
    assert ((rises >= 0) & (rises <= ended["scores"][goes_on, :2].clip(0))).all()


def check_preset(game: Game, preset: str, games: int, seed: int) -> Totals:
    """Play so many matches, or deals where there are no matches."""
    rules, rng, deals, decisions = game.rules(preset), np.random.default_rng(seed), 0, 0
    for done in range(0, games, GAMES_AT_ONCE):
        matches = Matches(game, rules, min(GAMES_AT_ONCE, games - done), rng)
        for _ in range(MOST_DEALS_IN_A_MATCH):
            live, ended = matches.live, _play_checked(game, matches.starts, rng)
            deals, decisions = deals + len(ended), decisions + int(ended["length"].sum())
            matches.finish_deals(ended)
            if has_matches(game, rules):
                _check_levels(ended, np.isin(live, matches.live), matches.starts)
            if not len(matches.live):
                break
        else:
            raise AssertionError("a match does not end")
    return Totals(deals, decisions)


def main(games: int = 100_000, seed: int = 0) -> None:
    for game in map(load_game, GAMES):
        for preset in game.presets:
            totals = check_preset(game, preset, games, seed)
            print(f"{game.name} {preset}: {totals.deals:,} deals and {totals.decisions:,} decisions hold", flush=True)


if __name__ == "__main__":
    typer.run(main)
