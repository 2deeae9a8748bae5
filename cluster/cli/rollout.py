"""Commands that put an agent in a live game."""

import gc
import logging
from ipaddress import ip_address
from threading import Event, Thread
from typing import Annotated

from typer import Argument, Option

from cardkit.errors import InputError
from cluster.cli.options import AGENT_HELP, GameName
from cluster.games import GAMES, load_game

SHORTEST_TOKEN = 16
log = logging.getLogger(__name__)


def serve(
    agents: Annotated[
        list[str] | None, Option("--agent", help=f"May be repeated; a game's first is its default. {AGENT_HELP}")
    ] = None,
    host: Annotated[str, Option(help="Any address but loopback needs a token")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8002,
    token: Annotated[str | None, Option(envvar="SHANGYOU_TOKEN", help="Requests must bear this")] = None,
) -> None:
    """Answer positions over HTTP, for a game server."""
    from cluster.runtime.threads import use_threads
    from cluster.serving.listening import open_listener, run

    if token and not (len(token) >= SHORTEST_TOKEN and token.isascii() and token.split() == [token]):
        raise InputError(f"a token is {SHORTEST_TOKEN} or more ASCII characters, with no spaces")
    if not token and not _is_loopback(host):
        raise InputError(f"others could reach {host!r}, so give a token: set SHANGYOU_TOKEN")
    use_threads(1)
    from cluster.serving.moves.api import MoveServer, make_app
    from cluster.serving.moves.roster import Roster
    from cluster.serving.rehearsal import rehearse

    roster, ended = Roster(agents or []), Event()
    for game in GAMES:
        log.info("Warming up %s", game)
        rehearse(load_game(game), [roster.agents[game][name].agent for name in roster.named[game]])
    app = make_app(MoveServer(roster, token, host))
    gc.freeze()  # or each full collection would walk all of torch and numba, in the middle of a request
    Thread(target=roster.follow, args=(ended,), daemon=True).start()
    try:
        run(app, open_listener(host, port), "The move server", most_connections=2048)
    finally:
        ended.set()


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def promote(
    name: GameName,
    agent: Annotated[
        str, Argument(metavar="AGENT", help="pretrained, a run directory, a checkpoint or models:/GAME/N")
    ],
) -> None:
    """Make an agent the registry's champion. To roll back, name the earlier version."""
    load_game(name)
    from cluster.training.tracking import promotion

    version, before = promotion.promote_agent(name, agent)
    print(f"Version {version} is the champion of {name}")
    if before not in (None, version):
        print(f"To go back: shangyou promote {name} models:/{name}/{before}")
