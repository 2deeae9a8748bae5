from cardkit import loops
from cardkit.game import Features, Foresight, Game, Notation
from cardkit.proofs import proving
from cardkit.selfplay import viewing
from cardkit.solver import probing
from guandan_env import (
    actions,
    bots,
    deal,
    features,
    match,
    plain_view,
    plan,
    positions,
    proofs,
    referee,
    scene,
    spelling,
    starts,
    worlds,
)
from guandan_env.candidates import MOST_CANDIDATES
from guandan_env.plays import MOVE
from guandan_env.rules import PRESETS, SWITCH_VALUES
from guandan_env.shapes import SHAPE
from guandan_env.table import SEATS, TABLE

view = viewing(deal.begin_deal, deal.list_options, deal.make_move, features.describe_hidden)

GAME = Game(
    name="guandan",
    seats=SEATS,
    presets=PRESETS,
    switch_values=SWITCH_VALUES,
    sides=("seats_0_2", "seats_1_3"),
    table=TABLE,
    move=MOVE,
    features=Features(
        view=view(features.WORDS, features.describe_choice),
        plain_view=view(plain_view.WORDS, plain_view.describe_plainly),
        reveal=loops.describing(features.describe_hidden),
        describe_events=loops.describing(features.describe_event),
        layouts=features.ROWS,
        earlier_words=features.EARLIER_WORDS,
    ),
    notation=Notation(
        spell=spelling.spell,
        list_plays=referee.list_plays,
        referee=referee.judge,
        follow=referee.follow,
        render=spelling.render,
        hand_of=scene.hand_of,
        suits_in=lambda hand: [],
        public_facts=scene.public_facts,
        recreate=positions.recreate,
        describe_start=starts.describe_start,
        read_start=starts.read_start,
        read_log=starts.read_log,
    ),
    foresight=Foresight(
        bound=proving(proofs.LORE, MOVE, MOST_CANDIDATES, SHAPE),
        probe=probing(deal.list_options, deal.make_move, proofs.score_range, proofs.identify),
        unplayed=worlds.unplayed,
        gather=worlds.gather,
        strengths=worlds.strengths,
    ),
    draw=match.draw,
    draw_for_training=match.draw,
    lineups=lambda rules: [(0, 2)],
    match=match.MATCH,
    begin=deal.begin,
    advance=loops.advancing(deal.list_options, deal.make_move, MOVE, MOST_CANDIDATES, SHAPE),
    play=deal.play,
    most_candidates=MOST_CANDIDATES,
    scratch=SHAPE,
    count_bombs=loops.describing(plan.count_bombs),
    bots={"greedy": loops.rating(bots.rate_greedily), "planner": loops.rating(bots.rate_by_plan)},
    rate_for_plan=loops.rating(plan.rate_for_plan),
    action_count=actions.action_count,
    action_ids=actions.action_ids,
)
