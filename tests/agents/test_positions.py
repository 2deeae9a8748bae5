"""Positions as people write them."""

import json
import random
from contextlib import suppress

import numpy as np
import pytest

from cardkit.errors import InputError
from cardkit.game import NOBODY, PASS, PLAYING
from cardkit.tables import Tables
from cluster import load_agent
from cluster.agents.advice import set_up
from cluster.config.reading import validate
from cluster.config.settings import TrainingConfig
from cluster.games import load_game
from doudizhu_env.spelling import spell_cards
from guandan_env.table import RETURNING
from guandan_env.tribute import is_double

DOUDIZHU, GUANDAN = load_game("doudizhu"), load_game("guandan")
HAND = "hand: 3455667788TJQKA22\n"
GUANDAN_HAND = "S3 H3 C4 H5 S6 S7 S8 S9 DT CT HT SJ DJ CQ DQ SK HK CK DK SA HA C2 D2 S2 SB D7 C8"
ENDGAME = "role: landlord\nhand: KK5543\nleft: 2, 3\nunseen: 6 6 9 A 2\n"
RETURN = f"level: 5\nhand: {GUANDAN_HAND} HR\nprevious: me, next, partner, last\ntribute: last: HR\n"


def features(game, position):
    return [words.tolist() for words in set_up(game, position).observe()]


def written_down(game, table, rules):
    """All that the seat on turn knows, and no more."""
    start, me = game.notation.describe_start(table.start), int(table.turn)
    moves = [(int(move.seat), game.notation.spell(move)) for move in table.history[: table.length]]
    position = {
        "rules": rules,
        "hand": " ".join(game.notation.hand_of(table, me)),
        "plays": [
            f"seat {seat}: " + ":".join(move) for seat, move in moves if move.type not in ("Bid", "Tribute", "Return")
        ],
    }
    if game is DOUDIZHU:
        bids = {"bids": [move.rank for _, move in moves if move.type == "Bid"]} if start["rules"]["bidding"] else {}
        return position | bids | ({"extra": start["extra"]} if table.phase == PLAYING else {})
    position |= {"level": start["level"], "seat": me}
    if start["previous"][0] == NOBODY:
        return position
    gifts = [f"{seat}: {move.cards}" for seat, move in moves if move.type in ("Tribute", "Return")]
    if table.phase != PLAYING and is_double(table.start) and len(gifts) % 2:
        gifts.pop()  # the partner's card is still face down
    position |= {"previous": start["previous"], "levels": start["team_levels"][:: -1 if me % 2 else 1]}
    if gifts or table.phase != PLAYING:
        return position | {"tribute": gifts[::-1]}
    return position | {"resisted": [seat for seat, hand in enumerate(start["hands"]) if "HR" in hand]}


@pytest.mark.parametrize(
    ("game", "rules", "deals"),
    [
        (DOUDIZHU, "standard", 12),
        (DOUDIZHU, "cardplay", 4),
        (DOUDIZHU, "botzone", 4),
        (GUANDAN, "official", 60),
        (GUANDAN, "cardplay", 4),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_turn_written_down_gives_the_features_and_so_the_move_of_the_real_table(game, rules, deals):
    """Every turn of the first deals, and the openings of many more."""
    starts = game.draw(game.rules(rules), deals, np.random.default_rng(5))
    tables, agent = Tables.dealt(game, starts), load_agent(game.name, "pretrained")
    while len(choices := tables.advance(skip_forced=False)):
        states, moves = choices.observe()
        for place, row in enumerate(choices.rows):
            if game is DOUDIZHU or row < 2 or tables.state[row].length < 6:
                own = moves[choices.offsets[place] : choices.offsets[place + 1]]
                position = json.dumps(written_down(game, tables.state[row], rules))
                assert features(game, position) == [[states[place].tolist()], own.tolist()], position
        choices.play(agent.choose(choices))


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("plays: 9, pass, pass, Q", "role: peasant\nplays: 9,,,Q"),
        ("plays: 9, pass, pass, Q, pass", "plays: 9,,,Q,"),
        ("plays: 4, 9", "plays: 4, 9,"),
        ("plays: 4, 9", "plays: 4,\n\n  9。"),
        ("plays: 44, 99", "出牌：对4，对9"),
        ("plays: 4, 9", "出牌：\n地主：4\n下家：9"),
        ("plays: 4, 9", "出牌：地主出4，上家 9\n身份：上家。"),
        ("plays: 4, 9", "plays: Ann: Single:4, Bo: 9"),
        ("plays: 3334, pass", "出牌：333带4，过牌。"),
        ("plays: 4, pass", "plays: 4, ——"),
        ("bids: 0 3\nplays: 4, 9", "叫分：不叫，3分\n出牌：4，9"),
    ],
)
def test_a_history_reads_as_its_clean_spelling(clean, typed):
    assert features(DOUDIZHU, HAND + typed) == features(DOUDIZHU, HAND + clean)


def test_a_level_may_be_said_as_players_say_it():
    clean = features(GUANDAN, f"level: T\nhand: {GUANDAN_HAND}")
    assert all(features(GUANDAN, f"{level}\nhand: {GUANDAN_HAND}") == clean for level in ("级牌：打10。", "打10"))


def test_a_landlord_who_holds_the_extra_cards_leaves_the_others_their_own():
    position = "role: landlord\nhand: 34567899TJJQKA222R\nextra: 5JR\nplays: 33, JJ, pass"
    assert set_up(DOUDIZHU, position).field("left").tolist() == [[18, 15, 17]]


