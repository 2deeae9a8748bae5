"""The requests of a page that goes over recorded deals."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import JSONResponse

from cardkit.errors import InputError
from cluster.agents.base import Assessor
from cluster.serving.table.review import review
from cluster.serving.table.scorebook import PERSON, seat_of_person
from cluster.serving.table.web import RefusalError
from cluster.storage.catalogue import Catalogue, Listed
from cluster.storage.records import read_deal

PAGE = 50
Order = Literal["newest", "oldest", "best", "worst"]


def _own_score(deal: Listed) -> float:
    """The person's, or else seat 0's."""
    return deal.scores[seat_of_person(deal.players) or 0]


def _fits(deal: Listed, game: str, result: str, player: str) -> bool:
    if game not in ("", deal.game) or (result and _own_score(deal) * (1 if result == "won" else -1) <= 0):
        return False
    return not player or any(player in name.removeprefix(PERSON).casefold() for name in deal.players)


def replay_api(catalogue: Catalogue, judges: Mapping[str, tuple[str, Assessor]]) -> APIRouter:
    """`judges` has a named agent for each game."""
    api = APIRouter()

    @api.get("/deals")
    async def deals(
        game: str = "",
        result: Literal["", "won", "lost"] = "",
        player: str = "",
        order: Order = "newest",
        page: Annotated[int, Query(ge=0)] = 0,
    ) -> Any:
        catalogue.refresh()
        is_complete = catalogue.is_complete
        found = [deal for deal in catalogue.deals() if _fits(deal, game, result, player.strip().casefold())]
        found.sort(key=lambda deal: (deal.time, deal.file), reverse=order != "oldest")
        if order in ("best", "worst"):
            found.sort(key=_own_score, reverse=order == "best")
        return {
            "games": len(found),
            "deals": len({(deal.file, deal.deal) for deal in found}),
            "pages": -(-len(found) // PAGE),
            "listed": [deal._asdict() for deal in found[page * PAGE :][:PAGE]],
            "unreadable": catalogue.unreadable(),
            "is_complete": is_complete,
        }

    @api.get("/deal")
    async def deal(file: str, row: Annotated[int, Query(ge=0)] = 0) -> JSONResponse:
        if not (path := catalogue.path_of(file)):
            raise RefusalError(404, "no_deal", "there is no such record")
        try:
            if (recorded := read_deal(path, row))["game"] not in judges:
                raise InputError(f"this server does not play {recorded['game']}")
            name, judge = judges[recorded["game"]]
            return JSONResponse(review(recorded, judge) | {"judge": name})
        except InputError as error:
            raise RefusalError(422, "bad_deal", str(error)) from None

    return api
