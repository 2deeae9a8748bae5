"""The move server's routes, their limits, and its metrics."""

import json
import secrets
from time import perf_counter
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.process_collector import ProcessCollector
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from cardkit.errors import InputError
from cluster.agents.advice import Question
from cluster.agents.search import SearchingAgent
from cluster.errors import describe_invalid
from cluster.games import GAMES
from cluster.serving.listening import is_from_another_site
from cluster.serving.moves.batcher import MOST_WAITING, SLOW, Batcher, BusyError
from cluster.serving.moves.roster import Roster
from cluster.serving.moves.schema import MOST_POSITIONS, MovesReply, MovesRequest, page_of

LARGEST_REQUEST = 4 << 20  # bytes
MOST_BYTES_HELD = 16 * LARGEST_REQUEST  # of all requests under way
SOLVER_POSITIONS = 1_000_000  # for one request
EXAMPLE = {"positions": [{"hand": "3455667788TJQKA22", "plays": ["4", "9"]}], "top": 1}
REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The server has a token, and the request lacks it"},
    404: {"description": "There is no such game"},
    413: {"description": f"The body is over {LARGEST_REQUEST:,} bytes"},
    422: {"description": f"The body is malformed, has over {MOST_POSITIONS:,} positions, or names no agent here"},
    503: {"description": "Too much is waiting; try again, or another replica"},
}


class Metrics:
    def __init__(self, batcher: Batcher) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("shangyou_requests", "Requests for moves", ["status"], registry=own)
        self.positions = Counter("shangyou_positions", "Positions answered", ["game", "agent", "outcome"], registry=own)
        buckets = 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5
        self.seconds = Histogram("shangyou_request_seconds", "Time to answer", buckets=buckets, registry=own)
        Gauge("shangyou_waiting", "Positions waiting", registry=own).set_function(lambda: batcher.waiting)
        Gauge("shangyou_batches", "Calls of an agent so far", registry=own).set_function(lambda: batcher.calls)


class MoveServer:
    def __init__(self, roster: Roster, token: str | None = None, own_name: str = "localhost") -> None:
        self._roster, self._token, self._own_name = roster, token, own_name
        self._batcher, self._bytes_held = Batcher(), 0
        self._metrics = Metrics(self._batcher)

    async def moves(self, game: str, request: Request) -> Response:
        """Rank the moves of each position. The body is a MovesRequest, and the reply a MovesReply."""
        began, status = perf_counter(), 500
        try:
            self._admit(request)
            if game not in GAMES:
                raise HTTPException(404, f"the games are {' and '.join(GAMES)}")
            reply, status = await self._read_and_answer(game, request), 200
            self._metrics.seconds.observe(perf_counter() - began)
            return Response(json.dumps(reply), media_type="application/json")
        except HTTPException as refusal:
            status = refusal.status_code
            raise
        finally:
            self._metrics.requests.labels(status).inc()

    async def health(self, request: Request) -> Any:
        """It answers once the agents are ready. With any token that is needed, it lists them with their versions."""
        try:
            self._admit(request)
        except HTTPException:
            return {"status": "ok"}
        agents, named = self._roster.agents, self._roster.named
        return {"status": "ok", "agents": {game: {n: agents[game][n].version for n in named[game]} for game in GAMES}}

    async def metrics(self, request: Request) -> Response:
        """For Prometheus."""
        self._admit(request)
        return Response(generate_latest(self._metrics.registry), media_type=CONTENT_TYPE_LATEST)

    def _admit(self, request: Request) -> None:
        if not self._token:
            if is_from_another_site(request.headers, self._own_name):
                raise HTTPException(403, "without a token, this server answers no other site and no other host name")
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.encode(), self._token.encode()):
            raise HTTPException(401, "give the header Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"})

    async def _read_and_answer(self, game: str, request: Request) -> dict[str, Any]:
        body, too_large = bytearray(), HTTPException(413, f"a request has at most {LARGEST_REQUEST:,} bytes")
        if int(request.headers.get("content-length", 0)) > LARGEST_REQUEST:
            raise too_large
        try:
            async for chunk in request.stream():
                body += chunk
                self._bytes_held += len(chunk)
                if len(body) > LARGEST_REQUEST:
                    raise too_large
                if self._bytes_held > MOST_BYTES_HELD:
                    raise BusyError
            return await self._answer(game, MovesRequest.model_validate_json(body))
        except ValidationError as error:
            raise HTTPException(422, describe_invalid(error)) from None
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except BusyError:
            raise HTTPException(503, "too many positions are waiting", {"Retry-After": "1"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "the request was cut short") from None
        finally:
            self._bytes_held -= len(body)

    async def _answer(self, game: str, asked: MovesRequest) -> dict[str, Any]:
        name, (agent, version) = self._roster.find(game, asked.agent)
        is_slow, count = asked.reasons or isinstance(agent, SearchingAgent), len(asked.positions)
        if is_slow and count * SLOW > MOST_WAITING:
            raise InputError(f"with reasons or search, a request has at most {MOST_WAITING // SLOW} positions")
        questions = [Question(each, asked.top, asked.reasons, SOLVER_POSITIONS // count) for each in asked.positions]
        answers = await self._batcher.answer(game, agent, questions, is_slow)
        errors = sum("error" in answer for answer in answers)
        self._metrics.positions.labels(game, name, "moves").inc(count - errors)
        self._metrics.positions.labels(game, name, "error").inc(errors)
        return {"agent": name, "version": version, "answers": answers}


def make_app(server: MoveServer) -> FastAPI:
    app = FastAPI(title="Shangyou's move server", version="1", docs_url=None, redoc_url=None)
    schema = MovesRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/MovesRequest"}, "example": EXAMPLE}}
    body = {"requestBody": {"required": True, "content": content}}
    app.post("/v1/{game}/moves", response_model=MovesReply, responses=REFUSALS, openapi_extra=body)(server.moves)
    app.get("/health")(server.health)
    app.get("/metrics")(server.metrics)
    openapi = app.openapi()
    openapi["components"]["schemas"] |= {**schema.pop("$defs"), "MovesRequest": schema}
    app.openapi = lambda: openapi  # type: ignore[method-assign]

    @app.get("/", include_in_schema=False)
    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(page_of(openapi, EXAMPLE), headers={"Content-Security-Policy": "default-src 'none'"})

    return app
