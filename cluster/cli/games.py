"""Commands about the games and how well agents play them."""

import json
from contextlib import ExitStack
from datetime import datetime
from math import comb
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cardkit.errors import InputError
from cluster import load_agent
from cluster.cli.options import AGENT_HELP, GameName, Json, Rules, Seed
from cluster.cli.progress import progress
from cluster.errors import RunError
from cluster.games import load_game
from cluster.storage.location import DEFAULT_RUNS

LONGEST_LADDER = 32
BEHAVIOUR = {
    "overtakes_partner": "Share of its partner's plays that a seat tops",
    "leads_inherited": "Leads that it inherits, a game",
    "bombs_played": "Bombs that it plays",
    "bombs_that_stopped": "Those that stop a rival close to going out",
    "bombs_unplayed": "Bombs that it is left with",
}


def evaluate(
    name: GameName,
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENT_HELP)],
    opponent: Annotated[str, Argument(metavar="OPPONENT", help="Another of the same")],
    rules: Rules = None,
    deals: Annotated[
        int | None,
        Option(min=2, max=10**8, help="Different deals, each played from every side [default: 1000]"),
    ] = None,
    matches: Annotated[int | None, Option(min=2, max=10**6, help="Play whole Guandan matches instead")] = None,
    seed: Seed = 0,
    record: Annotated[Path | None, Option(metavar="FILE", help="Write every deal to this new Parquet file")] = None,
    require_better: Annotated[
        bool, Option("--require-better", help="Exit with status 1 unless the agent is ahead beyond the noise")
    ] = False,
    as_json: Json = False,
) -> None:
    """Measure one agent against another, on the same deals from every side."""
    from cardkit.jit import CORES
    from cluster.playing.behaviour import Behaviour
    from cluster.playing.duel import duel, games_per_deal, recorder
    from cluster.playing.matches import play_matches

    game = load_game(name)
    switches = game.rules(rules)
    if matches and deals:
        raise InputError("give --deals or --matches, not both")
    players = load_agent(name, agent, seed), load_agent(name, opponent, seed + 1)
    summary: dict[str, Any] = {
        "game": name,
        "rules": rules or game.default_rules,
        "agent": agent,
        "opponent": opponent,
    }
    behaviour, deals = Behaviour(), deals or 1000
    games = 2 * matches if matches else deals * games_per_deal(game, switches)
    with ExitStack() as stack, progress("games", games) as tally:
        watchers = [
            behaviour.watch,
            *([stack.enter_context(recorder(game, record, agent, opponent))] if record else []),
        ]
        if matches:
            result, played = play_matches(game, switches, *players, matches, seed, watchers, CORES, tally)
            summary |= result.summary(game.sides) | {"matches": matches, "deals": played}
        else:
            result = duel(game, switches, *players, deals, seed, watchers, CORES, tally)
            summary |= result.summary(game.sides)
    objective = "win" if matches else getattr(players[0], "objective", "score")
    is_better = result.margin(objective).clearly_above(0)
    summary |= {"behaviour": behaviour.summary(), "seed": seed, "is_better": is_better}
    print(json.dumps(summary) if as_json else _describe(summary))
    if require_better and not is_better:
        raise RunError(f"{agent} is not ahead by two standard errors in {'wins' if objective == 'win' else 'score'}")


def _describe(summary: dict[str, Any]) -> str:
    figures = "won {win_rate:.1%} ± {win_rate_se:.1%}, score {score:+.3f} ± {score_se:.3f}"
    played = "{matches:,} matches" if "matches" in summary else "{deals:,} deals"
    heading = ("{agent} against {opponent}, {game} ({rules}), " + played + " in {games:,} games").format(**summary)
    sides = (f"  {side}: {figures.format(**split)}" for side, split in summary["sides"].items())
    lines = [heading, figures.format(**summary), *sides, "", f"{'':46}{'agent':>15}{'opponent':>17}"]
    for key, label in BEHAVIOUR.items():
        cells = (f"{side[key]:.3f} ± {side[f'{key}_se']:.3f}" for side in summary["behaviour"].values())
        lines.append(f"{label:48}" + "    ".join(cells))
    return "\n".join(lines)


def ladder(
    name: GameName,
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=AGENT_HELP)],
    rules: Rules = None,
    deals: Annotated[int, Option(min=2, max=100_000, help="Different deals, the same for every pair")] = 1000,
    seed: Seed = 0,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="A new .png, .svg or .pdf [default: a dated file in runs/]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Play every pair of agents, and rate them."""
    from cardkit.jit import CORES
    from cluster.playing.duel import games_per_deal
    from cluster.playing.ladder import climb, ladder_plot
    from cluster.storage.files import is_present, replacing

    game, plot = load_game(name), plot or DEFAULT_RUNS / f"ladder-{name}-{datetime.now():%Y%m%d-%H%M%S}.png"
    if not 2 <= len(set(agents)) == len(agents) <= LONGEST_LADDER:
        raise InputError(f"a ladder takes 2 to {LONGEST_LADDER} different agents")
    if is_present(plot) or plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"the plot goes to a new .png, .svg or .pdf file, which {plot} is not")
    switches, players = game.rules(rules), [load_agent(name, agent, seed + place) for place, agent in enumerate(agents)]
    games = comb(len(agents), 2) * deals * games_per_deal(game, switches)
    with replacing(plot) as partial, partial.open("wb") as file, progress("games", games) as tally:
        found = climb(game, switches, agents, players, deals, seed, CORES, tally)
        ladder_plot(found["ratings"]).savefig(file, format=plot.suffix[1:].lower(), dpi=120)
    if as_json:
        print(
            json.dumps({"game": name, "rules": rules or game.default_rules, **found, "seed": seed, "plot": str(plot)})
        )
        return
    print(f"{'score':>7}  {'95% interval':18}{'Elo':>7}  {'95% interval':16}agent")
    row = "{score:+7.3f}  {score_interval[0]:+7.3f} to {score_interval[1]:+7.3f}"
    row += "{elo:+7.0f}  {elo_interval[0]:+5.0f} to {elo_interval[1]:+5.0f}  {agent}"
    print(*(row.format(**rating) for rating in found["ratings"]), f"Plot: {plot}", sep="\n")


def moves(
    name: GameName,
    hand: Annotated[str | None, Option(metavar="CARDS", help='Such as "S3 H3 DT SB", or 33TB in Doudizhu')] = None,
    level: Annotated[str | None, Option(help="Guandan's level [default: 2]")] = None,
    beat: Annotated[
        str | None, Option(metavar="CARDS", help="The play to beat; TYPE:RANK:CARDS declares a reading")
    ] = None,
    batch: Annotated[Path | None, Option(metavar="FILE", help="JSON lines with hand, beat and level")] = None,
    rules: Rules = None,
    as_json: Json = False,
) -> None:
    """List every legal play of a hand."""
    from cluster.cli.batch import answer_batch, as_json_line

    game = load_game(name)
    switches = game.rules(rules)
    if batch and (hand, level, beat) == (None, None, None):
        for line in answer_batch(game, switches, batch):
            print(line)
        return
    if batch or hand is None:
        raise InputError("give either --hand, with --level and --beat as needed, or --batch alone")
    plays = game.notation.list_plays(hand, beat, level, switches)
    lines = "\n".join(f"{play.type:<20} {play.rank}  {play.cards}" for play in plays)
    print(as_json_line(plays) if as_json else lines or "Nothing beats it; the only move is to pass.")
