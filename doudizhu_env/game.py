import numpy as np

from cardkit import loops
from cardkit.game import Features, Foresight, Game, Notation
from cardkit.proofs import proving
from cardkit.selfplay import viewing
from cardkit.solver import probing
from doudizhu_env import (
    actions,
    bots,
    deal,
    features,
    plan,
    positions,
    proofs,
    referee,
    rules,
    scene,
    spelling,
    starts,
    worlds,
)
from doudizhu_env.moves import MOST_PLAYS
from doudizhu_env.plays import MOVE
from doudizhu_env.table import SEATS, TABLE

SCRATCH = np.dtype(bool)  # unused
view = viewing(deal.begin_deal, deal.list_options, deal.make_move, features.describe_hidden)

GAME = Game(
    name="doudizhu",
    seats=SEATS,
    presets=rules.PRESETS,
    switch_values=rules.SWITCH_VALUES,
    sides=("landlord", "peasants"),
    table=TABLE,
    move=MOVE,
    features=Features(
        view=view(features.WORDS, features.describe_choice),
        plain_view=None,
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
        suits_in=spelling.suits_in,
        public_facts=scene.public_facts,
        recreate=positions.recreate,
        describe_start=starts.describe_start,
        read_start=starts.read_start,
        read_log=starts.read_log,
    ),
    foresight=Foresight(
        bound=proving(proofs.LORE, MOVE, MOST_PLAYS, SCRATCH),
        probe=probing(deal.list_options, deal.make_move, proofs.score_range, proofs.identify),
        unplayed=worlds.unplayed,
        gather=worlds.gather,
        strengths=worlds.strengths,
    ),
    draw=rules.draw,
    draw_for_training=rules.draw_for_training,
    lineups=rules.lineups,
    match=None,
    begin=deal.begin,
    advance=loops.advancing(deal.list_options, deal.make_move, MOVE, MOST_PLAYS, SCRATCH),
    play=deal.play,
    most_candidates=MOST_PLAYS,
    scratch=SCRATCH,
    count_bombs=loops.describing(plan.count_bombs),
    bots={"greedy": loops.rating(bots.rate_greedily), "planner": loops.rating(bots.rate_by_plan)},
    rate_for_plan=loops.rating(plan.rate_for_plan),
    action_count=actions.action_count,
    action_ids=actions.action_ids,
)
