"""The requests of a person's page. Handlers are async and never yield, so they run one at a time."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from cardkit.errors import InputError
from cardkit.game import Play
from cluster.games import load_game
from cluster.serving.table.room import Room
from cluster.serving.table.scenes import Scene
from cluster.serving.table.scorebook import PERSON
from cluster.serving.table.sitting import Sitting, Stored
from cluster.serving.table.web import RefusalError


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewTable(_Request):
    game: str = Field(max_length=40)
    name: str = Field("", max_length=24, pattern=r"^\P{Cc}*$")
    rules: str | None = None
    agents: list[str] | None = None  # in the order of play from the person


class Step(_Request):
    """The scene that a request was made in."""

    deal: int
    step: int


class Move(Step):
    type: str = Field("", max_length=40)
    rank: str = Field("", max_length=4)
    cards: list[str] = Field([], max_length=30)


def play_api(room: Room) -> APIRouter:
    api = APIRouter()

    def sitting_at(key: str, at: Step) -> Sitting:
        if (sitting := room.find(key)).step != (at.deal, at.step):
            raise RefusalError(409, "moved_on", "the table has moved on")
        return sitting

    def kept(key: str, scenes: Sequence[Scene]) -> dict[str, Any]:
        return room.find(key).view(scenes) | {"table": key, "is_at_risk": not room.keep(key)}

    @api.get("/lobby")
    async def lobby() -> Any:
        games = {
            name: {"seats": load_game(name).seats, "agents": list(offer.agents), "rules": offer.rules}
            for name, offer in room.offers.items()
        }
        return {"games": games, "tables": room.listing()}

    @api.post("/tables")
    async def sit_down(asked: NewTable) -> Any:
        if not (offer := room.offers.get(asked.game)):
            raise InputError(f"this table plays {' and '.join(room.offers)}")
        others, rules = load_game(asked.game).seats - 1, asked.rules or offer.rules[0]
        names = asked.agents or [next(iter(offer.agents))] * others
        if len(names) != others or not set(names) <= offer.agents.keys() or rules not in offer.rules:
            raise InputError(f"choose {others} agents from {', '.join(offer.agents)}, and rules that are on offer")
        key = room.open(Stored(game=asked.game, rules=rules, lineup=[PERSON + asked.name.strip(), *names]))
        return kept(key, room.find(key).deal())

    @api.get("/tables/{key}")
    async def look(key: str) -> Any:
        return room.find(key).view() | {"table": key}

    @api.delete("/tables/{key}", status_code=204)
    async def leave(key: str) -> None:
        room.close(key)

    @api.post("/tables/{key}/moves")
    async def move(key: str, asked: Move) -> Any:
        return kept(key, sitting_at(key, asked).move(Play(asked.type, asked.rank, " ".join(asked.cards))))

    @api.post("/tables/{key}/deals")
    async def deal(key: str, asked: Step) -> Any:
        return kept(key, sitting_at(key, asked).deal())

    @api.post("/tables/{key}/hints")
    async def hint(key: str, asked: Step) -> Any:
        sitting = sitting_at(key, asked)
        return sitting.hint(room.offers[sitting.game.name].adviser)

    @api.post("/tables/{key}/plans")
    async def plan(key: str, asked: Step) -> Any:
        return sitting_at(key, asked).plan()

    return api
