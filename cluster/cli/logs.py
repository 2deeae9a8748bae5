"""Commands about a studio's own logs."""

import json
import sys
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cardkit.errors import InputError
from cluster.agents.loading import load_assessor
from cluster.cli.options import ASSESSOR_HELP, GameName, Json, Rules
from cluster.cli.progress import progress
from cluster.config.user_files import read_lines
from cluster.games import load_game
from cluster.storage.files import is_present

DEALS_AT_ONCE = 1024
PLAYERS_SHOWN = 30


def import_logs(
    name: GameName,
    file: Annotated[Path, Argument(metavar="FILE", help="JSON lines of deals; - reads standard input")],
    out: Annotated[Path, Option(metavar="RECORDS", help="A new Parquet file")],
    rules: Rules = None,
    as_json: Json = False,
) -> None:
    """Check logged deals by the rules, and write them as records. The status is 1 if some lines are rejected."""
    from cluster.playing.importing import LONGEST_LINE, import_deal
    from cluster.storage.records import recording

    game, lines, imported, rejected = load_game(name), read_lines(file, LONGEST_LINE), 0, []
    game.rules(rules)
    with recording(out) as write, progress("deals", None) as tally:
        while some := list(islice(lines, DEALS_AT_ONCE)):
            deals = []
            for number, line in some:
                try:
                    deals.append(import_deal(game, line, rules))
                except InputError as error:
                    print(f"{file}, line {number}: {error}", file=sys.stderr)
                    rejected.append(number)
            if deals:
                write(deals)
            imported += len(deals)
            tally(len(some))
        if not imported:
            raise InputError(f"{file} has no deal that could be imported; each line should be one deal, as JSON")
    summary = f"Wrote {imported:,} deal(s) to {out}, and rejected {len(rejected):,} line(s)"
    print(json.dumps({"deals": imported, "rejected": rejected, "out": str(out)}) if as_json else summary)
    raise Exit(1 if rejected else 0)


def review(
    records: Annotated[Path, Argument(metavar="RECORDS", help="A Parquet record of deals, or a folder of them")],
    out: Annotated[Path, Option(metavar="FILE", help="A new .parquet or .csv file, with a row for each move")],
    agent: Annotated[str, Option(help=f"Judges the moves: {ASSESSOR_HELP}")] = "pretrained",
    as_json: Json = False,
) -> None:
    """Say what each move cost against an agent's choice, and sum that up for each player."""
    by_player = out.with_name(f"{out.stem}-players{out.suffix}")
    if out.suffix.lower() not in (".parquet", ".csv") or is_present(out) or is_present(by_player):
        raise InputError(f"the review goes to two new .parquet or .csv files, which {out} and {by_player} are not")
    import pyarrow as pa

    from cluster.playing.review_tables import Reviewer, writing
    from cluster.storage.records import read_deals, record_files

    deals = (deal for path in record_files(records) for deal in read_deals(path))
    reviewer, judge = Reviewer(), cache(lambda game: load_assessor(game, agent))
    with writing(out) as write, progress("deals", None) as tally:
        for game, alike in groupby(deals, lambda deal: deal["game"]):
            while rows := list(islice(alike, DEALS_AT_ONCE)):
                write(reviewer.moves_of(load_game(game), judge(game), rows))
                tally(len(rows))
        if not reviewer.deals:
            raise InputError(f"there are no recorded deals in {records}")
    with writing(by_player) as write:
        write(pa.Table.from_pylist(players := reviewer.players()))
    if as_json:
        print(json.dumps({"agent": agent, "deals": reviewer.deals, "players": players}))
        return
    print(f"{'deals':>9}{'agrees':>8}{'mistakes':>10}{'cost a deal':>13}  player")
    for player in players[:PLAYERS_SHOWN]:
        print("{deals:9,}{agreement:8.0%}{mistakes:10,}{cost_per_deal:13.3f}  {player!r}".format(**player))
    print(f"The moves of {reviewer.deals:,} deal(s) are in {out}, and all {len(players):,} player(s) in {by_player}")
