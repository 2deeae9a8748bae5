"""The command `advise`."""

import json
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cardkit.errors import InputError
from cluster.agents.loading import load_agent, load_assessor
from cluster.cli.options import ASSESSOR_HELP, GameName, Json
from cluster.config.user_files import read_lines, read_text
from cluster.games import load_game

POSITIONS_AT_ONCE = 512


def advise(
    name: GameName,
    position: Annotated[
        Path | None,
        Argument(metavar="[POSITION]", help="A file with hand:, plays:, and level: or role:; - reads standard input"),
    ] = None,
    agent: Annotated[str, Option(help=ASSESSOR_HELP)] = "pretrained",
    top: Annotated[int | None, Option(min=1, help="Moves to show [default: 5, or all with --json]")] = None,
    batch: Annotated[Path | None, Option(metavar="FILE", help="JSON lines of positions, each answered by one")] = None,
    reasons: Annotated[bool, Option("--reasons", help="With --batch, give the reasons too")] = False,
    as_json: Json = False,
) -> None:
    """Rank the moves in a position, and say why."""
    if batch and not position:
        for line in _answer_batch(name, agent, batch, top, reasons):
            print(line)
        return
    if batch or not position:
        raise InputError("give either a file with one position, or --batch")
    from cluster.agents.position_text import LONGEST_POSITION

    game, text = load_game(name), read_text(position, LONGEST_POSITION)

    from cluster.agents.advice import Question, answer, set_up

    table = set_up(game, text).tables.state[0]
    ranked = answer(game, load_assessor(name, agent), Question(text, top or (None if as_json else 5)))
    if as_json:
        print(json.dumps({"game": name, "agent": agent, "moves": ranked}))
        return
    print(game.notation.render(table, range(game.seats) if "line" in ranked[0] else [table.turn]))
    for place, move in enumerate(ranked, 1):
        print(f"\n{place}. " + "\n   ".join(_explain(move)))
    if rest := [move for move in ranked[0].get("line", ()) if table.left[move["seat"]]]:
        print("\nAfter the first, with the best play on both sides:")
        print(*(f"seat {move['seat']}: {move['cards'] or 'pass'}" for move in rest), sep="\n")


def _answer_batch(name: str, agent: str, path: Path, top: int | None, reasons: bool) -> Iterator[str]:
    from cluster.runtime.threads import use_threads

    use_threads(1)
    from cluster.agents.advice import Question, answer_all, as_json
    from cluster.agents.position_text import LONGEST_POSITION

    game, player, lines = load_game(name), load_agent(name, agent), read_lines(path, LONGEST_POSITION)
    while questions := [Question(line, top, reasons) for _, line in islice(lines, POSITIONS_AT_ONCE)]:
        yield from (json.dumps(as_json(found)) for found in answer_all(game, player, questions))


def _explain(move: dict[str, Any]) -> list[str]:
    lines = [f"{move['type']} {move['cards'] or move['rank']}".strip()]
    if move["sure"] and move["chance_to_win"] == 1:
        lines[0] += ": a sure win, 100%, expected score {expected_score:+.2f}".format(**move)
    elif move["chance_to_win"] is not None:
        lines[0] += ": {chance_to_win:.0%} to win, expected score {expected_score:+.2f}".format(**move)
    plan = " | ".join(play["cards"] for play in move["plan"])
    lines.append(f"Leaves {len(move['plan'])} play(s): {plan}" if plan else "Goes out")
    if move["cards"] and plan:
        kinds = groupby(move["beaten_by"], lambda threat: threat["type"])
        threats = "; ".join(f"{kind} {' '.join(threat['rank'] for threat in alike)}" for kind, alike in kinds)
        lines.append(f"Can be beaten by: {threats}" if threats else "No rival can beat it")
    if workings := [f"{name.replace('_', ' ')} {value:.5g}" for name, value in move["workings"].items() if value]:
        lines.append(f"Reckoned with: {', '.join(workings)}")
    return lines
