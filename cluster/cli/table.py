"""Commands that serve the table in a browser."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cardkit.errors import InputError
from cluster.agents.loading import built_in_agents, load_agents, load_assessor
from cluster.cli.options import AGENT_HELP, ASSESSOR_HELP, Rules
from cluster.games import GAMES, load_game
from cluster.storage.files import is_present, is_regular_file
from cluster.storage.location import DEFAULT_RUNS

if TYPE_CHECKING:
    from cluster.serving.table.room import Offer

Host = Annotated[str, Option(help="There is no login: anyone who can reach this address can use the table")]
Port = Annotated[int, Option(min=0, max=65535)]
RECORDS = DEFAULT_RUNS / "table"
log = logging.getLogger(__name__)


def play(
    name: Annotated[str | None, Argument(metavar="[GAME]", help="guandan or doudizhu [default: both]")] = None,
    agents: Annotated[list[str] | None, Option("--agent", help=f"Offered first; may be repeated. {AGENT_HELP}")] = None,
    adviser: Annotated[str, Option(help=f"Gives the hints: {ASSESSOR_HELP}")] = "pretrained",
    rules: Rules = None,
    records: Annotated[Path, Option(metavar="DIR", help="Where games and finished deals are saved")] = RECORDS,
    seed: Annotated[int | None, Option(min=0, help="Seeds the deals [default: unpredictable]")] = None,
    host: Host = "127.0.0.1",
    port: Port = 8000,
) -> None:
    """Sit down with the agents, in a browser."""
    from cluster.runtime.threads import use_threads

    use_threads(1)
    from cluster.serving.table.play_api import play_api
    from cluster.serving.table.replay_api import replay_api
    from cluster.serving.table.room import Room
    from cluster.serving.table.web import serve
    from cluster.storage.catalogue import Catalogue

    if is_regular_file(records):
        raise InputError(f"--records takes a folder, and {records} is a file")
    offers = _for_each_game([name] if name else GAMES, lambda game: _offer(game, agents or [], adviser, rules))
    log.info("Games and finished deals are saved in %s", records)
    catalogue, judges = Catalogue(records), {game: (adviser, offer.adviser) for game, offer in offers.items()}
    serve([play_api(Room(offers, catalogue, seed)), replay_api(catalogue, judges)], host, port)


def _for_each_game[Made](games: Iterable[str], make: Callable[[str], Made]) -> dict[str, Made]:
    """The agents or the rules that are named may be those of one game."""
    made, refusals = {}, []
    for game in games:
        try:
            made[game] = make(game)
        except InputError as error:
            refusals.append(str(error))
    if not made:
        raise InputError("; ".join(dict.fromkeys(refusals)))
    return made


def _offer(name: str, agents: list[str], adviser: str, rules: str | None) -> "Offer":
    from cluster.serving.rehearsal import rehearse
    from cluster.serving.table.room import Offer

    (game := load_game(name)).rules(rules)
    offered = load_agents(name, [*agents, *built_in_agents(name)])
    offer = Offer(offered, load_assessor(name, adviser), [rules] if rules else list(game.presets))
    log.info("Warming up %s", name)
    rehearse(game, [offer.adviser, *offered.values()])
    return offer


def replay(
    file: Annotated[Path, Argument(metavar="[FILE]", help="A Parquet record, a folder of them, or a run")] = RECORDS,
    agent: Annotated[str, Option(help=f"Judges the moves of its game: {ASSESSOR_HELP}")] = "pretrained",
    host: Host = "127.0.0.1",
    port: Port = 8001,
) -> None:
    """Go over recorded deals in a browser, with the hands face up."""
    from cluster.runtime.threads import use_threads
    from cluster.storage.records import read_deal, record_files

    if file == RECORDS and not is_present(file):
        raise InputError(f"there are no deals in {file} yet; finish one in `shangyou play`, or name a record")
    if not record_files(file):
        raise InputError(f"there are no recorded deals in {file}; a run keeps some only with --set record_share=0.01")
    if is_regular_file(file):
        read_deal(file, 0)
    use_threads(1)
    from cluster.serving.table.replay_api import replay_api
    from cluster.serving.table.web import serve
    from cluster.storage.catalogue import Catalogue

    named = _for_each_game(GAMES, lambda game: (agent, load_assessor(game, agent)))
    judges = {game: named.get(game) or ("pretrained", load_assessor(game, "pretrained")) for game in GAMES}
    serve([replay_api(Catalogue(file), judges)], host, port)