def test_the_card_to_return_can_be_asked_about():
    choices = set_up(GUANDAN, RETURN)
    assert choices.field("phase") == RETURNING
    assert {GUANDAN.notation.spell(move).rank for move in choices.moves} == {*"2346789T"}


def test_an_endgame_needs_no_history():
    table = set_up(DOUDIZHU, ENDGAME + "beat: 上家：Q").tables.state[0]
    assert table.left.tolist() == [6, 2, 3] and (table.top.seat, DOUDIZHU.notation.spell(table.top).cards) == (2, "Q")
    assert [len(spell_cards(cards)) for cards in table.played] == [14, 15, 14]
    gone = "".join(map(spell_cards, table.played))
    assert features(DOUDIZHU, ENDGAME.replace("unseen: 6 6 9 A 2", f"gone: {gone}")) == features(DOUDIZHU, ENDGAME)
    choices = set_up(GUANDAN, "level: 2\nhand: S3 SA\nleft: 1 0 2\nunseen: H9 C4 C4\nbeat: last: SK")
    assert choices.field("order")[0, 0] == 2 and sorted(choices.moves["kind"] == PASS) == [False, True]


@pytest.mark.parametrize(
    ("game", "position", "cause"),
    [
        (DOUDIZHU, "hand: KK5543", "for an endgame give left"),
        (DOUDIZHU, HAND + "plays: 4, 玖", r"play 2 \('玖'\) is unreadable"),
        (DOUDIZHU, HAND + "plays: 4, Single:K:", "play 2 .* is unreadable: Single:K has no cards"),
        (DOUDIZHU, HAND + "plays: R, pass, pass, R", "play 4 .* cannot have happened"),
        (DOUDIZHU, HAND + "plays: 地主：4，地主：9", "play 2 falls to seat 1, which is not 地主"),
        (DOUDIZHU, HAND + "plays: Ann: 4, Bo: 9, Ann: K, pass", "play 3 falls to seat 2"),
        (DOUDIZHU, HAND + "plays: 4, 9\nrules: cardplay\nbids: 3", "have no bidding"),
        (DOUDIZHU, HAND + "plays: B, pass\nextra: 345\nlevel: 2", "leave out level"),
        (DOUDIZHU, HAND + "plays: 4, B\nextra: 34B", "the landlord took B"),
        (DOUDIZHU, '{"hand": "3", "hand": "4"}', "a key twice"),
        (DOUDIZHU, ENDGAME + "beat: Q", "say whose play"),
        (DOUDIZHU, ENDGAME + "beat: last: KKK", "cannot be among the cards gone"),
        (DOUDIZHU, ENDGAME.replace("2, 3", "2, 4"), "6 cards by left, but 5"),
        (DOUDIZHU, ENDGAME.replace("landlord", "peasant"), "your role"),
        (GUANDAN, RETURN.replace("last: HR", "next: HR"), "lacks the card that seat 3 gives"),
        (GUANDAN, RETURN.replace("last: HR", "H5"), "wild card is never paid"),
        (GUANDAN, RETURN.replace("last: HR", "CA"), "seat 0 still holds CA"),
        (GUANDAN, RETURN + "levels: 2, 5", "the team that won the last one"),
        (GUANDAN, RETURN + "rules: cardplay", "have no match"),
    ],
    ids=range(19),
)
def test_a_position_at_fault_gets_its_cause(game, position, cause):
    with pytest.raises(InputError, match=cause):
        set_up(game, position)


def mangled(text, rng):
    pieces = [*',:：\n -。0123JQKABRDXWw对带{}[]"#', "seat", "pass", "HR", "S", "me", "9" * 30, "\x00", "\ud800", "²"]
    for _ in range(rng.randint(1, 3)):
        first = rng.randrange(len(text) + 1)
        text = text[:first] + rng.choice(["", rng.choice(pieces)]) + text[first + rng.choice([0, 1, 1, 8]) :]
    return text


@pytest.mark.parametrize(
    ("game", "position"),
    [
        (DOUDIZHU, HAND + "bids: 0 3\nextra: 49K\nplays: 地主：对4, 99\nrole: peasant"),
        (DOUDIZHU, ENDGAME + "beat: last: Q\nbids: 1 2 0"),
        (DOUDIZHU, '{"hand": "3455667788TJQKA22", "plays": ["4", 9], "bids": [3], "left": null}'),
        (GUANDAN, RETURN + "levels: 5 A\nseat: 0"),
        (GUANDAN, f"level: 5\nhand: {GUANDAN_HAND}\nprevious: 1 3 0 2\nseat: 2\nresisted: 0\nplays: Pair:3:C3 D3"),
        (GUANDAN, "level: 2\nhand: S3 SA\nleft: 1 0 2\nunseen: H9 C4 C4\nbeat: last: SK"),
    ],
    ids=range(6),
)
def test_a_mangled_position_is_read_or_refused_and_never_crashes(game, position):
    rng, accepted = random.Random(0), 0
    features(game, position)
    for _ in range(1000):
        with suppress(InputError):
            assert features(game, mangled(position, rng))[1]
            accepted += 1
    assert 0 < accepted < 500


def test_mangled_settings_are_read_or_refused_and_never_crash():
    rng, refused = random.Random(0), 0
    for _ in range(2000):
        key = rng.choice(list(TrainingConfig.model_fields))
        usual = "official,match=true" if key == "rules" else str(TrainingConfig.model_fields[key].default)
        odd = [None, True, -1, 1e999, 10**30, [], {"a": 1}, mangled(usual, rng), mangled(usual, rng)]
        try:
            validate({"game": "guandan", key: rng.choice(odd)})
        except InputError:
            refused += 1
    assert refused > 1000
